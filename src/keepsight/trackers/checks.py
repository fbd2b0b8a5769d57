"""Limits on the fields of a settings dataclass."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin


def within(default: float, low: float, high: float, multiple: int = 1) -> Any:
    """A numeric field whose value must lie from `low` to `high`."""
    return field(default=default, metadata={"limits": (low, high, multiple)})


def check_settings(settings: Any) -> None:
    """Refuse a number outside its limits, a switch that is not a bool, or an unknown choice."""
    for setting in fields(settings):
        value = getattr(settings, setting.name)
        if expected := _unmet(value, setting.type, setting.metadata.get("limits")):
            raise ValueError(f"{setting.name} is {value!r}; expected {expected}")


def _unmet(value: Any, kind: Any, limits: tuple[float, float, int] | None) -> str | None:
    if kind is bool and not isinstance(value, bool):
        return "true or false"
    if get_origin(kind) is Literal and value not in get_args(kind):
        return f"one of {', '.join(get_args(kind))}"
    if limits:
        low, high, multiple = limits
        fits = isinstance(value, Integral if kind is int else Real) and low <= float(value) <= high
        if not fits or (kind is int and value % multiple):
            noun = (
                f"a multiple of {multiple}"
                if multiple > 1
                else "a whole number"
                if kind is int
                else "a number"
            )
            return f"{noun} from {low} to {high}"
    return None
