"""Every kind of output, by name: the formats, the overlay and the chart."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from keepsight.extras import require
from keepsight.files import AnyPath, Output, OutputFile, OutputFolder
from keepsight.formats.benchmark_result import benchmark_writer
from keepsight.formats.by_target import by_target_writer
from keepsight.formats.cvat import cvat_document
from keepsight.formats.label_studio import label_studio_document
from keepsight.formats.mot import cvat_mot_writer, mot_writer
from keepsight.formats.native import csv_writer, jsonl_writer
from keepsight.formats.text import Write
from keepsight.outputs.datasets import COCO_FILES, YOLO_FILES, coco_writer, yolo_writer
from keepsight.video import VIDEO_SUFFIXES
from keepsight.video.source import Source

Writer = Callable[[Any, Source], AbstractContextManager[Write]]  # takes a path, or None for standard output


@dataclass(frozen=True)
class Format:
    """A kind of output. Its `writer` takes frames inside a `with` block, and finishes the file at its end."""

    title: str
    suffix: str  # "" for a folder
    writer: Writer
    streams: bool = False  # the file is valid after each frame
    pictures: bool = False  # it needs the frames themselves
    text: bool = True  # it can go to standard output
    one_target: bool = False
    files: tuple[str, ...] = ()  # patterns for what a folder holds, its index first
    suffixes: tuple[str, ...] = ()  # the only ones allowed, if the suffix chooses the encoding
    needs: tuple[str, str] | None = None  # a module, and the extra that installs it

    def output(self, path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath] = ()) -> Output:
        """The file or folder to write, not yet claimed. Refuses now what would fail after the tracking."""
        if self.needs:
            require(*self.needs, f"the {self.title}")
        if self.suffixes and Path(path).suffix.lower() not in self.suffixes:
            raise ValueError(
                f"the {self.title} cannot be named {path}; end it with {', '.join(self.suffixes)}"
            )
        if self.suffix:
            return OutputFile(path, overwrite, inputs)
        return OutputFolder(path, overwrite, inputs, replaces=self.files)


def _drawn(name: str, path: Path, source: Source) -> AbstractContextManager[Write]:
    """Drawing libraries are slow to import, and most runs need none."""
    writer: Writer = getattr(import_module(f"keepsight.outputs.{name}"), f"{name}_writer")
    return writer(path, source)


def _benchmark(title: str, **options: Any) -> Format:
    return Format(title, ".txt", partial(benchmark_writer, **options), streams=True, one_target=True)


FORMATS = {
    "csv": Format("CSV", ".csv", csv_writer, streams=True),
    "jsonl": Format("JSON Lines", ".jsonl", jsonl_writer, streams=True),
    "mot": Format("MOTChallenge", ".txt", mot_writer, streams=True),
    "cvat": Format("CVAT for video 1.1", ".xml", partial(by_target_writer, cvat_document)),
    "cvat-mot": Format("MOT 1.1 for CVAT", ".zip", cvat_mot_writer, text=False),
    "label-studio": Format("Label Studio", ".json", partial(by_target_writer, label_studio_document)),
    "yolo": Format("YOLO, with frames", "", yolo_writer, pictures=True, text=False, files=YOLO_FILES),
    "coco": Format("COCO, with frames", "", coco_writer, pictures=True, text=False, files=COCO_FILES),
    "otb": _benchmark("OTB result", origin=1),
    "got10k": _benchmark("GOT-10k result"),
    "vot": _benchmark("VOT result", marks_start=True),
}
OVERLAY = Format("overlay", ".mp4", partial(_drawn, "overlay"), pictures=True, suffixes=VIDEO_SUFFIXES)
PLOT = Format(
    "plot", ".png", partial(_drawn, "plot"), suffixes=(".png", ".svg", ".pdf"), needs=("matplotlib", "plot")
)
_IMPLIED = {".jsonl": "jsonl", ".ndjson": "jsonl", ".xml": "cvat"}
_NOT_CSV = (".json", ".zip", ".xlsx", *VIDEO_SUFFIXES)


def choose_format(name: str | None, path: AnyPath | None = None) -> Format:
    """The format of that name, or else the one that the path's suffix implies, or else CSV."""
    suffix = Path(path).suffix.lower() if path else ""
    if name is None and suffix in _NOT_CSV:
        raise ValueError(
            f"the name {path} does not say which format to write; "
            f"add --format, with one of {', '.join(FORMATS)}"
        )
    chosen = FORMATS.get((name or _IMPLIED.get(suffix, "csv")).lower())
    if chosen is None:
        raise ValueError(f"unknown format {name!r}; expected one of {', '.join(FORMATS)}")
    if path is None and not chosen.text:
        raise ValueError(f"format {name} cannot go to standard output; give it a name with -o")
    return chosen
