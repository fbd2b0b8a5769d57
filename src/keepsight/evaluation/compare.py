"""Whether the gap between two trackers is more than the luck of which sequences were chosen."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.measures import MEASURES
from keepsight.evaluation.scores.statistics import Figures

SAMPLES = 2000
LEVEL = 0.95


class Wins(NamedTuple):
    """On how many sequences the first of two trackers is better, the same and worse."""

    won: int
    tied: int
    lost: int


class Difference(NamedTuple):
    """The gap between two trackers in one figure, and its 95% interval."""

    value: float  # the first tracker's figure minus the second's
    low: float  # the ends of the interval; NaN with one sequence
    high: float
    sequences: int  # that both have figures for


def difference(first: Evaluation, second: Evaluation, seed: int = 0) -> dict[str, Difference]:
    """How far `first` leads `second`, on the sequences that both have.

    The intervals come from paired bootstrap samples, which draw sequences and not frames.

    Args:
        first, second: Two evaluations of one data set.
        seed: Chooses the samples.

    Returns:
        The difference in each accuracy figure that both have, by its key; none if they share no sequence.

    Raises:
        ValueError: If they were scored under different protocols.
    """
    if first.dataset.protocol != second.dataset.protocol:
        raise ValueError(f"{first.name} and {second.name} were scored under different protocols")
    names = [name for name in first.statistics if name in second.statistics]
    if not (count := len(names)):
        return {}
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), SAMPLES)
    weights = np.vstack([np.ones(count), draws])  # the first row is the data set as it is
    ours, theirs = (_resampled(each, names, weights) for each in (first, second))
    found = {}
    for figure in filter(theirs[0].__contains__, ours[0]):
        gaps = np.array([a[figure] - b[figure] for a, b in zip(ours, theirs, strict=True)])
        known = gaps[1:][np.isfinite(gaps[1:])]
        ends = (1 - LEVEL) / 2, (1 + LEVEL) / 2
        low, high = np.quantile(known, ends) if count > 1 and len(known) else (math.nan, math.nan)
        found[figure] = Difference(float(gaps[0]), float(low), float(high), count)
    return found


def wins(first: Evaluation, second: Evaluation, figure: str) -> Wins:
    """Compare one figure, such as `auc`, on each sequence for which both trackers have it.

    Values that a table shows alike are tied. Where less is better, as with `failures`, the lower one wins.

    Args:
        first, second: Two evaluations of one data set.
        figure: A key of their `figures`.

    Returns:
        How often `first` won, tied and lost.
    """
    ours, theirs, merit = first.by_sequence, second.by_sequence, MEASURES[figure].merit
    gaps = np.array(
        [merit(ours[name].get(figure)) - merit(theirs[name].get(figure)) for name in ours if name in theirs]
    )
    return Wins(int((gaps > 0).sum()), int((gaps == 0).sum()), int((gaps < 0).sum()))


def comparable(evaluations: list[Evaluation]) -> list[bool]:
    """Which of them have figures for every sequence that any has. A mean over fewer ranks with nothing."""
    scored = {name for each in evaluations for name in each.statistics}
    return [each.statistics.keys() == scored for each in evaluations]


def coverage(evaluations: list[Evaluation]) -> list[str]:
    """How many sequences each one's figures cover, as "32" or as "only 6 of 32"."""
    whole = len({name for each in evaluations for name in (*each.statistics, *each.left_out)})
    counts = [len(each.statistics) for each in evaluations]
    return [str(count) if count == whole else f"only {count} of {whole}" for count in counts]


def _resampled(evaluation: Evaluation, names: list[str], weights: np.ndarray) -> list[Figures]:
    statistics = [evaluation.statistics[name] for name in names]
    keys = [key for key in statistics[0] if not key.startswith("tag:")]
    sums = {key: weights @ np.array([each[key] for each in statistics]) for key in keys}
    samples = ({key: sums[key][row] for key in keys} for row in range(len(weights)))
    return [evaluation.rules.figures(sample, evaluation.dataset) for sample in samples]
