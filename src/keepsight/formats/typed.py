"""Boxes and moments as people type them."""

import re
import unicodedata
from datetime import timedelta

from keepsight.geometry import BOX_FORM, Box

Moment = int | str | timedelta
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d+)?)")


def plain(text: str) -> str:
    """Without the wide digits, special spaces and minus signs that come with pasted text."""
    return re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", text)).strip()


def parse_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def parse_box(text: str) -> Box:
    """Four numbers between commas, semicolons or spaces. With the last two, decimal commas are allowed."""
    bare = plain(text).strip("()[]{}'\" ,;")
    if ";" in bare:
        readings = [bare.split(";")]
    else:
        readings = [re.split(r"\s*,\s*|\s+", bare), re.split(r",?\s+", bare)]
    for fields in readings:
        numbers = [parse_number(field.strip().replace(",", ".")) for field in fields]
        if len(numbers) == 4 and None not in numbers:
            if grouped := [field for field in fields if re.fullmatch(r"\s*-?[1-9]\d?,\d{3}\s*", field)]:
                raise ValueError(
                    f"in box {text!r}, the comma of {grouped[0].strip()!r} could mark decimals or thousands; "
                    "use a point for decimals and nothing for thousands"
                )
            return Box(*numbers)  # type: ignore[arg-type]
    raise ValueError(f"box {text!r} is not four numbers such as 128,79,64,78; expected {BOX_FORM}")


def parse_moment(moment: Moment) -> int | timedelta:
    """A frame number such as 120, or a time such as "4.5s", "1:04.5" or "0:01:04"."""
    if isinstance(moment, timedelta) and moment >= timedelta():
        return moment
    text = plain(str(moment)).lower()
    if re.fullmatch(r"\d{1,12}", text):
        return int(text)
    text = text.replace(",", ".")
    if len(text) < 24 and (clock := _CLOCK.fullmatch(text)):
        hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return timedelta(seconds=min(3600 * hours + 60 * minutes + seconds, 1e12))
    if seconds_only := re.fullmatch(r"(\d{1,12}(?:\.\d*)?|\.\d+) ?s", text):
        return timedelta(seconds=float(seconds_only[1]))
    raise ValueError(f"{moment!r} is neither a frame number such as 120 nor a time such as 4.5s or 1:04.5")
