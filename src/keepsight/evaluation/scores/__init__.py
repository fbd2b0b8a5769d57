"""The figures of each protocol."""

from typing import Protocol

from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores import long_term, one_pass, resets
from keepsight.evaluation.scores.tally import Curves, Figures, Pair, Tally
from keepsight.evaluation.sequence import Dataset, Sequence


class Rules(Protocol):
    def tallies(self, pairs: list[Pair], dataset: Dataset) -> list[Tally]: ...
    def figures(self, sums: Tally, dataset: Dataset) -> Figures: ...
    def curves(self, sums: Tally, dataset: Dataset) -> Curves: ...
    def frame_overlaps(self, sequence: Sequence, run: Run, dataset: Dataset) -> Floats: ...


PROTOCOLS: dict[str, Rules] = {"one-pass": one_pass, "resets": resets, "long-term": long_term}
