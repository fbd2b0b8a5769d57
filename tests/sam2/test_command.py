"""`--tracker sam2`, on the tiny model."""

import json

import pytest
from scenes import follow, stroll

import keepsight
from keepsight.cli.main import main
from keepsight.trackers.sam2.checkpoint import DEFAULT_MODEL
from keepsight.video.writer import VideoWriter


@pytest.mark.usefixtures("tiny_by_default")
def test_a_track_is_saved_with_its_masks_unasked_and_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with VideoWriter("clip.mp4") as writer:
        for frame in stroll(4)[0]:
            writer.write(frame)
    tracking = f"track clip.mp4 --box 130,100,44,36 --tracker sam2 --model {DEFAULT_MODEL} -o track.csv"
    assert main(tracking.split()) == 0
    assert main(["export", "clip.mp4", "track.csv", "--format", "coco-seg", "-o", "coco"]) == 0

    with keepsight.open_video("clip.mp4") as video:
        pictures = [frame.picture for frame in video.frames()]
        expected = follow(keepsight.create("sam2"), pictures, (130, 100, 44, 36))
    masks = [result.mask for result in keepsight.read_track("track.csv")]
    assert masks[1:] == [result.mask for result in expected]
    (labels,) = (tmp_path / "coco").rglob("*.json")
    assert [each["area"] for each in json.loads(labels.read_bytes())["annotations"]] == [
        m.area for m in masks
    ]
