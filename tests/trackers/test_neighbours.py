"""Default trackers that are updated together."""

from itertools import combinations

import numpy as np
import pytest
from scenes import disc, frame, ground, sprite

import keepsight
from keepsight.evaluation import evaluate, load
from keepsight.geometry import Box, iou
from keepsight.trackers.base import update_all
from keepsight.trackers.hybrid.association import Bid, Group, Neighbours


def follow_all(frames, boxes):
    """For each frame after the first, the targets' results."""
    frames, targets = iter(frames), keepsight.MultiTracker()
    first = next(frames)
    for box in boxes:
        targets.add(first, box)
    return [list(targets.update(picture).values()) for picture in frames]


def share_an_object(results):
    return any(a.present and b.present and iou(a.box, b.box) > 0.5 for a, b in combinations(results, 2))


def test_an_object_goes_to_the_tracker_that_has_no_other():
    left, right = Box(0, 0, 10, 10), Box(30, 0, 10, 10)
    group = Group([(Neighbours(box), box) for box in (left, right)])
    assert group.share_out([[Bid(left, 0.9), Bid(right, 0.7)], [Bid(left._replace(x=1), 0.8)]]) == [1, 0]
    assert group.share_out([[Bid(left, 0.9)], [Bid(left._replace(x=1), 0.8)]]) == [0, None]


def test_a_tracker_keeps_off_a_target_whose_place_is_settled():
    first, second = Box(100, 100, 30, 30), Box(125, 100, 30, 30)
    results = {}
    for others in (), (second,):
        tracker = keepsight.create()
        tracker.init(frame(ground(0), (disc("red"), first)), first)
        (results[others],) = update_all([tracker], frame(ground(0), (disc("red"), second)), others=others)
    assert results[()].present
    assert not results[second,].present


def test_a_target_that_has_gone_does_not_settle_on_its_twin():
    first, second = Box(100, 100, 30, 30), Box(145, 100, 30, 30)
    both, one = (
        frame(ground(0), *((disc("red"), box) for box in boxes)) for boxes in ((first, second), (second,))
    )
    results = follow_all([both] * 10 + [one] * 40, [first, second])
    assert not any(gone.present for gone, _ in results[12:])
    assert all(stays.present and iou(stays.box, second) > 0.8 for _, stays in results)


@pytest.mark.parametrize("gap", [0, 12])
def test_twins_that_cross_keep_their_ids_and_the_crossing_is_doubtful(gap):
    paths = [(Box(30 + 4 * t, 100, 30, 30), Box(270 - 4 * t, 100 + gap, 30, 30)) for t in range(60)]
    results = follow_all(
        [frame(ground(0), *((disc("red"), box) for box in pair)) for pair in paths], paths[0]
    )
    assert all(result.present for result in results[-1])
    assert iou([result.box for result in results[-1]], paths[-1]).min() > 0.7
    confidence = np.array([[result.confidence for result in pair] for pair in results])
    assert confidence[26:33].min(0).max() < 0.5 < confidence[:20].min()


@pytest.mark.parametrize("share", [0.4, 0.8])
def test_boxes_that_the_user_nested_both_go_on(share):
    bodies = [Box(60 + 3 * t, 60 + t, 80, 90) for t in range(40)]
    results = follow_all(
        [frame(ground(0), (sprite(2), box)) for box in bodies], [bodies[0], bodies[0].scaled(share)]
    )
    assert all(result.present for pair in results for result in pair)
    assert iou([result.box for result in results[-1]], [bodies[-1], bodies[-1].scaled(share)]).min() > 0.7


def test_accuracy_on_the_whole_of_crowd(data):
    assert evaluate("hybrid", data / "crowd", workers=1)["frames_right"] > 0.7


def test_five_fish_seldom_share_an_id(data):
    fish = (336, 105, 90, 22), (540, 232, 90, 22), (378, 520, 50, 82), (442, 595, 48, 93), (1547, 109, 52, 90)
    (sequence,) = load(data / "vot2017").only(["zebrafish1"])
    results = follow_all(sequence.frames, fish)
    assert sum(map(share_an_object, results)) <= 2
    assert np.mean([result.present for each in results for result in each]) > 0.5
