"""Reading a position from a map of scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def highest_cell(scores: NDArray[Any]) -> tuple[int, int]:
    """The column and row of a (rows, columns) map's maximum."""
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    return column, row


def parabolic_peak(scores: NDArray[Any], cell: tuple[int, int]) -> tuple[float, float]:
    """The x and y, in cells, at the top of a parabola through `cell` and its neighbours on each axis."""
    column, row = cell
    return column + _vertex(scores[row], column), row + _vertex(scores[:, column], row)


def _vertex(line: NDArray[Any], index: int) -> float:
    if not 0 < index < len(line) - 1:
        return 0.0
    before, middle, after = line[index - 1 : index + 2].tolist()
    curvature = 2 * middle - before - after
    return float(np.clip((after - before) / (2 * curvature), -0.5, 0.5)) if curvature > 0 else 0.0
