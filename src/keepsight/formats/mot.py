"""MOTChallenge's result file, and the different file of that name which CVAT imports."""

import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from keepsight.formats.text import (
    DECIMALS,
    UNLABELLED,
    Write,
    class_names,
    in_cvat_pixels,
    in_stored_pixels,
    number,
    open_text,
    visible_part,
)
from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.spool import Spool
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame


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


def _start(result: TrackResult, box: Box) -> str:
    return f"{result.frame + 1},{result.id + 1},{','.join(number(v, DECIMALS) for v in box)}"
