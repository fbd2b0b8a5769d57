"""Where a lost target's box goes. The nearby search goes there too, so a good guess ends the loss sooner."""

from dataclasses import dataclass

from keepsight.features.picture import Picture
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.motion import LONGEST_GAP
from keepsight.trackers.hybrid.target_model import COLOR_PATIENCE
from keepsight.trackers.hybrid.track import Track

SETTLED = 6  # lost frames, after which the target is no longer taken to be close by
TRACE = 0.1  # the score under which a place shows nothing of the target
DISTINCT = 0.25  # the score from which the box goes all the way to a place; fainter peaks are partly noise
SIZED = 0.3  # until a score falls below this, the box also follows the size of what it sees
SIZE_RATE = 0.5  # times the score
FAINT = 0.15  # the score from which the place is searched on every frame, early in a loss
BETTER = 0.1  # the score by which a place elsewhere must beat the guess
HIDDEN_PRIOR = 0.5  # from which a peak on a neighbour is taken for the target behind it


@dataclass
class BestGuess:
    """Moves the box of a lost target. Each loss needs a new one."""

    _track: Track
    _score: float = 0.0  # of the place that the box follows
    _faintest: float = 1.0  # the lowest score that a nearby search of this loss has given

    @property
    def is_faint(self) -> bool:
        """Whether the place shows too little of the target to be searched on every frame."""
        return self._score < (SIZED if self._track.presence.frames_lost > LONGEST_GAP else FAINT)

    def follow(self, picture: Picture, nearby: Candidate | None, elsewhere: Candidate | None) -> bool:
        """Take in this frame's searches. Gives whether `elsewhere`, which has the colours, is the guess."""
        if nearby:
            self._rate(picture, nearby)
        if (
            elsewhere
            and self._track.presence.frames_lost >= SETTLED
            and elsewhere.score > self._score + BETTER
        ):
            self._score = elsewhere.score
            self._track.filter.move_to(elsewhere.box.center)
            return True
        if nearby:
            self._move_by(picture, nearby)
        return False

    def _rate(self, picture: Picture, nearby: Candidate) -> None:
        """A trace that was picked up afresh may be a stranger's. One that never broke may change colour."""
        is_suspect = self._faintest < TRACE and self._track.presence.frames_lost >= SETTLED
        self._faintest = min(self._faintest, nearby.score)
        self._score = nearby.score
        if is_suspect and nearby.score >= TRACE:
            self._score *= self._track.target.has_colors(picture, nearby, COLOR_PATIENCE)

    def _move_by(self, picture: Picture, nearby: Candidate) -> None:
        track = self._track
        if track.presence.frames_lost > LONGEST_GAP and self._score < TRACE:
            track.filter.move_to(track.motion.predicted)
        elif not track.neighbours.touch(nearby.box):
            track.filter.move_towards(nearby.box.center, min(nearby.score / DISTINCT, 1) ** 2)
            if self._faintest > SIZED and track.target.has_colors(picture, nearby, COLOR_PATIENCE):
                track.filter.resize_towards(nearby.box, SIZE_RATE * self._score)
        elif nearby.score > track.presence.threshold(1) and nearby.prior > HIDDEN_PRIOR:
            # A hidden target goes along with what hides it, and is likely to come out beside it.
            track.filter.follow_hidden(nearby)
            track.motion.update(track.filter.box.center)
            track.presence.hide()
