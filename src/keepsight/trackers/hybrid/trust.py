"""Deciding from each frame's score whether the target is there, and whether to learn from it."""

import numpy as np

from keepsight.trackers.hybrid.settings import HybridSettings

FLOOR = 0.12  # no score below this is the target
FOUND_FLOOR = 0.4  # nor below this, elsewhere or long after a loss
FIRST_USUAL = 0.6
USUAL_RATE = 0.1  # a frame
STRICT = 0.03
RESUME = 0.15  # of the usual score: how much more it takes to end a loss than to avoid one
PATIENCE = 15  # lost frames, over which the bar on the spot rises to the bar for elsewhere
PROBATION = 20  # frames after a jump or a long loss, in which a better match can still win
MARGIN = 0.25  # by which a place elsewhere must beat the one on the spot, and the look-alikes seen lately
PROBATION_MARGIN = 0.05
RIVAL_KEPT = 0.99  # a frame
FAINT = 0.2  # of the usual score: below it, a frame counts fully as time away
LOST_DISCOUNT = 0.6  # a score estimates the box's overlap, but overstates it while the target is lost


class Trust:
    """Targets differ in how well they score, so each is judged against its own usual score."""

    def __init__(self, settings: HybridSettings) -> None:
        self._settings = settings
        self._score = 1.0
        self._usual = FIRST_USUAL
        self._scored = 1  # frames behind the usual score; the first guess counts as one
        self._rival = 0.0  # the best score of a look-alike beside the target
        self._away = 0.0  # frames since the target was clear; those with a fair score count less
        self._probation = 0  # frames left
        self.lost = 0  # frames

    @property
    def confidence(self) -> float:
        return self._score * (LOST_DISCOUNT if self.lost else 1)

    @property
    def reach(self) -> float:
        """How far off the target may be by now, in its sides: a brief dip in score is no cause to jump."""
        return 2.5 + 0.1 * self._away**2

    @property
    def bar(self) -> float:
        """The least score that is believed where the target was last seen."""
        staying = max(FLOOR, self._settings.lost_below * self._usual)
        if not self.lost:
            return staying
        return float(np.interp(self.lost, (1, PATIENCE), (staying + RESUME * self._usual, self._found_bar)))

    @property
    def palette_bar(self) -> float:
        """How alike in colour a sighting elsewhere must be: less as time passes, for the light changes."""
        return float(self._settings.palette_above ** np.interp(self._away, (0, 40), (0.45, 1)))

    def begin_probation(self) -> None:
        self._probation = PROBATION

    def bar_elsewhere(self, score_here: float) -> float:
        """The least score for which the box jumps."""
        if self._probation or self.lost >= PATIENCE:
            return max(self._found_bar, score_here + PROBATION_MARGIN, self._rival + MARGIN / 2)
        return max(self._found_bar, max(score_here, self._rival) + MARGIN)

    def is_clear(self, score: float) -> bool:
        """Whether a believed sighting is good enough to learn from, and to look no further."""
        if self._probation or self.lost >= PATIENCE:
            return score >= max(self._usual, self._rival + MARGIN)
        return score >= self._settings.learn_above * self._usual

    def record(self, score: float, rival: float, believed: bool) -> None:
        self._score = score
        self._rival *= RIVAL_KEPT
        if believed and self.is_clear(score):
            self._rival, self._away, self._probation = max(self._rival, rival), 0.0, 0
        else:
            self._away += 1 if score < FAINT * self._usual else 0.3
            self._probation = PROBATION if self.lost >= PATIENCE else max(self._probation - believed, 0)
        if believed and not self._probation:
            self._scored += 1
            self._usual += max(USUAL_RATE, 1 / self._scored) * (score - self._usual)
        self.lost = 0 if believed else self.lost + 1

    @property
    def _found_bar(self) -> float:
        # A target that has always scored high is held to a higher share, which shuts out its look-alikes.
        return max(FOUND_FLOOR, max(self._settings.found_above, self._usual - STRICT) * self._usual)
