"""One tracker's runs on one data set, and all that can be said about them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores import PROTOCOLS, Rules, resets
from keepsight.evaluation.scores.masks import WithMasks
from keepsight.evaluation.scores.speed import speed
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics, total
from keepsight.evaluation.sequence import Dataset

ON_TARGET = 0.5  # IoU


class Bin(NamedTuple):
    """The frames whose confidence fell in one range."""

    confidence: float  # their mean
    overlap: float  # their mean IoU; 0 where the target is absent
    on_target: float  # the share with IoU above ON_TARGET
    frames: int


@dataclass(frozen=True)
class Evaluation:
    """One tracker's runs on one data set. `evaluation["auc"]` is short for `evaluation.figures["auc"]`.

    Attributes:
        name: The tracker's label.
        dataset: The ground truth, and the protocol that the runs are scored under.
        runs: Each scored sequence's repetitions, by its name.
        left_out: Why each other sequence has no figures, by its name.
        folder: Where the result files are, if there are any.
        threads: How many the tracker could use, if it was run here.
    """

    name: str
    dataset: Dataset = field(repr=False)
    runs: Mapping[str, list[Run]] = field(repr=False)
    left_out: Mapping[str, str] = field(default_factory=dict)
    folder: Path | None = None
    threads: int | None = None

    def __getitem__(self, figure: str) -> Any:
        return self.figures[figure]

    @cached_property
    def scores_masks(self) -> bool:
        """Whether the figures include J and F. A run with resets has none, as it was helped."""
        outlined = any(sequence.masks and run.masks for sequence, run in self._pairs)
        return outlined and self.dataset.protocol != "resets"

    @property
    def rules(self) -> Rules:
        """How the data set's protocol is scored."""
        rules = PROTOCOLS[self.dataset.protocol]
        return WithMasks(rules) if self.scores_masks else rules

    @cached_property
    def statistics(self) -> dict[str, Statistics]:
        """Each sequence's sums, averaged over its repetitions."""
        found: dict[str, list[Statistics]] = {}
        if self._pairs:
            statistics = self.rules.statistics(self._pairs, self.dataset)
            for (sequence, _), sums in zip(self._pairs, statistics, strict=True):
                found.setdefault(sequence.name, []).append(sums)
        return {name: total(each, 1 / len(each)) for name, each in found.items()}

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Accuracy and speed over the sequences that are not `left_out`."""
        return self._figures(list(self.statistics))

    @cached_property
    def by_sequence(self) -> dict[str, dict[str, Any]]:
        """`figures` for each scored sequence, by its name."""
        return {name: self._figures([name]) for name in self.statistics}

    @cached_property
    def by_repetition(self) -> list[dict[str, Any]]:
        """`figures` for each repetition alone, which shows how far one run can be trusted."""
        return [
            replace(self, runs={name: [runs[number]] for name, runs in self.runs.items()}).figures
            for number in range(self.repetitions)
        ]

    @property
    def repetitions(self) -> int:
        """How many runs every scored sequence has."""
        return min(map(len, self.runs.values()), default=0)

    @cached_property
    def by_attribute(self) -> dict[str, Figures]:
        """Over the sequences with each of OTB's attributes, or the frames with each of VOT's tags."""
        scored = [sequence for sequence in self.dataset if sequence.name in self.statistics]
        found = {}
        for attribute in sorted({attribute for sequence in scored for attribute in sequence.attributes}):
            chosen = [
                self.statistics[sequence.name] for sequence in scored if attribute in sequence.attributes
            ]
            found[attribute] = {"count": len(chosen), **self.rules.figures(total(chosen), self.dataset)}
        for key, counts in sorted(total(self.statistics.values()).items()):
            if key.startswith("tag:") and counts[-1]:
                found[key.removeprefix("tag:")] = {"count": round(counts[-1]), **resets.frame_figures(counts)}
        return found

    @cached_property
    def curves(self) -> Curves:
        """The x and y values of each of the protocol's curves, such as `success` or `eao`."""
        return self.rules.curves(total(self.statistics.values()), self.dataset) if self.statistics else {}

    def overlaps(self, name: str) -> Floats:
        """IoU in each frame of a sequence's first run."""
        return self.rules.frame_overlaps(self.dataset[name], self.runs[name][0], self.dataset)

    def confidence_and_overlap(self) -> tuple[Floats, Floats]:
        """For every update that reported a confidence."""
        pairs = [
            np.stack([run.confidence, self.rules.frame_overlaps(sequence, run, self.dataset)])[:, ~run.starts]
            for sequence, run in self._pairs
            if run.confidence is not None
        ]
        confidence, overlap = np.hstack([np.zeros((2, 0)), *pairs])
        return confidence[np.isfinite(confidence)], overlap[np.isfinite(confidence)]

    def calibration(self, bins: int = 10) -> list[Bin]:
        """Real overlap at each level of confidence; levels that never occur are left out."""
        confidence, overlap = self.confidence_and_overlap()
        place = np.clip(confidence * bins, 0, bins - 1).astype(int)
        groups = [(confidence[place == index], overlap[place == index]) for index in np.unique(place)]
        return [
            Bin(float(c.mean()), float(o.mean()), float((o > ON_TARGET).mean()), len(c)) for c, o in groups
        ]

    def summary(self, details: bool = False) -> dict[str, Any]:
        """What `eval --json` prints. A figure that cannot be measured is None."""
        summary = {"name": self.name, "fps": math.nan, "protocol": self.dataset.protocol, **self.figures}
        if self.dataset.protocol == "resets":
            summary["eao_lengths"] = list(self.dataset.eao_lengths)
        if self.dataset.protocol == "long-term":
            first = self.dataset.recovery_from
            summary["recovery_from"] = "return" if first is None else first
        summary |= {
            "sequences": len(self.statistics),
            "repetitions": self.repetitions,
            "left_out": dict(self.left_out),
        }
        summary |= {"threads": self.threads, "results": self.folder and str(self.folder)}
        if details:
            summary |= {"by_sequence": self.by_sequence, "by_attribute": self.by_attribute}
            summary["by_repetition"] = self.by_repetition
            summary["calibration"] = [level._asdict() for level in self.calibration()]
        return dict(for_json(summary))

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [(sequence, run) for sequence in self.dataset for run in self.runs.get(sequence.name, [])]

    def _figures(self, names: list[str]) -> dict[str, Any]:
        if not names:
            return {}
        figures = self.rules.figures(total(self.statistics[name] for name in names), self.dataset)
        return {**figures, **speed(run for name in names for run in self.runs[name])}


def for_json(value: Any, key: str = "") -> Any:
    """`value` with None for each NaN, and a whole count as an integer."""
    if isinstance(value, dict):
        return {name: for_json(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [for_json(item) for item in value]
    if isinstance(value, float) and key in ("failures", "id_switches") and value.is_integer():
        return int(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
