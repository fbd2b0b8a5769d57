"""The adapter around the model, on the tiny one."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from scenes import SIZE, follow, stroll
from tiny_sam2 import library_masks, save_model

import keepsight
from keepsight.features.pretrained import IMAGENET_MEAN, IMAGENET_STD
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.trackers import gives_masks
from keepsight.trackers.base import update_all
from keepsight.trackers.sam2.network import preprocessed

pytestmark = pytest.mark.usefixtures("tiny_by_default")
FRAMES, BOXES = stroll(24)
OTHER = Box(20, 30, 60, 50)


@pytest.fixture
def encoder_passes(tiny_by_default):
    """A list that grows by one with each pass of the image encoder."""
    tracker, passes = keepsight.create("sam2"), []
    tracker.init(FRAMES[-1], OTHER)
    with tracker._network.model.vision_encoder.register_forward_hook(lambda *_: passes.append(1)):
        yield passes


def test_streaming_gives_the_masks_of_the_librarys_own_session_over_the_whole_video():
    tracker = keepsight.create("sam2")
    tracker.init(FRAMES[0], BOXES[0])
    masks, maps = [tracker.mask], [tracker.insight().shape.values]
    for frame in FRAMES[1:]:
        masks.append(tracker.update(frame).mask)
        maps.append(tracker.insight().shape.values)
    expected, logits = library_masks(tracker, FRAMES, BOXES[0])
    assert masks == expected
    assert len(set(masks)) == len(FRAMES)
    np.testing.assert_array_equal(maps, logits.sigmoid())


def test_a_result_has_its_masks_bounds_and_the_models_own_confidence():
    tracker, outputs = keepsight.create("sam2"), []
    tracker.init(FRAMES[0], BOXES[0])
    with tracker._network.model.mask_decoder.register_forward_hook(lambda _, __, out: outputs.append(out)):
        result = tracker.update(FRAMES[1])
    ((_, ious, _, object_score),) = outputs
    assert result.present and result.mask.frame_size == SIZE and result.box == result.mask.box
    assert result.confidence == pytest.approx(float(ious.max() * object_score.sigmoid()))


def test_where_the_model_sees_nothing_the_box_is_the_mask_and_then_the_target_is_absent(tmp_path):
    tracker = keepsight.create("sam2", model=save_model(tmp_path, object_score=-3.0))
    tracker.init(FRAMES[0], OTHER)
    assert tracker.mask == Mask.from_box(OTHER, SIZE)
    result = tracker.update(FRAMES[1])
    assert (result.box, result.present, result.mask, tracker.mask) == (OTHER, False, None, None)
    assert 0 < result.confidence < 0.1


@pytest.mark.parametrize("corrected", [False, True])
def test_the_state_stops_growing(corrected):
    tracker, sizes = keepsight.create("sam2"), []
    tracker.init(FRAMES[0], BOXES[0])
    for step in range(60):
        result = tracker.update(FRAMES[step % 24])
        if corrected and step % 4 == 3:
            tracker.correct(FRAMES[step % 24], result.box)
        tracker.mask = None  # whose size goes with its outline
        sizes.append(len(pickle.dumps(tracker)))
    assert sizes[0] * 1.5 < max(sizes[40:]) < max(sizes[20:40]) * 1.01


def test_targets_share_each_pass_of_the_encoder_and_track_as_they_do_alone(encoder_passes):
    starts = BOXES[0], OTHER, OTHER.scaled(2)
    trackers = [keepsight.create("sam2") for _ in starts]
    for tracker, box in zip(trackers, starts, strict=True):
        tracker.init(FRAMES[0].copy(), box)
    assert len(encoder_passes) == 1
    for frame in FRAMES[1:4]:
        results = update_all(trackers, frame)
    assert sum(result.mask.to_array() for result in results if result.mask).max() == 1
    together = [tracker.insight().shape.values for tracker in trackers]
    trackers[0].correct(FRAMES[3], BOXES[3])
    assert len(encoder_passes) == 4
    for tracker, box, values in zip(trackers, starts, together, strict=True):
        follow(tracker, FRAMES[:4], box)
        np.testing.assert_array_equal(tracker.insight().shape.values, values)


def test_a_buffer_that_is_filled_again_is_a_new_frame():
    tracker, buffer = keepsight.create("sam2"), FRAMES[0].copy()
    expected = follow(tracker, FRAMES[:2], BOXES[0])
    tracker.init(buffer, BOXES[0])
    buffer[:] = FRAMES[1]
    assert [tracker.update(buffer)] == expected


def corrected_at(index, box=None, updated=True):
    """A tracker after `correct` on that frame, by default with the box that it had."""
    tracker = keepsight.create("sam2")
    latest = follow(tracker, FRAMES[: index + updated], BOXES[0])[-1]
    tracker.correct(FRAMES[index], box or latest.box)
    return tracker


@pytest.mark.parametrize("updated", [True, False])
def test_correct_keeps_what_was_learned_after_update_or_in_its_place(updated):
    bank = corrected_at(4, updated=updated)._bank
    assert (bank.latest, list(bank.prompted), list(bank.recent)) == (4, [0, 4], [1, 2, 3])


def test_a_correction_elsewhere_drops_the_frames_that_were_tracked_wrongly():
    bank = corrected_at(4, Box(1, 1, 9, 9))._bank
    assert (list(bank.prompted), list(bank.recent)) == ([0, 4], [])


def test_the_first_box_and_the_latest_corrections_are_remembered():
    tracker = keepsight.create("sam2", corrections=3)
    tracker.init(FRAMES[0], BOXES[0])
    for index in range(1, 8):
        tracker.correct(FRAMES[index], BOXES[index])
    assert list(tracker._bank.prompted) == [0, 5, 6, 7]


def test_a_video_is_tracked_both_ways_between_keyframes():
    keyframes = [keepsight.Keyframe(index, BOXES[index]) for index in (3, 7)]
    results = list(keepsight.track(np.stack(FRAMES[:10]), keyframes=keyframes, tracker="sam2"))
    assert [result.frame for result in results if result.keyframe] == [3, 7]
    assert len(results) == 10 and all(result.present and result.mask for result in results)
    backwards = follow(keepsight.create("sam2"), FRAMES[3::-1], BOXES[3])
    assert [result.mask for result in results[2::-1]] == [result.mask for result in backwards]


@pytest.mark.parametrize("size", [(500, 300), (40, 24)])
def test_frames_are_resized_with_antialiasing_and_normalised(size):
    pixels = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    values = preprocessed(pixels, 64, torch.device("cpu")).permute(1, 2, 0).numpy()
    expected = Image.fromarray(pixels).resize((64, 64), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(values * IMAGENET_STD + IMAGENET_MEAN, expected, atol=1.01)


def test_image_size_changes_the_resolution():
    tracker = keepsight.create("sam2", image_size=96)
    follow(tracker, FRAMES[:2], BOXES[0])
    assert tracker.insight().shape.values.shape == (24, 24)


@pytest.mark.parametrize("masks", [True, False])
def test_sam2_always_gives_masks(masks):
    tracker = keepsight.create("sam2", masks=masks)
    assert gives_masks("sam2", masks) and tracker.makes_masks
    assert follow(tracker, FRAMES[:2], BOXES[0])[0].mask


@pytest.mark.parametrize("name", ["traca", "stp"])
def test_trackers_without_masks_say_so(name):
    assert not gives_masks(name, True) and not keepsight.create(name, masks=False).makes_masks
    with pytest.raises(ValueError, match=f"{name} gives boxes only.*hybrid or sam2"):
        keepsight.create(name, masks=True)
