"""Runs sweeps on a worker thread, a few at a time in round-robin order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from keepsight.tracking.one_way import Estimates
from keepsight.video.source import Video
from keepsight.web.errors import explained
from keepsight.web.outlines import GivenBox, KeyframeMasks
from keepsight.web.sweep_job import JobKey, Sweeper, SweepJob

PREEMPTING_JOBS = 2  # always active: the sweeps in both directions from the latest edit
ACTIVE_JOBS = 4  # each holds a decoder
TIME_SLICE = 0.05  # seconds


class Scheduler:
    """Works through `jobs` and `lone_boxes`. A failure stops all of them, and is kept in `error`.

    `lone_boxes` are the keyframes that need a mask although no job starts on them, in frame order.

    Args:
        video: What is tracked.
        keyframe_masks: Takes the mask of each keyframe.
        changed: Guards `jobs`, `lone_boxes`, `stopped` and `error`. Notify it after changing them.
        on_result: Called with each new frame of a job, on the worker thread, while `changed` is held.
    """

    def __init__(
        self,
        video: Video,
        keyframe_masks: KeyframeMasks,
        changed: threading.Condition,
        on_result: Callable[[int, Estimates], None],
    ) -> None:
        self.jobs: dict[JobKey, SweepJob] = {}
        self.lone_boxes: deque[GivenBox] = deque()
        self.lone_total = 0  # with those that are done
        self.stopped = False
        self.error: str | None = None
        self._sweeper, self._changed, self._on_result = Sweeper(video, keyframe_masks), changed, on_result
        self._closed = False
        self._holds = 0
        self._worker = threading.Thread(target=self._work, name="keepsight-tracks", daemon=True)
        self._worker.start()

    @property
    def finished(self) -> bool:
        """Whether nothing is left to do."""
        with self._changed:
            return not self.lone_boxes and all(job.finished for job in self.jobs.values())

    @property
    def busy(self) -> bool:
        """Whether it is tracking."""
        return not self.stopped and not self.finished

    def stop(self) -> None:
        """Pause the tracking, keeping its progress."""
        with self._changed:
            self.stopped = True

    def resume(self) -> None:
        """Go on after `stop` or a failure."""
        with self._changed:
            self.stopped, self.error = False, None
            self._changed.notify_all()

    @contextmanager
    def held(self) -> Iterator[None]:
        """No sweep takes another step until the block ends, which leaves the processor to the block."""
        with self._changed:
            self._holds += 1
        try:
            yield
        finally:
            with self._changed:
                self._holds -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """End the worker, and wait for it."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._worker.join()

    def _work(self) -> None:
        active: list[SweepJob] = []
        while not self._closed:
            with self._changed:
                before, active = active, self._next_active()
                if active == before and not self.busy and not self._closed:
                    self._changed.wait()
            for job in set(before) - set(active):
                self._release(job)
            for job in active:
                try:
                    self._run_slice(job)
                except Exception as error:
                    self._release(job)
                    self._fail(error)
            try:
                self._outline_slice()
            except Exception as error:
                self._fail(error)
        for job in active:
            self._release(job)
        self._sweeper.close()

    def _fail(self, error: Exception) -> None:
        with self._changed:
            self.stopped, self.error = True, explained(error)

    def _next_active(self) -> list[SweepJob]:
        """The jobs of highest priority, and of the others those that are under way."""
        unfinished = (job for job in self.jobs.values() if not job.finished)
        waiting = sorted((job for job in unfinished if job.can_run()), key=lambda job: job.priority)
        others = sorted(waiting[PREEMPTING_JOBS:], key=lambda job: job.steps is None)
        return (waiting[:PREEMPTING_JOBS] + others)[:ACTIVE_JOBS]

    def _release(self, job: SweepJob) -> None:
        """Free its decoder. Its estimates stay, and it can go on from a checkpoint."""
        if job.steps is not None:
            job.steps.close()
        job.steps = None

    def _is_wanted(self, job: SweepJob) -> bool:
        return self.jobs.get(job.key) is job and not self._closed

    def _run_slice(self, job: SweepJob) -> None:
        end = time.monotonic() + TIME_SLICE
        while self._is_wanted(job) and not (self.stopped or job.finished) and time.monotonic() < end:
            job.steps = job.steps or self._sweeper.steps(job)
            frame, estimates = next(job.steps)
            with self._changed:
                if job.step_of(frame) > job.reached:
                    job.put(frame, estimates)
                    if self._is_wanted(job):
                        self._on_result(frame, estimates)
                elif job.masks and frame == job.first:  # the keyframe has its mask now
                    self._on_result(frame, {})
                self._changed.wait_for(lambda: not self._holds or self._closed)

    def _outline_slice(self) -> None:
        end, boxes = time.monotonic() + TIME_SLICE, self.lone_boxes  # an edit puts another list in its place
        while (
            boxes
            and boxes is self.lone_boxes
            and not (self.stopped or self._closed)
            and time.monotonic() < end
        ):
            self._sweeper.outline(boxes[0])
            with self._changed:
                self._on_result(boxes.popleft().frame, {})
        if not self.lone_boxes:
            self._sweeper.close()
