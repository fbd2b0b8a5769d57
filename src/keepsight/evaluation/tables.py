"""The tables that the terminal and the report both show."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from keepsight.evaluation.compare import difference
from keepsight.evaluation.evaluation import Evaluation, for_json
from keepsight.evaluation.run import FILES, IN_TURN, PARALLEL, REUSED
from keepsight.evaluation.scores.speed import DISTURBED
from keepsight.evaluation.sequence import Dataset

TITLES = {
    "auc": "AUC",
    "precision": "Precision",
    "normalised_precision": "Norm. precision",
    "ao": "AO",
    "sr": "SR",
    "sr75": "SR 0.75",
    "present": "Present",
    "present_without_overlap": "Present, no overlap",
    "eao": "EAO",
    "accuracy": "Accuracy",
    "failures": "Failures",
    "failures_per_100_frames": "Per 100 frames",
    "weighted_failures": "Length-weighted",
    "f_score": "F-score",
    "tracking_precision": "Precision",
    "tracking_recall": "Recall",
    "false_presence": "False presence",
    "recovery": "Recovery",
    "fps": "fps",
    "cpu_fps": "CPU fps",
    "update_ms_median": "Median ms",
    "update_ms_p99": "99% ms",
    "update_ms_max": "Slowest ms",
    "init_ms_median": "init ms",
    "timing": "Timing",
}
SPEED = "fps", "cpu_fps", "update_ms_median", "update_ms_p99", "update_ms_max", "init_ms_median", "timing"
_HEADLINES = {
    "one-pass": ("auc", "precision"),
    "resets": ("eao", "accuracy", "failures"),
    "long-term": ("f_score", "false_presence", "recovery"),
}
_TIMINGS = {
    IN_TURN: "one process ran the trackers in turn on the same frames, and had its core to itself.",
    DISTURBED: "the tracker waited for the processor part of the time, so its fps is too low.",
    PARALLEL: "timed beside other workers. To compare speeds, use --speed on a quiet machine.",
    REUSED: "times from an earlier run. To compare speeds, use --speed on a quiet machine.",
    FILES: "times as the result files give them, perhaps from another machine.",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
        )


def headlines(dataset: Dataset) -> tuple[str, ...]:
    """The figures that the benchmark ranks by."""
    if dataset.layout == "got10k" and dataset.protocol == "one-pass":
        return "ao", "sr"
    return _HEADLINES[dataset.protocol]


def accuracy_table(evaluations: list[Evaluation]) -> Table:
    keys = [key for key in TITLES if key not in SPEED and any(key in each.figures for each in evaluations)]
    rows = [[each.name, _coverage(each), *_cells(each.figures, keys)] for each in evaluations]
    return Table(["Tracker", "Sequences", *(TITLES[key] for key in keys)], rows)


def speed_table(evaluations: list[Evaluation]) -> Table:
    rows = [[each.name, *_cells(each.figures, SPEED)] for each in evaluations if "timing" in each.figures]
    return Table(["Tracker", *(TITLES[key] for key in SPEED)], rows)


def timing_notes(evaluations: list[Evaluation]) -> list[str]:
    used = {each.figures.get("timing") for each in evaluations}
    return [f"{timing.capitalize()}: {note}" for timing, note in _TIMINGS.items() if timing in used]


def difference_table(evaluations: list[Evaluation]) -> Table:
    first, *others = evaluations
    keys = headlines(first.dataset)
    rows = []
    for other in others:
        if gaps := difference(first, other):
            cells = ["{} ({} to {})".format(*(cell(key, end, "+") for end in gaps[key][:3])) for key in keys]
            rows.append([f"{first.name} - {other.name}", str(gaps[keys[0]].sequences), *cells])
    return Table(["Difference (95% interval)", "Sequences", *(TITLES[key] for key in keys)], rows)


def problem_table(evaluations: list[Evaluation]) -> Table:
    rows = [[each.name, *problem] for each in evaluations for problem in each.left_out.items()]
    return Table(["Tracker", "Sequence", "Problem"], rows)


def summaries(evaluations: list[Evaluation], details: bool = False) -> list[dict[str, Any]]:
    """Each one's `summary`. In detail, all but the first also have the first's lead over them."""
    found = [each.summary(details) for each in evaluations]
    if details:
        for summary, other in zip(found[1:], evaluations[1:], strict=True):
            gaps = difference(evaluations[0], other)
            summary["lead_of_first"] = for_json({key: gap._asdict() for key, gap in gaps.items()})
    return found


def sequence_tables(evaluations: list[Evaluation]) -> list[Table]:
    dataset = evaluations[0].dataset
    frames = {sequence.name: str(len(sequence)) for sequence in dataset} | dict.fromkeys(dataset.broken, "-")
    return _breakdowns("sequence", "Frames", frames, evaluations, [each.by_sequence for each in evaluations])


def attribute_tables(evaluations: list[Evaluation]) -> list[Table]:
    parts = [each.by_attribute for each in evaluations]
    counts = {name: str(max(p[name]["count"] for p in parts if name in p)) for part in parts for name in part}
    unit = "Sequences" if any(sequence.attributes for sequence in evaluations[0].dataset) else "Frames"
    return _breakdowns("attribute", unit, counts, evaluations, parts)


def cell(key: str, value: Any, sign: str = "") -> str:
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "-"
    if key == "failures":
        return f"{round(value, 2):{sign}g}"
    return f"{value:{sign}.{1 if key.endswith('fps') else 2 if key in SPEED else 3}f}"


def _breakdowns(
    kind: str, unit: str, sizes: Mapping[str, str], evaluations: list[Evaluation], parts: list[Any]
) -> list[Table]:
    """A table for each headline figure but EAO, which means little on so few frames."""
    return [
        Table(
            [f"{TITLES[key]} by {kind}", unit, *(each.name for each in evaluations)],
            [
                [name, size, *(cell(key, p.get(name, {}).get(key)) for p in parts)]
                for name, size in sizes.items()
            ],
        )
        for key in headlines(evaluations[0].dataset)
        if key != "eao"
    ]


def _cells(figures: Mapping[str, Any], keys: Any) -> list[str]:
    return [cell(key, figures.get(key)) for key in keys]


def _coverage(evaluation: Evaluation) -> str:
    count = len(evaluation.statistics)
    return f"only {count} of {count + len(evaluation.left_out)}" if evaluation.left_out else str(count)
