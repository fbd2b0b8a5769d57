import math

import numpy as np
import pytest
from evaluation import toy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from keepsight import Box
from keepsight.evaluation import Dataset, Evaluation, Run, Sequence, difference, evaluate, score
from keepsight.evaluation.regions import overlap, start_box
from keepsight.formats.benchmark import FAILURE, NOWHERE, SKIPPED, START
from keepsight.geometry import iou

BOX = 10.0, 10.0, 20.0, 10.0
HALF = 10.0, 10.0, 10.0, 10.0  # IoU 0.5 with BOX; its centre is 5 px, or 0.25 widths, away
FAR = 70.0, 30.0, 20.0, 10.0
boxes = st.tuples(st.floats(-20, 90), st.floats(-20, 40), st.floats(5, 60), st.floats(5, 60))


def scored(protocol, recovery_from=None, **pairs):
    sequences = tuple(Sequence(name, truth, size=toy.SIZE) for name, (truth, _) in pairs.items())
    runs = {name: [run if isinstance(run, Run) else Run(run)] for name, (_, run) in pairs.items()}
    return Evaluation(
        "t", Dataset("d", sequences, protocol=protocol, eao_lengths=(3, 5), recovery_from=recovery_from), runs
    )


@given(boxes, boxes)
def test_overlap_of_boxes_is_iou_inside_the_frame(first, second):
    expected = iou(Box(*first).clipped(toy.SIZE), Box(*second).clipped(toy.SIZE))
    assert overlap(first, toy.corners(second), toy.SIZE) == pytest.approx(expected, abs=1e-6)


@given(boxes, st.floats(0, 7), st.booleans())
def test_overlap_of_a_turned_polygon_matches_a_count_of_pixels(box, angle, clockwise):
    turned = 40 + 20j + np.exp(1j * angle) * np.array([-30 - 9j, 30 - 9j, 30 + 9j, -30 + 9j])
    polygon = tuple(x for point in turned[:: 1 if clockwise else -1] for x in (point.real, point.imag))
    masks = []
    for shape in (toy.corners(box), polygon):
        image = Image.new("1", (960, 480))
        ImageDraw.Draw(image).polygon([10 * x for x in shape], 1)
        masks.append(np.array(image))
    counted = (masks[0] & masks[1]).sum() / (masks[0] | masks[1]).sum()
    assert overlap(box, polygon, toy.SIZE) == pytest.approx(counted, abs=0.01)
    assert start_box(polygon).area == pytest.approx(60 * 18)


def test_one_pass_by_hand():
    result = scored("one-pass", a=([BOX] * 4 + [NOWHERE], [FAR, HALF, FAR, NOWHERE, BOX]), b=([BOX] * 2,) * 2)
    assert result.by_sequence["a"]["auc"] == pytest.approx(
        (20 + 10) / 21 / 4
    )  # strictly above; frame 1 is true
    assert result["auc"] == pytest.approx((30 / 84 + 20 / 21) / 2)
    assert (result["precision"], result["normalised_precision"]) == (0.75, 0.625)
    assert (result["ao"], result["sr"]) == (1.5 / 4, 1 / 4)
    assert (result["present"], result["present_without_overlap"]) == (4 / 5, 2 / 5)


def test_got10k_clips_boxes_and_drops_covered_frames(tmp_path):
    edge = 86.0, 10.0, 10.0, 10.0
    toy.got10k(tmp_path / "got", [8, 0, 8], a=[edge] * 3)
    toy.write_rows(tmp_path / "t/a/a_001.txt", [edge, FAR, (86, 10, 40, 10)])
    assert score(tmp_path / "t", tmp_path / "got")["ao"] == 1
    toy.write_rows(tmp_path / "t/a/a_002.txt", [edge, edge, BOX])
    assert score(tmp_path / "t", tmp_path / "got")["ao"] == 0.5  # repetitions are averaged


def test_lasot_is_scored_as_its_toolkit_does(tmp_path):
    folder = toy.vot(tmp_path / "set/monkey", tuple, "img", **{"monkey-17": [BOX] * 5}) / "monkey-17"
    toy.write_images(folder / "img", [BOX] * 2, first=6)
    (folder / "full_occlusion.txt").write_text("0,1,0,0,0")
    (folder / "out_of_view.txt").write_text("0,0,0,0,1")
    perfect = evaluate(toy.Still, tmp_path / "set")
    assert (perfect["auc"], perfect["precision"]) == pytest.approx((20 / 21 * 3 / 5, 3 / 5))
    assert perfect["normalised_precision"] == pytest.approx(3 / 5)

    toy.write_rows(tmp_path / "t/monkey-17.txt", [BOX, HALF, NOWHERE, (0, 0, 0, 0), BOX, FAR, FAR])
    toy.write_rows(tmp_path / "t/monkey-17_time.txt", [0.5] * 7)
    result = score(tmp_path / "t", tmp_path / "set")  # HALF stands through the two rows without a box
    assert (result["auc"], result["fps"]) == pytest.approx(((20 + 10 + 10) / 21 / 5, 2))
    toy.write_rows(tmp_path / "t/monkey-17.txt", [BOX] * 4)
    assert "4 rows" in score(tmp_path / "t", tmp_path / "set").left_out["monkey-17"]


