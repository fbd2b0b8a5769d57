"""Every kind of output, by name: the formats, the overlay and the chart."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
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
from keepsight.outputs.datasets import layouts
from keepsight.outputs.datasets.davis import DAVIS_FILES, davis_writer
from keepsight.outputs.datasets.writer import dataset_writer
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
    mask_writer: Writer | None = None  # takes the place of `writer` for a track with masks
    needs_masks: bool = False
    needs_video: bool = True  # a track alone is not enough to write it
    layout: layouts.Layout | None = None  # of a data set

    @property
    def keeps_masks(self) -> bool:
        """Whether a track's masks go into it."""
        return self.needs_masks or self.mask_writer is not None or self.layout is layouts.COCO

    def check(self, track: str, masks: bool, targets: int = 1) -> None:
        """Raises a ValueError if it cannot be made from a track with or without masks, of so many targets."""
        if self.needs_masks and not masks:
            raise ValueError(f"the format {self.title} needs masks, and {track} has none; track with --masks")
        if self.one_target and targets > 1:
            raise ValueError(f"the {self.title} holds one target, not {targets}; choose another")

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
    return Format(
        title, ".txt", partial(benchmark_writer, **options), streams=True, one_target=True, needs_video=False
    )


def _native(title: str, suffix: str, writer: Callable[..., AbstractContextManager[Write]]) -> Format:
    return Format(
        title, suffix, writer, streams=True, mask_writer=partial(writer, masks=True), needs_video=False
    )


def _dataset(title: str, layout: layouts.Layout, files: tuple[str, ...]) -> Format:
    return Format(
        f"{title}, with frames",
        "",
        partial(dataset_writer, layout),
        pictures=True,
        text=False,
        files=files,
        needs_masks=layout.needs_masks,
        layout=layout,
    )


FORMATS = {
    "csv": _native("CSV", ".csv", csv_writer),
    "jsonl": _native("JSON Lines", ".jsonl", jsonl_writer),
    "mot": Format("MOTChallenge", ".txt", mot_writer, streams=True, needs_video=False),
    "cvat": Format("CVAT for video 1.1", ".xml", partial(by_target_writer, cvat_document)),
    "cvat-polygon": Format(
        "CVAT polygons", ".xml", partial(by_target_writer, cvat_document, masks=True), needs_masks=True
    ),
    "cvat-mot": Format("MOT 1.1 for CVAT", ".zip", cvat_mot_writer, text=False),
    "label-studio": Format("Label Studio", ".json", partial(by_target_writer, label_studio_document)),
    "yolo": _dataset("YOLO", layouts.YOLO, layouts.YOLO_FILES),
    "yolo-seg": _dataset("YOLO segmentation", layouts.YOLO_SEGMENTATION, layouts.YOLO_FILES),
    "yolo-obb": _dataset("YOLO oriented boxes", layouts.YOLO_ORIENTED, layouts.YOLO_FILES),
    "coco": _dataset("COCO", layouts.COCO, layouts.COCO_FILES),
    "coco-seg": _dataset("COCO segmentation", layouts.COCO_SEGMENTATION, layouts.COCO_FILES),
    "davis": Format("DAVIS", "", davis_writer, text=False, files=DAVIS_FILES, needs_masks=True),
    "otb": _benchmark("OTB result", origin=1),
    "got10k": _benchmark("GOT-10k result"),
    "vot": _benchmark("VOT result", marks_start=True),
}
OVERLAY = Format("overlay", ".mp4", partial(_drawn, "overlay"), pictures=True, suffixes=VIDEO_SUFFIXES)
PLOT = Format(
    "plot", ".png", partial(_drawn, "plot"), suffixes=(".png", ".svg", ".pdf"), needs=("matplotlib", "plot")
)
_IMPLIED = {
    ".jsonl": FORMATS["jsonl"],
    ".ndjson": FORMATS["jsonl"],
    ".xml": replace(FORMATS["cvat"], mask_writer=FORMATS["cvat-polygon"].writer),
}
_NOT_CSV = (".json", ".zip", ".xlsx", *VIDEO_SUFFIXES)


def choose_format(name: str | None, path: AnyPath | None = None) -> Format:
    """The format of that name, or else the one that the path's suffix implies, or else CSV."""
    suffix = Path(path).suffix.lower() if path else ""
    if name is None and suffix in _NOT_CSV:
        raise ValueError(
            f"the name {path} does not say which format to write; "
            f"add --format, with one of {', '.join(FORMATS)}"
        )
    chosen = FORMATS.get(name.lower()) if name else _IMPLIED.get(suffix, FORMATS["csv"])
    if chosen is None:
        raise ValueError(f"unknown format {name!r}; expected one of {', '.join(FORMATS)}")
    if path is None and not chosen.text:
        raise ValueError(f"format {name} cannot go to standard output; give it a name with -o")
    return chosen
