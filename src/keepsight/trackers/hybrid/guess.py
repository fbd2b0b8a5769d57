"""Where a lost target's box goes. The nearby search goes there too, so a good guess ends the loss sooner."""

from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.motion import LONGEST_GAP

SETTLED = 6  # lost frames, after which the target is no longer taken to be close by
TRACE = 0.1  # the score under which a place shows nothing of the target
BETTER = 0.1  # the score by which a place elsewhere must beat the guess


class BestGuess:
    """Rates the place that the box of a lost target follows. Each loss needs a new one."""

    def __init__(self) -> None:
        self._score = 0.0
        self._is_unbroken = True  # the place has shown a trace of the target on every search of this loss

    def needs_colors(self, nearby: Candidate, frames_lost: int) -> bool:
        """A trace that was picked up afresh may be a stranger's. One that never broke may change colour."""
        return not self._is_unbroken and frames_lost >= SETTLED and nearby.score >= TRACE

    def rate(self, nearby: Candidate, is_stranger: bool) -> None:
        """Take in the latest nearby search."""
        self._is_unbroken &= nearby.score >= TRACE
        self._score = 0 if is_stranger else nearby.score

    def moves_to(self, elsewhere: Candidate, frames_lost: int) -> bool:
        """Whether a place elsewhere, which has the target's colours, becomes the guess."""
        is_better = frames_lost >= SETTLED and elsewhere.score > self._score + BETTER
        self._score = elsewhere.score if is_better else self._score
        return is_better

    def is_empty(self, frames_lost: int) -> bool:
        """Whether the guess has come to nothing, so that the motion model's prediction is the better one."""
        return frames_lost > LONGEST_GAP and self._score < TRACE
