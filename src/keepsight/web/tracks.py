"""Keeps every target's results in step with the keyframes."""

import heapq
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.result import Keyframe, TrackResult
from keepsight.tracking.merge import doubtful_spans
from keepsight.tracking.spans import Span, spans
from keepsight.video.source import Video
from keepsight.web.cache import SpanCache
from keepsight.web.choice import Choice
from keepsight.web.report import progress_report, targets_report
from keepsight.web.rows import Rows, results_of
from keepsight.web.scheduler import ACTIVE_JOBS, TIME_SLICE, Scheduler, SpanJob

REVIEW_SHARE = 0.03  # of the time, spent on listing the doubts of spans that are not finished


class Tracks:
    """The results so far. Each change to them has a higher revision number. For any thread."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._changed = threading.Condition()
        self._revision = 0
        self._keyframes: Sequence[Keyframe] = ()
        self._rows: dict[int, Rows] = {}
        self._cache = SpanCache()
        self.scheduler = Scheduler(video, self._changed, self._store)

    def update(self, keyframes: Sequence[Keyframe], choice: Choice, focus: int = 0) -> None:
        """Take up new keyframes or another tracker. New spans are tracked, nearest to frame `focus` first."""
        frames, jobs = len(self._video), self.scheduler.jobs
        wanted = dict.fromkeys((choice, span) for span in spans(keyframes, frames))
        with self._changed:
            self._revision += 1
            for key in jobs.keys() - wanted.keys():
                if (job := jobs.pop(key)).finished:
                    self._cache.put(job, self._values_in(job.span))
            targets = sorted({keyframe.id for keyframe in keyframes})
            self._rows = {target: self._rows.get(target) or Rows(frames) for target in targets}
            for key in wanted:
                if key not in jobs:
                    jobs[key] = self._job_for(*key, focus)
            for keyframe in set(keyframes) - set(self._keyframes):
                result = keyframe.result(self._video.time_of(keyframe.frame))
                self._rows[keyframe.id].put(result, self._revision)
            self._keyframes = keyframes
            self._cache.trim()
            self._changed.notify_all()

    def report(self, since: int) -> dict[str, Any]:
        """Progress, and each target with the rows that changed after revision `since`."""
        with self._changed:
            return {
                "revision": self._revision,
                "targets": targets_report(self._keyframes, self._rows, self.scheduler.jobs.values(), since),
                "tracking": progress_report(self.scheduler),
            }

    def values(self, target: int) -> NDArray[np.float64]:
        """A copy of the target's (frames, 6) rows as they are now; `rows.py` names the columns."""
        with self._changed:
            return (self._rows.get(target) or Rows(len(self._video))).values.copy()

    def final_results(self, check: Callable[[], None]) -> Iterator[TrackResult]:
        """Finish the tracking, and give every result in frame order. Later edits do not change them.

        Args:
            check: Called again and again while waiting. It may raise, to give up.

        Raises:
            ValueError: The tracking failed, or was stopped.
        """
        self.scheduler.resume()
        with self._changed:
            while not all(job.finished for job in self.scheduler.jobs.values()):
                if self.scheduler.stopped:
                    raise ValueError(self.scheduler.error or "the tracking was stopped before its end")
                self._changed.wait(TIME_SLICE)
                check()
            labels = {keyframe.id: keyframe.label for keyframe in self._keyframes}
            targets = [results_of(self.values(id), self._video, 0, id, labels[id]) for id in self._rows]
        return heapq.merge(*targets, key=lambda result: result.frame)

    def _values_in(self, span: Span) -> NDArray[np.float64]:
        return self._rows[span.id].values[span.start : span.stop]

    def _job_for(self, choice: Choice, span: Span, focus: int) -> SpanJob:
        """The cached job, with its rows put back, or else a new one."""
        distance = max(span.start - 1 - focus, focus - span.stop, 0)
        cached = self._cache.pop((choice, span))
        job, values = cached or (SpanJob(choice, span, (-self._revision, distance)), None)
        self._rows[span.id].fill(span.start, span.stop, values, self._revision)
        if not cached:
            self.scheduler.resume()
        return job

    def _store(self, job: SpanJob, result: TrackResult) -> None:
        span, began = job.span, time.monotonic()
        self._revision += 1
        self._rows[span.id].put(result, self._revision)
        if job.finished or began >= job.next_review:
            job.doubts = doubtful_spans(results_of(self._values_in(span), self._video, span.start, span.id))
            job.next_review = began + max(TIME_SLICE, (time.monotonic() - began) * ACTIVE_JOBS / REVIEW_SHARE)
