"""Deciding from each frame's score whether the target is there, and whether to learn from it."""

from enum import Enum, auto

from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.settings import HybridSettings

FIRST_TYPICAL_SCORE = 0.7
FIRST_SCORES = 5  # whose plain mean starts the typical score
CLEAR_RATE, DOUBTFUL_RATE = 0.07, 0.04  # for the typical score, which must not sink to an occluder's
PEAK_DECAY = 0.997  # a search, of the highest typical score
LONG_LOSS = 50  # frames, after which a target must score as it did before the poor views that led up to it
LEAST_SCORE = 0.2  # however low the typical one; twice this where the target is not expected
FADING = 0.935  # what is left of a place's prior after each lost frame
LOST_TRUST, PROVISIONAL_TRUST = 0.8, 0.5  # factors of that prior, so that a marginal score ends no loss
UNEXPECTED = 0.3  # the prior below which a target counts as found again, not as followed
EXPECTED, FAIRLY_EXPECTED = 0.8, 0.4  # priors from which any score, and a good one, continue a track
GOOD = 0.85  # of the peak score
CONFIRMATION = 20  # searches for which it then stays uncertain, unless it scores as well as it used to
LOST_CONFIDENCE = 0.4  # of the score, which overstates the box's IoU while the target is lost


class State(Enum):
    TRACKING = auto()  # present; the tracker learns
    UNCERTAIN = auto()  # present; it learns nothing, and also looks elsewhere
    LOST = auto()  # absent; it searches


class Presence:
    """The tracker's state. Targets differ in how well they score, so each is judged by its typical score."""

    def __init__(self, settings: HybridSettings) -> None:
        self._settings = settings
        self.typical_score = FIRST_TYPICAL_SCORE
        self._peak_score = 0.0  # the typical score, before the poor views that led up to a loss
        self._scores = 1  # behind the typical score; the first guess counts as one
        self._unconfirmed = 0  # searches left
        self.state = State.TRACKING
        self.confidence = 1.0
        self.frames_in_doubt = 0  # since the state was TRACKING
        self.frames_lost = 0
        self._frames_unseen = 0  # of those in doubt

    @property
    def is_provisional(self) -> bool:
        """Whether what is followed was found again lately, and may yet turn out to be a stranger."""
        return self._unconfirmed > 0

    @property
    def frames_missing(self) -> int:
        """For how long the target has been lost, or was before the provisional one was found."""
        return self._frames_unseen if self._unconfirmed else self.frames_lost

    def expectation(self, candidate: Candidate) -> float:
        """0..1: how strongly the target is expected there. Its place tells less the longer it is lost."""
        return candidate.prior * FADING**self.frames_lost

    def threshold(self, expectation: float) -> float:
        """The least score that counts as the target. An unexpected place needs a higher one."""
        typical = self.typical_score
        low = max(LEAST_SCORE, self._settings.lost_threshold * typical)
        usual = typical + max(self._peak_score - typical, 0) * min(self.frames_lost / LONG_LOSS, 1)
        # A target that has always scored high is held to a higher share, which shuts out its look-alikes.
        high = max(2 * LEAST_SCORE, self._settings.found_threshold * usual, typical**2)
        return high + expectation * (low - high)

    def is_enough(self, candidate: Candidate) -> bool:
        """Whether its score counts as the target's. Its place vouches less for it after a loss."""
        trust = PROVISIONAL_TRUST if self._unconfirmed else LOST_TRUST if self.frames_lost else 1
        return candidate.score >= self.threshold(trust * self.expectation(candidate))

    def jump_threshold(self, nearby_score: float, is_fast: bool) -> float:
        """The least score for which the box jumps. A slow target is at first likelier hidden than gone."""
        margin = self._settings.jump_margin / (5 if self._unconfirmed else 1)
        share = 0 if is_fast else self._settings.jump_threshold - 0.01 * self.frames_missing
        return max(
            self.threshold(0), share * max(self.typical_score, FIRST_TYPICAL_SCORE), nearby_score + margin
        )

    def is_continued_by(self, candidate: Candidate) -> bool:
        """Whether a candidate follows on from the last frame so plainly that its colours do not matter."""
        needed = FAIRLY_EXPECTED if candidate.score > GOOD * self._peak_score else EXPECTED
        return not self.frames_lost and candidate.prior > needed

    def claim(self, candidate: Candidate) -> float:
        """Above 0: this target's right to a candidate against other targets'. A lost one's is weaker."""
        return candidate.score * self.expectation(candidate) / (2 if self.frames_lost else 1) + 1e-3

    def is_poor(self, score: float) -> bool:
        """Whether a score is well below the target's typical one."""
        return score < self.typical_score * self._settings.uncertain_threshold

    def is_clear(self, candidate: Candidate) -> bool:
        """Whether an accepted candidate is good enough to learn from, and to look no further."""
        if self._unconfirmed or self.expectation(candidate) < UNEXPECTED:
            return candidate.score >= max(self.typical_score, self._peak_score)
        return candidate.is_blob or not self.is_poor(candidate.score)

    def accept(self, candidate: Candidate) -> None:
        """The target is at `candidate`."""
        if self.is_clear(candidate):
            self.state, self.frames_in_doubt, self._unconfirmed = State.TRACKING, 0, 0
            self.confidence, self.frames_lost, self._frames_unseen = candidate.score, 0, 0
        else:
            found_again = self.expectation(candidate) < UNEXPECTED
            self._unconfirmed = CONFIRMATION if found_again else max(self._unconfirmed - 1, 0)
            self.doubt(candidate.score)
        if not (self._unconfirmed or candidate.is_blob):
            self._scores += 1
            usual = CLEAR_RATE if self.state is State.TRACKING else DOUBTFUL_RATE
            rate = 1 / self._scores if self._scores <= FIRST_SCORES else usual
            self.typical_score += rate * (candidate.score - self.typical_score)
            self._peak_score = max(self.typical_score, PEAK_DECAY * self._peak_score)

    def doubt(self, confidence: float) -> None:
        """The target is present, but this frame is not to be learned from."""
        self.state, self.confidence, self.frames_lost = State.UNCERTAIN, confidence, 0
        self.frames_in_doubt += 1

    def hide(self) -> None:
        """The lost target is thought to be behind a neighbour, so its place tells as much as at first."""
        self.frames_lost = 0

    def reject(self, best_score: float) -> None:
        """Nothing in this frame is the target."""
        self.state, self.confidence = State.LOST, min(best_score, 0.5) * LOST_CONFIDENCE
        self.frames_in_doubt += 1
        self.frames_lost += 1
        self._frames_unseen += 1
