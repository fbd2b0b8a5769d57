"""MOTChallenge's result file, and the different file of that name which CVAT imports."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keepsight.formats.text import (
    DECIMALS,
    UNLABELLED,
    Write,
    in_stored_pixels,
    number,
    open_text,
    visible_part,
)
from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame


@contextmanager
def mot_writer(path: Path | None, source: Source) -> Iterator[Write]:
    """Frames, ids and pixels count from 1, and a lost target has no row."""

    def line(result: TrackResult) -> str:
        x, y, width, height = in_stored_pixels(result.box, source)
        return _line(result, Box(x + 1, y + 1, width, height), f"{result.confidence:.3f},-1,-1,-1")

    with open_text(path) as write:
        yield lambda frame: write("".join(line(result) for result in frame.results if result.present))


@contextmanager
def cvat_mot_writer(path: Path, source: Source) -> Iterator[Write]:
    """Pixels count from 0, and the last columns are "not ignored", the class from 1, and visibility."""
    classes: dict[str, int] = {}

    def write(frame: TrackedFrame) -> None:
        for result in frame.results:
            if box := visible_part(result, source):
                kind = classes.setdefault(result.label or UNLABELLED, len(classes) + 1)
                rows.write(_line(result, in_stored_pixels(box, source), f"1,{kind},1").encode())

    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        try:
            with archive.open("gt/gt.txt", "w") as rows:
                yield write
        finally:
            archive.writestr("gt/labels.txt", "".join(f"{label}\n" for label in classes))


def _line(result: TrackResult, box: Box, ending: str) -> str:
    return f"{result.frame + 1},{result.id + 1},{','.join(number(v, DECIMALS) for v in box)},{ending}\n"
