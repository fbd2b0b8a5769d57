"""MOTChallenge's result file, and the different file of that name which CVAT imports."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from keepsight.formats.benchmark import numbers_in
from keepsight.formats.inputs import Input
from keepsight.formats.marks import Mark
from keepsight.formats.numbers import plain
from keepsight.formats.table import LONGEST_LINE
from keepsight.formats.text import (
    DECIMALS,
    UNLABELLED,
    Write,
    box_from_cvat_pixels,
    class_names,
    in_cvat_pixels,
    in_stored_pixels,
    number,
    open_text,
    visible_part,
)
from keepsight.formats.values import BadValueError, explained, finite, whole
from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.spool import Spool
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

_FORM = "MOTChallenge's frame, id, x, y, width and height, and a class that labels.txt has if there is one"


@contextmanager
def mot_writer(path: Path | None, source: Source) -> Iterator[Write]:
    """Frames, ids and pixels count from 1, and a lost target has no row."""

    def line(result: TrackResult) -> str:
        x, y, width, height = in_stored_pixels(result.box, source)
        return f"{_start(result, Box(x + 1, y + 1, width, height))},{result.confidence:.3f},-1,-1,-1\n"

    with open_text(path) as write:
        yield lambda frame: write("".join(line(result) for result in frame.results if result.present))


@contextmanager
def cvat_mot_writer(path: Path, source: Source) -> Iterator[Write]:
    """Pixels count from 0, and the last columns are "not ignored", the class from 1, and visibility."""
    labels: set[str] = set()

    def write(frame: TrackedFrame) -> None:
        for result in frame.results:
            labels.add(result.label)
            if box := visible_part(result, source):
                spool.append(
                    "rows", (result.label or UNLABELLED, _start(result, in_cvat_pixels(box, source)))
                )

    with closing(Spool[tuple[str, str]]()) as spool:
        yield write
        classes = {name: place for place, name in enumerate(class_names(labels), 1)}
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("gt/labels.txt", "".join(f"{name}\n" for name in classes))
            with archive.open("gt/gt.txt", "w") as rows:
                for name, start in spool.items("rows"):
                    rows.write(f"{start},1,{classes[name]},1\n".encode())


def read_mot(file: Input, source: Source | None) -> Iterator[Mark]:
    """Either kind of file. CVAT's is the one in a zip file, or a gt.txt beside a labels.txt."""
    names = file.beside("labels.txt") if file.member or file.path.name == "gt.txt" else None
    classes = [line.strip() for line in names.lines(LONGEST_LINE) if line.strip()] if names else []
    is_cvat = bool(names or file.member)
    first_id = 0 if any(row[1:2] == (0,) for _, row in _rows(file)) else 1  # some trackers count from 0
    for place, row in _rows(file):
        with explained(f"{file} line {place}", _FORM):
            frame, target, x, y, width, height, *rest = map(finite, row)
            if frame < 1:
                raise BadValueError(f"the frame is {frame:g}, but MOTChallenge counts frames from 1")
            if rest[:1] == [0] or not min(width, height) > 0:  # a row to be ignored
                continue
            box = Box(x - (not is_cvat), y - (not is_cvat), width, height)
            yield Mark(
                None if target < 0 else whole(target) - first_id,
                dict(enumerate(classes, 1))[whole(rest[1])] if classes else "",
                whole(frame) - 1,
                box_from_cvat_pixels(box, source, mirrors=is_cvat),
                confidence=rest[0] if rest and 0 < rest[0] < 1 else 1.0,
            )


def _rows(file: Input) -> Iterator[tuple[int, tuple[float, ...]]]:
    for place, line in enumerate(file.lines(LONGEST_LINE), 1):
        with explained(f"{file} line {place}", _FORM):
            if re.search(r"(^ *[,;]|[,;] *[,;]|\t *\t) *[^,;\s]", line):
                raise BadValueError("a value is empty, which would shift those after it; fill it in")
            row = numbers_in(plain(line))
        if row:
            yield place, row


def _start(result: TrackResult, box: Box) -> str:
    return f"{result.frame + 1},{result.id + 1},{','.join(number(v, DECIMALS) for v in box)}"
