"""Have the VOT and got10k toolkits run and score a tracker, and compare their figures with ours.

Run it in an environment of its own that holds keepsight, `vot-toolkit==0.7.4` and `got10k`:
    python benchmarks/toolkits.py DATA [--tracker NAME]
DATA holds `vot2017/`, `otb/` and `got10k/`. Nothing is downloaded. The exit status is 1 if they disagree.
"""

import argparse
import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import got10k.datasets
import got10k.experiments
import numpy as np
import vot.analysis.supervised as analyses
from vot.experiment import run_experiment
from vot.workspace import Workspace

from keepsight.evaluation import evaluate, load, score
from keepsight.evaluation.got10k_adapter import Got10kTracker

# A figure's name, the toolkit's value, ours from the toolkit's files, ours from our own run, and the slack
Row = tuple[str, float, float, float, float]
PIXEL_SLACK = 0.02  # the VOT toolkit counts whole pixels, where we measure exact areas
STACK = """
title: VOT2017's baseline experiment
experiments:
  baseline: {type: supervised, repetitions: 1, skip_initialize: 5}
"""


def through_trax(data: Path, names: list[str], tracker: str, work: Path) -> Iterator[Row]:
    for name in names:
        shutil.copytree(data / name, work / "sequences" / name)
    (work / "sequences/list.txt").write_text("\n".join(names))
    (work / "stack.yaml").write_text(STACK)
    (work / "config.yaml").write_text("registry: [./trackers.ini]\nstack: stack.yaml\n")
    command = f"{Path(sys.executable).as_posix()} -m keepsight.evaluation.trax_server {tracker}"
    (work / "trackers.ini").write_text(f"[{tracker}]\nprotocol = trax\ncommand = {command}\ntimeout = 120\n")
    workspace = Workspace.load(str(work))
    (driven,) = workspace.registry.resolve(tracker, storage=workspace.storage.substorage("results"))
    experiment, sequences = workspace.stack.experiments["baseline"], list(workspace.dataset)
    run_experiment(experiment, driven, sequences)

    each = [analyses.AccuracyRobustness().subcompute(experiment, driven, one, []) for one in sequences]
    (curve,) = analyses.EAOCurve().subcompute(experiment, driven, sequences, [])
    dataset = load(data).only(names)
    ours = score(work / "results" / tracker, dataset), evaluate(tracker, dataset, workers=1)
    yield "VOT failures", sum(figures[1] for figures in each), *(e["failures"] for e in ours), 0
    for name, figures in zip(names, each, strict=True):
        yield (
            f"VOT accuracy, {name}",
            figures[0],
            *(e.by_sequence[name]["accuracy"] for e in ours),
            PIXEL_SLACK,
        )
    # The toolkit's curve stops at its longest segment, and has one more entry at its start.
    low, high = (min(length, len(curve) - 1) for length in dataset.eao_lengths)
    eaos = (e.curves["eao"][1][low - 1 : high].mean() for e in ours)
    yield f"VOT EAO, lengths {low}-{high}", np.mean(curve[low : high + 1]), *eaos, PIXEL_SLACK


def through_got10k(data: Path, names: list[str], tracker: str, work: Path) -> Iterator[Row]:
    for name in names:
        shutil.copytree(data / "otb" / name, work / "otb" / name)
    folders = {"result_dir": str(work / "results"), "report_dir": str(work / "reports")}
    local = partial(got10k.datasets.OTB, download=False)  # it would fetch the sequences that are missing
    with mock.patch("got10k.experiments.otb.OTB", lambda root, version, download: local(root, version)):
        otb = got10k.experiments.ExperimentOTB(str(work / "otb"), **folders)
    got = got10k.experiments.ExperimentGOT10k(str(data / "got10k"), "val", **folders)
    for title, experiment, root, origin, figures in (
        ("OTB", otb, work / "otb", 1, {"auc": "success_score", "precision": "precision_score"}),
        ("GOT-10k", got, data / "got10k", 0, {"ao": "ao", "sr": "sr"}),
    ):
        experiment.plot_curves = lambda *_: None
        experiment.run(Got10kTracker(tracker, origin=origin))
        theirs = experiment.report([tracker])[tracker]["overall"]
        ours = score(Path(experiment.result_dir) / tracker, root), evaluate(tracker, root, workers=1)
        for figure, key in figures.items():
            yield f"{title} {figure}", theirs[key], *(e[figure] for e in ours), 0.001


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tracker", default="hybrid")
    parser.add_argument("--vot", default="bag,book,motocross1", help="sequences (%(default)s)")
    parser.add_argument("--otb", default="Crossing,DragonBaby,Skiing", help="sequences (%(default)s)")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work, contextlib.redirect_stdout(None):
        rows = [
            *through_trax(given.data / "vot2017", given.vot.split(","), given.tracker, Path(work, "vot")),
            *through_got10k(given.data, given.otb.split(","), given.tracker, Path(work, "got10k")),
        ]
    print(f"{given.tracker:28}{'toolkit':>9}{'its files':>11}{'our run':>9}")
    agree = [max(abs(theirs - files), abs(theirs - run)) <= slack for _, theirs, files, run, slack in rows]
    for (name, theirs, files, run, _), good in zip(rows, agree, strict=True):
        print(f"{name:28}{theirs:9.4f}{files:11.4f}{run:9.4f}{'' if good else '  DIFFERENT'}")
    return int(not all(agree))


if __name__ == "__main__":
    sys.exit(main())
