"""What one tracker did on one sequence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keepsight.evaluation.regions import Flags, Floats, as_boxes, has_area
from keepsight.formats.benchmark import START, Region
from keepsight.mask import Mask

# How the times were taken, from the most trustworthy to the least
IN_TURN = "in turn"  # one process, and the trackers took turns on the same frames
PARALLEL = "parallel"  # beside other workers
REUSED = "reused"  # read back from an earlier run
FILES = "files"  # from someone's result files
TIMINGS = IN_TURN, PARALLEL, REUSED, FILES


@dataclass(frozen=True, eq=False)
class Run:
    """One tracker's results on one sequence. What a result file did not record is None.

    Attributes:
        regions: For each frame, a box or a polygon in 0-based pixels, or one of VOT's marks.
        confidence: For each frame; NaN where the tracker gave none.
        reported: For each frame, the tracker's own `present`.
        seconds: For each frame, the time in `init` or `update`; NaN if it was skipped.
        cpu_seconds: The same in processor time.
        timing: How the times were taken: one of `TIMINGS`.
        masks: For each frame, the tracker's mask or None. They are kept only where there are true ones.
    """

    regions: list[Region] = field(repr=False)
    confidence: Floats | None = None
    reported: Flags | None = None
    seconds: Floats | None = None
    cpu_seconds: Floats | None = None
    timing: str = FILES
    masks: list[Mask | None] | None = field(default=None, repr=False)

    @cached_property
    def boxes(self) -> Floats:
        """(frames, 4): the bounds of each region, or NaN for a mark."""
        return as_boxes(self.regions)

    @cached_property
    def present(self) -> Flags:
        """Where a tracker has no flag, to give a box is to report the target present."""
        return has_area(self.boxes) if self.reported is None else self.reported

    @cached_property
    def starts(self) -> Flags:
        """The frames in which the tracker was given the truth."""
        return np.array([frame == 0 or region == START for frame, region in enumerate(self.regions)])
