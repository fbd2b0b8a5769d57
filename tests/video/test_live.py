import errno
import re
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import av
import pytest
from footage import ColorTracker, make_video, number_in, red_box

import keepsight
from keepsight.video import live
from keepsight.video.container import Input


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


def test_the_frames_that_arrive_while_a_stream_is_probed_reach_the_tracker(chunks):
    def send(connection, finished):
        connection.sendall(b"".join(chunks[:50]))
        finished.wait(20)

    taken = []
    with camera(send) as url, keepsight.open_source(url) as source:
        for frame in source.frames(0, 40):
            taken.append(frame.index)
            time.sleep(0.003)  # quicker than the camera, but slower than the decoder
    assert (taken, source.dropped) == (list(range(40)), 0)


@pytest.mark.parametrize("dies", [False, True])
def test_a_camera_that_has_no_frame_ready_is_asked_again(dies, tmp_path, monkeypatch):
    """AVFoundation answers EAGAIN between frames."""

    class Impatient:
        duration = size = None

        def __init__(self, container):
            self.close, self.format = container.close, container.format
            self._packets, self._calls = container.demux(video=0), 0

        def demux(self, _):
            self._calls += 1
            if self._calls % 3 == 0 and not (dies and self._calls > 15):
                yield (packet := next(self._packets))
                if not packet.size:
                    return
            raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    def open_camera(*_, **__):
        opened = Input(str(make_video(tmp_path / "camera.avi", 8, codec="mpeg4")), "camera:0")
        opened.container = Impatient(opened.container)
        return opened

    monkeypatch.setattr(live, "Input", open_camera)
    frames = keepsight.open_source(0, timeout=0.5, fps=10).frames()
    if dies:
        with pytest.raises(ValueError, match=r"sent nothing for 0\.5 s at frame 5"):
            list(frames)
    else:
        *_, last = frames
        assert (last.index, number_in(last.picture.rgb()), last.time) == (7, 7, 0.7)


def test_an_rtsp_camera_is_read_although_udp_is_blocked(chunks):
    description = (
        "v=0\r\ns=camera\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:video\r\n"
    )

    def send(connection, _):
        """It agrees to either transport, but only TCP carries anything."""
        while request := connection.recv(10_000).decode("latin-1"):
            body = description if request.startswith("DESCRIBE") else ""
            headers = "".join(re.findall(r"(?:CSeq|Transport): .*\n", request))
            reply = f"RTSP/1.0 200 OK\r\n{headers}Session: 1\r\nContent-Length: {len(body)}\r\n\r\n{body}"
            connection.sendall(reply.encode())
            if request.startswith("SETUP"):
                over_tcp = "interleaved" in request
            if request.startswith("PLAY") and over_tcp:
                for number, chunk in enumerate(chunks):
                    packet = struct.pack(">BBHII", 0x80, 33, number, 3000 * number, 1) + chunk
                    connection.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    with (
        camera(send) as url,
        keepsight.open_source(url.replace("tcp", "rtsp") + "/feed", timeout=3) as source,
    ):
        assert number_in(next(source.frames()).picture.rgb()) == 0


@pytest.mark.parametrize("name", ["piped.ts", "redirected.mp4"])
def test_a_dash_reads_standard_input(name, tmp_path):
    path = make_video(tmp_path / name, 100, options={"crf": "1", "g": "1"})
    script = "import keepsight; s = keepsight.open_source('-'); print(s.name, sum(1 for _ in s.frames()))"
    with path.open("rb") as file:
        feed = {"input": file.read()} if name == "piped.ts" else {"stdin": file}
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, **feed)
    assert done.stdout.strip() == b"standard input 100", done.stderr
