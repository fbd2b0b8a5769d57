"""Resampling a region of an image at a cost that depends on the output's size alone."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box

SMOOTHING = 0.55  # output pixels: the standard deviation of `smooth_resample`'s Gaussian
MOST_READ = 128  # input pixels that it reads along each axis of a region


def resample(
    image: NDArray[Any], region: Box, size: tuple[int, int], channels: Sequence[int] = (0,)
) -> NDArray[np.float32]:
    """`region` of an (H, W, C) image as (height, width, len(channels)), for `size` = (width, height).

    Each output pixel blends 2 x 2 input pixels: neighbours when enlarging, and pixels half an
    output pixel apart when shrinking. The image's edges are replicated.
    """
    width, height = size
    rows, down = _taps(region.y, region.height, height, image.shape[0])
    columns, across = _taps(region.x, region.width, width, image.shape[1])
    top, bottom, left, depth = rows[0, 0], rows[1, -1] + 1, columns[0, 0], len(channels)
    is_dense = bottom - top < 2 * height  # each row between the first and the last is read, and only once
    strips = image[slice(top, bottom) if is_dense else rows.ravel(), left : columns[1, -1] + 1]
    elements = ((columns - left) * image.shape[2]).repeat(depth, 1) + _tiled(tuple(channels), width)
    strips = strips.reshape(len(strips), -1)
    first, second = (strips.take(each, 1, mode="wrap") for each in elements)
    lines = _blend(first, second, across.repeat(depth))
    upper, lower = lines.take(rows - top, 0) if is_dense else lines.reshape(2, height, -1)
    return _blend(upper, lower, down[:, None]).reshape(height, width, depth)


def smooth_resample(
    image: NDArray[Any], region: Box, size: tuple[int, int], weights: Mapping[int, float]
) -> NDArray[np.float32]:
    """`region` of an (H, W, C) image as one (height, width) plane: the sum of its channels by `weights`.

    Each output pixel is a Gaussian mean of the input, so the result moves smoothly with a region that moves
    by a fraction of a pixel. It suits small sizes only.
    """
    rows, down = _gaussian_taps(region.y, region.height, size[1], image.shape[0])
    columns, across = _gaussian_taps(region.x, region.width, size[0], image.shape[1])
    patch = image[rows, columns]
    planes = np.array([patch[..., channel] for channel in weights], np.float32).reshape(len(weights), -1)
    grey = np.array([*weights.values()], np.float32).dot(planes).reshape(patch.shape[:2])
    smoothed: NDArray[np.float32] = down.dot(grey).dot(across.T)
    return smoothed


def _gaussian_taps(start: float, extent: float, count: int, limit: int) -> tuple[slice, NDArray[np.float32]]:
    """Which input pixels to read along an axis, and the (count, read) weights that each output gives them."""
    step = extent / count
    stride = math.ceil(extent / MOST_READ)
    sigma = SMOOTHING * max(step, 1)
    last = (limit - 1) // stride * stride
    first, final = start + (step - 1) / 2, start + extent - (step + 1) / 2  # the outermost outputs' centres
    low = max(int(min(first, last) - 2.5 * sigma) // stride * stride, 0)
    read = slice(low, min(int(max(final, 0) + 2.5 * sigma) + 2, limit), stride)
    scale = math.sqrt(0.5) / sigma
    centers = _ramp(count) * (step * scale) + (first - low) * scale
    if first < 0 or final > last:
        centers = centers.clip(-low * scale, (last - low) * scale)
    taps = _ramp(len(range(low, read.stop, stride))) * (stride * scale) - centers[:, None]
    taps *= taps
    np.exp(np.negative(np.minimum(taps, 30, out=taps), out=taps), out=taps)  # subnormal numbers are slow
    taps /= taps.dot(_ones(taps.shape[1]))
    return read, taps


@lru_cache(maxsize=256)
def _ramp(count: int) -> NDArray[np.float32]:
    return np.arange(count, dtype=np.float32)


@lru_cache(maxsize=256)
def _ones(count: int) -> NDArray[np.float32]:
    return np.ones((count, 1), np.float32)


def bilinear_taps(
    start: Any, extent: Any, count: int, limit: int
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The (2, count) input indices behind each output pixel along an axis, and the second one's weight.

    For N regions at once, `start` and `extent` are (N, 1), and the results (2, N, count) and (N, count).
    """
    step = extent / count
    gap = (step + 1) // 2 + (step < 1)  # half a step, rounded, and at least 1
    centers = np.arange(0.5, count) * step + (start - 0.5)
    first = np.floor(centers - (gap - 1) / 2)
    indices = np.minimum(np.maximum((first, first + gap), 0), limit - 1)
    return indices.astype(np.intp), ((centers - first) / gap).astype(np.float32)


_taps = lru_cache(maxsize=16)(bilinear_taps)  # a video's two colour planes ask for the same


@lru_cache(maxsize=64)
def _tiled(channels: tuple[int, ...], count: int) -> NDArray[np.intp]:
    return np.tile(channels, count)


def _blend(a: NDArray[Any], b: NDArray[Any], weight: NDArray[np.float32]) -> NDArray[np.float32]:
    """`weight` of the way from `a` to `b`. It may overwrite `b`."""
    start, blended = a.astype(np.float32, copy=False), b.astype(np.float32, copy=False)
    blended -= start
    blended *= weight
    blended += start
    return blended
