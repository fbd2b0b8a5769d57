"""Every figure is computed from sums over sequences. So one rule gives it for a whole data set,
for an attribute, for a single sequence and for a bootstrap sample."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from keepsight.evaluation.run import Run
from keepsight.evaluation.sequence import Sequence

Statistics = dict[str, Any]  # numbers and arrays that add up
Figures = dict[str, float]  # NaN where there is nothing to measure
Curves = dict[str, tuple[Any, Any]]  # x and y
Pair = tuple[Sequence, Run]


def total(statistics: Iterable[Statistics], weight: float = 1.0) -> Statistics:
    """The sum under each key, times `weight`."""
    sums: Statistics = {}
    for each in statistics:
        for key, value in each.items():
            sums[key] = sums.get(key, 0) + weight * value
    return sums


def ratio(part: Any, whole: Any) -> float:
    """NaN if `whole` is zero."""
    return float(part / whole) if whole else math.nan


def share(flags: Any) -> Any:
    """A sequence's part in a mean over sequences: its value and 1, or zeros if it has no such frames."""
    return np.array([np.mean(flags), 1.0]) if len(flags) else np.zeros(2)
