"""FilterParts: a society of patch classifiers that vote for the target's centre and earn their roles."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from keepsight.features.engines import on_host
from keepsight.trackers.stp.affine import PartMatches, nearby_peaks
from keepsight.trackers.stp.classifiers import correlate, responses
from keepsight.trackers.stp.proposals import Part, Role
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.zone import Map, Pair, smoothed

REFERENCE_WEIGHT = 6.0  # in measuring size, of a part learned from a user's box


class FilterParts:
    """The first pathway: the parts, their roles, and the kernel that sums their votes.

    Args:
        settings: The tracker's settings.
        initial: The parts learned from the user's box. They are gold at once.
    """

    @torch.inference_mode(False)  # or the sums could not be added to outside that mode
    def __init__(self, settings: StpSettings, initial: Sequence[Part]) -> None:
        self.settings = settings
        self.parts = list(initial)  # oldest first
        self._reference_parts = list(initial)
        # The sum of the gold parts' filters, each at its offset from the middle.
        side = settings.cells + 2 * (max(settings.part_sides) // 2)
        self._gold_sum = initial[0].weights.new_zeros(side, side, initial[0].weights.shape[2])
        self._gold_counts: Counter[int] = Counter()  # by side
        for part in initial:
            self._make_gold(part)
        self._build_kernels([])

    def vote(self, features: Tensor) -> Map:
        """The paper's F: the blurred mean of the voters' shifted responses, computed as one correlation.

        `features` is (cells, cells, C), and the result is (cells, cells).
        """
        votes = on_host(correlate(features, self._kernel))
        return smoothed(votes, np.full(2, self.settings.blur), len(votes))

    def monitor(self, features: Tensor, peak: Pair, size: Pair) -> PartMatches:
        """Count the parts that agree with the final peak, and find each near its expected place.

        Args:
            features: (cells, cells, C).
            peak: The fused peak's x and y, in cells.
            size: The box's width and height, in cells.
        """
        maps = on_host(torch.cat([responses(features, filters) for filters in self._monitored_filters]))
        rows, columns = np.divmod(maps.reshape(len(maps), -1).argmax(1), maps.shape[2])
        errors = np.hypot(*(np.column_stack([columns, rows]) - self._offsets - peak).T)
        for part, agrees in zip(self._monitored, (errors <= self.settings.near).tolist(), strict=True):
            part.monitored += 1
            part.agreed += agrees
        expected = self._places * size
        found, heights = nearby_peaks(maps, peak + expected)
        return PartMatches(expected, found - peak, self._match_weights * np.maximum(heights, 0) ** 2)

    def review(self, candidates: Sequence[Part]) -> None:
        """Promote or remove each monitored part by its reliability, add `candidates`, and keep the budget."""
        self.parts = [part for part in self.parts if part.role is Role.GOLD or self._review_part(part)]
        self.parts += candidates
        if not self.settings.roles:
            for part in candidates:
                part.role = Role.RELIABLE
                self._promote(part)
        for side in self.settings.part_sides:
            self._drop_duplicates(side)
        self._build_kernels(candidates)

    def restart(self, initial: Sequence[Part]) -> None:
        """Replace all parts that are not gold with `initial`, which were learned from a user's box."""
        for part in initial:
            part.role = Role.RELIABLE
        self.parts = [*(part for part in self.parts if part.role is Role.GOLD), *initial]
        self._reference_parts = list(initial)
        self._build_kernels([])

    def _review_part(self, part: Part) -> bool:
        if not part.monitored or not self.settings.roles:
            return True
        reliability = part.agreed / part.monitored  # f
        part.agreed = part.monitored = 0
        if reliability > self.settings.promote_above:
            self._promote(part)
        return reliability > self.settings.remove_at

    def _promote(self, part: Part) -> None:
        if part.role is Role.CANDIDATE:
            part.role = Role.RELIABLE
        elif self._gold_counts[part.side] < self.settings.gold_budget:
            self._make_gold(part)

    def _make_gold(self, part: Part) -> None:
        part.role = Role.GOLD
        self._gold_counts[part.side] += 1
        _add(self._gold_sum, part, 1.0)

    def _drop_duplicates(self, side: int) -> None:
        """Past the budget, remove the reliable parts that are most like an older voter."""
        gold, reliable = (
            [part for part in self.parts if part.side == side and part.role is role]
            for role in (Role.GOLD, Role.RELIABLE)
        )
        if len(reliable) <= self.settings.budget:
            return
        filters = normalize(torch.stack([part.weights for part in gold + reliable]).flatten(1))
        similarity = on_host((filters[len(gold) :] @ filters.T + 1).tril(len(gold) - 1).amax(1))
        duplicates = {reliable[i] for i in np.argsort(similarity, kind="stable")[self.settings.budget :]}
        self.parts = [part for part in self.parts if part not in duplicates]

    def _build_kernels(self, candidates: Sequence[Part]) -> None:
        """Prepare the kernel that votes, and the stacks of monitored filters, until the next review."""
        reliable = [part for part in self.parts if part.role is Role.RELIABLE]
        gold = self._gold_counts.total()
        share = len(reliable) / (len(reliable) + gold)
        if self.settings.roles and reliable:
            share = self.settings.reliable_share or share
        kernel = self._gold_sum * ((1 - share) / gold)
        for part in reliable:
            _add(kernel, part, share / len(reliable))
        used = np.abs(np.argwhere(on_host(kernel.abs().amax(2))) - len(kernel) // 2)
        down, across = len(kernel) // 2 - used.max(0, initial=0)
        self._kernel = kernel[down : len(kernel) - down, across : len(kernel) - across].clone()

        monitored = dict.fromkeys(
            [*self._reference_parts, *(p for p in self.parts if p.role is not Role.GOLD), *candidates]
        )
        self._monitored = sorted(monitored, key=lambda part: part.side)
        self._monitored_filters = [
            torch.stack([part.weights for part in self._monitored if part.side == side])
            for side in sorted({part.side for part in monitored})
        ]
        self._offsets = np.array([part.offset for part in self._monitored])
        self._places = np.array([part.place for part in self._monitored])
        self._match_weights = np.array(
            [REFERENCE_WEIGHT if part in self._reference_parts else 1.0 for part in self._monitored]
        )


def _add(kernel: Tensor, part: Part, weight: float) -> None:
    left, top = (len(kernel) // 2 + offset - part.side // 2 for offset in part.offset)
    kernel[top : top + part.side, left : left + part.side].add_(part.weights, alpha=weight)
