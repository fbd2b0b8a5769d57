"""All that the tracker knows of its target's look, behind one way to search and two ways to learn."""

import math

import numpy as np

from keepsight.features.model import Model, Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.appearance import Appearance, SearchFeatures
from keepsight.trackers.hybrid.candidate import Candidate, candidates_in
from keepsight.trackers.hybrid.distractors import Snapshot
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.window import CELLS, CENTRAL, Window

CLOSE_UP = 1.4  # the distance penalty when one place is checked
LONGEST_BLOB = 1.6  # of the target's diagonal
SNAPSHOT_INTERVAL = 20  # frames
NEW_LOOK = 7  # times as fast, the recent parts learn a look that only the colours recognised
COLOR_PATIENCE = 40  # lost frames, over which the colours may change as the light does


class TargetModel:
    def __init__(self, model: Model, settings: HybridSettings) -> None:
        self._settings = settings
        self._appearance = Appearance(model, settings)
        self._next_update = 0  # the frame, counted from the latest given box
        self._diagonal = 0.0  # pixels, the longest lately of the boxes that the network was sure of
        self.colors = self._appearance.colors

    def search(self, picture: Picture, window: Window, distance_penalty: float) -> Steps[list[Candidate]]:
        """One pass of the network. Gives the window's candidates, best first."""
        seen = yield from self._appearance.search(picture, window, distance_penalty)
        return candidates_in(seen)

    def check(self, picture: Picture, place: Box) -> Steps[Candidate]:
        """What the network makes of `place` when that is in the middle of its window."""
        return (yield from self.search(picture, Window.around(place, CENTRAL), CLOSE_UP))[0]

    def has_colors(self, picture: Picture, candidate: Candidate, frames_lost: int) -> bool:
        """Whether a candidate's colours are like enough to the target's, after so long a loss."""
        needed = self._settings.color_threshold ** np.interp(frames_lost, (0, COLOR_PATIENCE), (0.45, 1))
        return bool(self.color_similarity(picture, candidate) >= needed)

    def color_similarity(self, picture: Picture, candidate: Candidate) -> float:
        """Above 0, up to 1: how like the target's its colours are."""
        return max(self.colors.similarity(picture, candidate.features.colors, candidate.box), 0.01)

    def blob(self, picture: Picture, seen: SearchFeatures) -> Box | None:
        """The bounds of the target's colours in a window, if the target, turned or bent, could have them."""
        box = self.colors.blob(seen.window, seen.colors)
        # Beyond the frame its edge is replicated, which would pass for more of the target.
        if box is None or box.clipped(picture.size).area < 0.9 * box.area:
            return None
        return box if math.hypot(*box.size) < LONGEST_BLOB * self._diagonal else None

    def learn_given(self, picture: Picture, box: Box, rate: float) -> Steps[SearchFeatures]:
        """Learn from a user's box, with weight `rate` against all before. Gives its window's features."""
        appearance, window = self._appearance, Window.around(box)
        seen = yield from appearance.search(picture, window)
        # A second view, on another background, keeps the box from holding on to what lay behind the target.
        cutout = (
            (yield from appearance.search(picture, window, cutout=box)) if self._settings.cutout else seen
        )
        yield from appearance.update_parts(seen, box, rate, 0.0)
        yield from appearance.update_parts(cutout, box, 0.0, 1.0)
        yield from appearance.update_filter(seen, box, rate, given=True)
        yield from appearance.update_filter(cutout, box, rate / 2, given=rate == 1)
        self.colors.learn(picture, window, seen.colors, box, rate, given=True)
        self.snapshot, self._snapshot_frame = Snapshot(picture, box), 0
        self._next_update, self._diagonal = 0, math.hypot(*box.size)
        return seen

    def learn(self, picture: Picture, candidate: Candidate, box: Box, frame: int) -> Steps[None]:
        """Learn from the tracker's own box: the recent parts always, the filter and colours now and then."""
        settings, seen = self._settings, candidate.features
        if not candidate.is_blob:
            self._diagonal = max(math.hypot(*box.size), 0.97 * self._diagonal)
        haste = NEW_LOOK if candidate.is_blob else 1
        yield from self._appearance.update_parts(seen, box, 0.0, min(haste * settings.parts_rate, 1))
        if (frame >= self._next_update or candidate.is_blob) and seen.window.extent.encoded == CELLS:
            self._next_update = frame + min(settings.update_interval, 2 + frame // 2)  # sooner at first
            if frame >= self._snapshot_frame + SNAPSHOT_INTERVAL:
                self.snapshot, self._snapshot_frame = Snapshot(picture, box), frame
            self.colors.learn(picture, seen.window, seen.colors, box, settings.color_rate)
            yield from self._appearance.update_filter(seen, box, settings.filter_rate)
