"""Searching beyond the target's own window."""

import math

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box, iou
from keepsight.trackers.hybrid.association import Neighbours
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.presence import Presence
from keepsight.trackers.hybrid.proposals import Proposals
from keepsight.trackers.hybrid.target_model import TargetModel
from keepsight.trackers.hybrid.window import CENTRAL, Window

PROMISING = 0.7  # of the score that is needed, for a place to be checked from close up
CLOSE_UP = 1.4  # the distance penalty of that check
FAST, FAST_TRIES = 6, 3  # a target that may have moved so many sides gets so many windows at first
FRESH_FRAMES = 3  # of a loss, in which the likeliest place is tried whatever was tried before


class Redetector:
    """Tries a window or a few a call. It remembers where it has searched, so each loss needs a new one."""

    def __init__(self, model: TargetModel, presence: Presence, neighbours: Neighbours) -> None:
        self._model, self._presence, self._neighbours = model, presence, neighbours
        self._proposals: Proposals | None = None

    def search(
        self, picture: Picture, predicted: Box, reach: float, nearby: Candidate
    ) -> Steps[Candidate | None]:
        """The target, if a window within `reach` pixels of `predicted` has it and it beats `nearby`."""
        region = Box.around(predicted.center, (2 * reach, 2 * reach)).clipped(picture.size)
        if region.area > picture.size[0] * picture.size[1] / 2:
            region = Box(0, 0, *picture.size)
        is_fresh = self._presence.frames_in_doubt < FRESH_FRAMES
        if self._proposals is None or is_fresh or iou(region, self._proposals.region) < 0.6:
            self._proposals = Proposals(region, predicted)
        excluded = [nearby.features.window.scored_region.scaled(0.6), *self._neighbours.boxes]
        for _ in range(FAST_TRIES if is_fresh and reach > FAST * math.sqrt(predicted.area) else 1):
            window = self._proposals.next_window(picture, self._model.colors, reach, excluded)
            if found := (yield from self._try(picture, window, self._presence.jump_threshold(nearby.score))):
                return found
        return None

    def _try(self, picture: Picture, window: Window, needed: float) -> Steps[Candidate | None]:
        first = next((yield from self._model.search(picture, window, 0.0)))
        if (
            first.score < PROMISING * needed
            or self._neighbours.touch(first.box)
            or not self._model.has_colors(picture, first, self._presence.frames_lost)
        ):
            return None
        checked = next((yield from self._model.search(picture, Window.around(first.box, CENTRAL), CLOSE_UP)))
        return checked if checked.score >= needed and not self._neighbours.touch(checked.box) else None
