"""Tracks spans on a worker thread, a few at a time in round-robin order."""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from keepsight.result import TrackResult
from keepsight.tracking.merge import Doubt
from keepsight.tracking.spans import Span
from keepsight.tracking.sweep import track_span
from keepsight.video.source import Video
from keepsight.web.choice import Choice
from keepsight.web.errors import explained

PREEMPTING_JOBS = 2  # always active: the spans on both sides of the latest edit
ACTIVE_JOBS = 4  # each holds a decoder
TIME_SLICE = 0.05  # seconds

SpanKey = tuple[Choice, Span]


@dataclass(eq=False)
class SpanJob:
    """One span to be tracked with one tracker."""

    choice: Choice
    span: Span
    priority: tuple[int, int] = (0, 0)  # the lowest goes first
    done: int = 0  # results so far, of span.steps
    doubts: list[Doubt] = field(default_factory=list)
    next_review: float = 0.0  # the monotonic time from which `doubts` is due to be listed again
    results: Generator[TrackResult, None, None] | None = None  # only the worker touches it

    @property
    def key(self) -> SpanKey:
        return self.choice, self.span

    @property
    def finished(self) -> bool:
        return self.done == self.span.steps


class Scheduler:
    """Works through `jobs` until each is finished. A failure stops all of them, and is kept in `error`.

    Args:
        video: What the spans are tracked on.
        changed: Guards `jobs`, `stopped` and `error`. Notify it after changing them.
        on_result: Called with each result, on the worker thread, while `changed` is held.
    """

    def __init__(
        self, video: Video, changed: threading.Condition, on_result: Callable[[SpanJob, TrackResult], None]
    ) -> None:
        self.jobs: dict[SpanKey, SpanJob] = {}
        self.stopped = False
        self.error: str | None = None
        self._video, self._changed, self._on_result = video, changed, on_result
        self._closed = False
        self._worker = threading.Thread(target=self._work, name="keepsight-tracks", daemon=True)
        self._worker.start()

    def stop(self) -> None:
        """Pause the tracking, keeping its progress."""
        with self._changed:
            self.stopped = True

    def resume(self) -> None:
        """Go on after `stop` or a failure."""
        with self._changed:
            self.stopped, self.error = False, None
            self._changed.notify_all()

    def close(self) -> None:
        """End the worker, and wait for it."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._worker.join()

    def _work(self) -> None:
        active: list[SpanJob] = []
        while not self._closed:
            with self._changed:
                before, active = active, self._next_active()
                if active == before and (self.stopped or not active) and not self._closed:
                    self._changed.wait()
            for job in set(before) - set(active):
                self._release(job)
            for job in active:
                try:
                    self._run_slice(job)
                except Exception as error:
                    self._release(job)
                    with self._changed:
                        self.stopped, self.error = True, explained(error)
        for job in active:
            self._release(job)

    def _next_active(self) -> list[SpanJob]:
        """The jobs of highest priority, and of the others those with the most work to lose."""
        waiting = sorted((job for job in self.jobs.values() if not job.finished), key=lambda j: j.priority)
        others = sorted(waiting[PREEMPTING_JOBS:], key=lambda job: -job.done)
        return (waiting[:PREEMPTING_JOBS] + others)[:ACTIVE_JOBS]

    def _release(self, job: SpanJob) -> None:
        """Free its decoder. Unless it is finished, it will start again from its beginning."""
        if job.results is not None:
            job.results.close()
        with self._changed:
            job.results, job.done = None, job.done if job.finished else 0

    def _is_wanted(self, job: SpanJob) -> bool:
        return self.jobs.get(job.key) is job and not self._closed

    def _run_slice(self, job: SpanJob) -> None:
        end = time.monotonic() + TIME_SLICE
        while self._is_wanted(job) and not (self.stopped or job.finished) and time.monotonic() < end:
            job.results = job.results or track_span(self._video, job.span, job.choice.create)
            result = next(job.results)
            with self._changed:
                if self._is_wanted(job):
                    job.done += 1
                    self._on_result(job, result)
