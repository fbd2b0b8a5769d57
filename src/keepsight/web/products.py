"""The exports and videos that the browser asks for. Each is written under a name that is not yet taken."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from keepsight.files import free_name
from keepsight.outputs.exports import export
from keepsight.outputs.kinds import FORMATS, OVERLAY
from keepsight.outputs.measuring.scale import parse_positive
from keepsight.outputs.rendering import render
from keepsight.result import TrackResult
from keepsight.video.source import Video
from keepsight.web.exporter import Product, Progress
from keepsight.web.settings import Settings

OUTPUTS = {**FORMATS, "overlay": replace(OVERLAY, title="Video with the boxes drawn in")}


class Products:
    """Writes what is made of `video`'s tracks into `folder`, under names that start with `stem`."""

    def __init__(self, video: Video, folder: Path, stem: str) -> None:
        self._video, self._folder, self._stem = video, folder, stem

    def export_path(self, format: str) -> Path:
        """Where an export in `format` would go. Raises a ValueError if there is no such format."""
        if format not in OUTPUTS:
            raise ValueError(f"unknown format {format!r:.40}; expected one of {', '.join(OUTPUTS)}")
        suffix = OUTPUTS[format].suffix
        return self._free_path("tracks" if suffix == f".{format}" else format, suffix)

    def export(self, format: str, results: Iterator[TrackResult], progress: Progress) -> Product:
        """With `format` given, this is a `Task`."""
        path = self.export_path(format)
        if format == "overlay":
            render(results, self._video, path, progress=progress)
        else:
            export(results, self._video, path, format, progress=progress)
        return Product(path)

    def render(
        self, settings: Settings, ids: list[int], results: Iterator[TrackResult], progress: Progress
    ) -> Product:
        """With `settings` and the targets' `ids` given, this is a `Task`."""
        options = _render_options(settings)
        path = self._free_path(settings.effect, ".mp4")
        rendered = render(results, self._video, path, ids=ids, progress=progress, **options)
        checks = [check._asdict() for check in rendered.checks]
        return Product(path, details={"name": path.name, "effect": settings.effect, "checks": checks})

    def _free_path(self, tag: str, suffix: str) -> Path:
        return free_name(self._folder / f"{self._stem}.{tag}{suffix}")


def command_line(words: list[str]) -> str:
    """The `keepsight` command with these arguments, quoted for this system's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["keepsight", *words])


def _render_options(settings: Settings) -> dict[str, Any]:
    zooms = settings.effect in ("follow", "stabilize") and settings.zoom.strip()
    zoom = parse_positive(settings.zoom, "the zoom", "x") if zooms else None
    options: dict[str, dict[str, Any]] = {
        "overlay": {},
        "blur": {"blur": settings.style or True, "shape": settings.shape},
        "follow": {"follow": settings.aspect, "zoom": zoom},
        "stabilize": {"stabilize": True, "zoom": zoom},
    }
    if settings.effect not in options:
        raise ValueError(f"unknown effect {settings.effect!r:.40}; expected one of {', '.join(options)}")
    return options[settings.effect]
