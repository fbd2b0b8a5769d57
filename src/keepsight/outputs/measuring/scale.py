"""The scale, the origin and rates, as people type them."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from keepsight.formats.coordinates import readings
from keepsight.formats.numbers import UnclearNumberError, parse_fields, plain

PIXELS = "px"
SCALE_FORM = "a length in pixels and its real length, as in 400px=1m, or two points, as in 120,80,520,80=1m"
_METRE = "met(?:re|er)s?"
# Each unit's symbol, its length in metres, and its other spellings. `plain` turns the micro sign into a mu.
_UNITS = {
    "nm": (1e-9, f"nano{_METRE}"),
    "µm": (1e-6, f"um|\u03bcm?|microns?|micro{_METRE}"),
    "mm": (1e-3, f"milli{_METRE}"),
    "cm": (1e-2, f"centi{_METRE}"),
    "dm": (0.1, f"deci{_METRE}"),
    "m": (1.0, _METRE),
    "km": (1e3, f"kilo{_METRE}"),
    "in": (0.0254, "inch(?:es)?|\"|''|\u201d|\u2032\u2032"),
    "ft": (0.3048, "foot|feet|'|\u2019|\u2032"),
    "yd": (0.9144, "yds|yards?"),
    "mi": (1609.344, "miles?"),
    PIXELS: (math.nan, "pix|pixels?"),
}
_NUMBER = r"[-+]?(?:\d{1,3}(?: \d{3})+(?!\d)[.,]?\d*|[\d.,]*\d)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"({_NUMBER})?\s*([^\d\s,;/=()+-]*)\s*")


class Scale(NamedTuple):
    """How long a pixel is.

    Attributes:
        per_pixel: Its length in `unit`.
        unit: A symbol such as "m" or "µm"; "px" where there is no scale.
    """

    per_pixel: float = 1.0
    unit: str = PIXELS


def parse_scale(text: str) -> Scale:
    """A scale such as `400px=1m`, `1 m = 400 px`, `120,80,520,80=5ft 3in`, `0,65 µm/px` or `400px/m`.

    Raises:
        ValueError: It has another form or an unknown unit, or a length is not above zero.
    """
    try:
        typed = plain(str(text)).lower()
        is_ratio = not re.search("[=:]", typed)
        sides = re.split("=" if "=" in typed else ":|/| per ", typed)
        if len(sides) != 2 or not all(sides := [side.strip() for side in sides]):
            raise ValueError(f"expected {SCALE_FORM}")
        if is_ratio and not sides[1][0].isdigit():
            sides[1] = f"1{sides[1]}"
        pixels, real = sides if _is_real(sides[1]) or not _is_real(sides[0]) else sides[::-1]
        return _scale(pixels, real)
    except ValueError as error:
        raise ValueError(f"cannot use the scale {text!r}: {error}") from None


def parse_origin(origin: str | Iterable[float]) -> tuple[float, float]:
    """A point in the picture's pixels, as text or as two numbers. Raises a ValueError if it is neither."""
    for numbers in readings(origin):
        if len(numbers) == 2:
            return numbers[0], numbers[1]
    raise ValueError(f"the origin {origin!r} is not two numbers such as 320,400; expected x, y in pixels")


def parse_positive(value: float | str, name: str, unit: str) -> float:
    """A number or a fraction above zero, perhaps followed by `unit`. A ValueError calls it `name`."""
    above, slash, below = plain(str(value)).lower().removesuffix(unit).partition("/")
    try:
        number, divisor = parse_fields([above.strip(), below.strip() if slash else "1"], math.inf)
    except UnclearNumberError as error:
        raise ValueError(f"{name} {error}") from None
    if not number or not divisor or not 0 < number / divisor < math.inf:
        raise ValueError(f"{name} is {value!r}; expected a number above 0")
    return number / divisor


def _is_real(side: str) -> bool:
    """Whether this side of a scale ends in a unit, known or not, other than pixels."""
    word = re.search(r"[^\d\s,;()\[\]]*$", side)
    return bool(word and word[0]) and not re.search(rf"(px|{_UNITS[PIXELS][1]})\.?$", side)


def _scale(pixels: str, real: str) -> Scale:
    if not _is_real(real):
        raise ValueError(f"it has no real length with a unit; expected {SCALE_FORM}")
    parts = [found.groups() for found in _QUANTITY.finditer(real) if found[0]]
    if _QUANTITY.sub("", real) or not all(word for _, word in parts):
        raise ValueError(f"{real!r} is not a length such as 1.5m or 5ft 3in")
    units = [_unit(word) for _, word in parts]
    if PIXELS in units:
        raise ValueError(f"{real!r} mixes pixels with real units")
    line = next((numbers for numbers in readings(pixels) if len(numbers) == 4), None)
    length = _QUANTITY.fullmatch("1" if line else pixels)
    if not length or (length[2] and _unit(length[2]) != PIXELS):
        raise ValueError(f"{pixels!r} is neither pixels nor two points; expected {SCALE_FORM}")
    count, *lengths = _numbers([length[1], *(number for number, _ in parts)])
    count = math.dist(line[:2], line[2:]) if line else count
    if not all(0 < value < math.inf for value in (count, lengths[0])) or min(lengths) < 0:
        raise ValueError(
            "the two points are the same" if line and not count else "both lengths must be above 0"
        )
    total = sum(
        value * (_UNITS[unit][0] / _UNITS[units[0]][0]) for value, unit in zip(lengths, units, strict=True)
    )
    return Scale(total / count, units[0])


def _numbers(fields: list[str | None]) -> list[float]:
    """Read together, since one number's decimal mark settles another's."""
    if not all(fields):
        raise ValueError(f"a unit has no number before it; expected {SCALE_FORM}")
    numbers = parse_fields(list(filter(None, fields)), math.inf)
    if None in numbers:
        raise ValueError(f"{fields[numbers.index(None)]!r} is not a number; expected {SCALE_FORM}")
    return [number for number in numbers if number is not None]


def _unit(word: str) -> str:
    for symbol, (_, spellings) in _UNITS.items():
        if re.fullmatch(rf"({symbol}|{spellings})\.?", word):
            return symbol
    raise ValueError(f"the unit {word!r} is unknown; expected one of {', '.join(list(_UNITS)[:-1])}")
