"""The figures of each protocol."""

from typing import Protocol

from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores import long_term, one_pass, resets
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics
from keepsight.evaluation.sequence import Dataset, Sequence


class Rules(Protocol):
    def statistics(self, pairs: list[Pair], dataset: Dataset) -> list[Statistics]: ...
    def figures(self, sums: Statistics, dataset: Dataset) -> Figures: ...
    def curves(self, sums: Statistics, dataset: Dataset) -> Curves: ...
    def frame_overlaps(self, sequence: Sequence, run: Run, dataset: Dataset) -> Floats: ...


PROTOCOLS: dict[str, Rules] = {"one-pass": one_pass, "resets": resets, "long-term": long_term}
