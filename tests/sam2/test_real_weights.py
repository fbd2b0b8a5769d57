"""The published model, which is a download of 156 MB."""

import math
import os

import pytest
from scenes import disc, follow, frame, ground, stroll
from tiny_sam2 import library_masks

import keepsight
from keepsight.geometry import Box, iou

pytestmark = pytest.mark.skipif(
    not os.environ.get("KEEPSIGHT_TEST_SAM2"), reason="set KEEPSIGHT_TEST_SAM2=1 to download and run SAM 2.1"
)
GROUND, BALL = ground(0), disc("orange")
BOXES = [Box(40 + 6 * step, 60, 44, 36) for step in range(5)]
TWIN = Box(200, 150, 44, 36)


def assert_on(result, box):
    assert result.present and result.confidence > 0.8 and iou(result.box, box) > 0.85
    assert result.mask.area == pytest.approx(math.pi / 4 * box.area, rel=0.1)


def test_the_default_follows_a_target():
    tracker = keepsight.create("sam2")
    tracker.init(frame(GROUND, (BALL, BOXES[0])), BOXES[0].scaled(1.1))
    assert_on(tracker.update(frame(GROUND, (BALL, BOXES[1]))), BOXES[1])


def test_a_target_is_lost_found_again_and_corrected_to_its_twin():
    tracker = keepsight.create("sam2", preset="fast")
    tracker.init(frame(GROUND, (BALL, BOXES[0])), BOXES[0])
    gone = tracker.update(frame(GROUND))
    assert (gone.present, gone.mask, gone.box) == (False, None, BOXES[0]) and gone.confidence < 0.2
    assert_on(tracker.update(frame(GROUND, (BALL, BOXES[2]))), BOXES[2])
    tracker.correct(frame(GROUND, (BALL, BOXES[3]), (BALL, TWIN)), TWIN)
    assert_on(tracker.update(frame(GROUND, (BALL, BOXES[4]), (BALL, TWIN))), TWIN)


def test_streaming_gives_the_masks_of_the_librarys_own_session():
    frames, boxes = stroll(18)  # longer than the memory reaches
    tracker = keepsight.create("sam2", image_size=192)
    results = follow(tracker, frames, boxes[0])
    assert all(result.present for result in results)
    assert [result.mask for result in results] == library_masks(tracker, frames, boxes[0])[0][1:]


def test_bfloat16_gives_a_similar_mask(monkeypatch):
    frames = [frame(GROUND, (BALL, box)) for box in BOXES[:2]]
    tracker = keepsight.create("sam2", image_size=192)
    (exact,) = follow(tracker, frames, BOXES[0])
    monkeypatch.setattr(tracker._network, "_bfloat16", True)  # the setting acts only on a GPU
    (rounded,) = follow(tracker, frames, BOXES[0])
    first, second = exact.mask.to_array(), rounded.mask.to_array()
    assert (first & second).sum() > 0.9 * (first | second).sum()
    assert 0 < abs(rounded.confidence - exact.confidence) < 0.05
