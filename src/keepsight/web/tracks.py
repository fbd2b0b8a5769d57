"""Keeps every target's results in step with the keyframes."""

import heapq
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.mask_overlaps import without_overlaps
from keepsight.result import Keyframe, TrackResult
from keepsight.tracking.masks import with_final_masks
from keepsight.tracking.one_way import Estimates
from keepsight.tracking.review import Doubt, doubtful_spans, joined
from keepsight.tracking.spans import Span, Tracklet, spans
from keepsight.tracking.spec import TrackerSpec
from keepsight.video.source import Video
from keepsight.web.cache import JobCache
from keepsight.web.collisions import Collisions
from keepsight.web.company import groups_with_company
from keepsight.web.mask_store import MaskStore
from keepsight.web.outlines import GivenBox, KeyframeMasks, Outlines
from keepsight.web.report import progress_report, targets_report
from keepsight.web.rows import Rows, results_of
from keepsight.web.scheduler import ACTIVE_JOBS, TIME_SLICE, Scheduler
from keepsight.web.span_track import SpanTrack

REVIEW_SHARE = 0.03  # of the time, spent on listing the doubts of spans that are not finished
MOST_LANDMARKS = 50  # of each kind


class Tracks:
    """The results so far. Each change to them has a higher revision number. For any thread."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._changed = threading.Condition()
        self.revision = 0
        self.final_revision = 0  # that of the latest `final_results`
        self._keyframes: Sequence[Keyframe] = ()
        self._edited = 0  # the revision at which they were set
        self._rows: dict[int, Rows] = {}
        self._spans: dict[Span, SpanTrack] = {}
        self._by_tracklet: dict[Tracklet, SpanTrack] = {}
        self._collisions = Collisions()
        self._masks = MaskStore()
        self._keyframe_masks = KeyframeMasks(self._masks)
        self._outlines: Outlines | None = None
        self._cache = JobCache(self._masks)
        self.scheduler = Scheduler(video, self._keyframe_masks, self._changed, self._store)

    def update(self, keyframes: Sequence[Keyframe], spec: TrackerSpec, focus: int = 0) -> None:
        """Take up new keyframes or another tracker. What they change is tracked, nearest to `focus` first."""
        frames = len(self._video)
        wanted = spans(keyframes, frames)
        with self._changed:
            self.revision += 1
            targets = sorted({keyframe.id for keyframe in keyframes})
            self._rows = {target: self._rows.get(target) or Rows(frames) for target in targets}
            self._update_jobs(wanted, spec, focus)
            self._update_spans(wanted)
            for keyframe in set(keyframes) - set(self._keyframes):
                result = keyframe.result(self._video.time_of(keyframe.frame))
                self._rows[keyframe.id].put(result, self.revision)
            self._keyframes, self._edited = keyframes, self.revision
            self._update_outlines(spec)
            self._changed.notify_all()

    def report(self, since: int) -> dict[str, Any]:
        """Progress, and each target with the rows that changed after revision `since`."""
        with self._changed:
            keyframes = self._keyframes if since < self._edited else ()  # an import may have one a frame
            return {
                "revision": self.revision,
                "targets": targets_report(keyframes, self._rows, self._doubts(), since),
                "tracking": progress_report(self.scheduler),
            }

    def landmarks(self) -> list[int]:
        """The frames that keys lead to: the start of each doubtful span, the first keyframes, and the end."""
        with self._changed:
            doubtful = [doubt.first for doubt in self._doubts()]
            given = [keyframe.frame for keyframe in self._keyframes[:MOST_LANDMARKS]]
        return [*doubtful[:MOST_LANDMARKS], *given, len(self._video) - 1]

    def values(self, target: int) -> NDArray[np.float64]:
        """A copy of the target's (frames, 6) rows as they are now; `rows.py` names the columns."""
        with self._changed:
            return (self._rows.get(target) or Rows(len(self._video))).values.copy()

    def masked_results(self, frame: int) -> Sequence[TrackResult]:
        """The results on `frame` as they are now, with their masks. There are none while masks are off."""
        self._video.check_index(frame)
        with self._changed:
            if self._outlines is None:
                return []
            rows = {target: rows.values[frame : frame + 1] for target, rows in self._rows.items()}
            found = [each for id, row in rows.items() for each in results_of(row, self._video, frame, id)]
            found = list(map(self._outlines.added_to, found))
        return without_overlaps(found)

    def final_results(self, check: Callable[[], None]) -> Iterator[TrackResult]:
        """Finish the tracking, and give every result in frame order. Later edits do not change them.

        Args:
            check: Called again and again while waiting. It may raise, to give up.

        Raises:
            ValueError: The tracking failed, or was stopped.
        """
        self.scheduler.resume()
        with self._changed:
            while not self.scheduler.finished:
                if self.scheduler.stopped:
                    raise ValueError(self.scheduler.error or "the tracking was stopped before its end")
                self._changed.wait(TIME_SLICE)
                check()
            labels = {keyframe.id: keyframe.label for keyframe in self._keyframes}
            targets = [results_of(self.values(id), self._video, 0, id, labels[id]) for id in self._rows]
            self.final_revision, outlines = self.revision, self._outlines
        results = heapq.merge(*targets, key=lambda result: result.frame)
        return with_final_masks(map(outlines.added_to, results)) if outlines else iter(results)

    def close(self) -> None:
        """End the tracking, and discard the masks."""
        self.scheduler.close()
        self._masks.close()

    def _doubts(self) -> list[Doubt]:
        own = (doubt for track in self._spans.values() for doubt in track.doubts)
        return joined([*own, *self._collisions.doubts(self._rows, self.revision)])

    def _update_jobs(self, wanted: list[Span], spec: TrackerSpec, focus: int) -> None:
        """One job for each group of tracklets. Any that is new takes what it can from the cache."""
        jobs = self.scheduler.jobs
        keys = dict.fromkeys((spec, *each) for each in groups_with_company(wanted))
        for key in jobs.keys() - keys.keys():
            self._cache.put(jobs.pop(key))
        for job in self._cache.take([key for key in keys if key not in jobs]):
            step = job.step_of(focus)
            job.priority, jobs[job.key] = (-self.revision, max(-step, step - job.length, 0)), job
            if not job.finished:
                self.scheduler.resume()
        forward = (job for job in jobs.values() if job.direction > 0)
        sources = {(way.id, way.origin): (job, table) for job in forward for way, table in job.tables.items()}
        for job in jobs.values():
            job.sources = [sources[way.id, way.origin] for way, _ in job.company]

    def _update_spans(self, wanted: list[Span]) -> None:
        """Fill the rows of each span that is new, or has passed to another job."""
        tables = {each: table for job in self.scheduler.jobs.values() for each, table in job.tables.items()}
        masks = {each: table for job in self.scheduler.jobs.values() for each, table in job.masks.items()}
        before, self._spans, self._by_tracklet = self._spans, {}, {}
        for span in wanted:
            ways = span.forward, span.backward
            forward, backward = (tables[way] if way else None for way in ways)
            if not (track := before.get(span)) or not track.is_from(forward, backward):
                track = SpanTrack(span, forward, backward, [masks.get(way) if way else None for way in ways])
                self._refresh(track)
            self._spans[span] = track
            self._by_tracklet |= {way: track for way in ways if way}

    def _update_outlines(self, spec: TrackerSpec) -> None:
        started = {(tracklet.id, tracklet.origin) for tracklet in self._by_tracklet}
        lone = [
            GivenBox(spec, keyframe.frame, keyframe.box)
            for keyframe in (self._keyframes if spec.makes_masks else ())
            if keyframe.box and (keyframe.id, keyframe.frame) not in started
        ]
        self.scheduler.lone_boxes = deque(given for given in lone if given not in self._keyframe_masks)
        self.scheduler.lone_total = len(lone)
        self._outlines = (
            Outlines(spec, self._spans.values(), self._keyframe_masks) if spec.makes_masks else None
        )
        if self.scheduler.lone_boxes:
            self.scheduler.resume()

    def _store(self, frame: int, estimates: Estimates) -> None:
        self.revision += 1
        for tracklet in estimates:
            track = self._by_tracklet[tracklet]
            if frame == tracklet.last:
                track.check_arrivals()
                self._refresh(track)
            else:
                self._rows[tracklet.id].fill(frame, track.merged(frame, frame + 1), self.revision)
                if time.monotonic() >= track.next_review:
                    self._review(track, len(estimates))

    def _refresh(self, track: SpanTrack) -> None:
        span, rows = track.span, self._rows[track.span.id]
        if span.before or span.after:
            rows.fill(span.start, track.merged(span.start, span.stop), self.revision)
            self._review(track)
        else:
            rows.clear(span.start, span.stop, self.revision)

    def _review(self, track: SpanTrack, company: int = 1) -> None:
        span, began = track.span, time.monotonic()
        values = self._rows[span.id].values[span.start : span.stop]
        track.doubts = doubtful_spans(results_of(values, self._video, span.start, span.id))
        pause = (time.monotonic() - began) * company * ACTIVE_JOBS / REVIEW_SHARE
        track.next_review = began + max(TIME_SLICE, pause)
