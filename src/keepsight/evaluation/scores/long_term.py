"""The long-term protocol: one pass, in which the target goes and comes back."""

import numpy as np

from keepsight.evaluation.regions import Flags, Floats, overlaps
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics, ratio, share
from keepsight.evaluation.sequence import Dataset, Sequence

GRACE = 10  # frames from each return that recovery leaves out: as many as VOT's burn-in after a start
RECOVERY_OVERLAP = 0.3
THRESHOLDS = 100  # of confidence, at even steps through all that a tracker reported


def statistics(pairs: list[Pair], dataset: Dataset) -> list[Statistics]:
    """Each run's sums, at thresholds of confidence that all of the runs share."""
    values = np.concatenate([_confidence(run) for _, run in pairs])
    values = values[np.isfinite(values)]
    steps = np.linspace(0, 1, THRESHOLDS)
    thresholds = np.quantile(values, steps, method="nearest") if len(values) else steps
    return [_statistics(sequence, run, dataset, thresholds) for sequence, run in pairs]


def frame_overlaps(sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
    """Exact IoU inside the image in each frame; 0 where the target is absent."""
    return overlaps(run.regions, sequence.truth, sequence.frame_size())


def figures(sums: Statistics, dataset: Dataset) -> Figures:
    """VOT's figures at the threshold with the best F-score, and those of the tracker's own flag."""
    recall, precision = curves(sums, dataset)["precision-recall"]
    f_score = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    best = f_score.argmax()
    return {
        "f_score": float(f_score[best]),
        "tracking_precision": float(precision[best]),
        "tracking_recall": float(recall[best]),
        "false_presence": ratio(*sums["false presence"]),
        "recovery": ratio(*sums["recovery"]),
    }


def curves(sums: Statistics, dataset: Dataset) -> Curves:
    """Recall and precision at each threshold."""
    return {"precision-recall": (sums["recall"] / sums["sequences"], sums["precision"] / sums["sequences"])}


def _recovery_frames(visible: Flags, first: int | None) -> Flags:
    """The visible frames from `first` on or, without it, those after the grace period of each return."""
    frames = np.arange(len(visible))
    if first is not None:
        return visible & (frames >= first)
    last_absent = np.maximum.accumulate(np.where(visible, -1, frames))
    return np.asarray((last_absent >= 0) & (frames - last_absent > GRACE))


def _confidence(run: Run) -> Floats:
    """From the second frame on; NaN where there is no claim at any threshold."""
    return (np.where(run.present, 1.0, np.nan) if run.confidence is None else run.confidence)[1:]


def _statistics(sequence: Sequence, run: Run, dataset: Dataset, thresholds: Floats) -> Statistics:
    overlap, visible = frame_overlaps(sequence, run, dataset), sequence.visible
    claimed = _confidence(run) >= thresholds[:, None]  # (thresholds, frames)
    claims, gained = claimed.sum(1), claimed @ overlap[1:]
    recovered = run.present & (overlap > RECOVERY_OVERLAP)
    return {
        "sequences": 1,
        "precision": np.where(claims > 0, gained / np.maximum(claims, 1), 1.0),
        "recall": gained / max(visible[1:].sum(), 1),
        "false presence": share(run.present[~visible]),
        "recovery": share(recovered[_recovery_frames(visible, dataset.recovery_from)]),
    }
