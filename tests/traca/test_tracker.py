import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from scenes import follow, frame, ground, sprite, stroll

import keepsight
from keepsight.evaluation import evaluate, load
from keepsight.features.model import EMBEDDED, Model
from keepsight.features.picture import ArrayPicture
from keepsight.geometry import Box, iou
from keepsight.trackers.traca.adaptation import augment, fine_tune, orthogonality_loss
from keepsight.trackers.traca.filters import FilterBank
from keepsight.trackers.traca.networks import load_networks
from keepsight.trackers.traca.settings import PRESETS

BOX = Box(130, 100, 44, 36)
BACKDROP, TARGET = ground(0), sprite(0)
SIZINGS = {
    "default": {},
    "fast": {"preset": "fast"},
    "three crops": {"scale_by": "likeness", "scale_step": 1.035, "scale_interval": 4},
}


def scene(*boxes):
    return [frame(BACKDROP, *([(TARGET, box)] if box else [])) for box in boxes]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_known_shift_in_each_direction(preset):
    tracker = keepsight.create("traca", preset=preset, tuning_steps=1)
    boxes = [BOX._replace(x=BOX.x + x, y=BOX.y + y) for x, y in [(0, 0), (9, 0), (9, 7), (0, 7), (0, 0)]]
    for result, box in zip(follow(tracker, scene(*boxes), BOX), boxes[1:], strict=True):
        assert result.box.center == pytest.approx(box.center, abs=1.5)


def test_the_paper_preset_cuts_four_crops_of_224_pixels_a_frame():
    class Counting(ArrayPicture):
        def crop(self, region, size):
            crops.append((region.width / BOX.width, region.height / BOX.height, *size))
            return super().crop(region, size)

    crops, (still,) = [], scene(BOX)
    follow(keepsight.create("traca", preset="paper", tuning_steps=1), [still, Counting(still)], BOX)
    assert len(crops) == 4
    assert crops[:3] == [pytest.approx((2.5 * s, 2.5 * s, 224, 224)) for s in (1, 1 / 1.015, 1.015)]


@pytest.mark.parametrize(("preset", "side"), [("default", 96), ("fast", 80)])
def test_a_widening_target_is_followed_with_one_crop_a_frame(preset, side):
    class Counting(ArrayPicture):
        def crop(self, region, size):
            crops.append(size)
            return super().crop(region, size)

    crops, boxes = [], [Box.around(BOX.center, (44 + t / 2, 36)) for t in range(25)]
    frames = [*map(Counting, scene(*boxes))]
    free, kept = (
        follow(keepsight.create("traca", preset=preset, **s), frames, BOX)[-1].box
        for s in ({}, {"aspect_rate": 0})
    )
    assert crops == ([(PRESETS[preset].side,) * 2] + [(side, side)] * len(frames)) * 2
    assert kept.width / kept.height == pytest.approx(44 / 36)
    assert free.width / free.height > 1.03 * 44 / 36


def test_a_jump_brings_in_the_margin_for_its_frame_and_the_next():
    class Counting(ArrayPicture):
        def crop(self, region, size):
            sides[-1].append(size[0])
            return super().crop(region, size)

    boxes, sides, tracker = [BOX] * 2 + [BOX._replace(x=BOX.x + 36)] * 3, [], keepsight.create("traca")
    tracker.init(*scene(BOX), BOX)
    for picture, box in zip(scene(*boxes), boxes, strict=True):
        sides.append([])
        assert iou(tracker.update(Counting(picture)).box, box) > 0.8
    assert sides == [[96], [96], [96, 128], [128], [96]]


@pytest.mark.parametrize("settings", SIZINGS.values(), ids=SIZINGS)
@pytest.mark.parametrize("growth", [1.006, 0.994])
def test_the_size_follows_unless_it_is_locked(settings, growth):
    boxes = [BOX.scaled(growth**t) for t in range(70)]
    frames = scene(*boxes)
    widths = [result.box.width for result in follow(keepsight.create("traca", **settings), frames, BOX)]
    assert widths == pytest.approx([box.width for box in boxes[1:]], rel=0.08)
    locked = keepsight.create("traca", **settings | {"scale_step": 1})
    assert follow(locked, frames[:30], BOX)[-1].box.size == BOX.size


@pytest.mark.parametrize("settings", SIZINGS.values(), ids=SIZINGS)
def test_a_still_target_in_noise_neither_jitters_nor_creeps(settings):
    (still,), random = scene(BOX), np.random.default_rng(0)
    frames = [(still + random.normal(0, 3, still.shape)).clip(0, 255).astype(np.uint8) for _ in range(80)]
    boxes = [result.box for result in follow(keepsight.create("traca", **settings), frames, BOX)]
    assert np.std([box.center for box in boxes], axis=0).max() < 0.3
    assert boxes[-1].size == pytest.approx(BOX.size, rel=0.01)


