"""Keyframe files: CSV with the columns of a track, of which only the frame and the box are needed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from keepsight.files import AnyPath, expand, write_text
from keepsight.formats.native import COLUMNS, believed_box, csv_text
from keepsight.formats.table import BOX_COLUMNS, Row, Table
from keepsight.result import MOST_KEYFRAMES, Keyframe

KEYFRAME_COLUMNS = ("frame", "id", "label", *BOX_COLUMNS, "present")
# What other tools call the optional columns. Ignoring one would merge targets or classes, or undo an absence.
_OTHER_NAMES = {
    "id": r"track|target|object|identity|(?!(image|video|frame|camera|class|category|label)[ _-]).*[ _-]id",
    "present": r"(is[ _-]?)?(visible|absent|absence|outside|lost|present)",
    "keyframe": r"(is[ _-]?)?key[ _-]?frame",
    "label": r"(class|category)([ _-]?name)?",
}


def read_keyframes(path: AnyPath) -> list[Keyframe]:
    """Read the boxes that a user gave, from a keyframe file or from a track that they have mended.

    Args:
        path: A CSV file, or "-" for standard input. Rows whose `keyframe` is 0 came from a tracker, and are
            passed over.

    Returns:
        The keyframes, in the file's order.

    Raises:
        ValueError: A row or a column is wrong or unclear. The message names it.
        OSError: The file cannot be opened.
    """
    keyframes: list[Keyframe] = []
    for row, keyframe in _read(path, given_only=True):
        if len(keyframes) == MOST_KEYFRAMES:
            raise row.refusal(f"the limit is {MOST_KEYFRAMES} keyframes; split the job")
        keyframes.append(keyframe)
    return keyframes


def read_boxes(path: AnyPath) -> list[Keyframe]:
    """Every box of a track or a keyframe file that is to be believed, whether a user or a tracker gave it.

    Lost and absent rows are passed over. The argument and the errors are those of `read_keyframes`.
    """
    return [keyframe for _, keyframe in _read(path, given_only=False) if keyframe.box]


def write_keyframes(path: AnyPath, keyframes: Iterable[Keyframe]) -> None:
    """Make or replace a keyframe file, in one step. Its boxes read back exactly.

    Raises:
        ValueError: `path` is a folder or is read-only, or another run is writing it.
    """
    write_text(path, keyframes_text(keyframes))


def keyframes_text(keyframes: Iterable[Keyframe]) -> str:
    """The contents of a keyframe file."""
    rows: list[Sequence[float | str | None]] = [
        (k.frame, k.id, k.label, *(k.box or [None] * 4), k.box is not None)
        for k in sorted(keyframes, key=lambda keyframe: (keyframe.frame, keyframe.id))
    ]
    return csv_text([KEYFRAME_COLUMNS, *rows])


def _read(path: AnyPath, given_only: bool) -> Iterator[tuple[Row, Keyframe]]:
    table = Table(expand(path), ("frame", *BOX_COLUMNS), text_columns=["label"])
    _check_columns(table)
    without_id, several = None, False
    for row in table:
        if given_only and not row.flag("keyframe"):
            continue
        box = believed_box(row)
        if box is None and row.flag("present"):
            raise row.refusal("the box is empty; fill it in, or set present to 0 to mark the target absent")
        target = row.whole_number("id") if row.cells.get("id") else 0
        without_id, several = without_id if row.cells.get("id") else row, several or target > 0
        yield row, Keyframe(row.whole_number("frame"), box, target, row.text("label"))
    if without_id and several:
        raise without_id.refusal("id is empty, though other rows have one; say which target this is")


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
