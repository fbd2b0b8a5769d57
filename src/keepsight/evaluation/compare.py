"""Whether the gap between two trackers is more than the luck of which sequences were chosen."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.scores.statistics import Figures

SAMPLES = 2000
LEVEL = 0.95


class Difference(NamedTuple):
    value: float  # the first tracker's figure minus the second's
    low: float  # the ends of the interval; NaN with one sequence
    high: float
    sequences: int  # that both have figures for


def difference(first: Evaluation, second: Evaluation, seed: int = 0) -> dict[str, Difference]:
    """Each accuracy figure's difference with a paired bootstrap interval: sequences are drawn, not frames."""
    if first.dataset.protocol != second.dataset.protocol:
        raise ValueError(f"{first.name} and {second.name} were scored under different protocols")
    names = [name for name in first.statistics if name in second.statistics]
    if not (count := len(names)):
        return {}
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), SAMPLES)
    weights = np.vstack([np.ones(count), draws])  # the first row is the data set as it is
    ours, theirs = (_resampled(each, names, weights) for each in (first, second))
    found = {}
    for figure in ours[0]:
        gaps = np.array([a[figure] - b[figure] for a, b in zip(ours, theirs, strict=True)])
        known = gaps[1:][np.isfinite(gaps[1:])]
        ends = (1 - LEVEL) / 2, (1 + LEVEL) / 2
        low, high = np.quantile(known, ends) if count > 1 and len(known) else (math.nan, math.nan)
        found[figure] = Difference(float(gaps[0]), float(low), float(high), count)
    return found


def _resampled(evaluation: Evaluation, names: list[str], weights: np.ndarray) -> list[Figures]:
    statistics = [evaluation.statistics[name] for name in names]
    keys = [key for key in statistics[0] if not key.startswith("tag:")]
    sums = {key: weights @ np.array([each[key] for each in statistics]) for key in keys}
    samples = ({key: sums[key][row] for key in keys} for row in range(len(weights)))
    return [evaluation.rules.figures(sample, evaluation.dataset) for sample in samples]
