"""DAVIS's region similarity J and boundary accuracy F, as its semi-supervised evaluation has them.

See Perazzi et al., "A Benchmark Dataset and Evaluation Methodology for Video Object Segmentation", CVPR 2016.
"""

import math
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores import Rules
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics, ratio
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.mask import Mask

TOLERANCE = 0.008  # of the frame's diagonal, rounded up to whole pixels: how far a boundary may be off
RECALLED = 0.5  # the score above which a frame counts towards recall
_scored: WeakKeyDictionary[Run, tuple[Sequence, Floats]] = WeakKeyDictionary()  # the truth is slow to decode


@dataclass(frozen=True)
class WithMasks:
    """A protocol's rules with J and F added. Each target weighs the same."""

    rules: Rules

    def statistics(self, pairs: list[Pair], dataset: Dataset) -> list[Statistics]:
        """The protocol's sums, and each run's mean, recall and decay of J and of F."""
        found = self.rules.statistics(pairs, dataset)
        return [sums | _statistics(*pair) for sums, pair in zip(found, pairs, strict=True)]

    def figures(self, sums: Statistics, dataset: Dataset) -> Figures:
        """The protocol's figures, then those of the masks."""
        j, j_recall, j_decay, f, f_recall, f_decay = (ratio(x, sums["outlined"]) for x in sums["j and f"])
        of_j = {"j": j, "j_recall": j_recall, "j_decay": j_decay}
        of_f = {"f": f, "f_recall": f_recall, "f_decay": f_decay}
        return {**self.rules.figures(sums, dataset), "j_and_f": (j + f) / 2, **of_j, **of_f}

    def curves(self, sums: Statistics, dataset: Dataset) -> Curves:
        """The protocol's own."""
        return self.rules.curves(sums, dataset)

    def frame_overlaps(self, sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
        """The boxes' IoU in each frame."""
        return self.rules.frame_overlaps(sequence, run, dataset)


def region_similarity(mask: Mask | None, truth: Mask) -> float:
    """J: the intersection over union of the pixels. It is 1 if neither has any."""
    if not mask or not truth:
        return float(not mask and not truth)
    shared = int(np.count_nonzero(mask.patch(truth.bounds) & truth.patch()))
    return shared / (mask.area + truth.area - shared)


def boundary_accuracy(mask: Mask | None, truth: Mask) -> float:
    """F: the harmonic mean of each boundary's share that is near the other. It is 1 if neither has one."""
    radius = math.ceil(TOLERANCE * math.hypot(*truth.frame_size))
    stride = truth.frame_size[0] + radius  # so that the end of one row is not near the start of the next
    ours, theirs = _boundary(mask, stride), _boundary(truth, stride)
    if not len(ours) or not len(theirs):
        return float(len(ours) == len(theirs))
    precision, recall = _share_near(ours, theirs, radius, stride), _share_near(theirs, ours, radius, stride)
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def mean_recall_decay(scores: Floats) -> tuple[float, float, float]:
    """The mean, the share above a half, and the first quarter's mean less the last quarter's."""
    first_ends, last_starts = (math.floor((len(scores) - 1) * share + 0.5) for share in (0.25, 0.75))
    decay = scores[: first_ends + 1].mean() - scores[last_starts:].mean()
    return float(scores.mean()), float((scores > RECALLED).mean()), float(decay)


def frame_scores(sequence: Sequence, run: Run) -> Floats:
    """(2, frames - 2): J and F on every frame but the first and the last, which DAVIS leaves out."""
    if run not in _scored or _scored[run][0] is not sequence:
        pairs = zip(run.masks or [None] * len(sequence), sequence.masks or (), strict=False)
        scores = [
            (region_similarity(*pair), boundary_accuracy(*pair))
            for pair in islice(pairs, 1, len(sequence) - 1)
        ]
        _scored[run] = sequence, np.reshape(scores, (-1, 2)).T
    return _scored[run][1]


def _statistics(sequence: Sequence, run: Run) -> Statistics:
    scores = frame_scores(sequence, run)
    if not scores.size:
        return {"outlined": 0, "j and f": np.zeros(6)}
    return {"outlined": 1, "j and f": np.ravel([mean_recall_decay(each) for each in scores])}


def _boundary(mask: Mask | None, stride: int) -> NDArray[np.intp]:
    """The pixels that differ from the one to their right, below or both, as sorted row * stride + column.

    The frame's own edge is no boundary.
    """
    if not mask:
        return np.zeros(0, np.intp)
    (left, top, right, bottom), (width, height) = mask.bounds, mask.frame_size
    left, top = max(left - 1, 0), max(top - 1, 0)
    wider = np.pad(mask.patch((left, top, min(right + 1, width), min(bottom + 1, height))), (0, 1), "edge")
    pixels = wider[:-1, :-1]
    differs = (pixels != wider[:-1, 1:]) | (pixels != wider[1:, :-1]) | (pixels != wider[1:, 1:])
    rows, columns = np.divmod(np.flatnonzero(differs), pixels.shape[1])
    places: NDArray[np.intp] = (rows + top) * stride + columns + left
    return places


def _share_near(points: NDArray[np.intp], others: NDArray[np.intp], radius: int, stride: int) -> float:
    """The share of `points` that have one of `others` in the disc around them, which is searched by rows."""
    unmatched, others = points, np.append(others, np.iinfo(np.intp).max)
    for row in sorted(range(-radius, radius + 1), key=abs):
        centers, reach = unmatched + row * stride, math.isqrt(radius**2 - row**2)
        unmatched = unmatched[others[np.searchsorted(others, centers - reach)] > centers + reach]
    return 1 - len(unmatched) / len(points)
