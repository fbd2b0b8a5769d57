"""Boxes and moments as people type them."""

import re
from datetime import timedelta

from keepsight.formats.numbers import UnclearNumberError, is_unclear, parse_fields, plain
from keepsight.geometry import BOX_FORM, Box

Moment = int | str | timedelta
LARGEST_COORDINATE = 99_999  # pixels, so that 128,125 can only be a decimal
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d+)?)")


def parse_box(text: str) -> Box:
    """Four numbers between commas, semicolons or spaces. With the last two, decimal commas are allowed."""
    bare = plain(text).strip("()[]{}'\" ,;")
    if ";" in bare:
        readings = [bare.split(";")]
    else:
        readings = [re.split(r"\s*,\s*|\s+", bare), re.split(r",?\s+", bare)]
    for fields in readings:
        try:
            numbers = (
                parse_fields([f.strip() for f in fields], LARGEST_COORDINATE) if len(fields) == 4 else [None]
            )
        except UnclearNumberError as error:
            raise ValueError(f"in box {text!r}, {error}") from None
        if None not in numbers:
            return Box._make(numbers)
    raise ValueError(f"box {text!r} is not four numbers such as 128,79,64,78; expected {BOX_FORM}")


def parse_moment(moment: Moment) -> int | timedelta:
    """A frame number such as 120 or 120.0, or a time such as "4.5s", "1:04.5" or "0:01:04"."""
    if isinstance(moment, timedelta) and moment >= timedelta():
        return moment
    text = plain(str(moment)).lower()
    if (whole := re.fullmatch(r"(\d{1,12})([.,]0+)?", text)) and not is_unclear(text):
        return int(whole[1])
    text = text.replace(",", ".")
    if len(text) < 24 and (clock := _CLOCK.fullmatch(text)):
        hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return timedelta(seconds=min(3600 * hours + 60 * minutes + seconds, 1e12))
    if seconds_only := re.fullmatch(r"(\d{1,12}(?:\.\d*)?|\.\d+) ?s", text):
        return timedelta(seconds=float(seconds_only[1]))
    raise ValueError(f"{moment!r} is neither a frame number such as 120 nor a time such as 4.5s or 1:04.5")
