"""Finds where a path is not smooth: a bounce, a sudden start or stop, a jump, or one stray sample."""

import numpy as np

from keepsight.outputs.measuring.noise import Noise
from keepsight.outputs.measuring.polynomials import Flags, Floats, Indices, Polynomials, Runs

REACHES = (4, 8, 16, 32)  # samples on each side. Near bounces need a short one, and gentle bounces a long one
LEAST_SIDE = 3  # samples, for a parabola
EVIDENCE = 25.0  # noise variances by which two parabolas must beat one smooth curve
UNEXPLAINED = 0.2  # the most that they may leave, beyond noise, of that curve's error
SUSPECT = 2.5  # deviations by which a sample and its neighbours must miss a smooth curve to be tested


def without_glitches(time: Floats, position: Floats, variance: Floats, spans: Runs) -> Floats:
    """`position`, with each sample that alone lies far off its neighbours' parabola put back on it."""
    suspects, around = _suspects(time, position, variance, spans, REACHES[0])
    if not len(suspects):
        return position
    fits = Polynomials(time, position, around).fit(2)
    place = suspects - around.starts, np.arange(len(suspects))
    residual = fits.residual[:, *place]
    miss = residual / (1 - fits.leverage[place])  # from the parabola that is fitted without it
    explained = (miss * residual).sum(0) / variance[suspects]
    rest = fits.errors() / variance[suspects] - explained
    is_glitch = (explained > EVIDENCE) & (
        rest - _most_noise(around.lengths - 4) < UNEXPLAINED / 2 * explained
    )
    mended = position.copy()
    mended[:, suspects[is_glitch]] -= miss[:, is_glitch]
    return mended


def with_breaks(time: Floats, position: Floats, noise: Noise, is_start: Flags) -> Flags:
    """`is_start`, which marks the first sample of each span, with the first after each break marked too."""
    is_start = is_start.copy()
    for reach in REACHES:
        variance = noise.over(2 * reach + 1)
        suspects, around = _suspects(time, position, variance, Runs.from_starts(is_start), reach)
        if len(suspects):
            is_start[_confirmed(time, position, variance, suspects, around)] = True
    return is_start


def _suspects(
    time: Floats, position: Floats, variance: Floats, pieces: Runs, reach: int
) -> tuple[Indices, Runs]:
    """The samples that a smooth curve misses by more than noise and than those nearby, with their windows."""
    fits = Polynomials(time, position, pieces.windows(2 * reach + 1)).fit(4)
    residual = fits.blended(fits.residual)
    side = reach // 8
    kernel = np.ones(2 * side + 1)
    miss = sum(np.convolve(axis, kernel)[side : side + len(time)] ** 2 for axis in residual) / len(kernel)
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(miss, reach // 2), reach + 1)
    large = np.flatnonzero(miss > SUSPECT**2 * variance)
    suspects = large[nearby[large].argmax(1) == reach // 2]
    piece = np.searchsorted(pieces.starts, suspects, "right") - 1
    around = Runs(
        np.maximum(suspects - reach, pieces.starts[piece]),
        np.minimum(suspects + reach + 1, pieces.stops[piece]),
    )
    testable = around.lengths > 2 * LEAST_SIDE
    return suspects[testable], around.where(testable)


def _confirmed(time: Floats, position: Floats, variance: Floats, suspects: Indices, around: Runs) -> Indices:
    """Two parabolas that meet have about as many terms as a quartic, and beat it only on a broken path."""
    shifts = np.arange(-2, 4)[:, None]
    splits = np.clip(suspects + shifts, around.starts + LEAST_SIDE, around.stops - LEAST_SIDE)
    fitted = _two_parabolas(time, position, splits.ravel(), Runs(*np.tile(around, len(shifts))))
    errors, gaps = np.reshape(fitted, (2, *splits.shape)) / variance[suspects]
    costs = errors + np.minimum(gaps, EVIDENCE)  # a jump costs only so much
    broken = costs.min(0)
    smooth, winding = (
        Polynomials(time, position, around).fit(degree).errors() / variance[suspects] for degree in (4, 6)
    )
    noise = _most_noise(around.lengths - 5)
    real = (smooth - broken > EVIDENCE) & (broken - noise < UNEXPLAINED * (smooth - noise))
    real &= errors.min(0) < 2 * winding  # or a tight turn would pass for a bounce
    best: Indices = splits[costs.argmin(0), np.arange(len(suspects))][real]
    return best


def _two_parabolas(time: Floats, position: Floats, splits: Indices, windows: Runs) -> tuple[Floats, Floats]:
    """Their squared error, and the square of how near they come to meeting between the two samples."""
    before = Polynomials(time, position, Runs(windows.starts, splits), derivatives=True).fit(2)
    after = Polynomials(time, position, Runs(splits, windows.stops), derivatives=True).fit(2)
    last = splits - 1 - windows.starts, np.arange(len(splits))
    interval = time[splits] - time[splits - 1]
    arriving, leaving = before.velocity[:, *last] * interval, after.velocity[:, 0] * interval
    step = position[:, splits] - after.residual[:, 0] - position[:, splits - 1] + before.residual[:, *last]
    gap, closing = step - leaving, arriving - leaving  # at the earlier sample, and by the later one
    share = (gap * closing).sum(0) / np.maximum((closing**2).sum(0), 1e-12)
    return before.errors() + after.errors(), ((gap - share.clip(0, 1) * closing) ** 2).sum(0)


def _most_noise(free_samples: Indices) -> Floats:
    """The squared error, in noise variances, that a right model seldom exceeds: chi-squared, for x and y."""
    bound: Floats = 2 * free_samples + 4 * np.sqrt(free_samples)
    return bound
