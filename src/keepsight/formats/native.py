"""keepsight's own CSV and JSON Lines, and keyframe files, which have the CSV's columns."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from keepsight.files import AnyPath, write_text
from keepsight.formats.table import BOX_COLUMNS, Table, guarded
from keepsight.formats.text import Write, number, open_text, rounded
from keepsight.result import MOST_KEYFRAMES, NO_BOX, Keyframe, TrackResult
from keepsight.video.source import Source

COLUMNS = ("frame", "time", "id", "label", *BOX_COLUMNS, "confidence", "present", "keyframe")
KEYFRAME_COLUMNS = ("frame", "id", "label", *BOX_COLUMNS, "present")


@contextmanager
def csv_writer(path: Path | None, _: Source) -> Iterator[Write]:
    with open_text(path) as write:
        write(_csv_text([COLUMNS]))
        yield lambda frame: write(_csv_text(map(_values, frame.results)))


@contextmanager
def jsonl_writer(path: Path | None, _: Source) -> Iterator[Write]:
    def line(result: TrackResult) -> str:
        return json.dumps(dict(zip(COLUMNS, _values(result), strict=True)), ensure_ascii=True) + "\n"

    with open_text(path) as write:
        yield lambda frame: write("".join(map(line, frame.results)))


def read_keyframes(path: AnyPath) -> list[Keyframe]:
    """The rows that a user gave. A row whose `keyframe` is 0 came from a tracker, and is passed over."""
    keyframes: list[Keyframe] = []
    without_id = None
    for row in _table(path):
        if not row.flag("keyframe"):
            continue
        if len(keyframes) == MOST_KEYFRAMES:
            raise row.refusal(f"the limit is {MOST_KEYFRAMES} keyframes; split the job")
        present = row.flag("present")
        if present and not any(map(row.cells.get, BOX_COLUMNS)):
            raise row.refusal("the box is empty; fill it in, or set present to 0 to mark the target absent")
        target = row.whole_number("id") if row.cells.get("id") else 0
        without_id = without_id if row.cells.get("id") else row
        keyframes.append(
            Keyframe(row.whole_number("frame"), row.box() if present else None, target, row.text("label"))
        )
    if without_id and any(keyframe.id for keyframe in keyframes):
        raise without_id.refusal("id is empty, though other rows have one; say which target this is")
    return keyframes


def write_keyframes(path: AnyPath, keyframes: Iterable[Keyframe]) -> None:
    """Replace the file in one step. Boxes read back exactly."""
    rows: list[Sequence[float | str | None]] = [
        (k.frame, k.id, k.label, *(k.box or [None] * 4), k.box is not None)
        for k in sorted(keyframes, key=lambda keyframe: (keyframe.frame, keyframe.id))
    ]
    write_text(path, _csv_text([KEYFRAME_COLUMNS, *rows]))


def _table(path: AnyPath) -> Table:
    return Table(Path(path), ("frame", *BOX_COLUMNS))


def _values(result: TrackResult) -> Sequence[float | str | None]:
    box = [None] * 4 if result.box == NO_BOX else [float(value) for value in rounded(result)]
    place = result.frame, round(result.time, 6), result.id, result.label
    return *place, *box, round(float(result.confidence), 3), bool(result.present), result.keyframe


def _csv_text(rows: Iterable[Sequence[float | str | None]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: float | str | None) -> str:
    return "" if value is None else guarded(value) if isinstance(value, str) else number(value)
