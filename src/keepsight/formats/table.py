"""CSV files as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from keepsight.formats.inputs import Input
from keepsight.formats.numbers import UnclearNumberError, decimal_marks, is_unclear, parse_number, plain
from keepsight.geometry import Box

LARGEST_TABLE = 50 * 10**6  # bytes
LONGEST_LINE = 100_000  # characters
LONGEST_TRACK_LINE = 10**7  # with a mask
TITLE_ROWS = 50  # the header is looked for this far down
BOX_COLUMNS = ("x", "y", "width", "height")
NOTE_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_ALIASES = {"w": "width", "h": "height"}
_TARGET_ID = re.compile(r"(track|tracker|target|object|obj)[ _-]?id")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_CLEAR_NUMBER = re.compile(r"-?(0\.\d+|\d+(\.\d\d?|\.\d{4,})?)", re.ASCII)
_FORMULA = r"'*[-=+@]"  # a spreadsheet would run a cell that begins so


def guarded(text: str) -> str:
    """`text` as a cell that a spreadsheet shows rather than runs. `Row.text` undoes it."""
    return f"'{text}" if re.match(_FORMULA, text) else text


class _Record(NamedTuple):
    line: int  # its first
    cells: list[str]
    lines: list[str]  # as they are in the file


class Table:
    """The rows under the first line that names all the `required` columns, in any order and letter case.

    Args:
        path: A UTF-8 file, or "-" for standard input.
        required: The columns that it must have.
        text_columns: Optional columns that hold words, besides notes.

    Raises:
        ValueError: It has no such header, or, while its rows are read, it is unclear where a cell ends.
    """

    def __init__(
        self, path: Path | Input, required: Collection[str], text_columns: Collection[str] = ()
    ) -> None:
        self._input = path if isinstance(path, Input) else Input(path)
        self.path, self.text_columns = self._input.path, (*text_columns, *NOTE_COLUMNS)
        self._longest = LONGEST_LINE
        if "confidence" in self._input.head.lower():  # a track, which is as long as its video
            self._longest = LONGEST_TRACK_LINE
        elif self._input.size > LARGEST_TABLE:
            raise ValueError(f"{path} is over the limit of {LARGEST_TABLE // 10**6} MB; split it")
        header, self.delimiter, self.columns = self._find_header(required)
        self._header_line = header.line
        self._check_quotes(header)
        if twice := [
            name for place, name in enumerate(self.columns) if name and name in self.columns[:place]
        ]:
            same = [cell for cell in header.cells if _column_name(cell) == twice[0]]
            raise ValueError(
                f"{path} has two columns named {twice[0]!r} ({' and '.join(same[:2])}); keep one"
            )

    def __iter__(self) -> Iterator["Row"]:
        named = max(place for place, name in enumerate(self.columns, 1) if name)
        for record in self._records(self.delimiter):
            line, cells, lines = record
            if line <= self._header_line:
                continue
            self._check_quotes(record)
            if any(cells) and (cells[0].isdigit() or list(map(_column_name, cells[:2])) != self.columns[:2]):
                row = Row(self, line, dict(zip(self.columns, cells, strict=False)), "".join(lines))
                if any(cells[named:]):
                    raise row.refusal(
                        "it has more values than the header; put quotes around any with a comma"
                    )
                yield row

    @cached_property
    def after_box(self) -> list[str]:
        """The columns to the right of the box's."""
        return self.columns[max(map(self.columns.index, BOX_COLUMNS)) + 1 :]

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that the file's boxes clearly use for decimals."""
        cells = (row.cells.get(column, "") for row in self for column in BOX_COLUMNS)
        return decimal_marks(plain(cell) for cell in cells if not cell.isdigit())

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that settles a number such as 1,200, if the file's boxes agree on one."""
        marks = self.decimal_marks or ({"."} if self.delimiter == "," else set())
        return min(marks) if len(marks) == 1 else None

    def _find_header(self, required: Collection[str]) -> tuple[_Record, str, list[str]]:
        for delimiter in ",;\t|":
            for record in islice(self._records(delimiter), TITLE_ROWS):
                names = list(map(_column_name, record.cells[:1000]))
                if set(required) <= set(names):
                    return record, delimiter, names
        raise ValueError(f"{self.path} has no header; expected a line with the columns {', '.join(required)}")

    def _records(self, delimiter: str) -> Iterator[_Record]:
        """The last line is always an empty one, so a quote that is never closed spans several."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for text in self._input.lines(self._longest):
                if len(text) > csv.field_size_limit():
                    csv.field_size_limit(len(text))
                taken.append(text)
                yield text

        line = 1
        try:
            for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
                yield _Record(line, [cell.strip() for cell in cells], taken.copy())
                line += len(taken)
                taken.clear()
        except csv.Error as error:
            raise ValueError(
                f"{self.path} line {line} is not CSV: {error}; is a closing quote missing?"
            ) from None

    def _check_quotes(self, record: _Record) -> None:
        """A note may run over several lines, but a stray quote must not swallow the rows that follow it."""
        if len(record.lines) == 1:
            return
        try:
            list(csv.reader(record.lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
            last = len(self.columns) - 1
            swallows = any(
                inner.count(self.delimiter) >= max(place, last - place, 1)
                for place, cell in enumerate(record.cells)
                for inner in cell.splitlines()[1:] or [""]
            )
        except csv.Error:
            swallows = True
        if swallows:
            raise ValueError(
                f"{self.path} line {record.line}: a quote opens here and takes in the lines below; "
                "add its closing quote, or put the cell on one line"
            )


@dataclass(frozen=True, slots=True)
class Row:
    """One row's cells by column. Each way of reading a cell raises a ValueError that names the line."""

    table: Table
    line: int
    cells: dict[str, str]
    written: str  # as it is in the file

    def refusal(self, reason: str) -> ValueError:
        """An error that names the file and this line."""
        return ValueError(f"{self.table.path} line {self.line}: {reason}")

    def text(self, column: str) -> str:
        """A cell, without the quote mark that keeps a spreadsheet from running it."""
        cell = self.cells.get(column, "")
        if "\n" in cell:
            raise self.refusal(f"{column} runs over several lines; is a closing quote missing?")
        return cell[1:] if cell[:1] == "'" and re.match(_FORMULA, cell[1:]) else cell

    def number(self, column: str) -> float:
        """A cell as a number. Raises a ValueError if it is none."""
        if _CLEAR_NUMBER.fullmatch(text := self.cells.get(column, "")):
            return float(text)
        value = self._number(column)
        if value is None:
            raise self.refusal(f"{column} is {plain(self.cells.get(column, ''))[:40]!r}; expected a number")
        return value

    def whole_number(self, column: str) -> int:
        """A cell as a whole number from 0. Raises a ValueError if it is none."""
        value = self.number(column)
        if not value.is_integer() or value < 0:
            raise self.refusal(f"{column} is {self.cells[column]!r}; expected a whole number from 0")
        return int(value)

    def moment(self, column: str) -> int | str | None:
        """A frame's number; or text, which should be a time; or None for an empty cell."""
        value = self._number(column)
        return int(value) if value is not None and value.is_integer() else self.text(column) or None

    def flag(self, column: str) -> bool:
        """An empty cell, or no such column, counts as 1."""
        cell = self.cells.get(column) or "1"
        value = _FLAGS.get(cell if cell in _FLAGS else re.sub(r"[.,]0+$", "", plain(cell).lower()))
        if value is None:
            raise self.refusal(f"{column} is {cell[:40]!r}; expected 0 or 1")
        return value

    def box(self) -> Box:
        """The four cells of a box. Raises a ValueError if they are not plainly four numbers."""
        box = Box(*map(self.number, BOX_COLUMNS))
        self._check_decimal_commas()
        return box

    def _number(self, column: str) -> float | None:
        text = plain(self.cells.get(column, ""))
        try:
            return parse_number(text, self.table.decimal_mark if is_unclear(text) else None)
        except UnclearNumberError as error:
            raise self.refusal(f"{column} {error}") from None

    def _check_decimal_commas(self) -> None:
        """Between commas, 80,5 is two cells, which pushes the box's last number into the next column."""
        table, following = self.table, self.table.after_box
        if table.delimiter != "," or not following or following[0] not in table.text_columns:
            return
        cell = self.cells.get(following[0], "")
        if (
            cell.isdecimal()
            and int(cell[:20])
            and f'"{cell}"' not in self.written
            and not table.decimal_marks
        ):
            raise self.refusal(
                f"{cell} could be the {following[0]}, or the end of a box that has a decimal comma; "
                f"write decimals with a point, or put quotes around the {following[0]}"
            )


def _column_name(cell: str) -> str:
    name = plain(cell).lower().lstrip("# ")
    return "id" if _TARGET_ID.fullmatch(name) else _ALIASES.get(name, name)
