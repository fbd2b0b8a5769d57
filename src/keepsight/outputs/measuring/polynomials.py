"""Least-squares polynomials of time, for many windows of a path at once."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
STRIDE = 0.4  # the most between neighbouring windows, as a share of their width


class Runs(NamedTuple):
    """Ranges of samples, each from a start up to but not including a stop."""

    starts: Indices
    stops: Indices

    @classmethod
    def from_starts(cls, is_start: Flags) -> "Runs":
        """The runs that cover all samples, given which samples begin one. The first must."""
        starts = np.flatnonzero(is_start)
        return cls(starts, np.append(starts, len(is_start))[1:])

    @property
    def lengths(self) -> Indices:
        return self.stops - self.starts

    def where(self, kept: Flags) -> "Runs":
        """Only the runs that are `kept`."""
        return Runs(self.starts[kept], self.stops[kept])

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each run's value, once for each of its samples."""
        return np.repeat(values, self.lengths, axis=-1)

    def samples(self) -> Indices:
        """The samples of all runs, one run after another."""
        shifts: Indices = self.spread(self.stops - self.lengths.cumsum())
        return shifts + np.arange(len(shifts))

    def windows(self, width: int) -> "Runs":
        """Windows of `width`, or a whole run if it is shorter, that overlap and reach each run's ends."""
        slack = np.maximum(self.lengths - width, 0)
        counts = np.ceil(slack / (STRIDE * width)).astype(np.intp) + 1
        order = Runs(np.zeros_like(counts), counts)
        offsets = order.samples() * order.spread(slack / np.maximum(counts - 1, 1))
        starts = order.spread(self.starts) + offsets.round().astype(np.intp)
        return Runs(starts, starts + order.spread(self.lengths - slack))

    def neighbourhoods(self, width: int) -> "Runs":
        """For each sample, the `width` samples of its run that are nearest to it, or the whole run."""
        first, stop = self.spread(self.starts), self.spread(self.stops)
        starts = np.maximum(np.minimum(self.samples() - width // 2, stop - width), first)
        return Runs(starts, np.minimum(starts + width, stop))

    def sums(self, values: NDArray[Any]) -> Floats:
        """The sum over each run."""
        totals = np.zeros(len(values) + 1)
        totals[1:] = values
        totals.cumsum(out=totals)
        return totals[self.stops] - totals[self.starts]


class Polynomials:
    """One polynomial for each window, whose degree rises as `degrees` is iterated.

    The basis is orthogonal over each window's own times (Forsythe's recurrence), so no system is solved, and
    one more degree is one more term. Arrays are (width, windows), or (2, width, windows) for x and y.

    Args:
        time: (samples,) seconds.
        position: (2, samples) pixels.
        windows: Where to fit. They may overlap, and differ in length.
        derivatives: Whether to keep `velocity`, `acceleration` and `velocity_gain` too.
    """

    def __init__(self, time: Floats, position: Floats, windows: Runs, derivatives: bool = False) -> None:
        self._counts = windows.lengths
        samples = windows.starts + np.arange(self._counts.max(initial=1))[:, None]
        self._counted = samples < windows.stops
        self.samples = np.minimum(samples, windows.stops - 1)
        first, last = time[windows.starts], time[windows.stops - 1]
        self._rate = 2 / np.where(last > first, last - first, 1)
        precision: Any = np.float64 if derivatives else np.float32  # quicker, and enough to compare fits
        self._time: Floats = np.asarray((time[self.samples] - first) * self._rate - 1, precision)  # -1 to 1
        self._derivatives, self._sample_count = derivatives, len(time)
        points = position.take(self.samples, axis=1)
        self.residual = np.subtract(points, points[:, :1], out=np.empty(points.shape, precision))
        self.residual *= self._counted
        self.leverage = np.zeros_like(self._time)  # how much a sample moves its own fitted value
        if derivatives:
            self.velocity, self.acceleration = np.zeros((2, *self.residual.shape))
            self.velocity_gain = np.zeros_like(self._time)  # the velocity's variance over the noise's

    def degrees(self, highest: int) -> Iterator[int]:
        """Fit each degree from 0 in turn. A window of n samples stays at degree n - 1."""
        basis = np.zeros(
            (3 if self._derivatives else 1, *self._time.shape), self._time.dtype
        )  # and derivatives
        basis[0] = self._counted
        previous, previous_scale = np.zeros_like(basis), np.zeros_like(self._time[0])
        for degree in range(highest + 1):
            squares = basis[0] ** 2
            norm = squares.sum(0)
            scale = np.divide(1, norm, out=np.zeros_like(norm), where=self._counts > degree)
            coefficient = (np.einsum("aij,ij->aj", self.residual, basis[0]) * scale)[:, None]
            self.residual -= coefficient * basis[0]
            self.leverage += squares * scale
            if self._derivatives and degree:
                self.velocity += coefficient * basis[1]
                self.acceleration += coefficient * basis[2]
                self.velocity_gain += basis[1] ** 2 * scale
            yield degree
            if degree < highest:
                following = (self._time - np.einsum("ij,ij->j", squares, self._time) * scale) * basis
                previous *= norm * previous_scale
                following -= previous
                if self._derivatives:
                    following[1] += self._rate * basis[0]
                    following[2] += 2 * self._rate * basis[1]
                previous, previous_scale, basis = basis, scale, following

    def fit(self, degree: int) -> Self:
        """Go straight to `degree`."""
        deque(self.degrees(degree), maxlen=0)
        return self

    def errors(self) -> Floats:
        """Each window's sum of squared residuals."""
        errors: Floats = np.einsum("aij,aij->j", self.residual, self.residual)
        return errors

    def blended(self, values: Floats) -> Floats:
        """(rows, samples): each sample's mean over its windows, of which those centred on it count most."""
        rows = (values * self._weights).reshape(-1, self.samples.size)
        return np.stack([np.bincount(self.samples.ravel(), row, self._sample_count) for row in rows])

    @cached_property
    def _weights(self) -> Floats:
        taper = (1.05 - self._time**2).astype(np.float64) ** 2 * self._counted
        weights: Floats = taper / np.bincount(self.samples.ravel(), taper.ravel())[self.samples]
        return weights
