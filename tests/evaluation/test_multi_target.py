"""MOTChallenge's layout, and targets that are tracked together."""

import json

import numpy as np
import pytest
from evaluation import toy
from footage import ColorTracker, blue_box, picture, red_box
from PIL import Image

from keepsight.cli.main import main
from keepsight.evaluation import TrackerSpec, evaluate, evaluate_all, load, score, write_report
from keepsight.tracking import calls


def mot(root, frames=12, extra=()):
    """The red target is id 1 throughout, unlabelled on frame 5. The blue one is id 7, on frames 3 to 8."""
    (root / "street/img1").mkdir(parents=True)
    for index in range(frames):
        Image.fromarray(picture(5 * index)).save(root / f"street/img1/{index + 1:06d}.png")
    rows = [(n + 1, 1, *toy.one_based(red_box(5 * n)), 1) for n in range(frames) if n != 5]
    rows += [(n + 1, 7, *toy.one_based(blue_box(5 * n)), 1) for n in range(3, 9)]
    toy.write_rows(root / "street/gt/gt.txt", [*rows, (1, 9, 5, 5, 9, 9, 0), *extra])
    return root


def test_each_target_is_a_sequence_from_its_first_box_to_its_last(tmp_path):
    mot(tmp_path / "train")
    for root in tmp_path, tmp_path / "train", tmp_path / "train/street":
        dataset = load(root)
        assert dataset.protocol == "multi-target"
        assert [(s.name, s.start, len(s)) for s in dataset] == [("street-1", 0, 12), ("street-7", 3, 6)]
    assert dataset["street-7"].truth[0] == blue_box(15)
    assert np.flatnonzero(~dataset["street-1"].visible).tolist() == [5]
    assert len(dataset.only(["Street"])) == 2


@pytest.mark.parametrize(
    ("row", "problem"),
    [((13, 1, 5, 5, 9, 9), "frame 13"), ((2, 1, 5, 5, 9, 9), "second box"), ((2, 1, 5), "row 19")],
)
def test_a_bad_row_is_named(tmp_path, row, problem):
    assert problem in load(mot(tmp_path, extra=[row])).broken["street"]


def test_our_trackers_are_updated_together(tmp_path, monkeypatch):
    sizes, update_all = [], calls.update_all
    monkeypatch.setattr(
        calls, "update_all", lambda t, *a, **k: sizes.append(len(t)) or update_all(t, *a, **k)
    )
    found = evaluate(ColorTracker, mot(tmp_path))
    assert sizes == [1] * 3 + [2] * 5 + [1] * 3
    assert (found["frames_right"], found["targets_right"], found["id_switches"]) == (1, 1, 0)


def test_another_kind_of_tracker_gets_one_for_each_target(tmp_path):
    found = evaluate(toy.Still, mot(tmp_path))
    # At 5 px a frame, red (20 px wide) keeps an IoU above 0.3 for 3 frames, and blue (14 px) for 2.
    assert (found["frames_right"], found["targets_right"]) == (5 / 17, 0)
    with pytest.raises(ValueError, match="tracker of its own"):
        evaluate(toy.Still(), tmp_path)


def test_a_swap_is_a_switch_for_each_target_and_a_gap_is_none(tmp_path):
    dataset = load(mot(tmp_path / "set"))
    red, blue = [red_box(5 * n) for n in range(12)], [blue_box(5 * n) for n in range(12)]
    toy.write_rows(tmp_path / "swap/street-1.txt", red[:6] + blue[6:9] + red[9:])
    toy.write_rows(tmp_path / "swap/street-7.txt", blue[3:6] + red[6:9])
    found = score(tmp_path / "swap", dataset)
    assert {name: each["id_switches"] for name, each in found.by_sequence.items()} == {
        "street-1": 2,
        "street-7": 1,
    }
    assert (found["frames_right"], found["targets_right"]) == (11 / 17, 0.5)
    toy.write_rows(tmp_path / "gap/street-1.txt", red[:6] + blue[6:9] + red[9:])
    toy.write_rows(tmp_path / "gap/street-7.txt", blue[3:9])
    assert score(tmp_path / "gap", dataset)["id_switches"] == 0


def test_stored_results_count_only_for_the_same_company(tmp_path):
    spec, options = TrackerSpec("color", ColorTracker, "key"), {"output": tmp_path / "out"}
    dataset = load(mot(tmp_path / "set"))
    evaluate(spec, dataset, sequences=["street-1"], **options)
    timings = [evaluate(spec, dataset, **options).runs["street-1"][0].timing for _ in range(2)]
    assert timings == ["in turn", "reused"]


def test_the_command_and_the_report_give_the_figures(tmp_path, capsys):
    root = mot(tmp_path / "set")
    main(
        [
            "eval",
            str(root),
            "--tracker",
            "evaluation.toy:Still",
            "--json",
            "--workers",
            "1",
            "-o",
            str(tmp_path / "o"),
        ]
    )
    (found,) = json.loads(capsys.readouterr().out)
    assert (found["protocol"], found["frames_right"], found["id_switches"]) == ("multi-target", 5 / 17, 0)
    write_report(evaluate_all([ColorTracker, toy.Still], root, repetitions=2), tmp_path / "report")
    assert "ID switches" in (tmp_path / "report/index.html").read_text()
