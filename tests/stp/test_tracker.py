"""The whole tracker."""

import pickle

import numpy as np
import pytest
import torch
from pretrained import write_vgg16
from scenes import follow, frame, ground, sprite, stroll

import keepsight
from keepsight.evaluation import evaluate
from keepsight.geometry import Box, iou
from keepsight.trackers.stp.convnet import ConvNetPart

FRAMES, BOXES = stroll(32)
QUICK = {"first_frames": 4, "review_every": 3}


def film(boxes, hidden=()):
    backdrop, target = ground(0), sprite(0)
    return [frame(backdrop, *([] if t in hidden else [(target, box)])) for t, box in enumerate(boxes)]


def worst_overlap(results):
    return iou([result.box for result in results], BOXES[1 : len(results) + 1]).min()


def test_the_box_follows_growth_unless_it_is_locked():
    boxes = [Box.around((160, 120), (30 * 2 ** (t / 44),) * 2) for t in range(45)]
    frames = film(boxes)
    assert follow(keepsight.create("stp"), frames, boxes[0])[-1].box.size == pytest.approx((60, 60), rel=0.1)
    assert follow(keepsight.create("stp", lock_size=True), frames[:20], boxes[0])[-1].box.size == (30, 30)


@pytest.mark.parametrize(("across", "down"), [(0.5, 0), (0, 0.5)])
def test_width_and_height_follow_separately(across, down):
    boxes = [Box.around((160, 120), (40 + across * t, 40 + down * t)) for t in range(45)]
    size = follow(keepsight.create("stp"), film(boxes), boxes[0])[-1].box.size
    assert size == pytest.approx(boxes[-1].size, rel=0.05)


def test_the_cells_stay_stretched_only_while_the_shape_is_clear():
    def cell_aspect():
        return np.divide(*tracker.insight().maps["fused"].region.size)

    boxes = [Box.around((160, 120), (40 + t / 2, 40)) for t in range(30)]
    tracker = keepsight.create("stp")
    follow(tracker, film(boxes), boxes[0])
    assert cell_aspect() > 1.2
    for picture in film(boxes[:15], hidden=range(15)):
        box = tracker.update(picture).box
    assert box.width > 1.2 * box.height
    assert cell_aspect() == pytest.approx(1, abs=0.01)


def test_the_parts_have_no_say_in_the_box_once_the_convnet_tracks_alone():
    tracker = keepsight.create("stp", **QUICK, warm_steps=8, pathways="convnet", updates="all", shape=False)
    follow(tracker, FRAMES[:5], BOXES[0])
    other = pickle.loads(pickle.dumps(tracker))
    other._parts._places *= 2
    other._parts._kernel *= -1
    assert list(map(other.update, FRAMES[5:9])) == list(map(tracker.update, FRAMES[5:9]))


def test_a_still_target_in_noise_neither_jitters_nor_creeps():
    box, rng = Box(100, 90, 44, 36), np.random.default_rng(0)
    (still,) = film([box])
    frames = [(still + rng.integers(-6, 7, still.shape)).clip(0, 255).astype(np.uint8) for _ in range(60)]
    assert np.abs(np.subtract([r.box for r in follow(keepsight.create("stp"), frames, box)], box)).max() < 0.6


def test_a_hidden_target_is_absent_until_it_is_back():
    boxes = [Box(100 + t / 5, 90, 44, 36) for t in range(75)]
    results = follow(keepsight.create("stp"), film(boxes, hidden=range(25, 65)), boxes[0])
    assert [t for t, result in enumerate(results, 1) if not result.present] == list(range(25, 65))
    assert iou(results[-1].box, boxes[-1]) > 0.8


def test_insight_shows_the_roles_the_votes_and_the_shape():
    tracker = keepsight.create("stp")
    assert not tracker.insight().maps
    box = follow(tracker, FRAMES[:24], BOXES[0])[-1].box
    seen = tracker.insight()
    assert list(seen.maps) == ["FilterParts", "ConvNetPart", "fused"]
    assert list(seen.parts) == ["candidate", "reliable", "gold"]
    for parts in seen.parts.values():
        assert parts
        assert iou(parts, box).min() > 0
    for heatmap in (*seen.maps.values(), seen.shape):
        weights = heatmap.values * (heatmap.values > 0.7 * heatmap.values.max())
        cell = (np.indices(weights.shape)[::-1] * weights).sum((1, 2)) / weights.sum() + 0.5
        place = heatmap.region[:2] + cell / len(weights) * heatmap.region.size
        assert place == pytest.approx(BOXES[23].center, abs=6)


