"""One default tracker among things that look like its target."""

import pytest
from scenes import disc, follow, frame, ground, sprite

import keepsight
from keepsight.geometry import Box, iou
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.distractors import MEMORY, Distractor

SEEDS = pytest.mark.parametrize("seed", range(3))
START = Box(60, 100, 40, 40)


@SEEDS
def test_a_twin_that_stood_there_all_along_is_not_taken_for_a_target_that_has_gone(seed):
    backdrop, look, twin, back = ground(seed), sprite(seed), Box(220, 60, 40, 40), Box(120, 170, 40, 40)
    places = [(START, twin)] * 10 + [(twin,)] * 40 + [(back, twin)] * 30
    results = follow(
        keepsight.create(), [frame(backdrop, *((look, b) for b in each)) for each in places], START
    )
    assert not any(result.present for result in results[10:49])
    assert results[-1].present
    assert iou(results[-1].box, back) > 0.7


@SEEDS
def test_a_look_alike_that_comes_first_is_left_when_the_target_returns(seed):
    backdrop, look, far = ground(seed, (640, 240)), sprite(seed), Box(540, 60, 40, 40)
    stranger = look.rotate(25), Box(130, 120, 36, 36)
    scenes = [[(look, START)]] * 20 + [[]] * 20 + [[stranger]] * 10 + [[stranger, (look, far)]] * 25
    results = follow(keepsight.create(), [frame(backdrop, *each) for each in scenes], START)
    assert results[48].present
    assert iou(results[48].box, stranger[1]) > 0.5
    assert min(iou(result.box, far) for result in results[-5:]) > 0.7


def test_a_target_that_is_partly_covered_is_not_left_for_a_whole_twin():
    backdrop, twin = ground(0), (disc("red"), Box(150, 100, 40, 40))
    cover = sprite(3), Box(81, 92, 40, 56)
    scenes = [[(disc("red"), START)]] * 10 + [[(disc("red"), START), cover, twin]] * 20
    results = follow(keepsight.create(), [frame(backdrop, *each) for each in scenes], START)
    assert min(iou(result.box, START) for result in results) > 0.4


def peaks(*places):
    return [Candidate(Box(x, 50, 20, 20), score, None) for x, score in places]


def test_a_pair_keeps_its_order_when_the_camera_jolts_but_not_for_long():
    distractor = Distractor()
    distractor.sorted(peaks((100, 0.8), (130, 0.5)))
    jolted = peaks((105, 0.7), (75, 0.6))  # both went left, so the look-alike is where the target was
    assert distractor.sorted(jolted) == jolted[::-1]
    for _ in range(MEMORY):
        distractor.advance()
    assert distractor.sorted(jolted) == jolted
