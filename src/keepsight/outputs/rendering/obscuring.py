"""Replacing a region's pixels with ones from which they cannot be worked out again.

A blur by convolution keeps a value for every pixel, and can be partly undone. Here a region is reduced to a
few cells, and only those are drawn. A cell is a Gaussian mean: unlike a plain mean over a square, it holds
next to nothing of the detail that could be pieced together as the target moves across the cells.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.video.canvas import BLACK, Canvas
from keepsight.video.planes import Plane

STYLES = ("blur", "pixelate", "fill")
TARGET_CELLS = 3  # at most, along the target's longer side
REGION_CELLS = 8  # at most, along the region's; a lost target may have come closer
LEAST_CELL = 4  # pixels
SIGMA = 0.5  # cells
SAMPLES = 24  # that are read along each cell, at least
STRIP = 64  # rows that are drawn at once, so that they stay in the processor's cache


def obscure(
    canvas: Canvas, region: Box, extent: float, style: str, shape: NDArray[np.bool_] | None = None
) -> None:
    """Hide a region in all three planes.

    Args:
        canvas: The picture.
        region: Inside it, with even edges.
        extent: The longer side, in pixels, of what is to be hidden.
        style: One of `STYLES`.
        shape: Which of the region's 2 x 2 blocks to hide, if not all.
    """
    left, top, right, bottom = map(int, region.corners)
    cell = max(extent / TARGET_CELLS, max(region.size) / REGION_CELLS, LEAST_CELL)
    columns, rows = (max(int(side / cell), 1) for side in region.size)
    blacks = canvas.format.samples(BLACK).round()
    for plane, (across, down), black in zip(canvas.planes, canvas.format.steps, blacks, strict=True):
        patch = plane[top // down : bottom // down, left // across : right // across]
        hidden = patch if shape is None else np.empty_like(patch)
        if style == "fill":
            hidden[:] = black
        else:
            (_draw_smooth if style == "blur" else _draw_blocks)(_cells(patch, rows, columns), hidden)
        if shape is not None:
            np.copyto(patch, hidden, where=shape.repeat(2 // down, 0).repeat(2 // across, 1))


def _cells(patch: Plane, rows: int, columns: int) -> NDArray[np.float32]:
    down, across = (
        max(side // (SAMPLES * n), 1) for side, n in zip(patch.shape, (rows, columns), strict=True)
    )
    read = patch[down // 2 :: down, across // 2 :: across].astype(np.float32)
    above, beside = _gaussians(read.shape[0], rows), _gaussians(read.shape[1], columns)
    return np.asarray(((above / above.sum(0)).T @ read @ (beside / beside.sum(0))).round())


def _draw_smooth(cells: NDArray[np.float32], out: Plane) -> None:
    above, beside = _gaussians(out.shape[0], cells.shape[0]), _gaussians(out.shape[1], cells.shape[1])
    lines = (cells + 0.5) @ (beside / beside.sum(1, keepdims=True)).T
    above = above / above.sum(1, keepdims=True)
    for top in range(0, len(out), STRIP):
        out[top : top + STRIP] = above[top : top + STRIP] @ lines


def _draw_blocks(cells: NDArray[np.float32], out: Plane) -> None:
    lines = cells.astype(out.dtype)[:, np.arange(out.shape[1]) * cells.shape[1] // out.shape[1]]
    for row, line in enumerate(lines):
        out[math.ceil(row * len(out) / len(cells)) : math.ceil((row + 1) * len(out) / len(cells))] = line


@lru_cache(maxsize=32)
def _gaussians(samples: int, cells: int) -> NDArray[np.float32]:
    """(samples, cells): how near each sample of a line is to each cell's centre."""
    offsets = (np.arange(0.5, samples) * cells / samples)[:, None] - np.arange(0.5, cells)
    return np.asarray(np.exp(np.maximum(-0.5 * (offsets / SIGMA) ** 2, -30)), np.float32)  # no subnormals
