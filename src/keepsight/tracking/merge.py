"""Joining a span's forward and backward tracks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box, iou
from keepsight.mask import Mask
from keepsight.result import NO_BOX, Insight, Result

AGREEMENT = 0.2  # IoU from which two boxes are on the same object
DRIFT = 0.01  # uncertainty that even a wholly confident frame adds
DOUBTFUL = 0.5  # confidence under which a frame is listed for review
MISSED_CONFIDENCE = 0.49  # at most, in a span where a track ends far from its keyframe
ABSENT = Result(NO_BOX, 0.0, False)

# Estimates as a (frames, 7) array: x, y, width, height, then these. A row of zeros is no estimate.
CONFIDENCE, PRESENT, UNCERTAINTY, COLUMNS = 4, 5, 6, 7
Table = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Estimate:
    """One direction's result, with the uncertainty that it has gathered since its keyframe."""

    result: Result
    uncertainty: float = 0.0
    insight: Insight | None = None

    def followed_by(self, result: Result, insight: Insight | None) -> "Estimate":
        """The next frame's. One frame of very low confidence adds more than many of slightly low."""
        return Estimate(result, self.uncertainty + DRIFT + (1 - result.confidence) ** 4, insight)

    def __reduce__(self) -> tuple[type["Estimate"], tuple[Result, float, Insight | None]]:
        """One is spooled each frame, and a slotted dataclass's own pickling lists its fields each time."""
        return Estimate, (self.result, self.uncertainty, self.insight)

    @property
    def row(self) -> tuple[float, ...]:
        """As a row of a `Table`."""
        return *self.result.box, self.result.confidence, self.result.present, self.uncertainty


def result_in(row: Table, mask: Mask | None = None) -> Result:
    """The result that one row of a `Table` holds."""
    *box, confidence, present, _ = row.tolist()
    return Result(Box(*box), confidence, bool(present), mask=mask)


def misses(arrival: Result, keyframe: Box) -> bool:
    """Whether a track that has reached a keyframe is on something else. One that is lost claims nothing."""
    return bool(arrival.present and iou(arrival.box, keyframe) < AGREEMENT)


def merged(forward: Estimate | None, backward: Estimate | None, missed: bool = False) -> Estimate:
    """`merged_tables` for one frame. The mask is the likelier track's. With no estimate, it is absent."""
    if forward is None or backward is None:
        return forward or backward or Estimate(ABSENT)
    table, ahead = _merge(np.array([[forward.row], [backward.row]]), missed)
    best = forward if ahead[0] else backward
    return replace(best, result=result_in(table[0], best.result.mask))


def merged_tables(forward: Table, backward: Table, missed: bool = False) -> Table:
    """Tracks that agree are averaged. Of two that differ the likelier stands, with a doubtful confidence.

    Args:
        forward, backward: The two directions' estimates on the same frames.
        missed: Whether either track `misses` its keyframe, which makes every frame doubtful.
    """
    return _merge(np.stack([forward, backward]), missed)[0]


def _merge(both: Table, missed: bool) -> tuple[Table, NDArray[np.bool_]]:
    """The merged table of two that are stacked, and on which frames the forward track is the likelier."""
    uncertainty, present = both[..., UNCERTAINTY], both[..., PRESENT]
    weights = (both[..., CONFIDENCE] + 1e-6) / np.where(uncertainty > 0, uncertainty, np.inf)
    ahead = np.where(present[0] == present[1], weights[0] > weights[1], present[0] > present[1])
    best, other = np.where(ahead[:, None], both, both[::-1])
    share = np.where(ahead, *weights) / np.maximum(weights.sum(0), 1e-300)
    contested = other[:, PRESENT] > 0
    agree = contested & (iou(best[:, :4], other[:, :4]) >= AGREEMENT)
    mean = share[:, None] * best[:, :4] + (1 - share[:, None]) * other[:, :4]
    confidence = np.where(contested, DOUBTFUL * share, 1) * best[:, CONFIDENCE]
    confidence = np.where(agree, both[..., CONFIDENCE].max(0), confidence)
    best[agree, :4] = mean[agree]
    best[:, CONFIDENCE] = np.minimum(confidence, MISSED_CONFIDENCE) if missed else confidence
    return best, ahead
