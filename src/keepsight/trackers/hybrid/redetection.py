"""Searching beyond the target's own window."""

import math

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.association import SAME_OBJECT
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.presence import FAIRLY_EXPECTED
from keepsight.trackers.hybrid.proposals import Proposals
from keepsight.trackers.hybrid.track import Track
from keepsight.trackers.hybrid.window import Window

PROMISING = 0.7  # of the score that is needed, for a place to be checked from close up
RUNNER_UP = 0.3  # the score from which a place that falls short is still worth a guess
FAST = 2  # target sides a frame
FAR, FAR_TRIES = 6, 3  # a target that may have moved so many sides gets so many windows at first
RETURN = 5  # one search in so many goes back to where the target was last clear
FRESH_FRAMES = 3  # of a loss, in which the likeliest place is tried whatever was tried before
TURNS = 3  # frames; later in a loss, the searches nearby and elsewhere each get at least one in so many
COLOR_EVIDENCE = 3  # the power of the colours' similarity, when two places contend for a returned target


class Redetector:
    """Tries a window or a few a frame. It remembers where it has searched, so each doubt needs a new one."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._proposals: Proposals | None = None
        self._searches = 0
        self._runner_up: Candidate | None = None

    def is_due(self, taken: Candidate | None) -> bool:
        """Whether to search in a frame whose nearby search gave `taken`, which is not clear, or nothing."""
        presence = self._track.presence
        if taken and presence.is_provisional:
            return True
        if taken and taken.prior > FAIRLY_EXPECTED and not (presence.frames_lost or self._is_fast):
            return False  # a target that is still on its course beats any look-alike
        return self._is_fresh(taken) or presence.frames_in_doubt % TURNS == 1

    def search(self, picture: Picture, taken: Candidate | None, nearby: Candidate) -> Steps[Candidate | None]:
        """The target, if a window within reach has it. `nearby` is the best of the latest nearby search."""
        track, is_fresh = self._track, self._is_fresh(taken)
        # A place that scores well but was refused, as a stranger or a neighbour is, sets no high bar.
        rival = taken or nearby._replace(score=min(nearby.score, track.presence.threshold(1)))
        self._searches, self._runner_up = self._searches + 1, None
        if self._searches % RETURN == 0 and not track.last_clear.iou(rival.box):
            found = yield from self._try(picture, Window.around(track.last_clear), rival, True, False)
        else:
            found = yield from self._try_proposals(picture, rival, is_fresh)
        if found is None:
            return None
        found = track.with_prior(found)
        if not is_fresh and (taken or track.presence.is_provisional):
            track.motion.relocate(found.box.center)  # the box leaves another object; nothing has moved so far
        return found

    def take_runner_up(self) -> Candidate | None:
        """A place of the latest search that had the target's colours, but too low a score."""
        runner_up, self._runner_up = self._runner_up, None
        return runner_up

    @property
    def _is_fast(self) -> bool:
        """Whether the target is likelier to have left its window than to be hidden in it."""
        return not self._track.motion.steps or self._track.motion.speed > FAST * self._track.filter.size

    def _is_fresh(self, taken: Candidate | None) -> bool:
        """Whether the target has only just gone."""
        presence = self._track.presence
        return presence.frames_in_doubt < FRESH_FRAMES or not (taken or presence.frames_lost)

    def _try_proposals(self, picture: Picture, rival: Candidate, is_fresh: bool) -> Steps[Candidate | None]:
        track, expected = self._track, self._track.filter.box
        if track.presence.frames_missing:  # the box may have a stranger's size
            expected = Box.around(expected.center, track.last_clear.size)
        reach = track.motion.reach(track.filter.size, track.presence.frames_missing)
        region = Box.around(expected.center, (2 * reach, 2 * reach)).clipped(picture.size)
        if region.area > math.prod(picture.size) / 2:
            region = Box(0, 0, *picture.size)
        if self._proposals is None or is_fresh or region.iou(self._proposals.region) < 0.6:
            self._proposals = Proposals(region, expected, is_fresh)
        excluded = [rival.features.window.scored_region.scaled(0.6), *track.neighbours.within(region)]
        for _ in range(FAR_TRIES if is_fresh and reach > FAR * math.sqrt(expected.area) else 1):
            window = self._proposals.next_window(picture, track.target.colors, reach, excluded)
            if found := (yield from self._try(picture, window, rival, self._is_fast, is_fresh)):
                return found
        return None

    def _try(
        self, picture: Picture, window: Window, rival: Candidate, is_likely: bool, is_fresh: bool
    ) -> Steps[Candidate | None]:
        """`is_likely`: the target has reason to be there, by its speed or because it was there before."""
        track = self._track
        first = (yield from track.target.search(picture, window, 0.0))[0]
        needed = track.presence.jump_threshold(rival.score, is_likely)
        is_blurred = is_likely and is_fresh  # by its speed, so that it takes on the colours behind it
        if (
            first.score < min(PROMISING * needed, RUNNER_UP)
            or track.neighbours.touch(first.box)
            or (not is_blurred and track.is_stranger(picture, first))
        ):
            return None
        if track.presence.is_provisional and not track.presence.frames_lost:
            if first.box.iou(rival.box) > SAME_OBJECT:
                return None
            theirs, ours = (track.target.color_similarity(picture, each) for each in (rival, first))
            needed = track.presence.jump_threshold(rival.score * (theirs / ours) ** COLOR_EVIDENCE, is_likely)
        self._runner_up = first
        if first.score < PROMISING * needed:
            return None
        checked = yield from track.target.check(picture, first.box)
        is_found = max(first.score, checked.score) >= needed and not track.neighbours.touch(checked.box)
        return checked if is_found else None
