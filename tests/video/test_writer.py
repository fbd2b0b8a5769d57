import os
import subprocess
import sys

import av
import numpy as np
import pytest
from footage import decoded, make_video, picture

import keepsight
from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.video.writer import VideoWriter


def rendered(video, path, first=0):
    video = keepsight.open_video(video)
    ends = [TrackResult(Box(9, 9, 9, 9), 1, True, n, video.time_of(n)) for n in (first, len(video) - 1)]
    keepsight.render(ends, video, path)
    return path


def beeps(path):
    """The times, in seconds, at which a sound begins after a silence."""
    with av.open(str(path)) as container:
        loud = np.concatenate(
            [
                frame.time + np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.3) / frame.sample_rate
                for frame in container.decode(audio=0)
            ]
        )
    return loud[np.diff(loud, prepend=-1) > 0.1].tolist()


@pytest.mark.parametrize("rate", [8000, 11025, 16000])
def test_mp3_at_any_sample_rate_is_carried_over(rate, tmp_path):
    path = make_video(tmp_path / "old.mkv", sound="libmp3lame", sound_rate=rate)
    assert beeps(rendered(path, tmp_path / "overlay.mp4")) == pytest.approx([0.5], abs=0.04)


@pytest.mark.parametrize(
    ("codec", "second_rate"), [("aac", 48000), ("libmp3lame", 48000), ("aac", 44100)], ids=str
)
def test_the_sound_of_joined_recordings_stays_with_the_picture(codec, second_rate, tmp_path):
    first = make_video(tmp_path / "first.ts", sound=codec).read_bytes()
    second = make_video(tmp_path / "second.ts", sound=codec, sound_rate=second_rate).read_bytes()
    (joined := tmp_path / "joined.ts").write_bytes(first + second + first)
    assert beeps(rendered(joined, tmp_path / "all.mp4")) == pytest.approx([0.5, 1.5, 2.5], abs=0.04)
    assert beeps(rendered(joined, tmp_path / "end.mp4", 36)) == pytest.approx([0.3, 1.3], abs=0.04)


def test_an_overlay_at_another_frame_rate_is_silent_and_says_so(clip, tmp_path, caplog):
    path = rendered(keepsight.open_video(clip, fps=10), tmp_path / "slow.mp4")
    assert [time for time, _ in decoded(path)] == pytest.approx(np.arange(40) / 10)
    with av.open(str(path)) as container:
        assert not container.streams.audio
    assert "the new video is silent" in caplog.text


def test_an_interrupted_writer_leaves_the_old_video(tmp_path):
    (path := tmp_path / "old.mp4").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), VideoWriter(path, overwrite=True) as writer:
        writer.write(picture(0))
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("old.mp4", b"old")]


FILLING_THE_DISK = """
import resource, sys
from pathlib import Path
import keepsight

clip, path = sys.argv[1], Path(sys.argv[2])
results = [keepsight.TrackResult(keepsight.Box(9, 9, 9, 9), 1, True, n, n / 30) for n in (0, 39)]
keepsight.render(results, clip, path)
whole = path.read_bytes()
for room in 0, 30, 1000, len(whole) // 2, len(whole) - 500, len(whole) - 1:
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        keepsight.render(results, clip, path, overwrite=True)
    except OSError as error:
        print(error.filename == str(path), path.read_bytes() == whole)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("name", ["overlay.mp4", "overlay.mkv"])
def test_a_disk_that_fills_at_any_point_gives_an_error_and_keeps_the_old_overlay(name, clip, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", FILLING_THE_DISK, clip, tmp_path / name], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()) == (0, ["True True"] * 6), done.stderr
    assert [file.name for file in tmp_path.iterdir()] == [name]
