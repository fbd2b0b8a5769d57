"""One video being worked on: what the browser can ask and do, without the HTTP."""

import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from keepsight.files import AnyPath
from keepsight.formats.keyframes import read_keyframes
from keepsight.geometry import checked_box
from keepsight.trackers import TRACKER_NAMES
from keepsight.tracking.spec import TrackerSpec
from keepsight.video import open_video
from keepsight.web.absence import NoBoxYetError
from keepsight.web.edits import Edit, Keyframes, TargetEditor, imported
from keepsight.web.errors import EXPECTED, explained, sentence
from keepsight.web.exporter import Exporter, Task
from keepsight.web.fields import Fields
from keepsight.web.keyfile import KeyframeFile
from keepsight.web.measuring import measured
from keepsight.web.outlines import rings
from keepsight.web.pictures import Pictures
from keepsight.web.presets import TrackerChoice, starting_spec
from keepsight.web.products import OUTPUTS, Products, command_line
from keepsight.web.settings import SettingsFile
from keepsight.web.tracks import Tracks
from keepsight.web.upload import Upload

SHOWN_WARNINGS = 2

Reply = dict[str, Any]


class Session:
    """The video, its keyframes, their tracks and the exports. Its methods may be called from any thread.

    Args:
        video: A file or a folder of images.
        keyframes: The file that the work is saved in and continued from; by default, beside the video.
        spec: The tracker to start with, from `starting_spec`.
        fps: As for `keepsight.track`.

    Raises:
        ValueError: The video, the keyframe file, the settings or the tracker cannot be used.
    """

    def __init__(
        self,
        video: AnyPath,
        keyframes: Path | None = None,
        spec: TrackerSpec | None = None,
        fps: float | None = None,
    ) -> None:
        self._video = open_video(video, fps=fps)
        path = self._video.path or Path(video)
        self._path = path.resolve() if path.name in ("", "..") else path.absolute()  # a link keeps its name
        self._fps = fps
        self._choice = TrackerChoice(spec or starting_spec())
        self._file = KeyframeFile(keyframes or Path(f"{self._path}.keyframes.csv"), self._video)
        self._settings = SettingsFile(self._file.path.with_suffix(".settings.json"))
        self._products = Products(self._video, self._file.path.parent, self._path.stem)
        self._scratch = tempfile.TemporaryDirectory(prefix="keepsight-", ignore_cleanup_errors=True)
        self._tracked: tuple[Keyframes, TrackerSpec] | None = None
        self._lock = threading.Lock()
        self._tracks = Tracks(self._video)
        self.keyframe_path = self._file.path
        self.exporter = Exporter(self._tracks)
        self.upload = Upload(Path(self._scratch.name))
        scheduler = self._tracks.scheduler
        self.pictures = Pictures(
            self._video,
            lambda: scheduler.busy or self.exporter.running,
            self._tracks.landmarks,
            scheduler.held,
        )

    def describe(self) -> dict[str, Any]:
        """What never changes. The first call reads through the file, to count its frames."""
        width, height = self._video.size
        return {
            "name": self._path.name,
            "width": width,
            "height": height,
            "rate": self._video.rate,
            "times": [round(self._video.time_of(index), 4) for index in range(len(self._video))],
            "trackers": TRACKER_NAMES,
            "formats": [
                {
                    "name": name,
                    "title": kind.title,
                    "one_target": kind.one_target,
                    "needs_masks": kind.needs_masks,
                }
                for name, kind in OUTPUTS.items()
            ],
        }

    def report(self, since: int = 0) -> dict[str, Any]:
        """What may change, with the rows that have changed after revision `since`."""
        with self._lock:
            file, problem = self._file, None
            try:
                file.refresh()
            except EXPECTED as error:
                problem = explained(error)
            self._update_tracks()
            return {
                **self._tracks.report(since),
                "export": self.exporter.report(),
                "previews": {"done": self.pictures.previews.made, "total": self.pictures.previews.wanted},
                **self._choice.report(),
                "settings": asdict(self._settings.settings),
                "undo": file.history.past[-1].edit.description if file.history.past else None,
                "redo": file.history.undone[-1].edit.description if file.history.undone else None,
                "warnings": self._warnings(),
                "notice": file.notice,
                "file": {
                    "name": file.path.name,
                    "path": str(file.path),
                    "exists": file.path.exists(),
                    "error": problem,
                },
            }

    def outlines(self, frame: int) -> dict[int, list[list[list[float]]]]:
        """By id, the rings of each target that has a mask on `frame`."""
        return {result.id: rings(result.mask) for result in self._tracks.masked_results(frame) if result.mask}

    def plan(self, format: str) -> dict[str, str]:
        """Where an export would go, and the command that writes the same."""
        path = str(self._products.export_path(format))
        words = ["track", str(self._path), "--keyframes", str(self._file.path)]
        words += self._choice.command_words() + (["--fps", str(self._fps)] if self._fps is not None else [])
        words += ["--render", path] if format == "overlay" else ["--format", format, "-o", path]
        return {"path": path, "command": command_line(words)}

    def act(self, action: str, values: Mapping[str, Any]) -> Reply:
        """Do what the browser asks.

        Returns:
            For an edit: a `message` that says what it did, a `note` on its side effects, the target's `id`
            and the `step` of undo. For a stretch that cannot be marked absent yet: the reason, as `waiting`.
            For a tracker that must be downloaded first: a question, as `download`.

        Raises:
            ValueError: It was refused.
            OSError: It could not be saved.
        """
        controls: dict[str, Callable[[], None]] = {
            "stop": self._tracks.scheduler.stop,
            "resume": self._tracks.scheduler.resume,
            "cancel": self.exporter.cancel,
            "settings": lambda: self._settings.change(values),  # which need no readable keyframe file
        }
        edits: dict[str, Callable[[Fields], Reply]] = {
            "place": lambda fields: self._apply(self._placing(fields)),
            "absent": self._mark_absent,
            "remove": lambda fields: self._apply(self._editor(fields).remove(fields.required("frame", int))),
            "delete": lambda fields: self._apply(self._editor(fields).delete()),
            "rename": lambda fields: self._apply(self._editor(fields).rename(fields.required("label", str))),
            "split": self._split_off,
            "undo": lambda _: _said("Undone", self._file.undo()),
            "redo": lambda _: _said("Redone", self._file.redo()),
            "import": self._import,
            "choose": self._choose,
            "export": self._export,
            "render": self._render,
            "measure": self._measure,
        }
        if action in controls:
            controls[action]()
            return {}
        if action not in edits:
            raise ValueError(f"unknown action {action!r}; expected one of {', '.join(controls | edits)}")
        with self._lock:
            self._file.refresh()
            self._update_tracks()
            reply = edits[action](Fields(action, values))
            self._update_tracks()
            return reply

    def close(self) -> None:
        """Cancel any export, end the threads and close the video."""
        self.exporter.cancel()
        self.pictures.close()
        self._tracks.close()
        self._scratch.cleanup()
        self._video.close()

    def _update_tracks(self, focus: int = 0) -> None:
        if self._tracked != (wanted := (self._file.keyframes, self._choice.spec)):
            self._tracks.update(*wanted, focus)
            self._tracked = wanted

    def _warnings(self) -> dict[str, Any]:
        """What has been found wrong with the video so far."""
        problems, name = self._video.problems, self._video.name
        first = [text.replace(name, Path(name).name or name) for text in problems[:SHOWN_WARNINGS]]
        return {"count": len(problems), "first": list(map(sentence, first))}

    def _editor(self, fields: Fields, keyframes: Keyframes | None = None) -> TargetEditor:
        return TargetEditor(keyframes or self._file.keyframes, fields.optional("id", int), self._video)

    def _apply(self, edit: Edit) -> Reply:
        step = self._file.apply(edit)
        self._update_tracks(edit.frame)
        message = sentence(edit.description)
        return {"message": message, "note": edit.note, "id": edit.target, "step": step and step.number}

    def _placing(self, fields: Fields) -> Edit:
        box = checked_box(fields.required("box", list), self._video.size)
        return self._editor(fields).place(fields.required("frame", int), box)

    def _mark_absent(self, fields: Fields) -> Reply:
        """A `box` on `frame`, where the target is back, belongs to the same step of undo."""
        first, last = sorted(fields.required(end, int) for end in ("first", "last"))
        placing = self._placing(fields) if fields.optional("box", list) else None
        editor = self._editor(fields, placing.keyframes if placing else None)
        values = self._tracks.values(fields.required("id", int))
        try:
            return self._apply(editor.mark_absent(range(first, last + 1), values))
        except NoBoxYetError as reason:
            if placing:
                self._apply(placing)
            return {"waiting": str(reason)}

    def _split_off(self, fields: Fields) -> Reply:
        step = self._file.history.find(fields.required("step", int))
        editor = TargetEditor(self._file.keyframes, step.edit.target, self._video)
        return self._apply(editor.split_off(step.before, step.edit))

    def _import(self, fields: Fields) -> Reply:
        name, size = fields.required("name", str), fields.required("size", int)
        found, warnings = self.upload.take(name, size, lambda path: read_keyframes(path, self._video))
        edit = imported(self._file.keyframes, found, name)
        return self._apply(replace(edit, note=" ".join([edit.note, *map(sentence, warnings)]).strip()))

    def _choose(self, fields: Fields) -> Reply:
        name, preset = fields.optional("tracker", str), fields.optional("preset", str)
        masks, download = fields.optional("masks", bool), bool(fields.optional("download", bool))
        if missing := self._choice.choose(name, preset, masks, download):
            return {"download": f"{name} needs the network {missing}, from Hugging Face."}
        return {}

    def _export(self, fields: Fields) -> Reply:
        format = fields.required("format", str)
        self._products.export_path(format)
        if OUTPUTS[format].needs_masks and not self._choice.spec.makes_masks:
            raise ValueError("that format needs outlines. Turn them on first")
        return self._start("export", partial(self._products.export, format))

    def _render(self, fields: Fields) -> Reply:
        ids = fields.required("ids", list)
        if not ids or not all(type(target) is int for target in ids):
            raise ValueError(f"render needs ids as a list of targets' numbers; got {ids!r:.40}")
        return self._start("render", partial(self._products.render, self._settings.settings, ids))

    def _measure(self, _: Fields) -> Reply:
        stem = Path(self._scratch.name, self._path.stem)
        return self._start("measure", partial(measured, self._settings.settings, stem))

    def _start(self, kind: str, task: Task) -> Reply:
        if not any(keyframe.box for keyframe in self._file.keyframes):
            raise ValueError(f"there is nothing to {kind}. Draw a box first")
        self._file.ensure_saved()
        self.exporter.start(kind, task)
        return {}


def _said(verb: str, edit: Edit) -> Reply:
    return {"message": f"{verb}: {edit.description}."}
