"""One target's track as a result file for OTB, GOT-10k or VOT."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keepsight.formats.benchmark import START, regions_text
from keepsight.formats.text import Write, open_text
from keepsight.result import NO_BOX
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame


@contextmanager
def benchmark_writer(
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
