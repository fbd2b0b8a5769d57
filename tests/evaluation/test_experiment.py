import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from evaluation import toy
from threadpoolctl import threadpool_info

from keepsight.cli.main import main
from keepsight.evaluation import (
    Entry,
    IncompleteError,
    TrackerSpec,
    entry,
    evaluate,
    evaluate_all,
    load,
    run_sequence,
    score,
    specs,
    tracker_spec,
)
from keepsight.features.model import EMBEDDED, Model
from keepsight.formats.benchmark import NOWHERE

GONE = [*toy.moving(4), NOWHERE, NOWHERE, *toy.moving(3)]
LAYOUTS = {
    "Exact-*/a.txt": partial(toy.otb, a=toy.moving(6)),
    "Exact-*/baseline/a/a_001.txt": partial(toy.vot, a=toy.moving(14)),
    "Exact-*/longterm/a/a_001_confidence.value": partial(toy.vot, shape=tuple, a=GONE),
    "Exact-*/a/a_time.txt": partial(toy.got10k, cover=[8] * 6, a=toy.moving(6)),
}


@pytest.fixture
def otb(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return toy.otb(tmp_path / "set", a=toy.moving(9), b=toy.moving(7), c=toy.moving(5))


def counted(calls, key="1", fail_at=None):
    def make():
        calls.append(key)
        if len(calls) == fail_at:
            raise KeyboardInterrupt
        return toy.Exact()

    return TrackerSpec("t", make, key)


@pytest.mark.parametrize("file", LAYOUTS)
def test_result_files_score_as_the_run_did(tmp_path, file):
    root = LAYOUTS[file](tmp_path / "set")
    ran = evaluate(toy.Exact, root, output=tmp_path / "out")
    assert any((tmp_path / "out/set").glob(file))
    read = score(ran.folder, root)
    assert read.figures == pytest.approx(ran.figures | {"timing": "files"}, nan_ok=True)
    assert read.calibration() == ran.calibration() != []


def test_otb_results_count_from_one(otb):
    ran = evaluate(toy.Exact(), otb, output="out")
    assert ran["ao"] == 1
    np.testing.assert_array_equal(
        np.loadtxt(ran.folder / "a.txt", delimiter=","), toy.one_based(toy.moving(9))
    )


def test_an_interrupted_run_resumes(otb):
    calls = []
    with pytest.raises(KeyboardInterrupt):
        evaluate(counted(calls, fail_at=3), otb, output="out")
    resumed = evaluate(counted(calls), otb, output="out")
    assert len(calls) == 4 and resumed["ao"] == 1 and resumed["timing"] == "reused"


def test_results_are_reused_only_while_nothing_has_changed(otb):
    def runs(key="1", **options):
        calls = []
        evaluate(counted(calls, key), otb, output="out", **options)
        return len(calls)

    assert [runs(), runs(), runs("2"), runs(), runs(reuse=False), runs(protocol="resets")] == [
        3,
        0,
        3,
        0,
        3,
        3,
    ]
    assert [runs(None), runs(None)] == [3, 3]
    toy.write_rows(otb / "a/groundtruth_rect.txt", toy.moving(9))
    toy.write_images(otb / "b/img", [(0, 0, 90, 9)], first=3)
    assert [runs(), runs()] == [2, 0]
    for path in otb.parent.glob("out/set/*/c.txt"):
        path.write_text("1,2,3,4\n")
    assert runs() == 1


def test_results_are_not_reused_if_the_model_changed_during_their_run(otb):
    calls = []
    evaluate(replace(counted(calls), rebuild=partial(counted, [], "retrained")), otb, output="out")
    evaluate(counted(calls), otb, output="out")
    assert len(calls) == 6


def test_the_key_follows_settings_weights_and_source(tmp_path, monkeypatch):
    def create(name, model=None, device="cpu", **settings):
        return SimpleNamespace(settings=settings, model=Model(model, device))

    monkeypatch.setattr("keepsight.tracking.spec.create", create)
    package = shutil.copytree(EMBEDDED.parent, tmp_path / "package")
    monkeypatch.setattr(specs, "_PACKAGE", package)
    keys = [tracker_spec("hybrid").key]
    assert tracker_spec("hybrid", model=package / "models").key == keys[0]
    (package / "models/more.onnx").write_bytes(b"other weights")
    changes = {"model": package / "models"}, {"redetect": False}, {"device": "torch-cpu"}
    keys += [tracker_spec("hybrid", **change).key for change in changes] + [
        tracker_spec("stp").key,
        tracker_spec("hybrid:x").key,
    ]
    (package / "trackers/base.py").write_text("another version")
    assert len({*keys, tracker_spec("hybrid").key}) == 7


def test_other_processes_give_the_same_figures_and_say_so(otb):
    together, alone = (evaluate(toy.Still, otb, workers=workers) for workers in (2, 1))
    assert together["auc"] == alone["auc"] < 0.9
    assert together["timing"] == "parallel" != alone["timing"]


def test_each_tracker_gets_its_own_frames_in_its_own_order_on_one_thread(otb):
    class Vandal(toy.Still):
        color = "bgr"

        def update(self, frame):
            assert frame[..., 2].max() == 255 and frame[..., 0].max() == 0
            assert cv2.getNumThreads() == 1 and {pool["num_threads"] for pool in threadpool_info()} == {1}
            frame[:] = 0
            return False, self.box

    cv2.setNumThreads(3)
    vandal, exact = evaluate_all([Vandal, toy.Exact], load(otb).decoded())
    assert not vandal.left_out and (vandal["present"], exact["ao"]) == (0, 1)
    assert cv2.getNumThreads() == 3


def test_one_trackers_crash_costs_no_other_result(otb):
    class Fragile(toy.Exact):
        def update(self, frame):
            return super().update(frame) if self.box[0] < 16 else {}["oops"]

    fragile, exact = evaluate_all([Fragile, toy.Exact], otb)
    assert fragile.left_out == {"a": "KeyError: 'oops'"} and not exact.left_out
    with pytest.raises(IncompleteError, match="a: KeyError") as raised:
        evaluate(Fragile, otb)
    assert list(raised.value.evaluation.by_sequence) == ["b", "c"]
    with pytest.raises(KeyError):
        run_sequence(Fragile(), load(otb)["a"])


def test_broken_sequences_are_reported_and_the_rest_kept(otb, capsys):
    toy.write_rows(otb / "a/groundtruth_rect.txt", toy.moving(8))
    (otb / "b/img/0004.png").write_text("not a picture")
    assert main(["eval", str(otb), "--tracker", "kcf", "--json", "--speed", "--report", "report"]) == 1
    out, err = capsys.readouterr()
    (kcf,) = json.loads(out)
    assert kcf["sequences"] == 1 and kcf["fps"] > 0 and sorted(kcf["left_out"]) == ["a", "b"]
    assert "a has 8 boxes for 9 frames" in err and "0004.png" in err
    page = (otb.parent / "report/index.html").read_text("utf-8")
    assert "only 1 of 3" in page and "a has 8 boxes for 9 frames" in page


def test_missing_short_and_mismatched_results_are_reported(otb, tmp_path):
    toy.write_rows(tmp_path / "t/a.txt", toy.moving(8))
    toy.write_rows(tmp_path / "t/C.txt", toy.one_based(toy.moving(5)))
    result = score("t", otb)
    assert "8 rows, but a has 9 frames" in result.left_out["a"] and "missing" in result.left_out["b"]
    assert result["ao"] == 1
    toy.write_rows(tmp_path / "t/a.txt", toy.moving(10))
    assert "10 rows, but a has 9 frames" in score("t", otb).left_out["a"]
    assert "without resets" in score("t", otb, protocol="resets").left_out["c"]
    toy.write_rows(tmp_path / "t/C.txt", [1, toy.moving(1)[0], 2, 0, 0])
    assert "with resets" in score("t", otb).left_out["c"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--tracker dimp", "csrt, kcf, nano"),
        ("--tracker nano --nano .", "SiamTrackers"),
        ("--tracker kcf --sequences z", "no sequence 'z'"),
        ("--tracker kcf --set a=1", "--set"),
        ("--tracker kcf --subset z", "otb2013"),
        ("--tracker kcf --workers 0", "workers is 0"),
        ("--tracker kcf --report set", "--overwrite"),
        ("--tracker hybird:accurate", "No module named 'hybird'"),
        ("--tracker evaluation.toy:Missing", "no attribute 'Missing'"),
        ("--tracker src/mine.py:Mine", "use mine:Mine"),
        ("--tracker pathlib:Path", "init(frame, box)"),
        ("--tracker kcf --repetitions 0", "repetitions is 0"),
        ("--tracker kcf --seed -1", "seed is -1"),
        ("--tracker kcf --recovery-from 5", "long-term"),
        ("--results nowhere", "holds no results"),
    ],
)
def test_bad_options_get_one_line(otb, capsys, words, message):
    assert main(["eval", "set", *words.split()]) == 1
    err = capsys.readouterr().err
    assert message in err and err.count("\n") == 1


