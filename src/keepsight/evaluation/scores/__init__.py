"""The figures of each protocol."""

from typing import Protocol

from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores import long_term, multi_target, one_pass, resets
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics
from keepsight.evaluation.sequence import Dataset, Sequence


class Rules(Protocol):
    """How one protocol is scored. Each protocol's module has these four functions."""

    def statistics(self, pairs: list[Pair], dataset: Dataset) -> list[Statistics]:
        """For each run, the counts and sums that the figures are made of."""

    def figures(self, sums: Statistics, dataset: Dataset) -> Figures:
        """The figures of any set of runs, from the total of their statistics."""

    def curves(self, sums: Statistics, dataset: Dataset) -> Curves:
        """The curves of any set of runs, from the same total."""

    def frame_overlaps(self, sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
        """IoU with the truth in each frame."""


PROTOCOLS: dict[str, Rules] = {
    "one-pass": one_pass,
    "resets": resets,
    "long-term": long_term,
    "multi-target": multi_target,
}
