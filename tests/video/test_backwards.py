"""Reading a file backwards: the same pictures, each decoded about once, in bounded memory and disk space."""

import errno
import io
from collections import Counter
from itertools import islice

import pytest
from footage import make_video, number_in, red_box

import keepsight
from keepsight import Keyframe
from keepsight.video import open_video, rewind
from keepsight.video.decoder import Decoder

ONE_KEYFRAME = {"x264-params": "keyint=1000:scenecut=0"}
KINDS = {
    "plain.mp4": {},
    "odd-rows.mp4": {"size": (166, 98), "tags": {"dst_colorspace": 1, "dst_color_range": 2}},
    "deep.mkv": {"pixel_format": "yuv444p10le"},
    "interlaced.ts": {"options": {"x264-params": "keyint=12:interlaced=1"}},
    "palette.gif": {"codec": "gif", "pixel_format": "rgb8"},
    "rgb.mov": {"codec": "qtrle", "pixel_format": "rgb24"},
}


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("run") / "one-keyframe.mp4", 200, options=ONE_KEYFRAME)


@pytest.fixture
def decodes(monkeypatch):
    """How often each frame is decoded."""
    counts, decode = Counter(), Decoder._decode

    def counted(*arguments):
        for number, frame in decode(*arguments):
            counts[number] += 1
            yield number, frame

    monkeypatch.setattr(Decoder, "_decode", counted)
    return counts


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(rewind, "MEMORY_BYTES", 0)
    monkeypatch.setattr(rewind, "FEWEST_IN_MEMORY", 2)


def numbers(frames):
    return [number_in(frame.picture.rgb()) for frame in frames]


@pytest.mark.parametrize("name", KINDS)
def test_frames_come_back_from_disk_as_they_were(name, tmp_path, little_memory):
    def seen(frame):
        still = frame.picture
        views = still.rgb(), still.rgb((50, 30)), still.crop(red_box(0).scaled(2), (32, 32))
        return frame.index, frame.time, [view.tobytes() for view in views]

    video = open_video(make_video(tmp_path / name, 20, **KINDS[name]))
    assert list(map(seen, video.frames_backwards(1, 20))) == list(map(seen, video.frames(1)))[::-1]


def test_each_frame_is_decoded_once(long_run, little_memory, decodes):
    assert numbers(open_video(long_run).frames_backwards(0, 999)) == list(range(199, -1, -1))
    assert max(decodes.values()) == 1


def test_memory_and_disk_hold_only_a_run(long_run, little_memory, monkeypatch):
    video, runs, file = open_video(long_run), [], io.BytesIO()
    size = sum(plane.buffer_size for plane in video.frame(0).picture.frame.planes)
    monkeypatch.setattr(rewind, "DISK_BYTES", 8 * size)
    monkeypatch.setattr(rewind.tempfile, "TemporaryFile", lambda: file)
    forwards = video.frames
    monkeypatch.setattr(
        video, "frames", lambda start, stop: runs.append(stop - start) or forwards(start, stop)
    )
    frames = video.frames_backwards(0, 50)
    assert numbers(islice(frames, 50)) == list(range(49, -1, -1))
    assert runs == [10] * 5 and len(file.getvalue()) == 8 * size
    frames.close()
    assert file.closed


@pytest.mark.parametrize("writes", [0, 14])
def test_a_full_disk_only_slows_it(clip, little_memory, monkeypatch, writes):
    allowed = iter(range(writes))

    class Full(io.BytesIO):
        def flush(self):
            if next(allowed, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(rewind.tempfile, "TemporaryFile", Full)
    assert numbers(open_video(clip).frames_backwards(0, 40)) == list(range(39, -1, -1))


def test_a_forked_child_leaves_its_parents_file_alone(clip, little_memory, monkeypatch):
    file = io.BytesIO()
    monkeypatch.setattr(rewind.tempfile, "TemporaryFile", lambda: file)
    frames = open_video(clip).frames_backwards(0, 40)
    assert numbers(islice(frames, 6)) == list(range(39, 33, -1))
    monkeypatch.setattr(rewind.os, "getpid", lambda: -1)
    assert numbers([next(frames)]) == [33] and file.closed
    assert numbers(frames) == list(range(32, -1, -1))


@pytest.mark.parametrize("render", [False, True])
def test_many_keyframes_in_one_run_decode_each_frame_once_for_each_pass(
    long_run, decodes, command, tmp_path, render
):
    keepsight.write_keyframes(tmp_path / "keys.csv", [Keyframe(n, red_box(n)) for n in range(0, 200, 7)])
    status, *_ = command("track", long_run, "--keyframes", "keys.csv", *["--render", "out.mp4"] * render)
    assert status == 0 and len(decodes) == 200 and decodes.total() <= (2 + render) * 200 + 10


def test_single_frames_in_order_carry_on_from_each_other(long_run, decodes):
    video = open_video(long_run)
    assert numbers(video.frame(n) for n in (3, 3, 4, 90, 150, 199)) == [3, 3, 4, 90, 150, 199]
    assert max(decodes.values()) == 1 and len(decodes) < 150  # frames that no other needs are skipped
    assert numbers([video.frame(89)]) == [89]
