import socket
import threading
import time
from contextlib import contextmanager, suppress

import av
import pytest
from footage import ColorTracker, make_video, number_in, red_box

import keepsight


@pytest.fixture(scope="module")
def chunks(tmp_path_factory):
    """A broadcast stream, cut before each frame."""
    options = {"tune": "zerolatency", "crf": "12", "g": "10"}
    path = make_video(tmp_path_factory.mktemp("live") / "live.ts", 100, options=options)
    with av.open(str(path)) as container:
        cuts = [packet.pos for packet in container.demux(video=0) if packet.size][1:]
    data = path.read_bytes()
    return [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]


@contextmanager
def camera(send):
    """A server on loopback; `send(connection, finished)` plays the camera."""
    finished = threading.Event()

    def serve():
        with suppress(OSError), server.accept()[0] as connection:
            send(connection, finished)

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
        finally:
            finished.set()
            thread.join()


def test_a_stalled_consumer_gets_the_newest_frame_and_drops_are_counted(chunks):
    stalled = threading.Event()

    def send(connection, _):
        connection.sendall(b"".join(chunks[:50]))
        stalled.wait(20)
        connection.sendall(b"".join(chunks[50:]))

    with camera(send) as url, keepsight.open_source(url) as source:
        frames = source.frames()
        taken = [next(frames), next(frames)]
        stalled.set()
        time.sleep(2)
        taken += frames
    assert [frame.index for frame in (taken[0], *taken[2:])] == [0, 99]
    assert (number_in(taken[-1].picture.rgb()), taken[-1].time) == (99, pytest.approx(3.3))
    assert source.dropped == 97


@pytest.mark.parametrize(
    ("count", "message"), [(0, "sent no video in 0.5 s"), (60, "sent nothing for 0.5 s")]
)
def test_a_dead_stream_times_out_with_a_message(chunks, count, message):
    def send(connection, finished):
        connection.sendall(b"".join(chunks[:count]))
        finished.wait(20)

    results = []
    with camera(send) as url, pytest.raises(ValueError, match=message):
        results.extend(keepsight.track(url, red_box(0), timeout=0.5, tracker=ColorTracker))
    assert bool(results) == bool(count)


def test_a_password_stays_out_of_messages():
    with camera(lambda connection, _: None) as url, pytest.raises(ValueError, match="cannot read") as refusal:
        keepsight.open_source(url.replace("tcp://", "http://user:secret@") + "/feed?key=secret")
    assert "secret" not in str(refusal.value)


def test_a_file_behind_a_url_drops_nothing(chunks):
    def send(connection, _):
        body = b"".join(chunks)
        connection.recv(10_000)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    with camera(send) as url:
        results = list(keepsight.track(url.replace("tcp", "http"), red_box(0), tracker=ColorTracker))
    assert [result.frame for result in results] == list(range(100))
