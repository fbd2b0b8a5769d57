"""Keeps every target's results in step with the keyframes, tracking changed spans on another thread."""

import heapq
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.result import Keyframe, TrackResult
from keepsight.tracking.merge import Doubt, doubtful_spans
from keepsight.tracking.spans import Span, spans
from keepsight.tracking.sweep import track_span
from keepsight.video.source import Video
from keepsight.web.choice import Choice
from keepsight.web.errors import explained
from keepsight.web.rows import Rows, results_of

URGENT = 2  # spans: both sides of the latest edit
AT_ONCE = 4  # spans that take turns; each holds a decoder
TURN = 0.05  # seconds
REVIEW_SHARE = 0.03  # of the time, spent on listing the doubts of spans that are not finished
REMEMBERED_ROWS = 500_000  # of replaced spans, which make undo instant


@dataclass(eq=False)
class _Run:
    choice: Choice
    span: Span
    urgency: tuple[int, int] = (0, 0)  # the lowest goes first
    done: int = 0
    doubts: list[Doubt] = field(default_factory=list)
    results: Generator[TrackResult, None, None] | None = None  # only the worker touches it
    review_at: float = 0.0

    @property
    def finished(self) -> bool:
        return self.done == self.span.steps


class Tracks:
    def __init__(self, video: Video) -> None:
        self._video = video
        self._changed = threading.Condition()
        self._revision = 0
        self._keyframes: Sequence[Keyframe] = ()
        self._rows: dict[int, Rows] = {}
        self._runs: dict[tuple[Choice, Span], _Run] = {}
        self._remembered: dict[tuple[Choice, Span], tuple[_Run, NDArray[np.float64]]] = {}
        self._stopped = self._closed = False
        self._error: str | None = None
        self._worker = threading.Thread(target=self._work, name="keepsight-tracks", daemon=True)
        self._worker.start()

    def follow(self, keyframes: Sequence[Keyframe], choice: Choice, focus: int = 0) -> None:
        """Track the spans that are new, nearest to frame `focus` first."""
        frames = len(self._video)
        wanted = dict.fromkeys((choice, span) for span in spans(keyframes, frames))
        with self._changed:
            self._revision += 1
            for key in self._runs.keys() - wanted.keys():
                self._retire(self._runs.pop(key))
            targets = sorted({keyframe.id for keyframe in keyframes})
            self._rows = {target: self._rows.get(target) or Rows(frames) for target in targets}
            for key in wanted:
                if key not in self._runs:
                    self._runs[key] = self._begin(*key, focus)
            for keyframe in set(keyframes) - set(self._keyframes):
                self._rows[keyframe.id].put(
                    keyframe.result(self._video.time_of(keyframe.frame)), self._revision
                )
            self._keyframes = keyframes
            self._forget_oldest()
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True

    def resume(self) -> None:
        with self._changed:
            self._stopped, self._error = False, None
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._worker.join()

    def report(self, since: int) -> dict[str, Any]:
        """Progress, and each target with the rows that changed after revision `since`."""
        with self._changed:
            targets: dict[int, dict[str, Any]] = {
                target: {"id": target, "keyframes": [], "doubtful": [], "changes": rows.changes(since)}
                for target, rows in self._rows.items()
            }
            for keyframe in self._keyframes:
                targets[keyframe.id]["label"] = keyframe.label
                targets[keyframe.id]["keyframes"].append(keyframe.frame)
            for doubt in sorted(doubt for run in self._runs.values() for doubt in run.doubts):
                targets[doubt.id]["doubtful"].append((doubt.first, doubt.last))
            done = sum(run.done for run in self._runs.values())
            total = sum(run.span.steps for run in self._runs.values())
            state = "failed" if self._error else "stopped" if self._stopped else "running"
            tracking = {"state": state if done < total else "done", "done": done, "total": total}
            tracking["error"] = self._error if done < total else None
            return {"revision": self._revision, "targets": list(targets.values()), "tracking": tracking}

    def final_results(self, check: Callable[[], None]) -> Iterator[TrackResult]:
        """Finishes the tracking, calling `check` as it waits. Later edits do not change what it returns."""
        self.resume()
        with self._changed:
            while not all(run.finished for run in self._runs.values()):
                if self._stopped:
                    raise ValueError(self._error or "the tracking was stopped before its end")
                self._changed.wait(TURN)
                check()
            labels = {keyframe.id: keyframe.label for keyframe in self._keyframes}
            targets = [
                results_of(rows.values.copy(), self._video, 0, target, labels[target])
                for target, rows in self._rows.items()
            ]
        return heapq.merge(*targets, key=lambda result: result.frame)

    def _begin(self, choice: Choice, span: Span, focus: int) -> _Run:
        distance = max(span.start - 1 - focus, focus - span.stop, 0)
        fresh = _Run(choice, span, (-self._revision, distance))
        run, values = self._remembered.pop((choice, span), (fresh, None))
        self._rows[span.id].fill(span.start, span.stop, values, self._revision)
        if run is fresh:
            self._stopped, self._error = False, None
        return run

    def _retire(self, run: _Run) -> None:
        if run.finished:
            values = self._rows[run.span.id].values[run.span.start : run.span.stop]
            self._remembered[run.choice, run.span] = run, values.copy()

    def _forget_oldest(self) -> None:
        rows = sum(len(values) for _, values in self._remembered.values())
        while rows > REMEMBERED_ROWS:
            rows -= len(self._remembered.pop(next(iter(self._remembered)))[1])

    def _work(self) -> None:
        turns: list[_Run] = []
        while not self._closed:
            with self._changed:
                before, turns = turns, self._next_turns()
                if turns == before and (self._stopped or not turns) and not self._closed:
                    self._changed.wait()
            for run in set(before) - set(turns):
                self._drop(run)
            for run in turns:
                try:
                    self._advance(run)
                except Exception as error:
                    self._drop(run)
                    with self._changed:
                        self._stopped, self._error = True, explained(error)
        for run in turns:
            self._drop(run)

    def _next_turns(self) -> list[_Run]:
        """The most urgent spans, and of the others those with the most work to lose."""
        waiting = sorted(
            (run for run in self._runs.values() if not run.finished), key=lambda run: run.urgency
        )
        return (waiting[:URGENT] + sorted(waiting[URGENT:], key=lambda run: -run.done))[:AT_ONCE]

    def _drop(self, run: _Run) -> None:
        """Frees its decoder. Unless it is finished, it will start again from its beginning."""
        if run.results is not None:
            run.results.close()
        with self._changed:
            run.results, run.done = None, run.done if run.finished else 0

    def _is_wanted(self, run: _Run) -> bool:
        return self._runs.get((run.choice, run.span)) is run and not self._closed

    def _advance(self, run: _Run) -> None:
        span, end = run.span, time.monotonic() + TURN
        while self._is_wanted(run) and not (self._stopped or run.finished) and time.monotonic() < end:
            run.results = run.results or track_span(self._video, span, run.choice.create)
            result = next(run.results)
            with self._changed:
                if not self._is_wanted(run):
                    return
                self._revision += 1
                self._rows[span.id].put(result, self._revision)
                run.done += 1
                if run.finished or time.monotonic() >= run.review_at:
                    self._review(run)

    def _review(self, run: _Run) -> None:
        span, began = run.span, time.monotonic()
        values = self._rows[span.id].values[span.start : span.stop]
        run.doubts = doubtful_spans(results_of(values, self._video, span.start, span.id))
        run.review_at = began + max(TURN, (time.monotonic() - began) * AT_ONCE / REVIEW_SHARE)
