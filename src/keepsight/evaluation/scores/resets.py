"""The protocol of VOT2016-2018, in which a tracker that fails is started again."""

import math
from itertools import pairwise

import numpy as np

from keepsight.evaluation.regions import Floats, overlaps
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics, ratio
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import FAILURE

BURN_IN = 10  # frames from each start that accuracy leaves out
LENGTHS = np.arange(2, 1001)  # of the EAO curve, in frames with the start


def statistics(pairs: list[Pair], dataset: Dataset) -> list[Statistics]:
    """Each run's counts, for all frames and for each tag, and its part of the EAO curve."""
    return [_statistics(sequence, run, dataset) for sequence, run in pairs]


def frame_overlaps(sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
    """Exact IoU inside the image in each frame; 0 where the target is absent or the run has a mark."""
    return overlaps(run.regions, sequence.truth, sequence.frame_size())


def figures(sums: Statistics, dataset: Dataset) -> Figures:
    """Expected average overlap (EAO), accuracy and the three measures of robustness."""
    low, high = dataset.eao_lengths
    lengths, expected = curves(sums, dataset)["eao"]
    inside = expected[(lengths >= low) & (lengths <= high)]
    return {
        "eao": float(inside.mean()) if len(inside) else math.nan,
        **frame_figures(sums["all"]),
        "weighted_failures": ratio(sums["failures by length"], sums["all"][-1]),
    }


def frame_figures(counts: Floats) -> Figures:
    """The figures that any set of frames has, such as those with a tag."""
    overlap, scored, failures, frames = counts
    return {
        "accuracy": ratio(overlap, scored),
        "failures": float(failures),
        "failures_per_100_frames": ratio(100 * failures, frames),
    }


def curves(sums: Statistics, dataset: Dataset) -> Curves:
    """Expected overlap at each length in frames that some run reached or failed before."""
    reached = sums["segments"] > 0
    return {"eao": (LENGTHS[reached], sums["expected"][reached] / sums["segments"][reached])}


def _statistics(sequence: Sequence, run: Run, dataset: Dataset) -> Statistics:
    overlap = frame_overlaps(sequence, run, dataset)
    failed = np.array([region == FAILURE for region in run.regions])
    scored = np.array([len(region) > 1 for region in run.regions]) & sequence.visible
    expected, segments = np.zeros((2, len(LENGTHS)))
    for start, end in pairwise([*np.flatnonzero(run.starts), len(sequence)]):
        scored[start : start + BURN_IN] = False
        followed = overlap[start + 1 : end][: len(LENGTHS)]
        reach = len(LENGTHS) if failed[start:end].any() else len(followed)
        expected[:reach] += np.pad(followed, (0, reach - len(followed))).cumsum() / (LENGTHS[:reach] - 1)
        segments[:reach] += 1
    counts = np.stack([overlap * scored, scored, failed, np.ones(len(sequence))], 1)
    return {
        "all": counts.sum(0),
        "expected": expected,
        "segments": segments,
        "failures by length": failed.sum() * len(sequence),
        **{f"tag:{name}": counts[frames].sum(0) for name, frames in sequence.tags.items()},
    }
