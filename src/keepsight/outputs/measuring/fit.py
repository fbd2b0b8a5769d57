"""Velocity and acceleration from local polynomials, as wide as the noise needs and the motion allows."""

from typing import NamedTuple

import numpy as np

from keepsight.outputs.measuring.breaks import with_breaks, without_glitches
from keepsight.outputs.measuring.noise import Noise, estimate_noise
from keepsight.outputs.measuring.polynomials import Flags, Floats, Indices, Polynomials, Runs

WIDTHS = (5, 10, 20, 40, 80, 160, 320, 640)  # samples
DEGREES = (2, 4, 6)
PENALTY = 3.5  # noise variances for each fitted term. Mallows's Cp has 2, which follows noise too often


class Motion(NamedTuple):
    """A fitted path, in pixels and seconds. Vectors are (2, samples), and NaN where they cannot be known."""

    position: Floats
    residual: Floats
    velocity: Floats
    acceleration: Floats
    velocity_variance: Floats  # along one axis
    path_speed: Floats  # from one degree more: rougher, but it does not shorten tight turns
    noise: Noise
    is_break: Flags  # the first sample after a bounce or a jump


def fit_motion(
    time: Floats, position: Floats, box_size: Floats, is_start: Flags, width: int | None = None
) -> Motion:
    """Fit a path. No window crosses the start of a span or a bounce: beside one, it lies to one side.

    Args:
        time: (samples,) seconds, rising.
        position: (2, samples) pixels.
        box_size: (samples,) pixels.
        is_start: Marks the first sample of each span in which the target is present.
        width: The samples in each window, to fit parabolas of one width throughout.
    """
    spans = Runs.from_starts(is_start)
    noise = estimate_noise(time, position, box_size, spans)
    position = without_glitches(time, position, noise.jitter, spans)
    is_piece_start = with_breaks(time, position, noise, is_start)
    pieces = Runs.from_starts(is_piece_start)
    if width is None:
        widths, degrees = _best_fits(time, position, noise, pieces)
    else:
        widths, degrees = np.full(len(time), width), np.full(len(time), 2)
    fitted = _evaluated(time, position, pieces, widths, degrees)
    lengths = pieces.spread(pieces.lengths)
    return Motion(
        position - fitted[:2],
        fitted[:2],
        np.where(lengths >= 2, fitted[2:4], np.nan),
        np.where(lengths >= 3, fitted[4:6], np.nan),
        fitted[6] * noise.jitter,
        fitted[7],
        noise,
        is_piece_start & ~is_start,
    )


def _evaluated(time: Floats, position: Floats, pieces: Runs, widths: Indices, degrees: Indices) -> Floats:
    """(8, samples): the residual, velocity and acceleration, the velocity's gain, and the path speed."""
    fitted = np.empty((8, len(time)))
    for width in np.unique(widths):
        windows, wanted = pieces.windows(width), np.where(widths == width, degrees, -1)
        fits = Polynomials(time, position, windows.where(windows.sums(wanted >= 0) > 0), derivatives=True)
        for degree in fits.degrees(wanted.max() + 1):
            if (chosen := wanted == degree).any():
                parts = fits.residual, fits.velocity, fits.acceleration, fits.velocity_gain
                np.copyto(fitted[:7], np.vstack([fits.blended(part) for part in parts]), where=chosen)
            if degree and (chosen := wanted == degree - 1).any():
                np.copyto(fitted[7], np.hypot(*fits.blended(fits.velocity)), where=chosen)
    return fitted


def _best_fits(time: Floats, position: Floats, noise: Noise, pieces: Runs) -> tuple[Indices, Indices]:
    """Each sample's width and degree: those with the least penalised error around it."""
    best_width, best_degree = np.full(len(time), WIDTHS[0]), np.full(len(time), WIDTHS[0] - 1)
    best = np.array([np.zeros(len(time)), np.ones(len(time))])  # squared residual and leverage
    samples = pieces.samples()
    near_end = (samples < pieces.spread(pieces.starts + 2)) | (samples >= pieces.spread(pieces.stops - 2))
    for width in WIDTHS:
        pieces = pieces.where((pieces.lengths > width // 2) & (pieces.sums(best_width >= width // 2) > 0))
        if not len(pieces.starts):
            break
        fits = Polynomials(time, position, pieces.windows(width))
        samples, around = pieces.samples(), pieces.neighbourhoods(2 * width)
        variance, candidates = noise.over(width), {}
        for degree in fits.degrees(min(DEGREES[-1], width - 2)):
            if degree in DEGREES:
                errors = (fits.blended(fits.residual) ** 2).sum(0)
                candidates[degree] = np.vstack([errors, fits.blended(fits.leverage)])
        for degree, candidate in reversed(candidates.items()):
            error, leverage = candidate - best
            taken = samples[around.sums(np.minimum(error / variance, 1e6) + 2 * PENALTY * leverage) <= 0]
            best_width[taken], best_degree[taken], best[:, taken] = width, degree, candidate[:, taken]
    best_degree[(best_width == WIDTHS[0]) & near_end] = 2  # a curve through every sample swings at its ends
    return best_width, best_degree
