"""Reading a position from a map of scores."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

UPSAMPLING = 8


def highest_cell(scores: NDArray[Any]) -> tuple[int, int]:
    """The column and row of a (rows, columns) map's maximum."""
    row, column = divmod(int(scores.argmax()), scores.shape[1])
    return column, row


def parabolic_peak(scores: NDArray[Any], cell: tuple[int, int]) -> tuple[float, float]:
    """The x and y, in cells, at the top of a parabola through `cell` and its neighbours on each axis."""
    column, row = cell
    return column + _parabola_offset(scores[row], column), row + _parabola_offset(scores[:, column], row)


def _parabola_offset(line: NDArray[Any], index: int) -> float:
    if not 0 < index < len(line) - 1:
        return 0.0
    before, middle, after = line[index - 1 : index + 2].tolist()
    curvature = 2 * middle - before - after
    return float(min(max((after - before) / (2 * curvature), -0.5), 0.5)) if curvature > 0 else 0.0


def center_of_mass(scores: NDArray[Any], cell: tuple[int, int], radius: int = 2) -> tuple[float, float]:
    """The x and y, in cells, of the positive scores within `radius` of `cell`, on a map that wraps around."""
    columns, rows = (np.arange(middle - radius, middle + radius + 1) for middle in cell)
    mass = np.maximum(scores.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap"), 0) + 1e-12
    return float(np.average(columns, weights=mass.sum(0))), float(np.average(rows, weights=mass.sum(1)))


def interpolated_peak(scores: NDArray[Any]) -> tuple[tuple[float, float], float]:
    """The maximum of a periodic (rows, columns) map, between cells, from its Fourier series.

    Returns:
        The peak's x and y in cells, and its height.
    """
    fine = _upsampling_matrix(scores.shape[0]) @ scores @ _upsampling_matrix(scores.shape[1]).T
    column, row = highest_cell(fine)
    x, y = parabolic_peak(fine, (column, row))
    return (x / UPSAMPLING, y / UPSAMPLING), float(fine[row, column])


@cache
def _upsampling_matrix(cells: int) -> NDArray[np.float32]:
    """The matrix that takes a periodic signal to UPSAMPLING times as many samples."""
    offsets = np.arange(cells * UPSAMPLING)[:, None] / UPSAMPLING - np.arange(cells)
    waves = np.cos(2 * np.pi * offsets[..., None] * np.fft.fftfreq(cells))
    return np.asarray(waves.mean(-1), np.float32)
