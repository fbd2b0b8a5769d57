"""A mask's outlines, traced along the edges of its pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]  # (corners, 2): x and y. The last corner joins the first


class Contour(NamedTuple):
    """One piece of a mask. Each ring is a (corners, 2) array of x and y.

    Attributes:
        outer: The ring around the piece, clockwise on the screen.
        holes: The ring around each hole, anticlockwise.
    """

    outer: Points
    holes: tuple[Points, ...]

    def simplified(self, tolerance: float = 1.0) -> "Contour":
        """The piece with fewer corners, and no ring moved by more than `tolerance` pixels."""
        if not tolerance >= 0:
            raise ValueError(f"tolerance is {tolerance!r}; expected a number of pixels, 0 or more")
        return Contour(_simplify(self.outer, tolerance), tuple(_simplify(h, tolerance) for h in self.holes))

    def polygon(self) -> Points:
        """One ring, in which a cut of no width leads to each hole from the nearest corner and back."""
        ring = self.outer.copy()
        for hole in sorted(self.holes, key=lambda hole: float(hole[0, 1])):
            at = int(np.square(ring - hole[0]).sum(1).argmin())
            ring = np.concatenate([ring[: at + 1], hole, hole[:1], ring[at:]])
        return ring


def trace(runs: NDArray[np.int64]) -> tuple[Contour, ...]:
    """The 4-connected pieces of (3, runs) rows, starts and stops in reading order, largest first."""
    if not runs.size:
        return ()
    # Side 2i is the left of run i and leads up; side 2i + 1 is its right and leads down.
    x, row = runs[1:].T.ravel(), runs[0].repeat(2)
    is_left = 1 - np.arange(len(x)) % 2
    tails, heads = np.stack([x, row + is_left], 1), np.stack([x, row + 1 - is_left], 1)
    # Along each line between two rows, the sides' ends pair off from the left, each head with a tail.
    # Where two pixels touch at a corner, taking the right side first keeps them apart.
    ends = np.concatenate([heads, tails])
    pairs = np.lexsort((np.tile(is_left, 2), ends[:, 0], ends[:, 1])).reshape(-1, 2)
    following = np.empty(len(x), np.int64)
    following[pairs.min(1)] = pairs.max(1) - len(x)

    successors, piece_of = following.tolist(), [-1] * len(x)
    pieces: list[list[Points]] = []
    for first in range(len(x)):
        if piece_of[first] >= 0:
            continue
        # An outer ring is first met at a left side. A hole is met at the right side of a run of its piece.
        piece = piece_of[first - 1] if first % 2 else len(pieces)
        if piece == len(pieces):
            pieces.append([])
        sides, side = [], first
        while piece_of[side] < 0:
            piece_of[side] = piece
            sides.append(side)
            side = successors[side]
        path = np.stack([tails[sides], heads[sides]], 1).reshape(-1, 2)
        turns = np.repeat(path[::2, 0] != np.roll(path[::2, 0], 1), 2)
        pieces[piece] += _simple_rings(path[np.roll(turns, -1)])
    by_area = [sorted(rings, key=_signed_area, reverse=True) for rings in pieces]
    by_area.sort(key=lambda rings: -sum(map(_signed_area, rings)))
    return tuple(Contour(rings[0], tuple(rings[1:])) for rings in by_area)


def _simple_rings(corners: NDArray[np.int64]) -> list[Points]:
    """Cut a ring wherever it touches itself. Each part starts at its first corner in reading order."""
    loops: list[list[tuple[int, int]]] = []
    path: dict[tuple[int, int], None] = {}
    for x, y in corners.tolist():
        if (y, x) in path:
            loop = [path.popitem()[0]]
            while loop[-1] != (y, x):
                loop.append(path.popitem()[0])
            loops.append(loop[::-1])
        path[y, x] = None
    rings = []
    for loop in [*loops, list(path)]:
        first = loop.index(min(loop))
        rings.append(np.array([(x, y) for y, x in loop[first:] + loop[:first]], np.float64))
        rings[-1].flags.writeable = False  # a mask keeps its contours
    return rings


def _signed_area(ring: Points) -> float:
    """Positive for a ring that runs clockwise on the screen."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _simplify(ring: Points, tolerance: float) -> Points:
    """Douglas and Peucker's method, on all stretches at once. Each half of a ring keeps a corner."""
    points = np.append(ring @ [1, 1j], ring[0] @ [1, 1j])
    kept = np.zeros(len(points), bool)
    kept[[0, np.abs(points - points[0]).argmax(), -1]] = True
    limit = 0.0
    while True:
        ends, stretch = np.flatnonzero(kept), np.cumsum(kept[:-1]) - 1
        chord, offset = np.diff(points[ends])[stretch], points[:-1] - points[ends][stretch]
        distance = np.abs(offset - chord * (offset / chord).real.clip(0, 1))
        farthest = np.lexsort((-distance, stretch))[ends[:-1]]
        farthest = farthest[distance[farthest] > limit]
        if not len(farthest):
            return ring[kept[:-1]]
        kept[farthest], limit = True, tolerance
