"""The default tracker: voting parts, a correlation filter and colours, on one network pass a frame."""

import math

import numpy as np

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box, iou
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker
from keepsight.trackers.hybrid.anchor import Anchor
from keepsight.trackers.hybrid.appearance import Appearance, Look
from keepsight.trackers.hybrid.scan import Scan
from keepsight.trackers.hybrid.settings import PRESETS, HybridSettings
from keepsight.trackers.hybrid.sighting import Sighting, best_sighting, next_center, next_size
from keepsight.trackers.hybrid.trust import Trust
from keepsight.trackers.hybrid.window import CROP, Window

SMALLEST_SIDE = 4.0  # pixels, unless the given box is smaller
LARGEST_SIDE = 1.5  # frames, unless the given box is larger
CORRECTION_RATE = 0.5  # the weight of a user's later box against all that was learned before
CLOSE_UP = 1.4  # the `nearness` of a second look at a promising place
AGREEMENT, CLOSE_AGREEMENT = 0.85, 0.94  # overlaps between an aligned box and the network's


class HybridTracker(Tracker[HybridSettings]):
    name = "hybrid"
    presets = PRESETS
    _latest: Sighting | None = None
    _anchor: Anchor | None
    _scan: Scan | None
    _frames: int  # since the user's latest box
    _as_given: bool  # only alignment has moved the box since
    _resting: bool  # the latest frame went without the network

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        self._appearance = Appearance(self.model, self.settings.network)
        yield from self._accept(picture, box, 1.0)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        yield from self._accept(picture, box, CORRECTION_RATE)

    def _follow(self, picture: Picture) -> Steps[Result]:
        before = self._box
        self._frames += 1
        change = self._align(picture)
        self._resting = change < self.settings.rest_below and not self._resting
        if not self._resting:
            yield from self._observe(picture, change)
        self._track_velocity(before)
        return Result(self._box, self._trust.confidence, not self._trust.lost)

    def _observe(self, picture: Picture, change: float) -> Steps[None]:
        """A frame with the network. `change` is how much the target's pixels differ from the anchor's."""
        settings, trust = self.settings, self._trust
        ahead = self._box if change < settings.rest_below else self._led(settings.momentum)
        sighting = yield from self._search(picture, ahead, settings.nearness)
        believed = self._believes(picture, sighting, trust.bar)
        clear = believed and trust.is_clear(sighting.score)
        if clear:
            self._scan = None
        elif settings.redetect and (found := (yield from self._search_elsewhere(picture, sighting))):
            sighting, believed, clear, change = found, True, False, math.inf
            trust.begin_probation()
        trust.record(sighting.score, sighting.rival, believed)
        self._latest = sighting
        stands = believed and self._aligned_box_stands(sighting, change)
        if not stands:
            self._move(sighting, picture.size)
        if not stands or change >= settings.steady_below:
            self._anchor = Anchor(picture, self._box) if clear else None
        if clear:
            yield from self._learn(picture, sighting.look)

    def insight(self) -> Insight:
        if self._latest is None:
            return Insight()
        look = self._latest.look
        maps = {"parts": look.votes, "filter": look.response, "fused": self._latest.ranks}
        return Insight({name: Heatmap(values, look.window.cells) for name, values in maps.items()})

    def _accept(self, picture: Picture, box: Box, rate: float) -> Steps[None]:
        """Learn from a box that the user gave. `rate` is its weight against all that came before."""
        self._box = self._given = box
        self._as_given = True
        self._trust = Trust(self.settings)
        self._velocity = np.zeros(2)  # pixels a frame
        self._anchor = Anchor(picture, box)
        self._scan = None
        self._frames, self._next_lesson, self._resting, self._latest = 0, 0, True, None
        window = Window.around(box)
        look = yield from self._appearance.look(picture, window)
        yield from self._appearance.learn_parts(look, box, rate, 1.0)
        yield from self._appearance.learn_filter(look, box, rate, given=True)
        self._appearance.learn_colors(picture, look, box, rate, given=True)
        # A second view, half a cell off, keeps the filter from depending on the cells' grid.
        look = yield from self._appearance.look(picture, Window(window.to_frame(Box(4, -12, CROP, CROP))))
        for _ in range(2):
            yield from self._appearance.learn_filter(look, box, rate / 3)

    def _align(self, picture: Picture) -> float:
        """Move the box with the target's pixels if they have changed little; give that change."""
        if self._anchor is None:
            return math.inf
        settings = self.settings
        box, change = self._anchor.align(picture, self._led(1.0))
        if change < settings.steady_below and not settings.lock_size:
            self._box = box
        elif change < max(settings.rest_below, settings.steady_below):  # too rough a fit to trust its size
            self._box = Box.around(box.center, self._box.size)
        return change

    def _aligned_box_stands(self, sighting: Sighting, change: float) -> bool:
        """The user's own box stands while its pixels do; a later one only while the network agrees."""
        steady = self.settings.steady_below
        if self._as_given:
            return bool(
                change < steady or (change < 1.5 * steady and iou(sighting.box, self._box) > AGREEMENT)
            )
        return bool(change < steady and iou(sighting.box, self._box) > CLOSE_AGREEMENT)

    def _led(self, frames: float) -> Box:
        return Box.around(self._box.center + frames * self._velocity, self._box.size)

    def _search(self, picture: Picture, around: Box, nearness: float) -> Steps[Sighting]:
        look = yield from self._appearance.look(picture, Window.around(around))
        return best_sighting(look, self._appearance.color_map(look, around), nearness, self.settings)

    def _search_elsewhere(self, picture: Picture, nearby: Sighting) -> Steps[Sighting | None]:
        """One more window of the picture; whatever looks right in it is checked from close up."""
        reach, bar = self._trust.reach, self._trust.bar_elsewhere(nearby.score)
        self._scan = self._scan or Scan(picture.size, self._box)
        place = self._scan.next_target(picture, self._appearance, nearby.look.window, reach)
        glimpse = yield from self._search(picture, place, 0.0)
        if glimpse.score < 0.7 * bar or iou(glimpse.box, nearby.box) > 0.6:
            return None
        if math.dist(glimpse.box.center, self._box.center) > reach * math.sqrt(self._box.area):
            return None
        sighting = yield from self._search(picture, glimpse.box, CLOSE_UP)
        return sighting if self._believes(picture, sighting, bar) else None

    def _believes(self, picture: Picture, sighting: Sighting, bar: float) -> bool:
        """A sighting that does not carry on from the last frame must also have the target's colours."""
        if sighting.score < bar:
            return False
        on_the_spot = iou(sighting.box, self._box) > 0.2
        if on_the_spot and not self._trust.lost:
            return True
        needed = self.settings.palette_above if on_the_spot else self._trust.palette_bar
        return self._appearance.palette_match(picture, sighting.box) >= needed

    def _move(self, sighting: Sighting, frame_size: tuple[int, int]) -> None:
        """A lost box goes to the best guess too, but keeps its size."""
        center = np.clip(next_center(sighting), 0, frame_size)
        size = self._box.size
        if not (self._trust.lost or self.settings.lock_size):
            smallest = np.minimum(SMALLEST_SIDE, self._given.size)
            largest = np.maximum(np.multiply(LARGEST_SIDE, frame_size), self._given.size)
            size = np.clip(next_size(self._box, sighting, self.settings), smallest, largest).tolist()
        self._box, self._as_given = Box.around(center, size), False

    def _track_velocity(self, before: Box) -> None:
        step = np.subtract(self._box.center, before.center)
        followed = not self._trust.lost and math.hypot(*step) < 2 * math.sqrt(before.area)
        self._velocity = (self._velocity + step * followed) / 2

    def _learn(self, picture: Picture, look: Look) -> Steps[None]:
        settings = self.settings
        yield from self._appearance.learn_parts(look, self._box, 0.0, settings.parts_rate)
        if self._frames >= self._next_lesson:
            self._next_lesson = self._frames + settings.lesson_interval
            self._appearance.learn_colors(picture, look, self._box, settings.color_rate)
            yield from self._appearance.learn_filter(look, self._box, settings.filter_rate)
