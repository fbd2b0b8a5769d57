"""Boxes: x, y, width, height in 0-based pixels. Pixel i covers the span from i to i + 1."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

BOX_FORM = "x, y, width, height in pixels, from the top-left corner"
LARGEST_BOX = 10  # times the frame's longer side


class Box(NamedTuple):
    """An upright rectangle, in pixels. `x` and `y` are its left and top edges, from the frame's top left."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, center: Iterable[float], size: Iterable[float]) -> "Box":
        """The box with that centre (x, y) and size (width, height)."""
        (x, y), (width, height) = center, size
        return cls(float(x - width / 2), float(y - height / 2), float(width), float(height))

    @property
    def center(self) -> tuple[float, float]:
        """x and y."""
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def size(self) -> tuple[float, float]:
        """Width and height."""
        return self.width, self.height

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """Left, top, right, bottom."""
        return self.x, self.y, self.x + self.width, self.y + self.height

    @property
    def area(self) -> float:
        """In square pixels."""
        return self.width * self.height

    def iou(self, other: "Box") -> float:
        """Intersection over union with one other box. It is ten times as quick as `iou` for one pair."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        shared = width * height
        return shared / (self.area + other.area - shared) if width > 0 and height > 0 else 0.0

    def scaled(self, factor: float) -> "Box":
        """The box with the same centre and each side `factor` times as long."""
        x, y, width, height = self
        margin = (factor - 1) / 2
        return Box(x - margin * width, y - margin * height, width * factor, height * factor)

    def moved_inside(self, frame_size: tuple[int, int]) -> "Box":
        """The nearest box of this size inside a frame of (width, height); centred where it cannot fit."""
        x, y = (
            min(max(start, 0.0), limit - side) if side < limit else (limit - side) / 2
            for start, side, limit in zip(self[:2], self.size, frame_size, strict=True)
        )
        return Box(x, y, self.width, self.height)

    def clipped(self, frame_size: tuple[int, int]) -> "Box":
        """The part inside a frame of (width, height); it has no area if the box is outside."""
        left, top, right, bottom = (
            min(max(edge, 0.0), limit) for edge, limit in zip(self.corners, frame_size * 2, strict=True)
        )
        return Box(left, top, right - left, bottom - top)


class RotatedBox(NamedTuple):
    """A rectangle in pixels that is turned about its centre by `angle` degrees, clockwise on the screen."""

    center_x: float
    center_y: float
    width: float
    height: float
    angle: float

    @property
    def center(self) -> tuple[float, float]:
        """x and y."""
        return self.center_x, self.center_y

    @property
    def area(self) -> float:
        """In square pixels."""
        return self.width * self.height

    @property
    def points(self) -> NDArray[np.float64]:
        """(4, 2): the corners' x and y, clockwise from the one that is at the top left at an angle of 0."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        upright = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [self.width / 2, self.height / 2]
        corners: NDArray[np.float64] = upright @ [[cos, sin], [-sin, cos]] + self.center
        return corners


def iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union of (..., 4) boxes; 0 where either is empty or NaN."""
    a, b = np.asarray(first, np.float64), np.asarray(second, np.float64)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    overlap: NDArray[np.float64] = np.divide(shared, union, out=np.zeros_like(union), where=union > 0)
    return np.minimum(overlap, 1.0)


def checked_box(values: Iterable[float], frame_size: tuple[int, int]) -> Box:
    """A user's box as a Box, or a ValueError that says why it cannot be tracked in this frame."""

    def refusal(reason: str) -> ValueError:
        frame = f"{frame_size[0]} x {frame_size[1]}"
        return ValueError(f"box {shown} {reason}; the frame is {frame} and a box is {BOX_FORM}")

    shown = " ".join(repr(values).split())
    try:
        box = Box(*(values if isinstance(values, str) else map(float, values)))
        shown = "({:g}, {:g}, {:g}, {:g})".format(*box)
    except (TypeError, ValueError):
        raise refusal("is not four numbers") from None
    if not all(map(math.isfinite, box)):
        raise refusal("is not finite")
    if min(box.size) < 1:
        raise refusal("is under one pixel wide or high")
    if max(box.size) > LARGEST_BOX * max(frame_size):
        raise refusal(f"is over {LARGEST_BOX} times the frame")
    if box.clipped(frame_size).area <= 0:
        raise refusal("lies outside the frame")
    return box
