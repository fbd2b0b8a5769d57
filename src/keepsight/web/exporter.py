"""Writes one export at a time on another thread, always under a name that is not yet taken."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from keepsight.files import free_name
from keepsight.outputs.exports import export
from keepsight.outputs.kinds import FORMATS, OVERLAY
from keepsight.outputs.rendering import render
from keepsight.result import TrackResult
from keepsight.video.source import Video
from keepsight.web.errors import explained, logged_warnings, sentence
from keepsight.web.tracks import Tracks

OUTPUTS = {**FORMATS, "overlay": replace(OVERLAY, title="Video with the boxes drawn in")}


class _CancelledError(Exception):
    pass


class Exporter:
    """Exports the final results of `tracks` into `folder`, under names that start with `stem`."""

    def __init__(self, video: Video, tracks: Tracks, folder: Path, stem: str) -> None:
        self.finished: list[Path] = []
        self._video, self._tracks, self._folder, self._stem = video, tracks, folder, stem
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        self._done: int | None = None  # frames written; None while the tracking is being finished
        self._error: str | None = None
        self._notes: dict[Path, str] = {}  # what a finished export left out, such as lost frames or the sound
        self._ended = 0  # exports, however they ended
        self._was_cancelled = False

    @property
    def running(self) -> bool:
        """Whether an export is under way."""
        return self._thread is not None and self._thread.is_alive()

    def next_path(self, format: str) -> Path:
        """Where an export in `format` would go. Raises a ValueError if there is no such format."""
        if format not in OUTPUTS:
            raise ValueError(f"unknown format {format!r}; expected one of {', '.join(OUTPUTS)}")
        suffix = OUTPUTS[format].suffix
        tag = "tracks" if suffix == f".{format}" else format
        return free_name(self._folder / f"{self._stem}.{tag}{suffix}")

    def start(self, format: str) -> None:
        """Begin an export. Raises a ValueError if one is under way."""
        self.next_path(format)
        if self.running:
            raise ValueError("another export is under way. Wait for it, or cancel it")
        self._done = self._error = None
        self._was_cancelled = False
        self._cancelled.clear()
        self._thread = threading.Thread(target=self._run, args=[format], name="keepsight-export", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """End the export that is under way, if any, leaving nothing of it."""
        self._cancelled.set()
        if self._thread is not None:
            self._thread.join()

    def report(self) -> dict[str, Any]:
        """The progress of the latest export, how it ended, and the files of all that were finished."""
        running, ended = (
            self.running,
            self._ended,
        )  # read first, so that an ended export has its outcome below
        return {
            "running": running,
            "waiting": self._done is None,
            "done": self._done or 0,
            "total": len(self._video),
            "ended": ended,
            "error": self._error,
            "cancelled": self._was_cancelled,
            "finished": [
                {
                    "path": str(path),
                    "download": f"exports/{number}" if path.is_file() else None,
                    "note": self._notes.get(path, ""),
                }
                for number, path in enumerate(self.finished)
            ],
        }

    def _run(self, format: str) -> None:
        try:
            results = self._counted(self._tracks.final_results(self._check))
            path = self.next_path(format)
            with logged_warnings() as warnings:
                if format == "overlay":
                    render(results, self._video, path)
                else:
                    export(results, self._video, path, format)
            self._notes[path] = " ".join(sentence(text.replace(str(path), "It")) for text in warnings)
            self.finished.append(path)
        except _CancelledError:
            self._was_cancelled = True
        except Exception as error:
            self._error = explained(error)
        self._ended += 1

    def _counted(self, results: Iterable[TrackResult]) -> Iterator[TrackResult]:
        for result in results:
            self._check()
            self._done = result.frame
            yield result

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
