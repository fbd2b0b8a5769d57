"""Masks: the pixels of a frame that belong to a target."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from keepsight import mask_contours, mask_rotation
from keepsight.geometry import Box, RotatedBox
from keepsight.mask_contours import Contour, Points


class Axis(NamedTuple):
    """The ellipse that has a mask's second moments.

    Attributes:
        angle: Of its long axis, in degrees clockwise from the x axis, over -90 and up to 90. It means
            nothing where the two lengths are about equal.
        length: Its long diameter in pixels.
        width: Its short diameter in pixels.
    """

    angle: float
    length: float
    width: float


class Mask:
    """The pixels of a frame that belong to a target. Make one with `from_array` or `from_run_lengths`.

    A mask never changes. It is stored as runs along the rows, so its size goes with its outline and not with
    the frame. Two masks are equal if they have the same pixels in frames of the same size. Coordinates are
    those of boxes: pixel i covers the span from i to i + 1.
    """

    __slots__ = ("_angle", "_contours", "_frame_size", "_packed")

    def __init__(self, packed: bytes, frame_size: tuple[int, int], angle: float | None = None) -> None:
        self._packed = packed  # see `_runs`
        self._frame_size = frame_size
        self._angle = angle
        self._contours: tuple[Contour, ...] | None = None

    @classmethod
    def from_array(
        cls, pixels: ArrayLike, origin: tuple[int, int] = (0, 0), frame_size: tuple[int, int] | None = None
    ) -> "Mask":
        """The mask of the pixels that are true, or not zero.

        Args:
            pixels: (height, width): the whole frame, or a patch of it, which is cut to the frame.
            origin: The x and y of the patch's top-left pixel, as whole numbers. They may be negative.
            frame_size: The frame's width and height. By default it is the size of `pixels`.

        Raises:
            ValueError: `pixels` does not have two dimensions, or a patch has no `frame_size`.
        """
        patch = np.asarray(pixels, bool)
        if patch.ndim != 2:
            raise ValueError(f"a mask's pixels have the shape {patch.shape}; expected (height, width)")
        x, y = _whole_pair(origin, "origin")
        if frame_size is None and (x or y):
            raise ValueError(
                f"a mask's origin is {origin!r} but frame_size is None; expected (width, height)"
            )
        size = _checked_size(patch.shape[::-1] if frame_size is None else frame_size)
        patch = patch[max(-y, 0) : max(size[1] - y, 0), max(-x, 0) : max(size[0] - x, 0)]
        rows, columns = np.divmod(_edges(patch), patch.shape[1] + 1)
        runs = np.empty((len(rows) // 2, 3), _run_type(size))
        runs[:, 0] = rows[::2] + max(y, 0)
        runs[:, 1:] = columns.reshape(-1, 2) + max(x, 0)
        return cls(runs.tobytes(), size)

    @classmethod
    def from_box(cls, box: Box, frame_size: tuple[int, int]) -> "Mask":
        """The pixels of a box in a frame of (width, height), or the nearest one if it holds none."""
        left, top, right, bottom = map(round, box.clipped(frame_size).corners)
        left, top = min(left, frame_size[0] - 1), min(top, frame_size[1] - 1)
        filled = np.ones((max(bottom - top, 1), max(right - left, 1)), bool)
        return cls.from_array(filled, (left, top), frame_size)

    @classmethod
    def from_run_lengths(cls, counts: Iterable[int], frame_size: tuple[int, int]) -> "Mask":
        """The reverse of `run_lengths`, in a frame of (width, height).

        Raises:
            ValueError: The counts are not whole numbers that add up to the frame's pixels.
        """
        width, height = size = _checked_size(frame_size)
        lengths = np.asarray(list(counts))
        whole = lengths.ndim == 1 and lengths.dtype.kind in "iu" and lengths.min() >= 0
        if not whole or sum(lengths.tolist()) != width * height:
            raise ValueError(f"a mask's run lengths must be whole numbers that add up to {width} x {height}")
        if len(lengths) == 1:
            return cls(b"", size)
        inner = lengths[1 : len(lengths) // 2 * 2]  # from the first run of the target to its last
        left, before = divmod(int(lengths[0]), height)
        lengths = np.concatenate([[before], inner, [-(before + int(inner.sum())) % height]]).astype(np.int64)
        columns = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, height)
        return cls.from_array(columns.T, (left, 0), size)

    @property
    def frame_size(self) -> tuple[int, int]:
        """The frame's width and height."""
        return self._frame_size

    @property
    def area(self) -> int:
        """The number of pixels."""
        _, starts, stops = self._runs()
        return int((stops - starts).sum())

    @property
    def box(self) -> Box:
        """The smallest upright box around the pixels. It is all zeros if there are none."""
        left, top, right, bottom = self.bounds
        return Box(float(left), float(top), float(right - left), float(bottom - top))

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The left, top, right and bottom of `box` as whole numbers, for slicing."""
        if not self:
            return 0, 0, 0, 0
        rows, starts, stops = self._runs()
        return int(starts.min()), int(rows[0]), int(stops.max()), int(rows[-1]) + 1

    @property
    def rotated_box(self) -> RotatedBox:
        """The tight rotated rectangle around the pixels.

        For a mask by itself it is the one of least area, with the longer side as its width. Along a track its
        angle goes on from the frame before: see `following`.
        """
        return mask_rotation.box_at(self._runs(), self.angle) if self else RotatedBox(0.0, 0.0, 0.0, 0.0, 0.0)

    @property
    def angle(self) -> float:
        """The angle of `rotated_box`, in degrees clockwise. It counts on past a whole turn."""
        if self._angle is None:
            self._angle = mask_rotation.tightest_angle(self._runs()) if self else 0.0
        return self._angle

    @property
    def centroid(self) -> tuple[float, float]:
        """The x and y of the centre of mass. They are NaN if there are no pixels."""
        x, y = moments([self])[1:3, 0].tolist()
        return x, y

    @property
    def axis(self) -> Axis:
        """The body's long axis and its spread along and across it, from the second moments."""
        return Axis(*moments([self])[3:, 0].tolist())

    @property
    def contours(self) -> tuple[Contour, ...]:
        """Each piece's outer ring and its holes, along the pixels' edges, with the largest piece first.

        Pixels that touch only at a corner are not joined.
        """
        if self._contours is None:
            self._contours = mask_contours.trace(self._runs())
        return self._contours

    @property
    def polygons(self) -> list[Points]:
        """One (corners, 2) array of x and y for each of `contours`. Filling them gives exactly the mask.

        A hole is joined to its piece's outline by a cut of no width, since labelling formats have no holes.
        """
        return [contour.polygon() for contour in self.contours]

    def simplified(self, tolerance: float = 1.0) -> list[Points]:
        """`polygons` with fewer corners. No outline is lost, or moves by more than `tolerance` pixels."""
        return [contour.simplified(tolerance).polygon() for contour in self.contours]

    def to_array(self) -> NDArray[np.bool_]:
        """A new (height, width) array over the whole frame, true on the target."""
        return self.patch((0, 0, *self._frame_size))

    def patch(self, bounds: tuple[int, int, int, int] | None = None) -> NDArray[np.bool_]:
        """A new array of the pixels in `box`, or in other `bounds`: left, top, right and bottom."""
        left, top, right, bottom = bounds or self.bounds
        width, height = right - left, bottom - top
        runs = self._runs()
        runs = runs[:, (runs[0] >= top) & (runs[0] < bottom)]
        edges = ((runs[0] - top) * width + runs[1:].clip(left, right) - left).T.ravel()
        lengths = np.diff(edges, prepend=0, append=width * height)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(height, width)

    def run_lengths(self) -> list[int]:
        """COCO's uncompressed counts: down each column in turn, background first, then target, and so on."""
        width, height = self._frame_size
        left, top, _, bottom = self.bounds
        columns, rows = np.divmod(_edges(self.patch().T), bottom - top + 1)
        edges, times = np.unique((columns + left) * height + rows + top, return_counts=True)
        edges = edges[(times == 1) & (edges < width * height)]  # a run may go on into the next column
        counts: list[int] = np.diff(edges, prepend=0, append=width * height).tolist()
        return counts

    def following(self, angle: float | None) -> "Mask":
        """The same pixels, with a rotated box that goes on from `angle`, that of the frame before.

        The box turns by 45 degrees at most, so its sides keep their names. It turns only as far as that makes
        it tighter, and not at all on a round shape. With None, the mask is the first of its track.
        """
        if angle is None or not self:
            return self.with_angle(angle)
        return self.with_angle(mask_rotation.next_angle(self._runs(), angle))

    def with_angle(self, angle: float | None) -> "Mask":
        """The same pixels, with the rotated box at exactly this angle. This restores a saved `angle`."""
        return Mask(self._packed, self._frame_size, angle)

    def __bool__(self) -> bool:
        """Whether there are any pixels."""
        return bool(self._packed)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mask):
            return NotImplemented
        return (self._packed, self._frame_size) == (other._packed, other._frame_size)

    def __hash__(self) -> int:
        return hash((self._packed, self._frame_size))

    def __reduce__(self) -> tuple[type["Mask"], tuple[bytes, tuple[int, int], float | None]]:
        return Mask, (self._packed, self._frame_size, self._angle)

    def __repr__(self) -> str:
        return f"Mask(area={self.area}, box={tuple(map(int, self.box))}, frame_size={self._frame_size})"

    def _runs(self) -> NDArray[np.int64]:
        """(3, runs): each run's row, its first column and the column after its last, in reading order."""
        packed = np.frombuffer(self._packed, _run_type(self._frame_size))
        return packed.reshape(-1, 3).T.astype(np.int64, order="C")


