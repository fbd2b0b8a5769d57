"""`keepsight eval`: run trackers on a benchmark, score result files, and compare them."""

import argparse
import json
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.options import add_tracker_options, tracker_options

if TYPE_CHECKING:
    from keepsight.evaluation import Dataset, Evaluation, TrackerSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    add = parser.add_argument
    add(
        "dataset",
        metavar="DATASET",
        help="a folder of OTB, VOT, GOT-10k, LaSOT, UAV123, DAVIS or MOTChallenge, or a video",
    )
    add("--truth", metavar="FILE", help="ground truth for a video: x, y, width, height on a line a frame")
    add("--subset", metavar="NAME", help="a part of the data set, such as otb2013, val, test or uav20l")
    add("--sequences", metavar="A,B", help="only these sequences")
    add(
        "--protocol",
        choices=("one-pass", "resets", "long-term", "multi-target"),
        help="default: the data set's own",
    )
    add("--recovery-from", metavar="FRAME", help="a frame number, or 'return' (default: the data set's own)")
    add("--repetitions", type=int, default=1, metavar="N", help="average N runs from slightly shifted boxes")
    add("--seed", type=int, default=0, metavar="N", help="chooses those shifts (default: %(default)s)")
    add(
        "--tracker",
        action="append",
        default=[],
        metavar="NAME[:PRESET]",
        help="hybrid (the default), traca, stp or sam2; csrt, kcf, nano or nano3; or module:Class; "
        "may be repeated",
    )
    add(
        "--results",
        action="append",
        default=[],
        metavar="FOLDER",
        help="result files to score; may be repeated",
    )
    add_tracker_options(parser)
    add("--nano", metavar="FOLDER", help="NanoTrack's ONNX files (default: $KEEPSIGHT_NANO)")
    add("-o", "--output", default="keepsight-results", metavar="FOLDER", help="default: %(default)s")
    add("--fresh", action="store_true", help="run again, even where the output folder has the results")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--workers", type=int, metavar="N", help="processes to run (default: one for each core)")
    where("--scheduler", metavar="ADDRESS", help="run on a Dask cluster whose workers see the same paths")
    where("--speed", action="store_true", help="compare speeds: run afresh, in turn, in one process")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--details", action="store_true", help="also give figures by sequence and by attribute")
    add("--report", metavar="FOLDER", help="write an HTML page and its plots")
    add("--overwrite", action="store_true", help="replace an earlier report in that folder")


def run(arguments: argparse.Namespace) -> int:
    """Evaluate and print. The exit status is 1 if any sequence was left out."""
    from keepsight.evaluation import tables
    from keepsight.evaluation.report import PAGE, fill_report, report_output

    if arguments.report is None:
        evaluations = _evaluations(arguments)
    else:
        with report_output(arguments.report, arguments.overwrite) as report:
            evaluations = _evaluations(arguments)
            fill_report(evaluations, report.draft)
        print(f"Report: {Path(arguments.report, PAGE)}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(tables.summaries(evaluations, arguments.details), indent=2))
    else:
        _print_tables(evaluations, arguments.details)
    for each in evaluations:
        for name, problem in each.left_out.items():
            print(f"keepsight: {name} is left out of {each.name}'s figures: {problem}", file=sys.stderr)
    return int(any(each.left_out for each in evaluations))


def _evaluations(arguments: argparse.Namespace) -> "list[Evaluation]":
    """The trackers that are run, then the result folders. Those are read first, as they may be refused."""
    from keepsight.evaluation import evaluate_all, load
    from keepsight.evaluation.experiment import narrowed

    dataset = load(arguments.dataset, subset=arguments.subset, truth=arguments.truth)
    dataset = narrowed(dataset, arguments.sequences, arguments.protocol, arguments.recovery_from)
    specs = _specs(arguments)
    scored = _scored(arguments.results, dataset, [spec.name for spec in specs])
    ran = evaluate_all(
        specs,
        dataset,
        repetitions=arguments.repetitions,
        seed=arguments.seed,
        output=arguments.output,
        reuse=not (arguments.fresh or arguments.speed),
        workers=1 if arguments.speed else arguments.workers,
        scheduler=arguments.scheduler,
        progress=True,
    )
    return ran + scored


def _specs(arguments: argparse.Namespace) -> "list[TrackerSpec]":
    from keepsight.evaluation.baselines import BASELINE_NAMES
    from keepsight.evaluation.specs import is_builtin, tracker_spec
    from keepsight.trackers import DEFAULT_TRACKER

    names = list(dict.fromkeys(arguments.tracker or ([] if arguments.results else [DEFAULT_TRACKER])))
    options = tracker_options(arguments)
    if not names:  # result files are scored by their masks whenever they have any
        options.pop("masks", None)
    if not any(map(is_builtin, names)) and options != {"preset": "default", "model": None, "device": "cpu"}:
        raise ValueError(
            "--preset, --set, --masks, --model and --device need one of keepsight's trackers in --tracker"
        )
    specs = []
    for name in names:
        if is_builtin(name):
            specs.append(tracker_spec(name, **options))
        elif name in BASELINE_NAMES:
            specs.append(tracker_spec(name, nano=arguments.nano, threads=options.get("threads", 1)))
        else:
            sys.path.append(str(Path.cwd()))  # where a user's module is likely to be; workers inherit it
            shared = sum(other.partition(":")[2] == name.partition(":")[2] for other in names) > 1
            specs.append(tracker_spec(name, label=name if shared else None))
    return specs


def _scored(folders: list[str], dataset: "Dataset", taken: list[str]) -> "list[Evaluation]":
    """Each goes by its folder's name. One whose name is taken gets a number, and is told apart on stderr."""
    from keepsight.evaluation import score

    evaluations: list[Evaluation] = []
    for folder in dict.fromkeys(folders):
        scored = score(folder, dataset)
        names = {*taken, *(each.name for each in evaluations)}
        if scored.name in names:
            label = next(name for number in count(2) if (name := f"{scored.name} ({number})") not in names)
            print(f"{label} is {folder}", file=sys.stderr)
            scored = replace(scored, name=label)
        evaluations.append(scored)
    return evaluations


def _print_tables(evaluations: "list[Evaluation]", details: bool) -> None:
    from keepsight.evaluation import tables

    dataset = evaluations[0].dataset
    print(f"{dataset.name}: {dataset.protocol} protocol")
    shown = [*tables.attribute_tables(evaluations), *tables.sequence_tables(evaluations)] if details else []
    overall = tables.accuracy_table, tables.mask_table, tables.difference_table, tables.speed_table
    shown += [make(evaluations) for make in overall]
    for table in shown:
        if table.rows:
            print(f"\n{table.text()}")
    for note in tables.timing_notes(evaluations):
        print(note)
