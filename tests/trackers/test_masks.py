"""The default tracker's masks."""

import pickle

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scenes import SIZE, follow, frame, ground, sprite

import keepsight
from keepsight.evaluation import evaluate, load, tracker_spec
from keepsight.geometry import Box, iou

PRESETS = pytest.mark.parametrize("preset", ["default", "accurate"])


def wedge(angle):
    """It fills half of its box, so a box or an ellipse is a poor mask of it."""
    outline = Image.new("L", (96, 96))
    ImageDraw.Draw(outline).polygon([(12, 22), (90, 48), (12, 74)], 255)
    image = Image.blend(sprite(2).convert("RGB").resize((96, 96)), Image.new("RGB", (96, 96), "orange"), 0.6)
    image.putalpha(outline)
    return image.rotate(angle, Image.Resampling.BICUBIC)


def turning_wedge(count):
    frames, masks = [], []
    for index in range(count):
        image, place = wedge(3 * index), Box(30 + 4 * index, 70, 96, 96)
        frames.append(frame(ground(1), (image, place)))
        mask = Image.new("L", SIZE)
        mask.paste(image.getchannel("A"), place[:2])
        masks.append(np.asarray(mask) > 127)
    return frames, masks, keepsight.Mask.from_array(masks[0]).box


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


@PRESETS
def test_the_mask_follows_a_turning_shape_from_the_given_frame_on(preset):
    frames, truths, box = turning_wedge(30)
    tracker = keepsight.create(preset=preset, masks=True)
    tracker.init(frames[0], box)
    masks = [tracker.mask] + [tracker.update(picture).mask for picture in frames[1:]]
    overlaps = [overlap(mask.to_array(), truth) for mask, truth in zip(masks, truths, strict=True)]
    assert min(overlaps) > 0.75
    assert np.mean(overlaps) > 0.85


@pytest.mark.parametrize("options", [{}, {"preset": "accurate", "mask_skip_residual": 1}])
def test_masks_only_tighten_the_reported_box_and_are_off_unless_asked_for(options):
    frames, _, box = turning_wedge(12)
    plain, masked = (follow(keepsight.create(**options, masks=on), frames, box) for on in (False, True))
    tightened = follow(keepsight.create(**options, tighten=True), frames, box)
    assert [result.box for result in masked] == [result.box for result in tightened]
    assert [result.confidence for result in masked] == [result.confidence for result in plain]
    assert all(result.mask is None for result in plain)


def test_a_lost_target_has_no_mask_and_a_found_one_has_one_again():
    frames, truths, box = turning_wedge(6)
    results = follow(keepsight.create(masks=True), frames + [frame(ground(1))] * 6 + frames[-1:] * 6, box)
    assert not results[9].present
    assert [result.mask is not None for result in results] == [result.present for result in results]
    assert overlap(results[-1].mask.to_array(), truths[-1]) > 0.75


def test_both_engines_and_a_pickled_tracker_give_the_same_mask():
    frames, _, box = turning_wedge(4)
    fast, exact = (keepsight.create(masks=True, device=device) for device in ("cpu", "torch-cpu"))
    first, second = (follow(tracker, frames[:3], box)[-1].mask for tracker in (fast, exact))
    assert overlap(first.to_array(), second.to_array()) > 0.9
    assert pickle.loads(pickle.dumps(fast)).update(frames[3]) == fast.update(frames[3])


@pytest.mark.parametrize("box", [(100, 100, 1, 1), (-30, -30, 40, 40), (0, 0, *SIZE), (5, 100, 300, 3)])
def test_any_box_gets_a_mask_that_starts_inside_it(box):
    picture, tracker = frame(ground(0)), keepsight.create(masks=True)
    tracker.init(picture, box)
    assert not (tracker.mask.to_array() & ~keepsight.Mask.from_box(Box(*box), SIZE).to_array()).any()
    result = tracker.update(picture)
    assert not result.present or result.mask.area > 0


def test_mask_accuracy_on_the_whole_of_davis(data):
    assert evaluate(tracker_spec("hybrid", masks=True), data / "davis", workers=1)["j"] > 0.7


def test_the_accurate_preset_holds_all_of_a_diver_who_unfolds(data):
    (sequence,) = load(data / "otb").only(["Diving"])
    results = follow(
        keepsight.create(preset="accurate", masks=True), list(sequence.frames), (176, 50, 21, 129)
    )
    assert iou([result.box for result in results[200:210]], sequence.boxes[201:211]).min() > 0.5
    assert iou([result.mask.box for result in results[200:210]], sequence.boxes[201:211]).min() > 0.5


@PRESETS
def test_a_face_does_not_grow_into_its_body(data, preset):
    (sequence,) = load(data / "otb").only(["David"])
    frames = [image for image, _ in zip(sequence.frames, range(100), strict=False)]
    results = follow(keepsight.create(preset=preset, masks=True), frames, sequence.boxes[0])
    assert iou([result.mask.box for result in results], sequence.boxes[1:100]).min() > 0.5
