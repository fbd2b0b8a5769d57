"""J and F: worked cases, the definitions on whole arrays, and their way through `eval`."""

import json
import math
import shutil

import cv2
import numpy as np
import pytest
from evaluation import toy
from PIL import Image

from keepsight import Box, Result
from keepsight.cli.main import main
from keepsight.evaluation import TrackerSpec, evaluate, evaluate_all, load, score
from keepsight.evaluation.scores.masks import boundary_accuracy, mean_recall_decay, region_similarity
from keepsight.mask import Mask

FRAME = 854, 480  # where the tolerance is 8 pixels
FIGURES = "j_and_f", "j", "j_recall", "j_decay", "f", "f_recall", "f_decay"


def block(*box, size=FRAME):
    return Mask.from_box(Box(*box), size)


def test_worked_cases():
    truth, nothing = block(100, 100, 50, 40), Mask.from_array(np.zeros(FRAME[::-1]))
    assert region_similarity(block(110, 100, 50, 40), truth) == 40 / 60
    assert boundary_accuracy(block(108, 100, 50, 40), truth) == 1
    # Each boundary has 180 pixels. Nine apart, the far side's 41 and 23 of the near side's are unmatched.
    assert boundary_accuracy(block(109, 100, 50, 40), truth) == pytest.approx(1 - (41 + 23) / 180, abs=0.01)
    for measure in (region_similarity, boundary_accuracy):
        assert [measure(*pair) for pair in [(None, nothing), (None, truth), (truth, nothing)]] == [1, 0, 0]
    assert boundary_accuracy(block(0, 100, 3, 40), block(850, 100, 4, 40)) == 0
    assert boundary_accuracy(None, block(0, 0, *FRAME)) == 1  # the frame's edge is no boundary


