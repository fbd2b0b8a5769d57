"""What each figure is called, what it means, and which way is better."""

import math
from typing import Any, NamedTuple

from keepsight.evaluation.sequence import Dataset

HIGHER, LOWER, NEITHER = 1, -1, 0


class Measure(NamedTuple):
    """How a figure is shown."""

    title: str
    meaning: str  # a sentence that uses no abbreviation
    better: int = HIGHER
    decimals: int = 3
    is_count: bool = False  # shown without trailing zeros; a mean over repetitions may have a fraction

    def text(self, value: Any, sign: str = "") -> str:
        """`value` for a table, or a dash if it is unknown. `sign` is "+" to show a plus."""
        if isinstance(value, str):
            return value
        if value is None or not math.isfinite(value):
            return "-"
        text = f"{round(value, self.decimals) + 0.0:{sign}.{self.decimals}f}"
        return text.rstrip("0").rstrip(".") if self.is_count else text

    def merit(self, value: Any) -> float:
        """Larger for a better value, and equal for values that are shown alike. NaN if it has no rank."""
        if value is None or self.better == NEITHER:
            return math.nan
        return self.better * round(float(value), self.decimals)


ACCURACY = {
    "auc": Measure("AUC", "Area under the success curve: about the mean overlap. Sequences weigh equally."),
    "precision": Measure("Precision", "Share of frames with the centre within 20 pixels of the true one."),
    "normalised_precision": Measure("Norm. precision", "Normalised precision: within 0.2 target sizes."),
    "ao": Measure("AO", "Average overlap, over the frames of all sequences together."),
    "sr": Measure("SR", "Success rate: share of those frames with an overlap above 0.5."),
    "sr75": Measure("SR 0.75", "Success rate for an overlap above 0.75."),
    "present": Measure("Present", "Share of frames in which the tracker reports the target.", NEITHER),
    "present_without_overlap": Measure(
        "Present, no overlap", "Share of frames in which it does so with a box that misses it.", LOWER
    ),
    "eao": Measure("EAO", "Expected average overlap in a run of typical length; 0 from a failure on."),
    "accuracy": Measure("Accuracy", "Mean overlap while tracking, without ten frames from each start."),
    "failures": Measure("Failures", "How often all overlap was lost.", LOWER, 2, is_count=True),
    "failures_per_100_frames": Measure("Per 100 frames", "Failures in 100 frames.", LOWER),
    "weighted_failures": Measure("Length-weighted", "Failures a sequence, weighted by its length.", LOWER),
    "f_score": Measure("F-score", "Harmonic mean of precision and recall, at its best confidence."),
    "tracking_precision": Measure("Precision", "Mean overlap in the frames above that confidence."),
    "tracking_recall": Measure("Recall", "Mean overlap in the visible frames; 0 below that confidence."),
    "false_presence": Measure("False presence", "Share of absent frames reported as present.", LOWER),
    "recovery": Measure("Recovery", "Share of later visible frames reported with an overlap above 0.3."),
    "frames_right": Measure("Frames right", "Share of all targets' frames with an overlap above 0.3."),
    "targets_right": Measure("Targets right", "Share of targets with such an overlap on their last frame."),
    "id_switches": Measure("ID switches", "How often a target passed to another id.", LOWER, 2, True),
}
MASKS = {
    "j_and_f": Measure("J&F", "The mean of J and F."),
    "j": Measure("J", "Region similarity: the masks' mean overlap. Targets weigh equally."),
    "j_recall": Measure("J recall", "Share of frames with a region similarity above 0.5."),
    "j_decay": Measure("J decay", "Its mean in the first quarter of the frames, less the last's.", LOWER),
    "f": Measure("F", "Boundary accuracy: how much of each outline lies close to the other."),
    "f_recall": Measure("F recall", "Share of frames with a boundary accuracy above 0.5."),
    "f_decay": Measure("F decay", "Its mean in the first quarter of the frames, less the last's.", LOWER),
}
SPEED = {
    "fps": Measure("fps", "Frames a second: updates over their total time.", HIGHER, 1),
    "cpu_fps": Measure("CPU fps", "Frames for each second of processor time.", HIGHER, 1),
    "update_ms_median": Measure("Median ms", "Milliseconds that the median update takes.", LOWER, 2),
    "update_ms_p99": Measure("99% ms", "Milliseconds within which 99% of updates end.", LOWER, 2),
    "update_ms_max": Measure("Slowest ms", "Milliseconds that the slowest update took.", LOWER, 2),
    "init_ms_median": Measure("init ms", "Milliseconds that the median start takes.", LOWER, 2),
    "timing": Measure("Timing", "How the times were taken.", NEITHER),
}
MEASURES = ACCURACY | MASKS | SPEED
MASK_HEADLINES = "j", "f"
_HEADLINES = {
    "one-pass": ("auc", "precision"),
    "resets": ("eao", "accuracy", "failures"),
    "long-term": ("f_score", "false_presence", "recovery"),
    "multi-target": ("frames_right", "targets_right", "id_switches"),
}


def headlines(dataset: Dataset) -> tuple[str, ...]:
    """The figures that the benchmark ranks by."""
    if dataset.layout == "got10k" and dataset.protocol == "one-pass":
        return "ao", "sr"
    return _HEADLINES[dataset.protocol]


def sequence_headlines(dataset: Dataset) -> tuple[str, ...]:
    """Those that one sequence has. EAO means little on so few frames."""
    return tuple(key for key in headlines(dataset) if key != "eao")
