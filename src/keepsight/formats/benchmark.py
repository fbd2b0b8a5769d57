"""The text files of OTB, VOT, GOT-10k, LaSOT and UAV123: one line of numbers for each frame."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

# A box (x, y, width, height), a polygon (x1, y1, x2, y2, ...) or one of VOT's marks
Region = tuple[float, ...]
SKIPPED: Region = (0.0,)
START: Region = (1.0,)
FAILURE: Region = (2.0,)
NOWHERE: Region = (math.nan,) * 4
DECIMALS = 4
LARGEST_FILE = 200_000_000  # bytes; some millions of frames
_GAP_BETWEEN_DIGITS = re.compile(r"\d[ \t]+[-+\d]")


def read_rows(path: Path) -> list[tuple[float, ...]]:
    """The numbers on each line that has any."""
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is over {LARGEST_FILE // 10**6} MB; expected one line for each frame")
    rows = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            if row := tuple(map(float, _fields(line))):
                rows.append(row)
        except ValueError:
            raise ValueError(f"{path} line {number} is {line[:60]!r}; expected numbers, in UTF-8") from None
    return rows


def read_values(path: Path) -> list[float]:
    """One number for each frame, whether on one line or on many."""
    return [value for row in read_rows(path) for value in row]


def read_regions(path: Path, origin: int = 0) -> list[Region]:
    """0-based regions from a file whose pixels count from `origin`."""
    regions = read_rows(path)
    for frame, region in enumerate(regions):
        count = len(region)
        if (count % 2 or count < 4) and region not in (SKIPPED, START, FAILURE):
            raise ValueError(
                f"{path} has {count} numbers in row {frame + 1}; "
                "expected x, y, width, height or the corners of a polygon"
            )
    return [_shifted(region, -origin) for region in regions] if origin else regions


def regions_text(regions: Iterable[Iterable[float]], origin: int = 0) -> str:
    """A result file for 0-based regions. OTB and UAV123 count pixels from an `origin` of 1."""
    rows = (_shifted(tuple(region), origin) for region in regions)
    return "".join(
        f"{row[0]:.0f}\n" if len(row) == 1 else ",".join(f"{value:.{DECIMALS}f}" for value in row) + "\n"
        for row in rows
    )


def values_text(values: Iterable[float]) -> str:
    return "".join(f"{value:.8g}\n" for value in values)


def _fields(line: str) -> list[str]:
    """Where something else separates the numbers, a comma is a decimal comma."""
    line = line.replace('"', "")
    if ";" in line or (("\t" in line or " " in line) and _GAP_BETWEEN_DIGITS.search(line)):
        return line.replace(",", ".").replace(";", " ").split()
    return line.replace(",", " ").split()


def _shifted(region: Region, pixels: int) -> Region:
    if len(region) == 4:
        return region[0] + pixels, region[1] + pixels, region[2], region[3]
    return region if len(region) == 1 else tuple(value + pixels for value in region)
