"""What one tracker did on one sequence."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keepsight.evaluation.regions import Flags, Floats, as_boxes, has_area
from keepsight.formats.benchmark import START, Region

# How the times were taken, from the most trustworthy to the least
IN_TURN = "in turn"  # one process, and the trackers took turns on the same frames
PARALLEL = "parallel"  # beside other workers
REUSED = "reused"  # read back from an earlier run
FILES = "files"  # from someone's result files
TIMINGS = IN_TURN, PARALLEL, REUSED, FILES


@dataclass(frozen=True, eq=False)
class Run:
    """Everything has one entry for each frame. What a result file did not record is None."""

    regions: list[Region] = field(repr=False)  # 0-based boxes, polygons or VOT's marks
    confidence: Floats | None = None
    reported: Flags | None = None  # the tracker's own `present`
    seconds: Floats | None = None  # in `init` or `update`; NaN for a skipped frame
    cpu_seconds: Floats | None = None
    timing: str = FILES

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
