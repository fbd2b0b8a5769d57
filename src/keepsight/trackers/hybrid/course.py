"""Going back to the target's course, after something that passed in front of it has carried the box off."""

from keepsight.features.model import Steps
from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.redetection import FRESH_FRAMES
from keepsight.trackers.hybrid.track import Track

DIP = 0.85  # of the typical score, below which something may be passing
MEMORY = 50  # frames for which the course is kept after that
CHECKS, CHECK_INTERVAL = 4, 4  # at most so many looks at it, so many frames apart
EMPTY = 0.2  # the score under which nothing is on the course, not even something that hides the target


class Course:
    """Where the target would be if it had gone on as before its score last dipped."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._box, self._velocity = track.filter.box, 0j
        self._age = 0  # frames since the dip; 0 without one
        self._checks = self._next_check = 0

    def advance(self) -> None:
        """Call it before each frame."""
        if 0 < self._age < MEMORY and self._checks < CHECKS:
            self._age += 1
        else:
            self._box, self._velocity = self._track.filter.box, self._track.motion.drift
            self._age = self._checks = self._next_check = 0
        self._box = Box(self._box.x + self._velocity.real, self._box.y + self._velocity.imag, *self._box.size)

    def check(self, picture: Picture, taken: Candidate) -> Steps[Candidate | None]:
        """The target on its course, if `taken` has parted from that and is no better."""
        track = self._track
        if not self._age:
            is_dip = taken.score < DIP * track.presence.typical_score
            self._age = int(is_dip and track.presence.frames_in_doubt < FRESH_FRAMES)
        if not self._age or self._age < self._next_check or taken.box.iou(self._box):
            return None
        self._checks, self._next_check = self._checks + 1, self._age + CHECK_INTERVAL
        found = yield from track.target.check(picture, self._box)
        if found.score < EMPTY:
            self._age = 0
        if (
            found.score < max(taken.score, track.presence.threshold(0))
            or found.box.iou(taken.box) > 0.1
            or track.neighbours.cover(found.box)
            or track.is_stranger(picture, found)
        ):
            return None
        self._age = 0
        track.motion.resume(found.box.center, self._velocity)
        return found