@pytest.mark.parametrize(
    ("settings", "remembered", "updates"),
    [
        ({}, range(1, 8), 6),
        ({"updates": "all", "recent_frames": 12}, [12], 6),
        ({"updates": "none"}, [0], 1),
        ({"pathways": "convnet", "updates": "all"}, [15], 6),
        ({"pathways": "parts"}, [0], 0),
        ({"roles": False, "shape": False}, range(1, 8), 6),
    ],
)
def test_each_ablation_tracks_and_trains_as_it_says(settings, remembered, updates, monkeypatch):
    calls, update = [], ConvNetPart.update
    monkeypatch.setattr(ConvNetPart, "update", lambda part: (calls.append(len(part.recent)), update(part)))
    tracker = keepsight.create("stp", **QUICK, warm_steps=8, **settings)
    assert worst_overlap(follow(tracker, FRAMES[:20], BOXES[0])) > 0.7
    assert len(calls) == updates
    assert max(calls, default=0) in remembered


def test_the_state_stops_growing():
    tracker = keepsight.create(
        "stp", first_frames=3, recent_frames=2, review_every=1, budget=2, gold_budget=5, updates="all"
    )
    follow(tracker, FRAMES[:25], BOXES[0])
    size = len(pickle.dumps(tracker))
    for picture in (*FRAMES[24::-1], *FRAMES[:25]):
        tracker.update(picture)
    assert len(pickle.dumps(tracker)) < 1.1 * size


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_learns_the_same_when_the_caller_has_turned_gradients_off(mode):
    tracker = keepsight.create("stp", **QUICK)
    expected = follow(tracker, FRAMES[:14], BOXES[0])
    with mode():
        results = follow(tracker, FRAMES[:8], BOXES[0])
    assert results + [tracker.update(picture) for picture in FRAMES[8:14]] == expected


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("pathways", "all", "both, parts, convnet"),
        ("roles", "no", "true or false"),
        ("trunk", 16, "text"),
        ("widths", [8, True], "whole numbers"),
        ("cells", 20, "odd"),
        ("cells", 9, "twice target_cells"),
        ("part_sides", [1, 4], "odd"),
        ("part_sides", 3, "a list"),
        ("channels", [8, 8, 8, 8], "at most 3"),
        ("review_every", 0, "from 1"),
        ("batch", 2.5, "whole number"),
        ("ridge", float("nan"), "a number"),
        ("hcf_share", 11, "0 to 1"),
    ],
)
def test_a_bad_setting_is_named(name, value, expected):
    with pytest.raises(ValueError, match=f"{name} is .*expected .*{expected}"):
        keepsight.create("stp", **{name: value})


def test_the_paper_preset_trains_its_own_vgg_end_to_end_and_repeats_itself(tmp_path):
    small = {"cells": 15, "target_cells": 7, "part_sides": (1, 3, 5), "shift": 2, "epochs": 1, **QUICK}
    tracker = keepsight.create("stp", preset="paper", trunk=write_vgg16(tmp_path), **small)
    results = follow(tracker, FRAMES[:9], BOXES[0])
    assert worst_overlap(results) > 0.7
    assert results[-1].box.size == BOXES[0].size
    trained = list(tracker._convnet.network.trunk.parameters())
    copy = pickle.loads(pickle.dumps(tracker))
    assert copy.update(FRAMES[9]) == tracker.update(FRAMES[9])

    tracker.init(FRAMES[0], BOXES[0])
    fresh = list(tracker._convnet.network.trunk.parameters())
    assert len(fresh) == 2 * 7  # conv1_1 to conv3_3
    assert not any(map(torch.equal, trained, fresh))
    assert [tracker.update(picture) for picture in FRAMES[1:9]] == results


def test_it_never_fails_on_two_fast_real_sequences(data):
    figures = evaluate("stp", data / "vot2017", sequences=["ball1", "pedestrian1"])
    assert figures["failures"] == 0
    assert figures["accuracy"] > 0.58


def test_the_aspect_ratio_does_not_drift_on_real_targets_without_a_clear_shape(data):
    assert evaluate("stp", data / "otb", sequences=["CarDark", "Diving"])["auc"] > 0.52
