"""keepsight's own CSV and JSON Lines."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from keepsight.formats import rle
from keepsight.formats.frame_sizes import noting_size
from keepsight.formats.inputs import Input
from keepsight.formats.outlines import editable
from keepsight.formats.table import BOX_COLUMNS, LONGEST_TRACK_LINE, Row, Table, guarded
from keepsight.formats.text import DECIMALS, Write, number, open_text, rounded
from keepsight.formats.values import check_frame_size, checked_result, explained, finite, whole
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import NO_BOX, TrackResult
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

COLUMNS = ("frame", "time", "id", "label", *BOX_COLUMNS, "confidence", "present", "keyframe")
NO_TIME = math.nan  # of a result whose file has no times
_EMPTY = "", "na", "nan"  # as R and NumPy save an empty cell
# What other tools call the optional columns. Ignoring one would merge targets or classes, or undo an absence.
_OTHER_NAMES = {
    "id": r"track|target|object|identity|(?!(image|video|frame|camera|class|category|label)[ _-]).*[ _-]id",
    "present": r"(is[ _-]?)?(visible|absent|absence|outside|lost|present)",
    "keyframe": r"(is[ _-]?)?key[ _-]?frame",
    "label": r"(class|category)([ _-]?name)?",
}


@contextmanager
def csv_writer(path: Path | None, source: Source, masks: bool = False) -> Iterator[Write]:
    """A header, then a row for each result. With no `path`, they go to standard output."""

    def row(result: TrackResult) -> Sequence[float | str | None]:
        return (*_values(result), _mask_cell(result.mask)) if masks else _values(result)

    def write_frame(frame: TrackedFrame) -> None:
        write(csv_text(map(row, frame.results)))
        note(frame)

    with open_text(path) as write, noting_size(path, source.size) as note:
        write(csv_text([(*COLUMNS, "mask") if masks else COLUMNS]))
        yield write_frame


@contextmanager
def jsonl_writer(path: Path | None, source: Source, masks: bool = False) -> Iterator[Write]:
    """A line for each result, with the CSV's columns as keys, and the picture's size if that is known."""

    def line(result: TrackResult) -> str:
        row: dict[str, object] = dict(zip(COLUMNS, _values(result), strict=True))
        if all(source.size):
            row["frame_size"] = source.size
        if masks:
            row["mask"] = _mask_object(result.mask) if result.mask else None
        return json.dumps(row, ensure_ascii=True) + "\n"

    with open_text(path) as write:
        yield lambda frame: write("".join(map(line, frame.results)))


def read_csv(file: Input) -> Iterator[TrackResult]:
    """The rows of a track, in the file's order."""
    for row, target in rows_with_ids(file):
        box = believed_box(row)
        result = TrackResult(
            box or (NO_BOX if _has_no_box(row) else row.box()),
            row.number("confidence") if _is_filled(row, "confidence") else float(box is not None),
            box is not None,
            row.whole_number("frame"),
            row.number("time") if _is_filled(row, "time") else NO_TIME,
            target,
            row.text("label"),
            bool(row.cells.get("keyframe")) and row.flag("keyframe"),
            mask=_mask_in(row) if box and _is_filled(row, "mask") else None,
        )
        try:
            yield checked_result(result)
        except ValueError as error:
            raise row.refusal(str(error)) from None


def read_jsonl(file: Input, source: Source | None) -> Iterator[TrackResult]:
    """The lines of a track, in the file's order. A line that gives a size must give the source's."""
    for place, line in enumerate(file.lines(LONGEST_TRACK_LINE), 1):
        if line.strip():
            with explained(f"{file} line {place}", "a JSON object with a track's columns"):
                row = json.loads(line)
                if source and row.get("frame_size"):
                    check_frame_size(row["frame_size"], source.size, source)
                yield checked_result(_from_json(row))


