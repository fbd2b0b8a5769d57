"""Finding one point of a target on every frame, far more steadily than its box does.

A template is aligned to each frame by Lucas and Kanade's method, in position, scale, angle and brightness.
Points are complex numbers, x + iy, so that one product scales and turns them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.geometry import Box
from keepsight.video.planes import Plane

SAMPLES = 48  # of the template, along each side of the box
SEARCH_RADIUS = SAMPLES // 4  # samples, for the coarse match
CONTEXT = 1.5  # box sides that are read from each frame: the template's, and the coarse match's reach
MOST_STEPS = 12
REWEIGHTED_STEPS = 3  # later steps keep the weights, which have settled by then
CONVERGED = 0.02  # of a reduced pixel
MATCH = 0.6  # the correlation under which an alignment is not believed
RENEWAL = 0.9  # the correlation under which the template is taken again; errors add up only then
SLACK = 0.2  # box sides by which the point may stray from the box's centre, before it is drawn back
RETURN = 0.2  # the share of the way back that it goes on each frame
Floats = NDArray[np.float32]
_LINE = np.linspace(-0.5, 0.5, SAMPLES, dtype=np.float32)
_STEP = 1 / (SAMPLES - 1)
_RADII = np.hypot(*np.meshgrid(_LINE, _LINE))
_DISC = _RADII < 0.47  # only these samples count, since a box's corners hold background
_TAPER = np.cos(np.pi * _RADII[_DISC]) ** 2
_TAPER /= _TAPER.sum()
_NEAR = np.arange(-SEARCH_RADIUS, SEARCH_RADIUS + 1)


class _Pose(NamedTuple):
    point: complex
    similarity: complex = 1


class _Patch:
    """The luma in a box, reduced by a whole factor, and smoothed."""

    def __init__(self, luma: Plane, box: Box, factor: int) -> None:
        self._factor = factor
        limits = np.array(luma.shape[::-1])
        start = (np.array(box.corners[:2]) - 4).clip(0, limits - 1).astype(int)
        stop = (np.array(box.corners[2:]) + 4).clip(start + 1, limits).astype(int)
        read = luma[start[1] : stop[1], start[0] : stop[0]]
        image = Image.fromarray(np.ascontiguousarray(read, np.float32 if read.itemsize > 1 else None))
        reduced = np.asarray(image.reduce(factor))
        for axis, length in enumerate(reduced.shape):
            reduced = reduced.take(np.arange(-3, length + 3), axis, mode="clip")
        height, self._width = reduced.shape
        values = reduced.astype(np.float32).ravel()  # as one line, which is quicker to filter
        for step in (1, self._width) * 4:  # a binomial filter, near a Gaussian of one sample
            values = values[step:] + values[:-step]
        self._values, self._limits = values / 256, (self._width - 5.001, height - 5.001)
        self._origin = complex(*start) - factor * (0.5 + 0.5j)  # the centre of the first value

    def sample(self, pose: _Pose, grid: NDArray[np.complex64]) -> Floats:
        """At the grid's points in that pose. Bilinear, with the edges replicated."""
        places = grid * complex(pose.similarity / self._factor) + (pose.point - self._origin) / self._factor
        x, y = places.real.clip(0, self._limits[0]), places.imag.clip(0, self._limits[1])
        left, top = np.floor(x), np.floor(y)
        first = (top * self._width + left).astype(np.intp)
        a, b, c, d = (self._values[step:].take(first) for step in (0, 1, self._width, self._width + 1))
        x -= left
        upper, lower = a + (b - a) * x, c + (d - c) * x
        return np.asarray(upper + (lower - upper) * (y - top))


