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
ANCHOR_INTERVAL = 6  # frames between tries at alignment, while it fails
CLOSE_UP = 1.4  # the `nearness` of a second look at a promising place
AGREEMENT = 0.85
LKSIZE = 1
MARGIN = 0.15  # by which a sighting elsewhere must beat a believable one on the spot


class HybridTracker(Tracker[HybridSettings]):
    name = "hybrid"
    presets = PRESETS
    _latest: Sighting | None = None
    _anchor: Anchor | None
    _scan: Scan | None
    _frames: int  # since the user's latest box
    _resting: bool  # the latest frame went without the network

    def _start(self, picture: Picture, box: Box) -> Steps[None]:
        self._appearance = Appearance(self.model)
        yield from self._accept(picture, box, 1.0)

    def _correct(self, picture: Picture, box: Box) -> Steps[None]:
        yield from self._accept(picture, box, CORRECTION_RATE)

    def _follow(self, picture: Picture) -> Steps[Result]:
        settings, trust, before = self.settings, self._trust, self._box
        self._frames += 1
        change = self._align(picture)
        self._resting = change < settings.rest_below and not self._resting
        if not self._resting:
            lead = self._velocity * settings.momentum * (self._box is before)
            ahead = Box.around(self._box.center + lead, self._box.size)
            sighting = yield from self._search(picture, ahead, settings.nearness)
            believed = self._believes(picture, sighting, trust.bar)
            clear = believed and trust.is_clear(sighting.score)
            if clear:
                self._scan = None
            elif settings.redetect:
                rival = sighting.score + MARGIN if believed else 0
                if found := (
                    yield from self._search_elsewhere(picture, sighting, max(trust.found_bar, rival))
                ):
                    sighting, believed, change = found, True, math.inf
            self._latest = sighting
            trust.record(sighting.score, believed)
            if not believed or change >= settings.steady_below:
                if not (
                    believed
                    and change < 1.5 * settings.steady_below
                    and iou(sighting.box, self._box) > AGREEMENT
                ):
                    self._move(sighting, picture.size)
                anchors = clear and (change < settings.rest_below or self._frames % ANCHOR_INTERVAL == 0)
                self._anchor = Anchor(picture, self._box) if anchors else None
            if clear:
                yield from self._learn(picture, sighting.look)
        self._track_velocity(before)
        return Result(self._box, trust.confidence, not trust.lost)

    def insight(self) -> Insight:
        if self._latest is None:
            return Insight()
        look = self._latest.look
        maps = {"parts": look.votes, "filter": look.response, "fused": self._latest.ranks}
        return Insight({name: Heatmap(values, look.window.cells) for name, values in maps.items()})

    def _accept(self, picture: Picture, box: Box, rate: float) -> Steps[None]:
        """Learn from a box that the user gave. `rate` is its weight against all that came before."""
        self._box = self._given = box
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
        box, change = self._anchor.align(
            picture, Box.around(self._box.center + self._velocity, self._box.size)
        )
        if change < max(self.settings.rest_below, self.settings.steady_below):
            self._box = (
                Box.around(box.center, self._box.size) if self.settings.lock_size or not LKSIZE else box
            )
        return change

    def _search(self, picture: Picture, around: Box, nearness: float) -> Steps[Sighting]:
        look = yield from self._appearance.look(picture, Window.around(around))
        return best_sighting(look, self._appearance.color_map(look, around), nearness, self.settings)

    def _search_elsewhere(self, picture: Picture, nearby: Sighting, bar: float) -> Steps[Sighting | None]:
        """One more window of the picture; whatever looks right in it is checked from close up."""
        self._scan = self._scan or Scan(picture.size, self._box)
        place = self._scan.next_target(picture, self._appearance, nearby.look.window)
        glimpse = yield from self._search(picture, place, 0.0)
        if glimpse.score < 0.7 * bar or iou(glimpse.box, nearby.box) > 0.6:
            return None
        sighting = yield from self._search(picture, glimpse.box, CLOSE_UP)
        return sighting if self._believes(picture, sighting, bar) else None

    def _believes(self, picture: Picture, sighting: Sighting, bar: float) -> bool:
        """A sighting that does not carry on from the last frame must also have the target's colours."""
        if sighting.score < bar:
            return False
        carries_on = not self._trust.lost and iou(sighting.box, self._box) > 0.2
        return bool(
            carries_on or self._appearance.palette_match(picture, sighting.box) >= self.settings.palette_above
        )

    def _move(self, sighting: Sighting, frame_size: tuple[int, int]) -> None:
        """A lost box goes to the best guess too, but keeps its size."""
        center = np.clip(next_center(sighting, self.settings), 0, frame_size)
        size = self._box.size
        if not (self._trust.lost or self.settings.lock_size):
            smallest = np.minimum(SMALLEST_SIDE, self._given.size)
            largest = np.maximum(np.multiply(LARGEST_SIDE, frame_size), self._given.size)
            size = np.clip(next_size(self._box, sighting, self.settings), smallest, largest).tolist()
        self._box = Box.around(center, size)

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
