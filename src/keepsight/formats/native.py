"""keepsight's own CSV and JSON Lines."""

import csv
import io
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keepsight.formats.table import BOX_COLUMNS, Row, Table, guarded
from keepsight.formats.text import Write, number, open_text, rounded
from keepsight.geometry import Box
from keepsight.result import NO_BOX, TrackResult
from keepsight.video.source import Source

COLUMNS = ("frame", "time", "id", "label", *BOX_COLUMNS, "confidence", "present", "keyframe")
_EMPTY = "", "na", "nan"  # as R and NumPy save an empty cell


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


def read_csv(path: Path) -> Iterator[TrackResult]:
    """The rows of a track, in the file's order."""
    for row in Table(path, ("frame", "time", *BOX_COLUMNS), text_columns=["label"]):
        box = believed_box(row)
        keyframe = bool(row.cells.get("keyframe")) and row.flag("keyframe")
        confidence = row.number("confidence") if row.cells.get("confidence") else float(box is not None)
        yield TrackResult(
            box or (NO_BOX if _has_no_box(row) else row.box()),
            confidence,
            box is not None,
            row.whole_number("frame"),
            row.number("time"),
            row.whole_number("id") if row.cells.get("id") else 0,
            row.text("label"),
            keyframe,
        )


def read_jsonl(path: Path) -> Iterator[TrackResult]:
    """The lines of a track, in the file's order."""
    with path.open("rb") as file:
        for place, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _from_json(json.loads(line))
            except (ValueError, TypeError, KeyError):
                raise ValueError(f"{path} line {place} is not an object with {', '.join(COLUMNS)}") from None


def believed_box(row: Row) -> Box | None:
    """The box in a row of a track or a keyframe file; None if it is empty, lost or absent."""
    if _has_no_box(row):
        return None
    if row.flag("present"):
        return row.box()
    # A track's absent keyframes have no box, so this is a lost row that the user has given one.
    mended = row.cells.get("keyframe") and row.flag("keyframe") and row.box() != NO_BOX
    return row.box() if mended else None


def _has_no_box(row: Row) -> bool:
    return all(row.cells.get(column, "").lower() in _EMPTY for column in BOX_COLUMNS)


def _from_json(row: dict[str, Any]) -> TrackResult:
    box = NO_BOX if row["x"] is None else Box(*(float(row[column]) for column in BOX_COLUMNS))
    if not all(map(math.isfinite, box)):
        raise ValueError(box)
    place = int(row["frame"]), float(row["time"]), int(row["id"]), str(row["label"])
    return TrackResult(box, float(row["confidence"]), bool(row["present"]), *place, bool(row["keyframe"]))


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