def rows_with_ids(file: Input, given_only: bool = False) -> Iterator[tuple[Row, int]]:
    """The rows of a track or a keyframe file, or only those that a user gave, each with its target's id."""
    table = Table(file, ("frame", *BOX_COLUMNS), text_columns=["label"])
    _check_columns(table)
    without_id, several = None, False
    for row in table:
        if not given_only or row.flag("keyframe"):
            target = row.whole_number("id") if row.cells.get("id") else 0
            without_id, several = without_id if row.cells.get("id") else row, several or target > 0
            yield row, target
    if without_id and several:
        raise without_id.refusal("id is empty, though other rows have one; say which target this is")


def believed_box(row: Row) -> Box | None:
    """The box in a row of a track or a keyframe file; None if it is empty, lost or absent."""
    if _has_no_box(row):
        return None
    if row.flag("present"):
        return row.box()
    # A track's absent keyframes have no box, so this is a lost row that the user has given one.
    mended = row.cells.get("keyframe") and row.flag("keyframe") and row.box() != NO_BOX
    return row.box() if mended else None


def _check_columns(table: Table) -> None:
    """Unknown columns are ignored, unless one seems meant for a column that the file lacks."""
    missing = [name for name in _OTHER_NAMES if name not in table.columns]
    for column in table.columns:
        if column and column not in COLUMNS:
            named = [name for name in missing if re.fullmatch(_OTHER_NAMES[name], column)]
            if meant := named or get_close_matches(column, missing, 1, 0.75):
                raise ValueError(
                    f"{table.path} has a column {column!r}; if it is meant for {meant[0]!r}, give it that "
                    "name and that column's values, and if not, name it notes"
                )


def _has_no_box(row: Row) -> bool:
    return not any(_is_filled(row, column) for column in BOX_COLUMNS)


def _is_filled(row: Row, column: str) -> bool:
    return row.cells.get(column, "").lower() not in _EMPTY


def _mask_cell(mask: Mask | None) -> str | None:
    return "{}x{} {} {}".format(*mask.frame_size, number(mask.angle), rle.encode(mask)) if mask else None


def _mask_in(row: Row) -> Mask | None:
    try:
        size, angle, counts = row.cells["mask"].split()
        width, height = map(int, size.split("x"))
        return rle.decode(counts, (width, height)).with_angle(finite(angle.replace(",", "."))) or None
    except ValueError:
        raise row.refusal(
            "the mask is damaged, as when a spreadsheet cuts a cell short; empty it, or track again"
        ) from None


def _mask_object(mask: Mask) -> dict[str, object]:
    """`size` and `counts` are the mask, as pycocotools takes it. The rest saves a reader from decoding it."""
    turned = mask.rotated_box
    return {
        "size": mask.frame_size[::-1],
        "counts": rle.encode(mask),
        "area": mask.area,
        "box": [int(value) for value in mask.box],
        "rotated_box": [*(round(value, DECIMALS) for value in turned[:4]), turned.angle],
        "polygons": [polygon.astype(int).ravel().tolist() for polygon in editable(mask)],
    }


def _from_json(row: dict[str, Any]) -> TrackResult:
    box = NO_BOX if row["x"] is None else Box(*(finite(row[column]) for column in BOX_COLUMNS))
    keyframe, mask = bool(row.get("keyframe")), None
    present = box != NO_BOX and (bool(row.get("present", True)) or keyframe)
    if present and (stored := row.get("mask")):
        height, width = map(whole, stored["size"])
        angle = finite(stored["rotated_box"][4]) if "rotated_box" in stored else None
        mask = rle.decode(stored["counts"], (width, height)).with_angle(angle) or None
    time = NO_TIME if row.get("time") is None else finite(row["time"])
    place = whole(row["frame"]), time, whole(row.get("id", 0)), str(row.get("label") or "")
    return TrackResult(box, finite(row.get("confidence", present)), present, *place, keyframe, mask=mask)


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
