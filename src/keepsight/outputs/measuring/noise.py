"""How much a path jitters, estimated from the path itself."""

from typing import NamedTuple

import numpy as np

from keepsight.outputs.measuring.polynomials import Floats, Indices, Runs

ORDER = 4  # of the differences, which cancel any motion up to a cubic
BLOCK = 64  # differences in each local estimate
LEAST_NOISE = 0.003  # pixels: the rounding of a saved track
WANDER = 0.02  # of a box's size
LEAST_WANDER = 0.6  # pixels
MOST_WANDER = 5.0  # deviations of the jitter
WHOLE_PIXEL_VARIANCE = 1 / 12


class Noise(NamedTuple):
    """A tracker's error at each sample, as variances along one axis, in square pixels.

    Attributes:
        jitter: The part that changes from one frame to the next.
        wander: The most that it is taken to be over many frames. A box drifts about on its target as the
            background changes, which no path can tell from real motion of that size.
    """

    jitter: Floats
    wander: Floats

    @property
    def deviation(self) -> Floats:
        """How far a still target's box may typically stray along one axis, in pixels."""
        return np.sqrt(self.wander)

    def over(self, width: int) -> Floats:
        """The variance that a fit over `width` samples meets. It grows as a random walk's does."""
        variance: Floats = np.minimum(self.jitter * max(width / (ORDER + 1), 1) ** 2, self.wander)
        return variance


def estimate_noise(time: Floats, position: Floats, box_size: Floats, spans: Runs) -> Noise:
    """The noise of a path of (2, samples) pixels, which is the centre of boxes of this size."""
    jitter = _jitter(time, position, spans)
    wander = np.maximum(WANDER * box_size, LEAST_WANDER) ** 2
    return Noise(jitter, wander.clip(jitter, MOST_WANDER**2 * jitter))


def _jitter(time: Floats, position: Floats, spans: Runs) -> Floats:
    """The whole track's, or more where the track is rougher, as it often is while the target moves."""
    first = Runs(spans.starts, np.maximum(spans.stops - ORDER, spans.starts)).samples()
    if not len(first):
        return np.full(len(time), LEAST_NOISE**2)
    squares = (_differences(time, position, first + np.arange(ORDER + 1)[:, None]) ** 2).mean(0)
    # With boxes in whole pixels, most differences are 0, which hides the rounding.
    is_rounded = not (2 * position % 1).any() and squares.max() > LEAST_NOISE**2
    least = max(float(_robust_mean(squares)), WHOLE_PIXEL_VARIANCE if is_rounded else LEAST_NOISE**2)
    width = min(BLOCK, len(first))
    starts = np.linspace(0, len(first) - width, 2 * len(first) // width - 1).astype(np.intp)
    local = _robust_mean(squares[starts[:, None] + np.arange(width)])
    variance: Floats = np.interp(np.arange(len(time)), first[starts + width // 2], np.maximum(local, least))
    return variance


def _differences(time: Floats, position: Floats, samples: Indices) -> Floats:
    """Divided differences of (ORDER + 1, n) samples, scaled so that noise keeps its variance."""
    times = time[samples]
    gaps = (times[:, None] - times) / (times[-1] - times[0]) + np.eye(ORDER + 1)[..., None]
    weights = 1 / gaps.prod(1)
    scaled: Floats = np.einsum("aij,ij->aj", position[:, samples], weights / np.sqrt((weights**2).sum(0)))
    return scaled


def _robust_mean(squares: Floats) -> Floats:
    """Along the last axis, without the large values at bounces, which may be half of them."""
    mean: Floats = np.quantile(squares, 0.25, -1) / np.log(4 / 3)  # as for an exponential distribution
    for _ in range(3):
        mean = np.mean(squares, -1, where=squares <= 9 * mean[..., None])
    return mean
