"""Files that released versions wrote still open whole. Those in tests/stored must never be written again."""

import csv
from pathlib import Path

import pytest
from footage import ColorTracker, picture

import keepsight
from keepsight import Box, Keyframe
from keepsight.formats.keyframes import read_boxes
from keepsight.formats.tracks import read_track

STORED = Path(__file__).parents[1] / "stored"
CAR = '=car, "red"'
KEYFRAMES = [
    Keyframe(0, Box(10.125, 30, 20, 16), 0, CAR),
    Keyframe(2, Box(128, 64, 14, 18), 3, "7"),
    Keyframe(6, None, 0, CAR),
    Keyframe(9, Box(19, 30, 20, 16), 0, CAR),
    Keyframe(10, None, 3, "7"),
]


@pytest.mark.parametrize("name", ["0.1.0-keyframes.csv", "0.1.0-track.csv"])
def test_a_stored_file_gives_its_keyframes_and_the_same_track_again(name, tmp_path):
    assert keepsight.read_keyframes(STORED / name) == KEYFRAMES
    frames = [picture(index, hidden=range(4, 8)) for index in range(12)]
    results = keepsight.track(frames, keyframes=STORED / name, tracker=ColorTracker)
    keepsight.export(results, frames, tmp_path / "again.csv")
    again, stored = (
        list(csv.DictReader(path.read_text("utf-8").splitlines()))
        for path in (tmp_path / "again.csv", STORED / "0.1.0-track.csv")
    )
    assert [{column: row[column] for column in stored[0]} for row in again] == stored


def test_a_stored_track_gives_the_boxes_that_are_to_be_believed():
    boxes = read_boxes(STORED / "0.1.0-track.csv")
    assert [(k.frame, k.box.x) for k in boxes if k.id == 3] == [(n, 130 - n) for n in range(10)]
    assert [k.frame for k in boxes if k.id == 0] == [0, 1, 2, 3, 8, 9, 10, 11]


def test_a_stored_track_is_read_whole(tmp_path):
    frames = [picture(index) for index in range(12)]
    keepsight.export(read_track(STORED / "0.1.0-track.csv", frames), frames, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (STORED / "0.1.0-track.csv").read_bytes()
