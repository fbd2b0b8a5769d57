"""CSV files as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from keepsight.formats.typed import parse_number, plain
from keepsight.geometry import Box

LARGEST_TABLE = 50 * 10**6  # bytes
TITLE_ROWS = 50  # the header is looked for this far down
BOX_COLUMNS = ("x", "y", "width", "height")
_ALIASES = {"w": "width", "h": "height"}
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_FORMULA = r"'*[-=+@]"  # a spreadsheet would run a cell that begins so
_UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # decimals or thousands
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ '\u2019.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def guarded(text: str) -> str:
    """`text` as a cell that a spreadsheet shows rather than runs. `Row.text` undoes it."""
    return f"'{text}" if re.match(_FORMULA, text) else text


class Table:
    """The rows under the first line that names all the `required` columns, in any order and letter case."""

    def __init__(self, path: Path, required: Collection[str]) -> None:
        self.path = path
        with path.open("rb") as file:
            content = file.read(LARGEST_TABLE + 1)
        if len(content) > LARGEST_TABLE:
            raise ValueError(f"{path} is over the limit of {LARGEST_TABLE // 10**6} MB; split it")
        try:
            self._text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
        self._header_line, self._delimiter, self.columns = self._find_header(required)
        if twice := [
            name for place, name in enumerate(self.columns) if name and name in self.columns[:place]
        ]:
            raise ValueError(f"{path} has two columns named {twice[0]!r}; keep one")

    def __iter__(self) -> Iterator["Row"]:
        named = max(place for place, name in enumerate(self.columns, 1) if name)
        for line, cells in self._records(self._delimiter):
            if (
                line > self._header_line
                and any(cells)
                and list(map(_column_name, cells[:2])) != self.columns[:2]
            ):
                row = Row(self, line, dict(zip(self.columns, cells, strict=False)))
                if any(cells[named:]):
                    raise row.refusal(
                        "it has more values than the header; put quotes around any with a comma"
                    )
                yield row

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the file's unambiguous box values use, if they agree."""
        values = (plain(row.cells.get(column, "")) for row in self for column in BOX_COLUMNS)
        clear = (re.search(r"([.,])\d+$", value) for value in values if not _UNCLEAR.fullmatch(value))
        marks = {found[1] for found in clear if found} or ({"."} if self._delimiter == "," else set())
        return marks.pop() if len(marks) == 1 else None

    def _find_header(self, required: Collection[str]) -> tuple[int, str, list[str]]:
        for delimiter in ",;\t|":
            for line, cells in islice(self._records(delimiter), TITLE_ROWS):
                names = list(map(_column_name, cells[:1000]))
                if set(required) <= set(names):
                    return line, delimiter, names
        raise ValueError(f"{self.path} has no header; expected a line with the columns {', '.join(required)}")

    def _records(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        lines = (found[0] for found in re.finditer(r"[^\r\n]*(?:\r*\n|\r|$)", self._text))
        reader = csv.reader(map(self._checked, lines), delimiter=delimiter, skipinitialspace=True)
        try:
            yield from ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        except csv.Error as error:
            raise ValueError(f"{self.path} line {reader.line_num} is not CSV: {error}") from None

    def _checked(self, line: str) -> str:
        if len(line) > 100_000:
            raise ValueError(f"{self.path} has a line of over 100,000 characters; expected CSV")
        return line


@dataclass(frozen=True, slots=True)
class Row:
    table: Table
    line: int
    cells: dict[str, str]

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.table.path} line {self.line}: {reason}")

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        if "\n" in cell:
            raise self.refusal(f"{column} runs over several lines; is a closing quote missing?")
        return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell

    def number(self, column: str) -> float:
        cell = text = plain(self.cells.get(column, ""))
        unclear = _UNCLEAR.fullmatch(text)
        if unclear and self.table.decimal_mark is None:
            raise self.refusal(
                f"{column} {cell!r} could hold decimals or thousands; write it with no thousands mark, "
                "or with a fourth decimal"
            )
        if (grouped := _GROUPED.fullmatch(text)) and not (unclear and unclear[1] == self.table.decimal_mark):
            text = text.replace(grouped[1], "")
        value = parse_number(text.replace(",", "."))
        if value is None:
            raise self.refusal(f"{column} is {cell[:40]!r}; expected a number")
        return value

    def whole_number(self, column: str) -> int:
        value = self.number(column)
        if not value.is_integer() or value < 0:
            raise self.refusal(f"{column} is {self.cells[column]!r}; expected a whole number from 0")
        return int(value)

    def flag(self, column: str) -> bool:
        """An empty cell, or no such column, counts as 1."""
        cell = self.cells.get(column) or "1"
        value = _FLAGS.get(re.sub(r"[.,]0+$", "", plain(cell).lower()))
        if value is None:
            raise self.refusal(f"{column} is {cell[:40]!r}; expected 0 or 1")
        return value

    def box(self) -> Box:
        return Box(*map(self.number, BOX_COLUMNS))


def _column_name(cell: str) -> str:
    name = plain(cell).lower().lstrip("# ")
    return _ALIASES.get(name, name)
