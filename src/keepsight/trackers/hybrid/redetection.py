"""Searching beyond the target's own window."""

import math
from typing import NamedTuple

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box, iou
from keepsight.trackers.hybrid.association import Neighbours
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.presence import Presence
from keepsight.trackers.hybrid.proposals import Proposals
from keepsight.trackers.hybrid.target_model import TargetModel
from keepsight.trackers.hybrid.window import Window

PROMISING = 0.7  # of the score that is needed, for a place to be checked from close up
RUNNER_UP = 0.3  # the score from which a place that falls short is still worth a guess
FAR, FAR_TRIES = 6, 3  # a target that may have moved so many sides gets so many windows at first
RETURN = 5  # one search in so many goes back to where the target was last clear
FRESH_FRAMES = 3  # of a loss, in which the likeliest place is tried whatever was tried before


class Outlook(NamedTuple):
    """What the target's motion says of where to search."""

    predicted: Box
    last_clear: Box  # where it was last tracked without doubt
    reach: float  # pixels from there, within which it must be
    is_fresh: bool  # it has only just gone
    is_fast: bool  # it is likelier to have left its window than to be hidden in it


class Redetector:
    """Tries a window or a few a call. It remembers where it has searched, so each loss needs a new one."""

    def __init__(self, model: TargetModel, presence: Presence, neighbours: Neighbours) -> None:
        self._model, self._presence, self._neighbours = model, presence, neighbours
        self._proposals: Proposals | None = None
        self._searches = 0
        self._runner_up: Candidate | None = None

    def search(self, picture: Picture, outlook: Outlook, nearby: Candidate) -> Steps[Candidate | None]:
        """The target, if a window within reach has it and it beats `nearby`."""
        predicted, last_clear, reach, is_fresh, is_fast = outlook
        needed, self._runner_up = self._presence.jump_threshold(nearby.score, is_fast), None
        self._searches += 1
        if self._searches % RETURN == 0 and not iou(last_clear, nearby.box):
            needed = self._presence.jump_threshold(nearby.score, True)
            return (yield from self._try(picture, Window.around(last_clear), needed, False))
        region = Box.around(predicted.center, (2 * reach, 2 * reach)).clipped(picture.size)
        if region.area > picture.size[0] * picture.size[1] / 2:
            region = Box(0, 0, *picture.size)
        if self._proposals is None or is_fresh or iou(region, self._proposals.region) < 0.6:
            self._proposals = Proposals(region, predicted, is_fresh)
        excluded = [nearby.features.window.scored_region.scaled(0.6), *self._neighbours.boxes]
        for _ in range(FAR_TRIES if is_fresh and reach > FAR * math.sqrt(predicted.area) else 1):
            window = self._proposals.next_window(picture, self._model.colors, reach, excluded)
            if found := (yield from self._try(picture, window, needed, is_fast and is_fresh)):
                return found
        return None

    def take_runner_up(self) -> Candidate | None:
        """A place of the latest search that had the target's colours, but too low a score."""
        runner_up, self._runner_up = self._runner_up, None
        return runner_up

    def _try(
        self, picture: Picture, window: Window, needed: float, is_blurred: bool
    ) -> Steps[Candidate | None]:
        """A target that is blurred by its speed takes on the colours behind it, so those are not checked."""
        first = next((yield from self._model.search(picture, window, 0.0)))
        if (
            first.score < min(PROMISING * needed, RUNNER_UP)
            or self._neighbours.touch(first.box)
            or not (is_blurred or self._model.has_colors(picture, first, self._presence.frames_lost))
        ):
            return None
        self._runner_up = first
        if first.score < PROMISING * needed:
            return None
        checked = yield from self._model.check(picture, first.box)
        is_found = max(first.score, checked.score) >= needed and not self._neighbours.touch(checked.box)
        return checked if is_found else None
