"""Numbers as people and spreadsheets write them: with either decimal mark, and perhaps in thousands."""

import math
import re
import unicodedata
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # decimals or thousands
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ '\u2019.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_GAP_BETWEEN_DIGITS = re.compile(r"\d[ \t]+[-+\d]")


class UnclearNumberError(ValueError):
    """A number such as 1,200 could hold decimals or thousands, and nothing says which."""


def plain(text: str) -> str:
    """Without the wide digits, special spaces and minus signs that come with pasted text."""
    return re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", text)).strip()


def decimal_marks(numbers: Iterable[str]) -> set[str]:
    """The marks, of "." and ",", that these numbers use for decimals beyond doubt."""
    clear = (text for text in numbers if not _UNCLEAR.fullmatch(text))
    endings = (re.search(r"([.,])\d+$", text) for text in clear)
    return {found[1] for found in endings if found and found.string.count(found[1]) == 1}


def is_unclear(text: str) -> bool:
    """Whether the mark in `text` could be for decimals or for thousands."""
    return bool(_UNCLEAR.fullmatch(text))


def parse_number(text: str, decimal_mark: str | None = None, largest: float = math.inf) -> float | None:
    """The value of a `plain` number, or None if it is not one.

    Args:
        text: Such as 1200.5, 1200,5, 1,200.5 or 1 200,5.
        decimal_mark: Settles a number such as 1,200, if the numbers around it show which mark they use.
        largest: Settles it too, as decimals, if read as thousands it would be larger than this.

    Raises:
        UnclearNumberError: Neither settles it.
    """
    unclear = _UNCLEAR.fullmatch(text)
    if unclear and abs(float(text.replace(unclear[1], ""))) > largest:
        decimal_mark = unclear[1]
    if unclear and decimal_mark is None:
        raise UnclearNumberError(
            f"{text!r} could hold decimals or thousands; "
            "write it with no thousands mark, or with a fourth decimal"
        )
    if (grouped := _GROUPED.fullmatch(text)) and not (unclear and unclear[1] == decimal_mark):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def parse_fields(fields: list[str], largest: float) -> list[float | None]:
    """Numbers that stand side by side with no header. A point marks decimals unless a comma clearly does."""
    marks = decimal_marks(fields)
    mark = "," if marks == {","} else None
    return [parse_number(text, mark or (None if "," in text else "."), largest) for text in fields]


def has_other_separators(line: str) -> bool:
    """Whether semicolons or spaces part the numbers of `line`, which leaves commas free to mark decimals."""
    return ";" in line or (("\t" in line or " " in line) and bool(_GAP_BETWEEN_DIGITS.search(line)))
