"""One video tracked into files: the work of `keepsight track`, and of each row of a batch."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from keepsight.files import Output
from keepsight.jobs.plan import Plan, Request
from keepsight.jobs.progress import Progress
from keepsight.outputs.kinds import FORMATS
from keepsight.outputs.writing import Destination, Outputs, Written
from keepsight.tracking.calls import makes_masks
from keepsight.tracking.review import Doubt, Review
from keepsight.tracking.spec import TrackerSpec
from keepsight.video import DEFAULT_TIMEOUT, open_source
from keepsight.video.source import log
from keepsight.video.tracked import TrackedFrame


@dataclass(frozen=True)
class Job:
    """What to read, what to follow in it and with which tracker, and what to write."""

    video: str
    request: Request
    tracker: TrackerSpec
    destinations: Sequence[Destination]
    fps: float | None = None
    timeout: float = DEFAULT_TIMEOUT
    insight: bool = False  # draw what the tracker sees on the overlay


@dataclass
class Summary:
    """How a job went."""

    frames: int = 0
    targets: int = 0
    lost: int = 0  # frames in which a target was lost, or marked absent
    dropped: int = 0  # live frames that came while the tracker was busy
    seconds: float = 0.0
    review: Review = field(default_factory=Review)
    written: Written = field(default_factory=Written)

    @property
    def doubts(self) -> list[Doubt]:
        """The spans that a person should check."""
        return self.review.doubts


def run_job(
    job: Job,
    summary: Summary,
    *,
    overwrite: bool = False,
    progress: bool = False,
    keep_unfinished: bool = False,
    before_publishing: Callable[[Sequence[Output]], object] = id,
) -> None:
    """Track, and write every destination. No file is touched until the first result is in hand.

    Args:
        job: What to do.
        summary: Is kept up to date, so that it also describes a run that ends early.
        overwrite: Whether outputs that exist may be replaced.
        progress: Whether to draw a bar, if standard error is a terminal.
        keep_unfinished: Whether a run that ends early keeps its frames so far; see `Outputs`.
        before_publishing: Is given the outputs when their drafts are whole.

    Raises:
        ValueError: The job is wrong, or an output cannot be written without losing something.
    """
    began = time.perf_counter()
    masks = makes_masks(job.tracker())  # bad options and slow imports come before a camera starts
    with ExitStack() as stack:
        source = stack.enter_context(open_source(job.video, fps=job.fps, timeout=job.timeout))
        inputs = ["/dev/stdin" if name == "-" else name for name in (job.video, *job.request.inputs)]
        outputs = Outputs(
            job.destinations, source, overwrite, inputs, keep_unfinished=keep_unfinished, masks=masks
        )
        summary.written = stack.enter_context(outputs).written
        plan = Plan.make(source, job.request)
        summary.targets = len({keyframe.id for keyframe in plan.keyframes})
        for kind, _ in job.destinations:
            kind.check("the track", masks, summary.targets)
        if masks and not any(kind.keeps_masks or kind.suffixes for kind, _ in job.destinations):
            keeping = ", ".join(name for name, kind in FORMATS.items() if kind.keeps_masks)
            log.warning(f"this format has only the boxes; the masks are kept by {keeping}")
        bar = stack.enter_context(closing(Progress(progress, plan.schedule.steps)))

        def count(frame: TrackedFrame) -> None:
            for result in frame.results:
                summary.review.add(result)
            summary.frames += 1
            summary.lost += not all(result.present for result in frame.results)
            summary.dropped, summary.seconds = source.dropped, time.perf_counter() - began

        pictures = any(kind.pictures for kind, _ in job.destinations)
        frames = plan.frames(job.tracker, pictures=pictures, insights=job.insight, on_step=bar.step)
        outputs.write(stack.enter_context(closing(frames)), count)
        before_publishing(outputs.outputs)
