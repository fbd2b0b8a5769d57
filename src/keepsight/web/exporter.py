"""Makes one thing at a time from the final results, on another thread: an export, a video or measurements."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keepsight.result import TrackResult
from keepsight.web.errors import explained, logged_warnings, sentence
from keepsight.web.tracks import Tracks


@dataclass(frozen=True)
class Product:
    """What a task has written, with further files by name, and JSON for the browser to show."""

    path: Path
    files: Mapping[str, Path] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)


Progress = Callable[[int, int], None]  # takes the frames that are done, and all of them; it raises to cancel
# Taking the first result finishes the tracking, so a task can refuse its arguments before that wait.
Task = Callable[[Iterator[TrackResult], Progress], Product]


@dataclass(frozen=True)
class _Finished:
    kind: str
    product: Product
    revision: int  # of the tracks that it was made from
    note: str  # what it left out, such as lost frames or the sound


class _CancelledError(Exception):
    pass


class Exporter:
    """Runs tasks on the final results of `tracks`, and remembers their products."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._finished: list[_Finished] = []
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        self._kind = "export"
        self._progress: tuple[int, int] | None = None  # None while the tracking is being finished
        self._error: str | None = None
        self._ended = 0  # tasks, however they ended
        self._was_cancelled = False

    @property
    def running(self) -> bool:
        """Whether a task is under way."""
        return self._thread is not None and self._thread.is_alive()

    def product(self, number: int) -> Product | None:
        """That of the finished task with this number, counted from 0."""
        return self._finished[number].product if 0 <= number < len(self._finished) else None

    def start(self, kind: str, task: Task) -> None:
        """Begin a task, which reports call `kind`. Raises a ValueError if one is under way."""
        if self.running:
            raise ValueError("another file is being made. Wait for it, or cancel it")
        self._kind, self._progress, self._error, self._was_cancelled = kind, None, None, False
        self._cancelled.clear()
        self._thread = threading.Thread(target=self._run, args=[task], name="keepsight-export", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """End the task that is under way, if any, leaving nothing of it."""
        self._cancelled.set()
        if self._thread is not None:
            self._thread.join()

    def report(self) -> dict[str, Any]:
        """The progress of the latest task, how it ended, and the files of all that were finished."""
        running, ended = self.running, self._ended  # read first, so that an ended task has its outcome below
        done, total = self._progress or (0, 0)
        return {
            "kind": self._kind,
            "running": running,
            "waiting": self._progress is None,
            "done": done,
            "total": total,
            "ended": ended,
            "error": self._error,
            "cancelled": self._was_cancelled,
            "finished": [
                {
                    "number": number,
                    "kind": each.kind,
                    "path": str(each.product.path),
                    "download": f"exports/{number}" if each.product.path.is_file() else None,
                    "note": each.note,
                    "current": each.revision == self._tracks.revision,
                }
                for number, each in enumerate(self._finished)
            ],
        }

    def _run(self, task: Task) -> None:
        try:
            with logged_warnings() as warnings:
                product = task(self._results(), self._advance)
            note = " ".join(sentence(text.replace(str(product.path), "It")) for text in warnings)
            self._finished.append(_Finished(self._kind, product, self._tracks.final_revision, note))
        except _CancelledError:
            self._was_cancelled = True
        except Exception as error:
            self._error = explained(error)
        self._ended += 1

    def _results(self) -> Iterator[TrackResult]:
        for result in self._tracks.final_results(self._check):
            self._check()
            self._progress = self._progress or (0, 1)
            yield result

    def _advance(self, done: int, total: int) -> None:
        self._check()
        self._progress = done, total

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