@pytest.mark.parametrize("seed", range(25))
def test_they_are_the_definitions_on_whole_frames(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(20, 500, 2).tolist()
    noise = rng.random((5, 5))
    ours, theirs = (cv2.resize(noise + rng.random((5, 5)) / 8, size, interpolation=2) > 0.7 for _ in "ab")
    radius = math.ceil(0.008 * math.hypot(*size))
    disc = np.uint8(np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius)
    square = np.ones((2, 2), np.uint8)
    a, b = (cv2.morphologyEx(np.uint8(x), cv2.MORPH_GRADIENT, square, anchor=(0, 0)) for x in (ours, theirs))
    precision, recall = cv2.dilate(b, disc)[a > 0].mean(), cv2.dilate(a, disc)[b > 0].mean()
    masks = Mask.from_array(ours), Mask.from_array(theirs)
    assert boundary_accuracy(*masks) == pytest.approx(2 * precision * recall / (precision + recall))
    assert region_similarity(*masks) == pytest.approx((ours & theirs).sum() / (ours | theirs).sum())


def test_decay_compares_quarters_that_share_their_ends():
    scores = np.array([1, 0.9, 0.8, 0.5, 0.5, 0.3, 0.1])  # the quarters end at frames 0, 2, 3, 5 and 6
    assert mean_recall_decay(scores) == pytest.approx((4.1 / 7, 3 / 7, 0.9 - 0.2))
    assert mean_recall_decay(np.array([0.7])) == (0.7, 1, 0)


class Filled(toy.Still):
    """Stays where it starts, and its mask is its box."""

    makes_masks = True

    def update(self, frame):
        return Result(self.box, 1.0, True, mask=Mask.from_box(self.box, toy.SIZE))


@pytest.fixture
def davis(tmp_path):
    """For `Filled`, J on the scored frames is 1, 1/3 and 0 for the first dog, and 1 for the rest."""
    still, void = (60, 20, 8, 6), (60, 20, 2, 6)
    dogs = [{1: (x, 3, 10, 10), 2: still} for x in (2, 2, 7, 30, 2)]
    toy.davis(tmp_path / "davis", "dogs", "P", *dogs[:-1], dogs[-1] | {255: void})
    toy.davis(tmp_path / "davis", "bear", "P", *[{1: still}] * 3)
    return tmp_path / "davis"


@pytest.mark.parametrize("protocol", ["one-pass", "multi-target"])
def test_the_first_and_last_frames_are_left_out_and_targets_weigh_alike(davis, protocol):
    evaluation = evaluate(Filled, davis, protocol=protocol)
    first = evaluation.by_sequence["dogs-1"]
    assert (first["j"], first["j_recall"], first["j_decay"]) == pytest.approx((4 / 9, 1 / 3, 2 / 3))
    assert evaluation["j"] == pytest.approx((4 / 9 + 1 + 1) / 3)
    assert evaluation["j_and_f"] == pytest.approx((evaluation["j"] + evaluation["f"]) / 2)


def test_void_pixels_are_background(tmp_path):
    target = {1: (60, 20, 8, 6)}
    toy.davis(tmp_path, "bear", "P", target, target | {255: (60, 20, 2, 6)}, target)
    assert evaluate(Filled, tmp_path)["j"] == 0.75


def test_a_target_that_is_reported_lost_has_no_pixels(davis):
    class Lost(Filled):
        def update(self, frame):
            return Result(self.box, 0.0, False, mask=Mask.from_box(self.box, toy.SIZE))

    assert evaluate(Lost, davis)["j_and_f"] == 0


def test_stored_masks_are_reused_scored_again_and_made_again_if_lost(davis, tmp_path):
    def run():
        return evaluate(TrackerSpec("filled", Filled, "key"), davis, output=tmp_path / "out", repetitions=2)

    first, second = run(), run()
    assert second["timing"] == "reused"
    for again in (second, score(first.folder, davis)):
        assert [again[key] for key in FIGURES] == [first[key] for key in FIGURES]
    stored = first.folder / "bear/bear_001_masks.value"
    stored.write_text("\n1,2\n\n")
    assert "line 2 is not the run lengths" in score(first.folder, davis).left_out["bear"]
    stored.unlink()
    assert "have no masks" in score(first.folder, davis).left_out["bear"]
    assert run().by_sequence["bear"]["j"] == first.by_sequence["bear"]["j"] > 0


def test_results_in_daviss_own_form_are_scored(davis, tmp_path):
    results = shutil.copytree(davis / "Annotations/480p", tmp_path / "theirs")
    (results / "dogs/00000.png").unlink()
    assert [score(results, davis)[key] for key in FIGURES] == [1, 1, 1, 0, 1, 1, 0]
    (results / "dogs/00002.png").unlink()
    Image.new("P", (5, 5)).save(results / "bear/00001.png")
    left_out = score(results, davis).left_out
    assert "00002.png" in left_out["dogs-2"] and "not 96 x 48" in left_out["bear"]


def test_only_masks_that_can_be_scored_are_kept(davis, tmp_path):
    toy.vot(tmp_path / "vot", tuple, a=toy.moving(3))
    boxed, filled = evaluate_all([toy.Still, Filled], load(davis))
    assert "j" not in boxed.figures and "j" in filled.figures
    assert evaluate(Filled, tmp_path / "vot").runs["a"][0].masks is None
    assert "j" not in evaluate(Filled, davis, protocol="resets").figures


@pytest.mark.parametrize("step", [1, -1])
def test_the_command_shows_them_beside_a_tracker_that_has_none(davis, tmp_path, capsys, step):
    trackers = ["--tracker=evaluation.test_masks:Filled", "--tracker=evaluation.toy:Still"][::step]
    words = ["eval", str(davis), *trackers, "--workers=1", "--details", f"-o={tmp_path / 'out'}"]
    assert main([*words, f"--report={tmp_path / 'report'}"] if step > 0 else words) == 0
    text = capsys.readouterr().out
    assert "J by sequence" in text and text.partition("F decay\n")[2].split()[:4:3] == ["Filled", "0.815"]
    if step > 0:
        assert "<h2>Masks</h2>" in (tmp_path / "report/index.html").read_text()
    assert main([*words, "--json"]) == 0
    filled, boxed = json.loads(capsys.readouterr().out)[::step]
    assert set(FIGURES) <= filled.keys() - boxed.keys()