def test_an_erased_target_is_reported_absent_for_as_long_as_it_is():
    present, absent = scene(BOX, None)
    results = follow(keepsight.create("traca"), [present] * 6 + [absent] * 120, BOX)
    assert [result.present for result in results] == [True] * 5 + [False] * 120


@pytest.mark.parametrize("redetect", [True, False])
def test_re_detection_returns_to_a_target_that_was_carried_past(redetect):
    """A look-alike covers the target and leads the box away; then the target shows again."""
    mixed = TARGET.copy()
    mixed.paste(sprite(3).crop((0, 0, 96, 56)))
    passing = [frame(BACKDROP, (mixed, BOX._replace(x=BOX.x + 8 * t))) for t in range(16)]
    frames = scene(BOX) * 8 + passing + scene(BOX) * 4
    last = follow(keepsight.create("traca", redetect=redetect, redetect_after=0), frames, BOX)[-1]
    assert (iou(last.box, BOX) > 0.7) == last.present == redetect


@pytest.mark.parametrize("preset", PRESETS)
def test_fine_tuning_an_embedded_expert_lowers_both_terms_of_its_loss(preset):
    model, settings = Model(), PRESETS[preset]
    networks, label = load_networks(model), torch.as_tensor(FilterBank(16, 0.5, settings).label)
    crop = ArrayPicture(*scene(BOX)).crop(BOX.scaled(2.5), (128, 128))
    samples = networks.tap(model.network(networks.tap.backbone)(augment(crop)))
    before, after = (
        (
            each.reconstruction_loss(each(samples), samples, True),
            orthogonality_loss(each(samples)[-1], label, 1),
        )
        for each in (networks.experts[0], fine_tune(networks.experts[0], samples, label, settings))
    )
    assert after[0] < before[0]
    assert after[1] < 0.8 * before[1]


def test_the_networks_hold_exactly_what_the_model_file_does():
    stored = {name: tensor.float() for name, tensor in load_file(EMBEDDED / "traca.safetensors").items()}
    torch.testing.assert_close(load_networks(Model()).state_dict(), stored, rtol=0, atol=0)


@pytest.mark.parametrize("lost", ["tap.2.bias", "expert9.decoder.1.weight", "context.0.weight"])
def test_a_model_file_that_lacks_a_tensor_is_named(lost, tmp_path):
    shutil.copy(EMBEDDED / "model.json", tmp_path)
    state = load_file(EMBEDDED / "traca.safetensors")
    del state[lost]
    save_file(state, tmp_path / "traca.safetensors")
    with pytest.raises(ValueError, match=r"traca\.safetensors is missing or damaged"):
        load_networks(Model(tmp_path))


def test_each_way_of_choosing_an_expert_depends_on_the_target():
    for selection in ("context", "error", "random"):
        tracker, chosen = keepsight.create("traca", selection=selection, tuning_steps=0), set()
        stripes, noise = np.indices((240, 320)) // 6 % 2, np.random.default_rng(0).random((240, 320))
        for picture in *scene(BOX), *stripes, noise, np.zeros((240, 320)):
            tracker.init(picture, BOX)
            chosen.add(tracker.expert)
        assert len(chosen) > 1


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_callers_pytorch_mode_changes_nothing(mode):
    frames, boxes = stroll(3)
    tracker = keepsight.create("traca", tuning_steps=2)
    with mode():
        inside = follow(tracker, frames, boxes[0])
    assert inside == follow(tracker, frames, boxes[0])


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("side", 100, "a multiple of 16"),
        ("tuning_steps", 1.5, "a whole number"),
        ("tuning_steps", True, "a whole number"),
        ("learning_rate", float("nan"), "from 0 to 1"),
        ("padding", "wide", "a number"),
        ("redetect", "no", "true or false"),
        ("selection", "best", "context, error, random"),
    ],
)
def test_a_bad_setting_is_named(name, value, expected):
    with pytest.raises(ValueError, match=f"{name} is .*{expected}"):
        keepsight.create("traca", **{name: value})


def test_accuracy_on_real_footage(data):
    """Jogging needs re-detection, Human7 the scale search, and Bolt2 filters that ignore the background."""
    found = evaluate("traca", load(data / "otb").only(["Bolt2", "Crossing", "Human7", "Jogging-1", "Man"]))
    assert found["auc"] > 0.68
    assert found["precision"] > 0.9