class _Template:
    def __init__(self, luma: Plane, point: complex, box: Box) -> None:
        width, height = self._size = float(box.width), float(box.height)
        self._factor = max(int(math.sqrt(box.area) / SAMPLES), 1)
        square = width * _LINE + 1j * height * _LINE[:, None]
        self._grid = grid = square[_DISC]
        samples = self._patch(luma, _Pose(point)).sample(_Pose(point), square)
        slopes = np.array(np.gradient(samples, height * _STEP, width * _STEP))
        self._values, contrast = _normalized(samples[_DISC])
        down, across = (each[_DISC] / contrast for each in slopes)
        self._radius = math.sqrt(box.area) / 2
        turned = (across + 1j * down) * grid.conj() / self._radius  # the change with scale, and with angle
        self._basis = np.array([across, down, turned.real, turned.imag, self._values, np.ones_like(down)])
        self._spectrum = _spectrum(self._values).conj()

    def align(self, luma: Plane, pose: _Pose) -> tuple[_Pose, float]:
        """The best pose near `pose`, and its correlation with the template."""
        patch = self._patch(luma, pose)
        values, _ = _normalized(patch.sample(pose, self._grid))
        scores = np.fft.irfft2(_spectrum(values) * self._spectrum)
        row, column = divmod(int(scores[_NEAR][:, _NEAR].argmax()), len(_NEAR))
        shift = complex(_NEAR[column] * self._size[0], _NEAR[row] * self._size[1]) * _STEP
        return self._refined(patch, _Pose(pose.point + pose.similarity * shift, pose.similarity))

    def _patch(self, luma: Plane, pose: _Pose) -> _Patch:
        box = Box.around((pose.point.real, pose.point.imag), self._size)
        return _Patch(luma, box.scaled(CONTEXT * abs(pose.similarity)), self._factor)

    def _refined(self, patch: _Patch, pose: _Pose) -> tuple[_Pose, float]:
        point, similarity = pose
        for step in range(MOST_STEPS):
            values, _ = _normalized(patch.sample(_Pose(point, similarity), self._grid))
            error = values - self._values
            if step < REWEIGHTED_STEPS:
                # Cauchy's weights discount what moves otherwise, such as background or a passer-by.
                weighted = self._basis * (_TAPER / (1 + (error / (2 * (_TAPER @ np.abs(error)) + 0.01)) ** 2))
                normal = weighted @ self._basis.T
                damping = 1e-3 * (normal[0, 0] + normal[1, 1]) + 1e-12  # a plain disc has no angle to find
                inverse = np.linalg.inv(normal + damping * np.eye(6))
            x, y, scale, angle, _, _ = (inverse @ (weighted @ error)).tolist()
            point -= similarity * complex(x, y)
            similarity *= 1 - complex(scale, angle) / self._radius
            if math.hypot(x, y) < CONVERGED * self._factor or not 0.5 < abs(similarity) < 2:
                break
        return _Pose(point, similarity), float(_TAPER @ (values * self._values))


class Registration:
    """Follows the point that is at the centre of the first box."""

    def __init__(self) -> None:
        self._template: _Template | None = None
        self._similarity, self._offset = 1 + 0j, 0j  # the offset is from the box's centre to the point

    def locate(self, luma: Plane, box: Box) -> NDArray[np.float64]:
        """The point's x and y on the next frame. Where the picture gives no answer, it moves with the box."""
        center = complex(*box.center)
        pose, correlation = _Pose(center + self._offset, self._similarity), 0.0
        if self._template is not None:
            found, correlation = self._template.align(luma, pose)
            moved = found.point - pose.point
            if correlation >= MATCH and abs(moved.real) < box.width / 2 and abs(moved.imag) < box.height / 2:
                pose = found
            else:
                correlation = 0.0
        offset, slack = pose.point - center, SLACK * np.array(box.size)
        excess = offset - complex(*np.clip((offset.real, offset.imag), -slack, slack))
        self._offset, self._similarity = offset - RETURN * excess, pose.similarity
        point = center + self._offset
        if excess or correlation < RENEWAL or not 0.8 < abs(pose.similarity) < 1.25:
            self._template, self._similarity = _Template(luma, point, box), 1
        return np.array([point.real, point.imag])


def _normalized(values: Floats) -> tuple[Floats, float]:
    """With a mean of 0 and a deviation of 1; and the deviation that they had."""
    deviations = values - _TAPER @ values
    contrast = math.sqrt(_TAPER @ deviations**2) + 1e-3
    return np.asarray(deviations / contrast), contrast


def _spectrum(values: Floats) -> NDArray[np.complex128]:
    square = np.zeros((SAMPLES, SAMPLES))
    square[_DISC] = values * np.sqrt(_TAPER)
    return np.fft.rfft2(square)