def moments(masks: Sequence[Mask]) -> NDArray[np.float64]:
    """(6, masks): each one's `area`, `centroid` and `axis`. For many masks this is far quicker than those."""
    runs = [np.frombuffer(mask._packed, _run_type(mask.frame_size)) for mask in masks]
    owners = np.repeat(np.arange(len(masks)), [len(each) // 3 for each in runs] or 0)
    rows, starts, stops = np.concatenate([np.zeros(0), *runs]).reshape(-1, 3).T
    lengths, x, y = stops - starts, (starts + stops) / 2, rows + 0.5
    area = np.bincount(owners, lengths, len(masks))

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(owners, lengths * values, len(masks)) / np.maximum(area, 1)

    center = np.array([mean(x), mean(y)])
    x, y = x - center[0, owners], y - center[1, owners]
    xx, yy, xy = mean(x * x + lengths**2 / 12), mean(y * y + 1 / 12), mean(x * y)  # a bar's is length² / 12
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    angle = mask_rotation.within_half_turn(np.degrees(np.arctan2(2 * xy, xx - yy)) / 2)
    diameters = 4 * np.sqrt([middle + spread, middle - spread])
    return np.vstack([area, np.where(area > 0, center, np.nan), angle, diameters])


@lru_cache(maxsize=16)
def _run_type(frame_size: tuple[int, int]) -> np.dtype[Any]:
    """The smallest type that holds a frame's coordinates."""
    return np.min_scalar_type(max(frame_size))


def _edges(pixels: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Where runs start and stop, in turn, as row * (width + 1) + column."""
    height, width = pixels.shape
    line = np.zeros(height * (width + 1) + 1, bool)
    line[1:].reshape(height, width + 1)[:, :width] = pixels
    return np.flatnonzero(line[1:] != line[:-1])


def _whole_pair(values: tuple[int, ...], name: str) -> tuple[int, int]:
    try:
        first, second = values
        if (int(first), int(second)) == (first, second):
            return int(first), int(second)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"a mask's {name} is {values!r}; expected two whole numbers")


def _checked_size(frame_size: tuple[int, ...]) -> tuple[int, int]:
    size = _whole_pair(frame_size, "frame_size")
    if min(size) < 1:
        raise ValueError(f"a mask's frame_size is {frame_size!r}; expected a width and a height of 1 or more")
    return size
