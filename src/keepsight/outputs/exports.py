"""Every output format, by name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

from keepsight.extras import require
from keepsight.files import AnyPath, atomic, check_output
from keepsight.formats.benchmark import START, regions_text
from keepsight.formats.by_target import by_target_writer
from keepsight.formats.cvat import cvat_document
from keepsight.formats.label_studio import label_studio_document
from keepsight.formats.mot import cvat_mot_writer, mot_writer
from keepsight.formats.native import csv_writer, jsonl_writer
from keepsight.formats.text import Write, open_text
from keepsight.outputs.datasets import coco_writer, yolo_writer
from keepsight.result import NO_BOX, TrackResult
from keepsight.video import VIDEO_SUFFIXES, AnySource, open_video
from keepsight.video.source import Reader, Source, Video
from keepsight.video.tracked import TrackedFrame

Writer = Callable[[Any, Source], AbstractContextManager[Write]]  # takes a path, or None for standard output


@dataclass(frozen=True)
class Format:
    title: str
    suffix: str  # "" for a folder
    writer: Writer
    pictures: bool = False  # it needs the frames themselves
    text: bool = True  # it can go to standard output
    one_target: bool = False
    suffixes: tuple[str, ...] = ()  # the only ones allowed, if the suffix chooses the encoding
    needs: tuple[str, str] | None = None  # a module, and the extra that installs it

    def check(self, path: AnyPath) -> None:
        """Refuse now what would otherwise fail after the tracking."""
        target = Path(path)
        if self.needs:
            require(*self.needs, f"the {self.title}")
        if self.suffixes and target.suffix.lower() not in self.suffixes:
            raise ValueError(
                f"the {self.title} cannot be named {path}; end it with {', '.join(self.suffixes)}"
            )
        if target.exists() and target.is_dir() == bool(self.suffix):
            raise ValueError(f"{path} is {'a' if self.suffix else 'not a'} folder; choose another name")


@contextmanager
def _benchmark_writer(
    path: Path | None, _: Source, origin: int = 0, marks_start: bool = False
) -> Iterator[Write]:
    """A box on every frame: the best guess, or where the user marked the target absent, the one before."""
    latest = None

    def write(frame: TrackedFrame) -> None:
        nonlocal latest
        if len(frame.results) > 1:
            raise ValueError("a benchmark's result file holds one target; choose another format")
        is_first = latest is None
        latest = next((result.box for result in frame.results if result.box != NO_BOX), latest or NO_BOX)
        write_text(regions_text([START if is_first and marks_start else latest], origin))

    with open_text(path) as write_text:
        yield write


def _lazy(name: str) -> Writer:
    """Drawing libraries are slow to import, and most runs need none."""
    return lambda *arguments: getattr(import_module(f"keepsight.outputs.{name}"), f"{name}_writer")(
        *arguments
    )


FORMATS = {
    "csv": Format("CSV", ".csv", csv_writer),
    "jsonl": Format("JSON Lines", ".jsonl", jsonl_writer),
    "mot": Format("MOTChallenge", ".txt", mot_writer),
    "cvat": Format("CVAT for video 1.1", ".xml", partial(by_target_writer, cvat_document)),
    "cvat-mot": Format("MOT 1.1 for CVAT", ".zip", cvat_mot_writer, text=False),
    "label-studio": Format("Label Studio", ".json", partial(by_target_writer, label_studio_document)),
    "yolo": Format("YOLO, with frames", "", yolo_writer, pictures=True, text=False),
    "coco": Format("COCO, with frames", "", coco_writer, pictures=True, text=False),
    "otb": Format("OTB result", ".txt", partial(_benchmark_writer, origin=1), one_target=True),
    "got10k": Format("GOT-10k result", ".txt", _benchmark_writer, one_target=True),
    "vot": Format("VOT result", ".txt", partial(_benchmark_writer, marks_start=True), one_target=True),
}
OVERLAY = Format("overlay", ".mp4", _lazy("overlay"), pictures=True, suffixes=VIDEO_SUFFIXES)
PLOT = Format("plot", ".png", _lazy("plot"), suffixes=(".png", ".svg", ".pdf"), needs=("matplotlib", "plot"))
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


def export(
    results: Iterable[TrackResult],
    video: AnySource,
    path: AnyPath,
    format: str | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write results in one of `FORMATS`. A list may be in any order; an iterator must be in frame order."""
    _write_all(choose_format(format, path), results, open_video(video), path, overwrite)


def render(
    results: Iterable[TrackResult], video: AnySource, path: AnyPath, *, overwrite: bool = False
) -> None:
    """Write the video with its boxes drawn in, from the first result's frame to the last's."""
    _write_all(OVERLAY, results, open_video(video), path, overwrite)


def plot(results: Iterable[TrackResult], video: AnySource, path: AnyPath, *, overwrite: bool = False) -> None:
    """Chart each target's path and confidence."""
    _write_all(PLOT, results, open_video(video), path, overwrite)


def _write_all(
    chosen: Format, results: Iterable[TrackResult], video: Video, path: AnyPath, overwrite: bool
) -> None:
    chosen.check(path)
    target = check_output(path, overwrite, video.inputs)
    with (
        atomic(target) if chosen.suffix else nullcontext(target) as draft,
        chosen.writer(draft, video) as write,
        closing(Reader(video)) as reader,
    ):
        for index, rows in _by_frame(results):
            video.check_index(index)
            picture = reader.read(index).picture if chosen.pictures else None
            write(TrackedFrame(index, video.time_of(index), rows, picture))


def _by_frame(results: Iterable[TrackResult]) -> Iterator[tuple[int, list[TrackResult]]]:
    """Each frame's results, with none for a frame that is passed over."""
    if isinstance(results, Sequence):
        results = sorted(results, key=lambda result: (result.frame, result.id))
    previous = None
    for index, rows in groupby(results, lambda result: result.frame):
        if previous is not None:
            if index < previous:
                raise ValueError(
                    f"frame {index} comes after frame {previous}; expected results in frame order"
                )
            yield from ((skipped, []) for skipped in range(previous + 1, index))
        yield index, list(rows)
        previous = index
    if previous is None:
        raise ValueError("there are no results to write; an iterator can be read only once, so keep a list")
