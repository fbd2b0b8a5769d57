"""Tracks made from known paths, for testing what is measured from them."""

import numpy as np

from keepsight.geometry import Box
from keepsight.result import TrackResult

RATE = 30


def seconds(frames):
    return np.arange(frames) / RATE


def results(time, x, y, noise=0.0, seed=0, lost=(), size=20, **fields):
    """A target whose centre is at x and y, in the picture's pixels, rounded as a saved track is."""
    centers = np.stack(np.broadcast_arrays(x, y, time)[:2], 1).astype(float)
    centers += np.random.default_rng(seed).normal(0, noise, centers.shape)
    return [
        TrackResult(Box.around(center, (size, size)), 0.9, frame not in lost, frame, moment, **fields)
        for frame, (moment, center) in enumerate(
            zip(np.asarray(time).tolist(), centers.round(2), strict=True)
        )
    ]


def wander(frames, spread, memory, seed):
    """(2, frames) jitter that keeps `memory` of its last value, as a tracker's error does."""
    steps = np.random.default_rng([seed, 3]).normal(0, spread * (1 - memory**2) ** 0.5, (frames, 2))
    for index in range(1, frames):
        steps[index] += memory * steps[index - 1]
    return steps.T
