"""What the default tracker promises beyond the shared contract."""

import numpy as np
import pytest
from scenes import follow, frame, ground, sprite, stroll

import keepsight
from keepsight.evaluation import evaluate, load
from keepsight.geometry import Box, iou

SEEDS = pytest.mark.parametrize("seed", range(3))
START = Box(60, 100, 44, 40)


def shown(seed, *boxes):
    backdrop, target = ground(seed), sprite(seed)
    return [frame(backdrop, *([(target, box)] if box else [])) for box in boxes]


def present(results):
    return [result.present for result in results]


def center_errors(results, boxes):
    return np.array([r.box.center for r in results]) - [box.center for box in boxes]


@SEEDS
def test_an_erased_target_is_lost_at_once_and_keeps_its_size(seed):
    results = follow(keepsight.create(), shown(seed, *[START] * 15, *[None] * 80), START)
    assert all(present(results[:14]))
    assert not any(present(results[18:]))
    assert all(result.box.size == pytest.approx(START.size, rel=0.15) for result in results[18:])
    assert len({result.box.size for result in results[18:]}) == 1


@SEEDS
def test_a_target_that_leaves_is_lost(seed):
    boxes = [START._replace(x=START.x - 4 * t) for t in range(80)]
    results = follow(keepsight.create(), shown(seed, *boxes), START)
    assert all(present(results[:15]))
    assert not any(present(results[30:]))  # it is wholly outside from frame 26


@SEEDS
def test_confidence_falls_from_visible_to_half_covered_to_absent(seed):
    whole, empty = shown(seed, START, None)
    half = whole.copy()
    half[80:160, 82:130] = empty[80:160, 200:248]
    results = follow(keepsight.create(), [whole] * 11 + [half] * 5 + [empty] * 5, START)
    visible, covered, absent = ([r.confidence for r in part] for part in np.split(results, [10, 15]))
    assert min(visible) > max(covered) >= min(covered) > max(absent)
    assert min(visible) > 0.6 > 0.2 > max(absent)


@SEEDS
@pytest.mark.parametrize("cut", [False, True])
def test_a_returning_target_is_found_unless_that_is_turned_off(seed, cut):
    back = Box(250, 30, 44, 40)
    frames = shown(seed, *[START] * 10, *[None] * 20) + [frame(ground(seed + cut), (sprite(seed), back))] * 20
    last = follow(keepsight.create(), frames, START)[-1]
    assert last.present
    assert iou(last.box, back) > 0.7
    assert not follow(keepsight.create(redetect=False), frames, START)[-1].present


@SEEDS
def test_a_stranger_is_ignored(seed):
    entering = [frame(ground(seed), (sprite(seed + 10), START._replace(x=320 - 5 * t))) for t in range(60)]
    results = follow(keepsight.create(), shown(seed, *[START] * 10, *[None] * 10) + entering, START)
    assert not any(present(results[14:]))


def test_a_small_target_is_found_again_in_a_large_picture():
    backdrop, first, back = ground(0, (1920, 1080)), Box(200, 200, 30, 30), Box(1600, 850, 30, 30)
    frames = [frame(backdrop, (sprite(1), first))] * 5 + [frame(backdrop, (sprite(1), back))] * 30
    assert iou(follow(keepsight.create(), frames, first)[-1].box, back) > 0.7


@pytest.mark.parametrize("level", [0, 255, None])
def test_it_recovers_after_300_useless_frames(level):
    frames, boxes = stroll(40)
    rng, shape = np.random.default_rng(0), frames[0].shape
    useless = [
        rng.integers(0, 256, shape, np.uint8) if level is None else np.full(shape, level, np.uint8)
        for _ in range(300)
    ]
    results = follow(keepsight.create(), frames[:10] + useless + frames[20:], boxes[0])
    assert not any(present(results[13:309]))
    assert results[-1].present
    assert iou(results[-1].box, boxes[-1]) > 0.7


@pytest.mark.parametrize("final", [(120, 120), (75, 30)])
def test_width_and_height_each_follow_unless_locked(final):
    boxes = [Box.around((160, 120), size) for size in np.geomspace((30, 30), final, 90)]
    frames = shown(0, *boxes, *boxes[-1:] * 10)
    assert follow(keepsight.create(), frames, boxes[0])[-1].box.size == pytest.approx(final, rel=0.12)
    assert {r.box.size for r in follow(keepsight.create(lock_size=True), frames, boxes[0])} == {boxes[0].size}


@SEEDS
@pytest.mark.parametrize("drift", [0, 0.2])
@pytest.mark.parametrize("side", [40, 130])
def test_a_still_or_drifting_target_has_no_jitter_and_no_creep(seed, drift, side):
    rng = np.random.default_rng(seed)
    boxes = [Box(60 + drift * t, 50, side, side) for t in range(150)]
    noisy = [(f + rng.normal(0, 4, f.shape)).clip(0, 255).astype(np.uint8) for f in shown(seed, *boxes)]
    results = follow(keepsight.create(), noisy, boxes[0])
    assert center_errors(results, boxes[1:]).std(0).max() < 0.3
    assert all(result.box.size == pytest.approx((side, side), rel=0.02) for result in results)


def test_correct_keeps_the_first_look_and_adds_the_new_one():
    backdrop, elsewhere = ground(0), Box(230, 40, 44, 40)
    tracker = keepsight.create()
    follow(tracker, shown(0, *[START] * 10), START)
    turned = frame(backdrop, (sprite(11), elsewhere))
    tracker.correct(turned, elsewhere)
    moved = elsewhere._replace(x=220)
    for picture, box in ((frame(backdrop, (sprite(11), moved)), moved), (shown(0, START)[0], START)):
        last = [tracker.update(picture) for _ in range(25)][-1]
        assert last.present
        assert iou(last.box, box) > 0.7


@pytest.mark.parametrize(
    ("name", "protocol", "least", "most"),
    [
        ("otb", "one-pass", {"auc": 0.7, "precision": 0.915}, {"present_without_overlap": 0.02}),
        ("wild", "one-pass", {"auc": 0.675}, {"present_without_overlap": 0.025}),
        ("davis", "one-pass", {"auc": 0.745}, {}),
        ("vot2017", "resets", {"accuracy": 0.68}, {"failures": 7}),
        ("absences", "long-term", {"recovery": 0.93}, {"false_presence": 0.045}),
    ],
)
def test_accuracy_and_honesty_on_whole_sets(data, name, protocol, least, most):
    """Each bound lies a little beyond the measured runs, since another processor gives another run."""
    scores = evaluate("hybrid", data / name, protocol=protocol, workers=1)
    assert {figure: scores[figure] for figure, bound in least.items() if not scores[figure] > bound} == {}
    assert {figure: scores[figure] for figure, bound in most.items() if not scores[figure] < bound} == {}


def test_accuracy_on_short_real_sequences(data):
    names = ["Bolt", "Couple", "Crossing", "DragonBaby", "Football1", "Human7", "Subway"]
    scores = evaluate("hybrid", load(data / "otb").only(names), workers=1)
    assert scores["auc"] > 0.71
    assert scores["precision"] > 0.93


def test_honesty_on_four_absence_clips(data):
    names = ["David-pan", "Human7-cut", "Toy-erase", "Tiger1-cut"]
    scores = evaluate("hybrid", load(data / "absences").only(names), workers=1)
    assert scores["false_presence"] < 0.1
    assert scores["recovery"] > 0.85