def test_resets_by_hand():
    run = [START, BOX, FAILURE, *[SKIPPED] * 4, START, *[BOX] * 9, HALF, HALF, HALF]
    result = scored("resets", a=([BOX] * 20, run), b=([BOX] * 4, [START, HALF, HALF, HALF]))
    assert (result["failures"], result["accuracy"]) == (1, 0.5)
    assert (result["failures_per_100_frames"], result["weighted_failures"]) == (100 / 24, 20 / 24)
    at_lengths = (1 / 2 + 1 + 0.5) / 3, (1 / 3 + 1 + 0.5) / 3, (1 / 4 + 1) / 2
    assert result["eao"] == pytest.approx(np.mean(at_lengths))


def test_a_failed_tracker_restarts_five_frames_later(tmp_path):
    result = evaluate(toy.Still, toy.vot(tmp_path, a=toy.moving(12, step=4)))
    marks = [region if len(region) == 1 else None for region in result.runs["a"][0].regions]
    assert marks == [START, None, None, None, FAILURE, *[SKIPPED] * 4, START, None, None]
    assert result.runs["a"][0].regions[10] == toy.moving(12, step=4)[9]


def test_long_term_by_hand():
    truth = [BOX] * 101 + [NOWHERE] * 39 + [BOX] * 10
    confidence = np.array([math.nan] + [0.9] * 100 + [0.6] * 13 + [0.1] * 26 + [0.9] * 8 + [0.2] * 2)
    result = scored(
        "long-term", 140, a=(truth, Run([BOX] * 144 + [FAR] * 4 + [BOX] * 2, confidence, confidence > 0.5))
    )
    assert (result["false_presence"], result["recovery"]) == pytest.approx((1 / 3, 0.4))
    assert (result["tracking_precision"], result["tracking_recall"]) == pytest.approx((104 / 108, 104 / 110))
    assert result["f_score"] == pytest.approx(2 * 104 / (108 + 110))
    assert [(round(b.confidence, 1), b.frames) for b in result.calibration()] == [
        (0.1, 26),
        (0.2, 2),
        (0.6, 13),
        (0.9, 108),
    ]
    assert result.calibration()[-1].overlap == pytest.approx(104 / 108)


def test_recovery_counts_from_each_return_after_ten_frames():
    truth = [BOX] * 200 + [NOWHERE] * 5 + [BOX] * 14 + [NOWHERE] + [BOX] * 6 + [NOWHERE] + [BOX] * 12
    found = [BOX] * 200 + [FAR] * 16 + [BOX] * 3 + [FAR] * 19 + [BOX]
    result = scored("long-term", a=(truth, found), never_gone=([BOX] * 150, [FAR] * 150))
    assert result["recovery"] == pytest.approx((3 + 1) / (4 + 2))
    assert result.summary()["recovery_from"] == "return"


def test_an_option_names_the_frame_that_recovery_counts_from(tmp_path):
    root = toy.vot(tmp_path / "set", tuple, a=[BOX, NOWHERE, *[BOX] * 12])
    toy.write_rows(tmp_path / "t/a.txt", [BOX] * 13 + [FAR])
    found = [
        score(tmp_path / "t", root, recovery_from=first)["recovery"] for first in (None, "return", 10, "0")
    ]
    assert found == pytest.approx([1 / 2, 1 / 2, 3 / 4, 12 / 13])
    with pytest.raises(ValueError, match="a frame number or 'return'"):
        score(tmp_path / "t", root, recovery_from=-1)


def test_one_pass_on_a_long_term_set_leaves_absent_frames_out(tmp_path):
    root = toy.vot(tmp_path, tuple, a=[BOX, BOX, NOWHERE, BOX, BOX])
    result = evaluate(toy.Still, root, protocol="one-pass")
    assert (result["auc"], result["present_without_overlap"]) == pytest.approx((20 / 21, 1 / 4))


@pytest.mark.parametrize(("cpu_share", "timing"), [(1.0, "in turn"), (0.5, "disturbed")])
def test_fps_is_updates_over_their_total_time(cpu_share, timing):
    seconds = np.array([5.0, 0.01, 0.01, 0.28])
    result = scored(
        "one-pass", a=([BOX] * 4, Run([BOX] * 4, None, None, seconds, seconds * cpu_share, "in turn"))
    )
    names = "fps", "update_ms_median", "update_ms_max", "init_ms_median"
    assert [result[name] for name in names] == pytest.approx([10, 10, 280, 5000]) and result[
        "timing"
    ] == timing


def test_the_interval_tells_a_steady_lead_from_luck():
    def tracker(hits):
        return scored(
            "one-pass", **{f"s{i}": ([BOX] * 9, [BOX] * n + [FAR] * (9 - n)) for i, n in enumerate(hits)}
        )

    base = tracker([2, 8, 3, 7, 4, 6])
    steady, lucky = (
        difference(tracker(hits), base)["ao"] for hits in ([3, 9, 4, 8, 5, 7], [9, 2, 9, 2, 9, 5])
    )
    assert steady[:3] == pytest.approx([1 / 8] * 3)
    assert lucky.value == pytest.approx(1 / 8) and lucky.low < 0 < lucky.high
