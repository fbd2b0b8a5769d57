"""Writes one export at a time on another thread, always under a name that is not yet taken."""

import shutil
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from keepsight.outputs.exports import export, render
from keepsight.outputs.kinds import FORMATS, OVERLAY
from keepsight.result import TrackResult
from keepsight.video.source import Video
from keepsight.web.errors import explained
from keepsight.web.names import unused_path
from keepsight.web.tracks import Tracks

OUTPUTS = {**FORMATS, "overlay": replace(OVERLAY, title="Video with the boxes drawn in")}


class _CancelledError(Exception):
    pass


class Exporter:
    def __init__(self, video: Video, tracks: Tracks, folder: Path, stem: str) -> None:
        self.finished: list[Path] = []
        self._video, self._tracks, self._folder, self._stem = video, tracks, folder, stem
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        self._done: int | None = None  # frames written; None while the tracking is being finished
        self._error: str | None = None

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def next_path(self, format: str) -> Path:
        if format not in OUTPUTS:
            raise ValueError(f"unknown format {format!r}; expected one of {', '.join(OUTPUTS)}")
        suffix = OUTPUTS[format].suffix
        return unused_path(
            self._folder, f"{self._stem}.{'tracks' if suffix == f'.{format}' else format}", suffix
        )

    def start(self, format: str) -> None:
        self.next_path(format)
        if self.running:
            raise ValueError("an export is under way; wait for it, or cancel it")
        self._done = self._error = None
        self._cancelled.clear()
        self._thread = threading.Thread(target=self._run, args=[format], name="keepsight-export", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self._cancelled.set()
        if self._thread is not None:
            self._thread.join()

    def report(self) -> dict[str, Any]:
        running = self.running  # read first, so that a job reported as over has its file in the list
        return {
            "running": running,
            "waiting": self._done is None,
            "done": self._done or 0,
            "total": len(self._video),
            "error": self._error,
            "finished": [
                {"path": str(path), "download": f"exports/{number}" if path.is_file() else None}
                for number, path in enumerate(self.finished)
            ],
        }

    def _run(self, format: str) -> None:
        try:
            results = self._counted(self._tracks.final_results(self._check))
            path = self.next_path(format)
            if format == "overlay":
                render(results, self._video, path)
            elif FORMATS[format].suffix:
                export(results, self._video, path, format)
            else:
                self._export_folder(results, path, format)
            self.finished.append(path)
        except _CancelledError:
            pass
        except Exception as error:
            self._error = explained(error)

    def _export_folder(self, results: Iterable[TrackResult], path: Path, format: str) -> None:
        path.mkdir()  # fails if it is there, so only a folder made here is ever removed
        try:
            export(results, self._video, path, format)
        except Exception:
            shutil.rmtree(path)
            raise

    def _counted(self, results: Iterable[TrackResult]) -> Iterator[TrackResult]:
        for result in results:
            self._check()
            self._done = result.frame
            yield result

    def _check(self) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
