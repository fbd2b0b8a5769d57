"""One video being worked on: what the page can ask and do, without the HTTP."""

import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from keepsight.files import AnyPath
from keepsight.geometry import checked_box
from keepsight.trackers import TRACKER_NAMES
from keepsight.video import open_video
from keepsight.web.choice import Choice
from keepsight.web.errors import EXPECTED, explained
from keepsight.web.exporter import OUTPUTS, Exporter
from keepsight.web.keyfile import KeyframeFile, Keyframes
from keepsight.web.pictures import Pictures
from keepsight.web.tracks import Tracks


class Session:
    """Its methods may be called from any thread."""

    def __init__(
        self,
        video: AnyPath,
        keyframes: Path | None = None,
        choice: Choice | None = None,
        fps: float | None = None,
    ) -> None:
        self._video = open_video(video, fps=fps)
        path = self._video.path or Path(video)
        self._path = path.resolve() if path.name in ("", "..") else path.absolute()  # a link keeps its name
        self._fps = fps
        self._first_choice = self._choice = choice or Choice()
        self._choice.create()  # refuses bad options now, in the terminal
        self._file = KeyframeFile(keyframes or Path(f"{self._path}.keyframes.csv"), self._video)
        self._followed: tuple[Keyframes, Choice] | None = None
        self._lock = threading.Lock()
        self._tracks = Tracks(self._video)
        self.keyframe_path = self._file.path
        self.pictures = Pictures(self._video)
        self.exporter = Exporter(self._video, self._tracks, self._file.path.parent, self._path.stem)

    def describe(self) -> dict[str, Any]:
        """What never changes. The first call reads through the file, to count its frames."""
        width, height = self._video.size
        return {
            "name": self._path.name,
            "width": width,
            "height": height,
            "times": [round(self._video.time_of(index), 4) for index in range(len(self._video))],
            "trackers": TRACKER_NAMES,
            "formats": [
                {"name": name, "title": kind.title, "one_target": kind.one_target}
                for name, kind in OUTPUTS.items()
            ],
        }

    def report(self, since: int = 0) -> dict[str, Any]:
        with self._lock:
            file, problem = self._file, None
            try:
                file.refresh()
            except EXPECTED as error:
                problem = explained(error)
            self._follow()
            return {
                **self._tracks.report(since),
                "export": self.exporter.report(),
                "tracker": self._choice.name,
                "can_undo": bool(file.past),
                "can_redo": bool(file.undone),
                "notice": file.notice,
                "file": {
                    "name": file.path.name,
                    "path": str(file.path),
                    "exists": file.path.exists(),
                    "error": problem,
                },
            }

    def plan(self, format: str) -> dict[str, str]:
        """Where an export would go, and the command that writes the same."""
        path = str(self.exporter.next_path(format))
        words = ["keepsight", "track", str(self._path), "--keyframes", str(self._file.path)]
        words += self._choice.words() + (["--fps", str(self._fps)] if self._fps is not None else [])
        words += ["--render", path] if format == "overlay" else ["--format", format, "-o", path]
        return {
            "path": path,
            "command": subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words),
        }

    def act(self, action: str, fields: Mapping[str, Any]) -> None:
        def field(name: str, *kinds: type) -> Any:
            if name not in fields or type(fields[name]) not in kinds:
                raise ValueError(
                    f"{action} needs {name} as {kinds[0].__name__}; got {fields.get(name)!r:.40}"
                )
            return fields[name]

        def place() -> None:
            box = field("box", list, type(None))
            checked = None if box is None else checked_box(box, self._video.size)
            self._file.place(field("id", int, type(None)), field("frame", int), checked)

        controls: dict[str, Callable[[], None]] = {
            "stop": self._tracks.stop,
            "resume": self._tracks.resume,
            "cancel": self.exporter.cancel,
        }
        edits: dict[str, Callable[[], None]] = {
            "place": place,
            "remove": lambda: self._file.remove(field("id", int), field("frame", int)),
            "delete": lambda: self._file.delete(field("id", int)),
            "rename": lambda: self._file.rename(field("id", int), field("label", str)),
            "undo": self._file.undo,
            "redo": self._file.redo,
            "choose": lambda: self._choose(field("tracker", str)),
            "export": lambda: self._export(field("format", str)),
        }
        if action in controls:
            controls[action]()
            return
        if action not in edits:
            raise ValueError(f"unknown action {action!r}; expected one of {', '.join(controls | edits)}")
        with self._lock:
            self._file.refresh()
            edits[action]()
            self._follow(fields["frame"] if action in ("place", "remove") else 0)

    def close(self) -> None:
        self.exporter.cancel()
        self._tracks.close()
        self.pictures.close()
        self._video.close()

    def _follow(self, focus: int = 0) -> None:
        if self._followed != (self._file.keyframes, self._choice):
            self._tracks.follow(self._file.keyframes, self._choice, focus)
            self._followed = self._file.keyframes, self._choice

    def _choose(self, name: str) -> None:
        choice = self._first_choice.switched_to(name)
        choice.create()
        self._choice = choice

    def _export(self, format: str) -> None:
        if not any(keyframe.box for keyframe in self._file.keyframes):
            raise ValueError("there is nothing to export; draw a box first")
        self._file.ensure_saved()
        self._follow()
        self.exporter.start(format)
