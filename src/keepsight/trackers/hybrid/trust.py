"""Deciding from each frame's score whether the target is there, and whether to learn from it."""

import numpy as np

from keepsight.trackers.hybrid.settings import HybridSettings

FLOOR = 0.12  # no score below this is the target
FOUND_FLOOR = 0.4  # nor below this, elsewhere or long after a loss
FIRST_USUAL = 0.6
USUAL_RATE = 0.1  # a frame
PATIENCE = 10  # lost frames, over which the bar on the spot rises to the bar for elsewhere
RESUME = 0.15
# Mean overlap with the true box rises with the score along about this line.
SCORES, OVERLAPS = (0.0, 0.15, 0.45, 0.9, 1.0), (0.0, 0.15, 0.6, 0.85, 0.95)
LOST_DISCOUNT = 0.5


class Trust:
    """Targets differ in how well they score, so each is judged against its own usual score."""

    def __init__(self, settings: HybridSettings) -> None:
        self._settings = settings
        self._usual = FIRST_USUAL
        self._score = 0.9
        self.lost = 0  # frames

    @property
    def bar(self) -> float:
        """The least score that is believed where the target was last seen."""
        staying = max(FLOOR, self._settings.lost_below * self._usual)
        return (
            float(np.interp(self.lost, (1, PATIENCE), (staying + RESUME * self._usual, self.found_bar)))
            if self.lost
            else staying
        )

    @property
    def found_bar(self) -> float:
        """The least score that is believed anywhere."""
        return max(FOUND_FLOOR, self._settings.found_above * self._usual)

    @property
    def confidence(self) -> float:
        return float(np.interp(self._score, SCORES, OVERLAPS)) * (LOST_DISCOUNT if self.lost else 1)

    def is_clear(self, score: float) -> bool:
        """Whether a sighting is good enough to learn from, and to look no further."""
        return score >= max(self.bar, self._settings.learn_above * self._usual)

    def record(self, score: float, believed: bool) -> None:
        self._score = score
        self.lost = 0 if believed else self.lost + 1
        if believed:
            self._usual += USUAL_RATE * (score - self._usual)
