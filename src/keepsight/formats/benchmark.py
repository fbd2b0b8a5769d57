"""The text files of OTB, VOT, GOT-10k, LaSOT and UAV123: one line of numbers for each frame."""

import math
import struct
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from keepsight.formats.numbers import has_other_separators, parse_fields

# A box (x, y, width, height), a polygon (x1, y1, x2, y2, ...) or one of VOT's marks
Region = tuple[float, ...]
SKIPPED: Region = (0.0,)
START: Region = (1.0,)
FAILURE: Region = (2.0,)
NOWHERE: Region = (math.nan,) * 4
DECIMALS = 4
LARGEST_FILE = 50_000_000  # bytes; over a million frames
LARGEST_COORDINATE = 9999  # pixels, so that 12,345 can only be a decimal
_BINARY_FORMS = "<I", "<4f", "<H8f"  # a mark, a box, and a polygon after its count of corners


def read_rows(path: Path, keep_empty: bool = False) -> list[tuple[float, ...]]:
    """The numbers on each line."""
    rows = []
    text = unicodedata.normalize("NFKC", _content(path).decode("utf-8-sig", "replace"))
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if (row := numbers_in(line)) or keep_empty:
                rows.append(row)
        except ValueError:
            raise ValueError(
                f"{path} line {number} is {line[:60]!r}; expected plain numbers such as 1234.5, in UTF-8"
            ) from None
    return rows


def read_values(path: Path) -> list[float]:
    """One number for each frame, whether on one line or on many."""
    return [value for row in read_rows(path) for value in row]


def read_regions(path: Path, origin: int = 0, boxes_only: bool = False) -> list[Region]:
    """0-based regions from a file whose pixels count from `origin`."""
    regions = _binary_regions(path) if path.suffix == ".bin" else read_rows(path)
    for row, region in enumerate(regions, 1):
        if len(region) != 4 and (boxes_only or not (len(region) == 8 or region in (SKIPPED, START, FAILURE))):
            form = "x, y, width, height" + ("" if boxes_only else ", or a polygon's four corners")
            raise ValueError(f"{path} has {len(region)} numbers in row {row}; expected {form}")
    return [_shifted(region, -origin) for region in regions] if origin else regions


def regions_text(regions: Iterable[Iterable[float]], origin: int = 0) -> str:
    """A result file for 0-based regions. OTB and UAV123 count pixels from an `origin` of 1."""
    rows = (_shifted(tuple(region), origin) for region in regions)
    return "".join(
        f"{row[0]:.0f}\n" if len(row) == 1 else ",".join(f"{value:.{DECIMALS}f}" for value in row) + "\n"
        for row in rows
    )


def values_text(values: Iterable[float]) -> str:
    """A file with one number a line, such as each frame's confidence."""
    return "".join(f"{value:.8g}\n" for value in values)


def _content(path: Path) -> bytes:
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is over {LARGEST_FILE // 10**6} MB; expected one line for each frame")
    return path.read_bytes()


def _binary_regions(path: Path) -> list[Region]:
    """What the VOT toolkit writes by default: a version and a count, then each region after its kind."""
    content, regions, place = _content(path), [], 6
    try:
        for _ in range(struct.unpack_from("<hI", content)[1]):
            form = _BINARY_FORMS[content[place]]
            values = struct.unpack_from(form, content, place + 1)
            if len(values) > 4 and values[0] != 4:
                raise KeyError(values[0])
            regions.append(tuple(map(float, values[-8:])))
            place += 1 + struct.calcsize(form)
    except (struct.error, LookupError):
        raise ValueError(f"{path} is damaged, or has regions that are not boxes or four corners") from None
    return regions


def numbers_in(line: str) -> tuple[float, ...]:
    """The numbers on a line. Where something else separates them, a comma is a decimal comma."""
    line = line.replace('"', "")
    if "," not in line or not has_other_separators(line):
        return tuple(map(float, line.replace(",", " ").replace(";", " ").split()))
    fields = line.replace(";", " ").split()
    values = parse_fields([text.rstrip(",") for text in fields], LARGEST_COORDINATE)
    return tuple(float(text) if value is None else value for text, value in zip(fields, values, strict=True))


def _shifted(region: Region, pixels: int) -> Region:
    if len(region) == 4:
        return region[0] + pixels, region[1] + pixels, region[2], region[3]
    return region if len(region) == 1 else tuple(value + pixels for value in region)
