"""Copying a window of a plane, from a whole or a fractional position, about as fast as memory allows."""

import numpy as np

from keepsight.video.planes import Plane

WEIGHT_BITS = 6  # so that sums of 8-bit samples fit in 16 bits; positions are exact to 1/64 of a pixel
STRIP = 2**16  # samples that are filtered at once, so that they stay in the processor's cache
TURNED_STRIP = 64  # columns that are copied at once from a turned view, for the same reason


def copy_window(source: Plane, x: float, y: float, out: Plane, outside: float, most: int) -> None:
    """Fill `out` with the window of `source` whose top-left corner is at (x, y).

    A whole position gives an exact copy, and any other is interpolated by a cubic.

    Args:
        source: The plane.
        x, y: In samples. The window may reach past the plane's edges.
        out: Where the window goes.
        outside: The value for what lies past the edges.
        most: The highest value that a sample may have.
    """
    (left, across), (top, down) = _taps(x), _taps(y)
    rows, columns = _overlap(y, len(out), len(source)), _overlap(x, out.shape[1], source.shape[1])
    out[: rows.start] = out[rows.stop :] = round(outside)
    out[rows, : columns.start] = out[rows, columns.stop :] = round(outside)
    out, left, top = out[rows, columns], left + columns.start, top + rows.start
    if not out.size:
        return
    if len(across) == len(down) == 1:
        _copy(source[top : top + len(out), left : left + out.shape[1]], out)
        return
    if abs(source.strides[1]) > source.itemsize:
        _copy(source, source := np.empty(source.shape, source.dtype))
    _interpolate(source, left, top, across, down, out, most)


def _taps(position: float) -> tuple[int, list[int]]:
    """The first sample that is read for a position, and the weights from there on (Keys, 1981)."""
    one = 2**WEIGHT_BITS
    whole, part = divmod(round(position * one), one)
    if not part:
        return whole, [one]
    t = part / one
    first, last = round(-0.5 * t * (1 - t) ** 2 * one), round(-0.5 * t**2 * (1 - t) * one)
    third = part + first - 2 * last  # whatever the rounding, the weights' centre is then the position
    return whole - 1, [first, one - first - third - last, third, last]


def _overlap(position: float, count: int, limit: int) -> slice:
    """Which of `count` samples from `position` on have their nearest sample in a line of `limit`."""
    start = min(max(-round(position), 0), count)
    return slice(start, max(min(limit - round(position), count), start))


def _copy(source: Plane, out: Plane) -> None:
    step = TURNED_STRIP if abs(source.strides[1]) > source.itemsize else out.shape[1]
    for left in range(0, out.shape[1], step):
        out[:, left : left + step] = source[:, left : left + step]


def _interpolate(
    source: Plane, left: int, top: int, across: list[int], down: list[int], out: Plane, most: int
) -> None:
    """Each strip is filtered as one line, in which the sample below is a row's length further on."""
    width = out.shape[1] + len(across) - 1
    height = max(STRIP // width, 8)
    kind = np.int16 if source.itemsize == 1 else np.int32
    strip, filtered, term = np.zeros((3, (height + len(down)) * width), kind)
    before, after = max(-left, 0), max(left + width - source.shape[1], 0)
    for row in range(0, len(out), height):
        part = out[row : row + height]
        first, stop = top + row, top + row + len(part) + len(down) - 1
        inside = first >= 0 and stop <= len(source)
        rows = slice(first, stop) if inside else np.arange(first, stop).clip(0, len(source) - 1)
        read = strip[: (stop - first) * width].reshape(-1, width)
        read[:, before : width - after] = source[rows, left + before : left + width - after]
        read[:, :before], read[:, width - after :] = read[:, before, None], read[:, -after - 1, None]
        count = len(part) * width
        _filter(strip, down, width, filtered[:count], term[:count])
        _filter(filtered, across, 1, strip[:count], term[:count])
        strip[:count].clip(kind(0), kind(most), out=strip[:count])
        part[:] = strip[:count].reshape(-1, width)[:, : out.shape[1]]


def _filter(line: Plane, weights: list[int], step: int, out: Plane, term: Plane) -> None:
    np.multiply(line[: len(out)], weights[0], out=out)
    for place, weight in enumerate(weights[1:], 1):
        out += np.multiply(line[place * step :][: len(out)], weight, out=term)
    out += 2 ** (WEIGHT_BITS - 1)
    out >>= WEIGHT_BITS
