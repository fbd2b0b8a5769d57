"""A bar with speed and time left, on a terminal only."""

import sys
from typing import Any

from keepsight.jobs.plan import Plan
from keepsight.tracking.spans import overlapping, spans
from keepsight.tracking.sweep import ENDLESS
from keepsight.video.source import Video


class Progress:
    """A step is one frame in one direction."""

    def __init__(self, plan: Plan, wanted: bool) -> None:
        self._bar: Any = None
        if wanted and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(total=_steps(plan), unit="frame", leave=False, dynamic_ncols=True)

    def step(self) -> None:
        if self._bar is not None:
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _steps(plan: Plan) -> int | None:
    stop = min(plan.stop or ENDLESS, plan.source.expected_count or ENDLESS)
    if stop == ENDLESS:
        return None
    backward = [span for span in spans(plan.keyframes, stop, plan.start) if span.after]
    groups = overlapping(backward) if isinstance(plan.source, Video) else []
    rewound = sum(max(span.stop for span in group) + 1 - max(group[0].start, plan.start) for group in groups)
    return stop - plan.start + rewound