def test_the_command_imports_a_users_tracker_from_the_current_folder(otb, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    (otb.parent / "my_tracker.py").write_text("from evaluation.toy import Exact\nclass Still(Exact): ...")
    words = "eval set --tracker my_tracker:Still --tracker evaluation.toy:Still --workers 2 --json"
    assert main(words.split()) == 0
    mine, still = json.loads(capsys.readouterr().out)
    assert (mine["name"], still["name"]) == ("my_tracker:Still", "evaluation.toy:Still")
    assert mine["ao"] == 1 > still["ao"] and mine["timing"] == "parallel"


def test_a_tracker_that_cannot_be_made_costs_no_other_result(otb):
    unmade, exact = evaluate_all({"unmade": lambda: 1 / 0, "exact": toy.Exact}, otb)
    assert unmade.left_out["a"].startswith("ZeroDivisionError") and exact["ao"] == 1 and not exact.left_out


def test_an_unwritable_output_is_refused_before_any_run(otb):
    calls = []
    with pytest.raises(ValueError, match="no folder"):
        evaluate(counted(calls), otb, output="set/a/groundtruth_rect.txt")
    assert not calls


def test_entry_and_its_class_still_make_specs(otb):
    assert entry("kcf", label="mine").key == tracker_spec("kcf").key
    assert evaluate(Entry("exact", toy.Exact, "1"), otb)["ao"] == 1
