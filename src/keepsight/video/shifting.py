"""Copying a window of a plane from a whole or a fractional position, in few passes over its samples."""

from typing import NamedTuple

import numpy as np

from keepsight.video.planes import Plane

# By bytes in a sample. With weights in sixteenths, the outer one is 0 or 1, which saves a pass on each axis.
WEIGHT_BITS = {1: 4, 2: 6}
SHARPNESS = 0.3  # the parabolic interpolator's alpha; at 0.25 and half a pixel, it equals Keys's cubic
STRIP = 3 * 2**16  # samples that are filtered at once, so that they stay in the processor's cache
TURNED_STRIP = 64  # columns that are copied at once from a turned view, for the same reason


class _Taps(NamedTuple):
    """A piecewise-parabolic interpolator (Erup, Gardner and Harris, 1993), whose outer weights are equal."""

    whole: int  # the sample at or before the position
    one: int  # the sum of the weights
    part: int  # the way on to the next sample, of `one`
    outer: int  # the weight that is taken from the two samples beyond those, and given to them

    @classmethod
    def at(cls, position: float, one: int, sharp: bool) -> "_Taps":
        whole, part = divmod(round(position * one), one)
        return cls(whole, one, part, round(SHARPNESS * part * (one - part) / one) if sharp else 0)

    def apply(self, line: Plane, step: int, out: Plane, term: Plane) -> None:
        """`out` becomes `one` times the values. `line` begins one `step` before `whole`."""
        before, first, second, after = (line[place * step :][: len(out)] for place in range(4))
        np.multiply(first, self.one - self.part + self.outer, out=out)
        if self.part:
            out += np.multiply(second, self.part + self.outer, out=term)
        if self.outer:
            np.add(before, after, out=term)
            out -= term if self.outer == 1 else np.multiply(term, self.outer, out=term)


def copy_window(
    source: Plane, x: float, y: float, out: Plane, outside: float, most: int, sharp: bool
) -> None:
    """Fill `out` with the window of `source` whose top-left corner is at (x, y).

    A whole position gives an exact copy, and any other is interpolated.

    Args:
        source: The plane.
        x, y: In samples. The window may reach past the plane's edges.
        out: Where the window goes.
        outside: The value for what lies past the edges.
        most: The highest value that a sample may have.
        sharp: Whether to read four samples along each axis, as luma needs, and not two.
    """
    rows, columns = _overlap(y, len(out), len(source)), _overlap(x, out.shape[1], source.shape[1])
    out[: rows.start] = out[rows.stop :] = round(outside)
    out[rows, : columns.start] = out[rows, columns.stop :] = round(outside)
    out, one = out[rows, columns], 2 ** WEIGHT_BITS[source.itemsize]
    across, down = _Taps.at(x + columns.start, one, sharp), _Taps.at(y + rows.start, one, sharp)
    if not out.size:
        return
    if not (across.part or down.part):
        _copy(source[down.whole :, across.whole :][: len(out), : out.shape[1]], out)
        return
    if _is_turned(source):
        _copy(source, source := np.empty(source.shape, source.dtype))
    _interpolate(source, across, down, out, most)


def _overlap(position: float, count: int, limit: int) -> slice:
    """Which of `count` samples from `position` on have their nearest sample in a line of `limit`."""
    start = min(max(-round(position), 0), count)
    return slice(start, max(min(limit - round(position), count), start))


def _is_turned(plane: Plane) -> bool:
    return bool(abs(plane.strides[1]) > plane.itemsize)


def _copy(source: Plane, out: Plane) -> None:
    step = TURNED_STRIP if _is_turned(source) else out.shape[1]
    for left in range(0, out.shape[1], step):
        out[:, left : left + step] = source[:, left : left + step]


def _interpolate(source: Plane, across: _Taps, down: _Taps, out: Plane, most: int) -> None:
    """Each strip is filtered as one line, in which the sample below is a row's length further on."""
    left, width = across.whole - 1, out.shape[1] + 3
    height = max(STRIP // width, 8)
    bits, clips = WEIGHT_BITS[source.itemsize], bool(across.outer or down.outer)
    kind = np.int32 if source.itemsize > 1 else np.int16 if clips else np.uint16
    early = bits if kind is np.int16 else 0  # bits to drop after the first pass, or the second would overflow
    late = 2 * bits - early
    strip, filtered, term = np.empty((3, (height + 3) * width), kind)
    before, after = max(-left, 0), max(left + width - source.shape[1], 0)
    # Dropping bits early takes half a level off on average, so the last rounding adds that back.
    rounding = 2**late - 1 if early and down.part else 2 ** (late - 1)
    for row in range(0, len(out), height):
        part = out[row : row + height]
        first, count = down.whole - 1 + row, len(part) * width
        stop = first + len(part) + 3
        inside = first >= 0 and stop <= len(source)
        rows = slice(first, stop) if inside else np.arange(first, stop).clip(0, len(source) - 1)
        read = strip[: count + 3 * width].reshape(-1, width)
        read[:, before : width - after] = source[rows, left + before : left + width - after]
        read[:, :before], read[:, width - after :] = read[:, before, None], read[:, -after - 1, None]
        vertical, both = filtered[:count], strip[: count - 3]
        down.apply(strip, width, vertical, term[:count])
        if early:
            vertical >>= early
        across.apply(vertical, 1, both, term[: count - 3])
        both += rounding
        both >>= late
        if clips:
            both.clip(kind(0), kind(most), out=both)
        part[:] = strip[:count].reshape(-1, width)[:, :-3]
