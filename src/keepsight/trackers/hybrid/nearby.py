"""Searching the window around the place where the target should be."""

import math

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.aligner import Alignment
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.crossing import Crossing
from keepsight.trackers.hybrid.distractors import Distractor
from keepsight.trackers.hybrid.guess import SETTLED
from keepsight.trackers.hybrid.settings import HybridSettings
from keepsight.trackers.hybrid.target_model import COLOR_PATIENCE
from keepsight.trackers.hybrid.track import Track
from keepsight.trackers.hybrid.window import CENTRAL, NARROW, WHOLE, Extent, Window

CENTERED = 0.8  # the residual below which the aligner has put the window on the target
OFF_CENTER = 0.7  # target sides, from which a poor peak gets a window of its own
BLOB_SCORE = 0.5  # the IoU to expect of a box that is taken from colours alone
BLOB_PRIOR = 0.6  # colours alone do not move the box to a less expected place


class NearbySearch:
    """Call `advance` for every frame, and `search` for those that need the network."""

    def __init__(self, track: Track, settings: HybridSettings) -> None:
        self._track, self._settings = track, settings
        self._distractor, self.crossing = Distractor(), Crossing()

    def advance(self) -> None:
        self._distractor.advance()
        self.crossing.advance()

    def search(self, picture: Picture, predicted: Box, alignment: Alignment) -> Steps[list[Candidate]]:
        """The best place and, if a neighbour in the window may claim that, the next best."""
        has_company = bool(self._track.neighbours.within(Window.around(self._track.filter.box).region))
        best, *others = yield from self._search(picture, self._extent(alignment, has_company))
        if self._is_missed(best):
            best, *others = yield from self._search(picture, WHOLE)
        best = yield from self._look_closer_if_off_center(picture, best)
        self.crossing.check(best.box, predicted, self._track.motion)
        return [self._outlined_by_color(picture, best), *(others if has_company else ())]

    def _extent(self, alignment: Alignment, has_company: bool) -> Extent:
        if self._track.presence.frames_lost >= SETTLED:
            return NARROW
        is_alone = not (has_company or self._distractor.is_near)
        return CENTRAL if is_alone and alignment.residual < CENTERED else WHOLE

    def _search(self, picture: Picture, extent: Extent) -> Steps[list[Candidate]]:
        track = self._track
        caution = 4 if self.crossing.is_under_way else 2 if track.presence.frames_in_doubt else 1
        window = Window.around(track.filter.box, extent)
        found = yield from track.target.search(picture, window, caution * self._settings.distance_penalty)
        candidates = list(map(track.with_prior, found))
        return candidates if track.presence.frames_lost else self._distractor.sorted(candidates)

    def _is_missed(self, best: Candidate) -> bool:
        """Whether the target may lie beyond the cells that were scored."""
        return best.features.window.extent == CENTRAL and best.score < self._track.presence.threshold(1)

    def _look_closer_if_off_center(self, picture: Picture, best: Candidate) -> Steps[Candidate]:
        """The network scores a target low near the edge of its window."""
        track, expected = self._track, self._track.filter.box
        is_off_center = math.dist(best.box.center, expected.center) > OFF_CENTER * track.filter.size
        if is_off_center and track.presence.is_poor(best.score) and not track.presence.frames_lost:
            closer = yield from track.target.check(picture, Box.around(best.box.center, expected.size))
            return track.with_prior(closer) if closer.score > best.score else best
        return best

    def _outlined_by_color(self, picture: Picture, best: Candidate) -> Candidate:
        """A target that turns or bends can look new to the network at a stroke, yet keeps its colours."""
        track = self._track
        is_wanted = self._settings.blobs and track.presence.is_poor(best.score)
        if (
            is_wanted
            and not self.crossing.is_under_way
            and (box := track.target.blob(picture, best.features))
        ):
            blob = track.with_prior(best._replace(box=box, score=BLOB_SCORE, is_blob=True))
            is_placed = track.presence.expectation(blob) > BLOB_PRIOR and not track.neighbours.touch(box)
            if is_placed and track.target.has_colors(picture, blob, COLOR_PATIENCE):
                return blob
        return best
