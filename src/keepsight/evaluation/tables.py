"""The tables that the terminal and the report both show."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from keepsight.evaluation.evaluation import Evaluation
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


def sequence_table(evaluations: list[Evaluation]) -> Table:
    dataset = evaluations[0].dataset
    frames = {sequence.name: str(len(sequence)) for sequence in dataset} | dict.fromkeys(dataset.broken, "-")
    return _breakdown(["Sequence", "Frames"], frames, evaluations, [each.by_sequence for each in evaluations])


def attribute_table(evaluations: list[Evaluation]) -> Table:
    parts = [each.by_attribute for each in evaluations]
    counts = {name: str(max(p[name]["count"] for p in parts if name in p)) for part in parts for name in part}
    unit = "Sequences" if any(sequence.attributes for sequence in evaluations[0].dataset) else "Frames"
    return _breakdown(["Attribute", unit], counts, evaluations, parts)


def cell(key: str, value: Any, sign: str = "") -> str:
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return "-"
    if key == "failures":
        return f"{round(value, 2):{sign}g}"
    return f"{value:{sign}.{1 if key.endswith('fps') else 2 if key in SPEED else 3}f}"


def _breakdown(
    header: list[str], sizes: Mapping[str, str], evaluations: list[Evaluation], parts: list[Any]
) -> Table:
    keys = [key for key in headlines(evaluations[0].dataset) if key != "eao"]  # it needs many sequences
    titles = [f"{each.name} {TITLES[key]}" for key in keys for each in evaluations]
    rows = [
        [name, size, *(cell(key, part.get(name, {}).get(key)) for key in keys for part in parts)]
        for name, size in sizes.items()
    ]
    return Table(header + titles, rows)


def _cells(figures: Mapping[str, Any], keys: Any) -> list[str]:
    return [cell(key, figures.get(key)) for key in keys]


def _coverage(evaluation: Evaluation) -> str:
    count = len(evaluation.tallies)
    return f"only {count} of {count + len(evaluation.left_out)}" if evaluation.left_out else str(count)
