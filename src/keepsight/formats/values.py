"""Checking the values in a file, and turning whatever is wrong with one into a line that says where."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from keepsight.result import TrackResult
from keepsight.tracking.keyframes import LARGEST_NUMBER, checked_label
from keepsight.video.source import Source

LARGEST_VALUE = 1e12  # so that sums and products of values stay finite
_checked_label = lru_cache(checked_label)


class BadValueError(ValueError):
    """A value is wrong, and the message says why in a user's terms."""


@contextmanager
def explained(place: str, expected: str) -> Iterator[None]:
    """Turns the errors of picking a malformed record apart into one ValueError."""
    try:
        yield
    except BadValueError as error:
        raise ValueError(f"{place}: {error}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        lack = f" has no {error.args[0]!r}" if isinstance(error, KeyError) else " cannot be read"
        raise ValueError(f"{place}{lack}; expected {expected}") from None


def finite(value: Any) -> float:
    """A number, or its text."""
    if not abs(result := float(value)) < LARGEST_VALUE:
        raise BadValueError(f"{str(value)[:40]} is out of range; expected an ordinary number")
    return result


def whole(value: Any) -> int:
    """A frame's number, an id or a count."""
    if not (result := finite(value)).is_integer() or not 0 <= result <= LARGEST_NUMBER:
        raise BadValueError(f"{str(value)[:40]} is not a whole number from 0 to {LARGEST_NUMBER}")
    return int(result)


def check_frame_size(stated: Sequence[Any], expected: Sequence[float], source: Source) -> None:
    """A file's own width and height must be those `expected` of the source, to within a pixel."""
    width, height = map(whole, stated)
    if max(abs(width - expected[0]), abs(height - expected[1])) > 1:
        raise BadValueError(
            f"it does not belong to {source.name}: it is for frames of {width} x {height}, "
            f"and the video's are {expected[0]:.0f} x {expected[1]:.0f}"
        )


def checked_result(result: TrackResult) -> TrackResult:
    """`result`, if every format can hold it."""
    values = *result.box, result.confidence, 0 if math.isnan(result.time) else result.time
    finite(max(values, key=abs))
    if min(result.box.size) < 0:
        raise BadValueError("the box is {:g} x {:g}; expected a width and a height".format(*result.box.size))
    whole(max(result.frame, result.id))
    try:
        _checked_label(result.label)
    except ValueError as error:
        raise BadValueError(str(error)) from None
    return result
