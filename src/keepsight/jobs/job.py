"""One video tracked into files: the work of `keepsight track`, and of each row of a batch."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from keepsight.files import check_output
from keepsight.formats.typed import Moment
from keepsight.jobs.progress import Progress
from keepsight.jobs.track import AnyBox, Plan
from keepsight.outputs.exports import OVERLAY, PLOT, Format, choose_format
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.tracking.merge import Doubt, Review
from keepsight.tracking.multi import NewTracker, tracker_maker
from keepsight.video import DEFAULT_TIMEOUT, open_source


@dataclass(frozen=True)
class Job:
    """The fields are those of `keepsight.track` and of the command's options."""

    video: str
    boxes: Sequence[AnyBox] = ()
    labels: Sequence[str] = ()
    keyframes: Path | None = None
    at: Moment | None = None
    start: Moment | None = None
    end: Moment | None = None
    smooth: int = 0
    fps: float | None = None
    timeout: float = DEFAULT_TIMEOUT
    tracker: str | NewTracker = DEFAULT_TRACKER
    options: Mapping[str, Any] = field(default_factory=dict)
    output: Path | None = None  # None: standard output
    format: str | None = None
    render: Path | None = None
    insight: bool = False
    plot: Path | None = None


@dataclass
class Summary:
    frames: int = 0
    targets: int = 0
    lost: int = 0  # frames in which a target was lost
    dropped: int = 0
    seconds: float = 0.0
    review: Review = field(default_factory=Review)

    @property
    def doubts(self) -> list[Doubt]:
        return self.review.doubts


def run_job(
    job: Job, overwrite: bool = False, progress: bool = False, summary: Summary | None = None
) -> Summary:
    """No file is touched until the first result is in hand; after that, finished rows are always kept.

    A `summary` that is passed in is kept up to date, so that it also describes an interrupted run.
    """
    began, summary = time.perf_counter(), summary or Summary()
    outputs = _outputs(job)
    new_tracker = tracker_maker(job.tracker, **job.options)
    with ExitStack() as stack:
        new_tracker()  # bad options are refused, and slow imports done, before a camera starts
        source = stack.enter_context(open_source(job.video, fps=job.fps, timeout=job.timeout))
        for _, path in outputs:
            if path is not None:
                check_output(path, overwrite, [*source.inputs, *filter(None, [job.keyframes])])
        plan = Plan.make(source, job.boxes, job.labels, job.keyframes, job.at, job.start, job.end, job.smooth)
        summary.targets = len({keyframe.id for keyframe in plan.keyframes})
        if summary.targets > 1 and outputs[0][0].one_target:
            raise ValueError(f"format {job.format} holds one target, not {summary.targets}; choose another")
        bar = stack.enter_context(closing(Progress(plan, progress)))
        pictures = any(kind.pictures for kind, _ in outputs)
        frames = plan.frames(new_tracker, pictures=pictures, insights=job.insight, on_backward_step=bar.step)
        first = next(stack.enter_context(closing(frames)))
        writers = [stack.enter_context(kind.writer(path, source)) for kind, path in outputs]
        for frame in chain([first], frames):
            for write in writers:
                write(frame)
            for result in frame.results:
                summary.review.add(result)
            summary.frames += 1
            summary.lost += not all(result.present for result in frame.results)
            summary.dropped, summary.seconds = source.dropped, time.perf_counter() - began
            bar.step()
    return summary


def _outputs(job: Job) -> list[tuple[Format, Path | None]]:
    if job.insight and job.render is None:
        raise ValueError("--insight draws on the overlay; add --render FILE")
    outputs = [(choose_format(job.format, job.output), job.output)]
    outputs += [(kind, path) for kind, path in ((OVERLAY, job.render), (PLOT, job.plot)) if path is not None]
    named = [(kind, path) for kind, path in outputs if path is not None]
    for kind, path in named:
        kind.check(path)
    for (_, one), (_, other) in combinations(named, 2):
        if str(one.resolve()).casefold() == str(other.resolve()).casefold():
            raise ValueError(f"{other} is named for two outputs; give each its own name")
    return outputs
