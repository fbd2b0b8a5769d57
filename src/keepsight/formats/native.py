"""keepsight's own CSV and JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from keepsight.formats.table import BOX_COLUMNS, guarded
from keepsight.formats.text import Write, number, open_text, rounded
from keepsight.result import NO_BOX, TrackResult
from keepsight.video.source import Source

COLUMNS = ("frame", "time", "id", "label", *BOX_COLUMNS, "confidence", "present", "keyframe")


@contextmanager
def csv_writer(path: Path | None, _: Source) -> Iterator[Write]:
    """A header, then a row for each result. With no `path`, they go to standard output."""
    with open_text(path) as write:
        write(csv_text([COLUMNS]))
        yield lambda frame: write(csv_text(map(_values, frame.results)))


@contextmanager
def jsonl_writer(path: Path | None, _: Source) -> Iterator[Write]:
    """A line for each result, with the CSV's columns as keys."""

    def line(result: TrackResult) -> str:
        return json.dumps(dict(zip(COLUMNS, _values(result), strict=True)), ensure_ascii=True) + "\n"

    with open_text(path) as write:
        yield lambda frame: write("".join(map(line, frame.results)))


def _values(result: TrackResult) -> Sequence[float | str | None]:
    box = [None] * 4 if result.box == NO_BOX else [float(value) for value in rounded(result)]
    place = result.frame, round(result.time, 6), result.id, result.label
    return *place, *box, round(float(result.confidence), 3), bool(result.present), result.keyframe


def csv_text(rows: Iterable[Sequence[float | str | None]]) -> str:
    """Rows with exact numbers, and with text that a spreadsheet will not run."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: float | str | None) -> str:
    return "" if value is None else guarded(value) if isinstance(value, str) else number(value)
