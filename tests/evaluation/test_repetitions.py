import json

import numpy as np
import pytest
from evaluation import toy

from keepsight.cli.main import main
from keepsight.evaluation import TrackerSpec, evaluate, evaluate_all, load, run_sequence, score

STILL = toy.moving(5, step=0)


def shifts(evaluation, name="a"):
    return np.array([run.regions[1] for run in evaluation.runs[name]]) - STILL[0]


def test_repetitions_start_a_fraction_of_a_pixel_apart_and_are_averaged(tmp_path):
    root = toy.otb(tmp_path, a=STILL, b=STILL)
    one, other = evaluate_all({"one": toy.Still(), "other": toy.Still}, root, repetitions=3)
    moved = shifts(one)
    assert not moved[0].any() and not moved[:, 2:].any()
    assert len(np.unique(moved[1:, :2])) == 4 and 0.05 < abs(moved).max() <= 0.5
    assert (moved == shifts(other)).all() and (moved != shifts(one, "b")).any()
    each = [figures["ao"] for figures in one.by_repetition]
    assert each[0] == 1 > max(each[1:]) and one["ao"] == pytest.approx(np.mean(each))
    assert run_sequence(toy.Still(), load(root)["a"], repetition=2).regions == one.runs["a"][2].regions


def test_the_seed_alone_decides_the_shifts(tmp_path):
    root = toy.otb(tmp_path, a=STILL, b=STILL)
    here, elsewhere, reseeded = (
        shifts(evaluate(toy.Still, root, repetitions=2, **options))
        for options in ({}, {"workers": 2}, {"seed": 1})
    )
    assert (here == elsewhere).all() and (here != reseeded).any()


@pytest.mark.parametrize("layout", [toy.otb, toy.vot])
def test_repetitions_are_stored_apart_from_other_runs(tmp_path, layout):
    root = layout(tmp_path / "set", a_001=toy.moving(14, step=0), a=toy.moving(15, step=0))
    spec = TrackerSpec("still", toy.Still, "1")
    plans = {"repetitions": 3}, {}, {"repetitions": 3, "seed": 1}
    ran, again = ([evaluate(spec, root, output=tmp_path / "out", **plan) for plan in plans] for _ in range(2))
    for first, second, count in zip(ran, again, (3, 1, 3), strict=True):
        read = score(first.folder, root)
        assert first["timing"] != second["timing"] == "reused"
        assert first.repetitions == second.repetitions == read.repetitions == count
        assert read.figures == pytest.approx(first.figures | {"timing": "files"}, nan_ok=True)


def test_the_command_gives_the_mean_and_each_run(tmp_path, capsys):
    root = toy.otb(tmp_path / "set", a=STILL)
    words = "--tracker evaluation.toy:Still --repetitions 3 --seed 4 --json --details"
    assert main(["eval", str(root), "-o", str(tmp_path / "out"), *words.split()]) == 0
    (still,) = json.loads(capsys.readouterr().out)
    assert still["ao"] == evaluate(toy.Still, root, repetitions=3, seed=4)["ao"] < 1
    assert (still["name"], still["repetitions"], len(still["by_repetition"])) == ("Still", 3, 3)
