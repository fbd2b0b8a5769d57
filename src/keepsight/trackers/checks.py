"""Limits on the fields of a settings dataclass, for tracking and for training."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin


def within(default: float, low: float, high: float, multiple: int = 1) -> Any:
    """Declare a numeric field, which `check_settings` holds to its limits.

    Args:
        default: The field's value if none is given.
        low: The least value allowed.
        high: The greatest value allowed.
        multiple: An `int` field must be a multiple of this.
    """
    return field(default=default, metadata={"limits": (low, high, multiple)})


def check_settings(settings: Any) -> None:
    """Check each field of a dataclass against its type, and against the limits that `within` gave it.

    Raises:
        ValueError: A value is out of range or of the wrong kind. The message names the setting.
    """
    for setting in fields(settings):
        value = getattr(settings, setting.name)
        if expected := _expectation(value, setting.type, setting.metadata.get("limits")):
            raise ValueError(f"{setting.name} is {value!r}; expected {expected}")


def checked_list(name: str, values: Any, allowed: range, most: int) -> tuple[int, ...]:
    """The setting `name`, which is a list of whole numbers, as a tuple.

    Args:
        name: The setting, for the message.
        values: What the user gave.
        allowed: The numbers that the list may hold. A step of 2 means odd numbers.
        most: The greatest length.

    Raises:
        ValueError: `values` is not a list, is empty or too long, or holds a number that is not allowed.
    """
    sized = isinstance(values, list | tuple) and 0 < len(values) <= most
    if sized and all(_is_number(value) and value in allowed for value in values):
        return tuple(map(int, values))
    numbers = f"{'odd' if allowed.step == 2 else 'whole'} numbers from {allowed[0]} to {allowed[-1]}"
    raise ValueError(f"{name} is {values!r}; expected a list of at most {most} {numbers}")


def _expectation(value: Any, kind: Any, limits: tuple[float, float, int] | None) -> str | None:
    """What `value` should have been, or None if it is allowed."""
    if kind is bool and not isinstance(value, bool):
        return "true or false"
    if kind is str and not isinstance(value, str):
        return "text"
    if get_origin(kind) is Literal and value not in get_args(kind):
        return f"one of {', '.join(get_args(kind))}"
    if limits is None:
        return None
    low, high, multiple = limits
    in_range = _is_number(value) and low <= value <= high
    if kind is not int:
        return None if in_range else f"a number from {low} to {high}"
    if in_range and isinstance(value, Integral) and int(value) % multiple == 0:
        return None
    return f"{f'a multiple of {multiple}' if multiple > 1 else 'a whole number'} from {low} to {high}"


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
