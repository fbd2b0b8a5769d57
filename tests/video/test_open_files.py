"""What becomes of a source's open files when it is closed, or when the process forks."""

import os
import subprocess
import sys
from itertools import islice

import psutil
import pytest
from footage import make_video, number_in

import keepsight

COUNT = 400  # more than is read ahead on opening


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("open") / "long.avi"
    return make_video(path, COUNT, codec="mpeg4", options={"g": "1"})


def is_open(path):
    return any(file.path == str(path) for file in psutil.Process().open_files())


def numbers(frames):
    return [number_in(frame.picture.rgb()) for frame in frames]


def test_a_with_block_closes_the_file_and_a_later_reading_opens_it_again(path):
    with keepsight.open_source(path):
        assert is_open(path)
    assert not is_open(path)
    with keepsight.open_source(path) as video:
        frames = video.frames()
        assert numbers(islice(frames, 5)) == list(range(5))
        assert numbers([video.frame(50)]) == [50]
    assert not is_open(path)
    assert numbers(frames) == list(range(5, COUNT))
    assert (len(video), video.time_of(COUNT - 1)) == (COUNT, pytest.approx((COUNT - 1) / 30))
    del video, frames
    assert not is_open(path)


FORKING = """
import os, signal, sys
from itertools import islice
import keepsight
from footage import ColorTracker, number_in, red_box

def check(frames, expected):
    assert [number_in(frame.picture.rgb()) for frame in frames] == list(expected)

path, count = sys.argv[1], int(sys.argv[2])
video = keepsight.open_video(path)
begun, results = video.frames(), keepsight.track(path, red_box(0), tracker=ColorTracker)
check(islice(begun, 5), range(5))
check([video.frame(20)], [20])
list(islice(results, 3))
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
    assert [result.frame for result in results] == list(range(3, count))
else:
    signal.alarm(50)
    try:
        list(results)
    except ValueError as error:
        print(error)
check(begun, range(5, count))
check(video.frames(), range(count))
video.close()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_parent_and_its_forked_child_both_read_every_frame(path):
    search_path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", FORKING, path, str(COUNT)],
        env=os.environ | search_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "cannot go on in a forked process" in done.stdout
