"""FilterParts: a society of patch classifiers that vote for the target's centre and earn their roles."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from keepsight.features.engines import on_host
from keepsight.trackers.stp.classifiers import correlate, responses
from keepsight.trackers.stp.proposals import Part, Role
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.stretch import Sightings, nearby_peaks
from keepsight.trackers.stp.zone import Map, Pair, smoothed

ANCHOR_WEIGHT = 6.0  # in measuring size, of a part learned from a user's box


class FilterParts:
    @torch.inference_mode(False)  # or the sums could not be added to outside that mode
    def __init__(self, settings: StpSettings, founders: Sequence[Part]) -> None:
        """`founders` come from the user's box, so they are gold at once."""
        self.settings = settings
        self.parts = list(founders)  # oldest first
        self._anchors = list(founders)
        # The sum of the gold parts' filters, each at its offset from the middle.
        side = settings.cells + 2 * (max(settings.part_sides) // 2)
        self._gold_sum = founders[0].weights.new_zeros(side, side, founders[0].weights.shape[2])
        self._gold_counts: Counter[int] = Counter()  # by side
        for part in founders:
            self._make_gold(part)
        self._assemble([])

    def vote(self, features: Tensor) -> Map:
        """F: the blurred mean of the voters' shifted responses, as one correlation with one kernel."""
        votes = on_host(correlate(features, self._kernel))
        return smoothed(votes, np.full(2, self.settings.blur), len(votes))

    def watch(self, features: Tensor, peak: Pair, size: Pair) -> Sightings:
        """Note which parts agree with the final `peak`, and find each near its place in a box of `size`."""
        maps = on_host(torch.cat([responses(features, filters) for filters in self._watched_filters]))
        rows, columns = np.divmod(maps.reshape(len(maps), -1).argmax(1), maps.shape[2])
        misses = np.hypot(*(np.column_stack([columns, rows]) - self._offsets - peak).T)
        for part, agrees in zip(self._watched, (misses <= self.settings.near).tolist(), strict=True):
            part.watched += 1
            part.agreed += agrees
        expected = self._places * size
        found, heights = nearby_peaks(maps, peak + expected)
        return Sightings(expected, found - peak, self._gains * np.maximum(heights, 0) ** 2)

    def review(self, newcomers: Sequence[Part]) -> None:
        """Promote or remove each watched part by its record, take in `newcomers`, and keep the budget."""
        self.parts = [part for part in self.parts if part.role is Role.GOLD or self._passes(part)]
        self.parts += newcomers
        if not self.settings.roles:
            for part in newcomers:
                part.role = Role.RELIABLE
                self._promote(part)
        for side in self.settings.part_sides:
            self._drop_duplicates(side)
        self._assemble(newcomers)

    def restart(self, founders: Sequence[Part]) -> None:
        """Put parts learned from a user's box in place of all that are not gold."""
        for part in founders:
            part.role = Role.RELIABLE
        self.parts = [*(part for part in self.parts if part.role is Role.GOLD), *founders]
        self._anchors = list(founders)
        self._assemble([])

    def _passes(self, part: Part) -> bool:
        if not part.watched or not self.settings.roles:
            return True
        reliability = part.agreed / part.watched  # f
        part.agreed = part.watched = 0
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
        likeness = on_host((filters[len(gold) :] @ filters.T + 1).tril(len(gold) - 1).amax(1))
        duplicates = {reliable[i] for i in np.argsort(likeness, kind="stable")[self.settings.budget :]}
        self.parts = [part for part in self.parts if part not in duplicates]

    def _assemble(self, newcomers: Sequence[Part]) -> None:
        """Prepare the kernel that votes, and the stacks of filters to watch, until the next review."""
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

        watched = dict.fromkeys(
            [*self._anchors, *(p for p in self.parts if p.role is not Role.GOLD), *newcomers]
        )
        self._watched = sorted(watched, key=lambda part: part.side)
        self._watched_filters = [
            torch.stack([part.weights for part in self._watched if part.side == side])
            for side in sorted({part.side for part in watched})
        ]
        self._offsets = np.array([part.offset for part in self._watched])
        self._places = np.array([part.place for part in self._watched])
        self._gains = np.array([ANCHOR_WEIGHT if part in self._anchors else 1.0 for part in self._watched])


def _add(kernel: Tensor, part: Part, weight: float) -> None:
    left, top = (len(kernel) // 2 + offset - part.side // 2 for offset in part.offset)
    kernel[top : top + part.side, left : left + part.side].add_(part.weights, alpha=weight)
