"""Lists of pixel coordinates as people type them, such as a point, a line or a polygon."""

import math
import re
from collections.abc import Iterable

from keepsight.formats.numbers import parse_fields, plain
from keepsight.formats.typed import LARGEST_COORDINATE

_BETWEEN_POINTS = re.compile(r"[)\]]\s*(?:[-,;]|to)?\s*[(\[]|\s+(?:to|-)\s+|(?<=\d)[-:](?=\d)")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d?[1-9])?")  # as in 12,5, and unlike the points 10,20 and 5,125


def readings(coordinates: str | Iterable[float] | Iterable[Iterable[float]]) -> list[list[float]]:
    """Each way to read the numbers: with commas between them, and with commas as decimal marks.

    Numbers and points may be parted by commas, semicolons, spaces or brackets. The caller knows how many it
    needs, which nearly always leaves one reading. There is none if a part is not a finite number.
    """
    if not isinstance(coordinates, str):
        return _finite([_flattened(coordinates)])
    bare = _BETWEEN_POINTS.sub("; ", re.sub(r"(?<=\d)\s*px\b", "", plain(coordinates).lower()))
    bare = bare.strip("()[]{}'\" ,;")
    by_comma, by_space = re.split(r"\s*[,;]\s*|\s+", bare), re.split(r"\s*;\s*|,?\s+", bare)
    both = [by_comma] if len(by_space) in (1, len(by_comma)) else [by_comma, by_space]
    return _finite(map(_numbers, both))


def could_be_decimal_commas(text: str) -> bool:
    """Whether the commas in a list such as `12,5; 40,25; 8` may well mark decimals, and not part x from y."""
    return all(map(_DECIMAL_COMMA.fullmatch, re.split(r"[;\s]+", plain(text))))


def _numbers(fields: list[str]) -> list[float | None]:
    try:
        return parse_fields(fields, LARGEST_COORDINATE)
    except ValueError:  # 1,200 is then taken for two numbers, by the other reading
        return [None]


def _flattened(values: Iterable[float] | Iterable[Iterable[float]]) -> list[float | None]:
    try:
        return [float(n) for value in values for n in (value if isinstance(value, Iterable) else [value])]
    except (TypeError, ValueError):
        return [None]


def _finite(lists: Iterable[list[float | None]]) -> list[list[float]]:
    known = ((len(numbers), [n for n in numbers if n is not None and math.isfinite(n)]) for numbers in lists)
    return [numbers for count, numbers in known if len(numbers) == count]
