"""The real time of each row of a track."""

import numpy as np

from keepsight.outputs.measuring.polynomials import Floats, Indices

RESOLUTIONS = (0.01, 0.001)  # seconds: a spreadsheet's two decimals, and the clock of Matroska and WebM


def unrounded(frame: Indices, time: Floats) -> Floats:
    """`time`, without its rounding if that is all that keeps it from a steady rate.

    At 240 frames a second, a millisecond is a quarter of a frame, which would pass for jitter.
    """
    step = next((step for step in RESOLUTIONS if np.allclose(time / step, (time / step).round(), 0, 1e-4)), 0)
    if not step or np.ptp(frame) < 2 or not np.ptp(time):
        return time
    steady: Floats = np.polynomial.Polynomial.fit(frame, time, 1)(frame)
    return steady if np.abs(steady - time).max() < 0.75 * step else time


def as_captured(frame: Indices, time: Floats, capture_fps: float) -> Floats:
    """Times scaled so that the usual frame lasts 1 / `capture_fps`. A dropped frame still leaves its gap."""
    frames, firsts = np.unique(frame, return_index=True)
    intervals = np.diff(time[firsts]) / np.diff(frames)
    if not (intervals > 0).any():
        return frame / capture_fps
    median = np.quantile(intervals[intervals > 0], 0.5, method="lower")
    usual = intervals[np.abs(intervals - median) < 0.4 * median].mean()  # a mean evens out rounding
    scaled: Floats = time / (usual * capture_fps)
    return scaled
