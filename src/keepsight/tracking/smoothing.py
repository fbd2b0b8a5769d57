"""Smoothing without lag: each box is read off a parabola fitted to the frames on both sides of it."""

from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import replace
from itertools import chain, takewhile

import numpy as np

from keepsight.geometry import Box
from keepsight.result import TrackResult
from keepsight.video.tracked import TrackedFrame

WIDEST_RADIUS = 30  # frames; that many pictures may be held
KEYFRAME_WEIGHT = 30.0  # draws the curve through a user's box, so that there is no step beside it


def smoothed(frames: Iterable[TrackedFrame], radius: int) -> Generator[TrackedFrame, None, None]:
    """Each frame comes out `radius` frames later. Keyframes stay as given, and no fit crosses a loss."""
    past: deque[dict[int, TrackResult]] = deque(maxlen=radius)  # nearest first
    coming: deque[tuple[TrackedFrame, dict[int, TrackResult]]] = deque()

    def release() -> TrackedFrame:
        frame, present = coming.popleft()
        results = [
            _fitted(
                result, [*_run(past, result.id), *_run((ahead for _, ahead in coming), result.id)], radius
            )
            if result.present and not result.keyframe
            else result
            for result in frame.results
        ]
        past.appendleft(present)
        return replace(frame, results=results)

    for frame in frames:
        coming.append((frame, {result.id: result for result in frame.results if result.present}))
        if len(coming) > radius:
            yield release()
    while coming:
        yield release()


def _run(frames: Iterable[dict[int, TrackResult]], target: int) -> list[TrackResult]:
    return [present[target] for present in takewhile(lambda present: target in present, frames)]


def _fitted(result: TrackResult, neighbours: list[TrackResult], radius: int) -> TrackResult:
    rows = list(chain([result], neighbours))
    offsets = np.array([row.time - result.time for row in rows])
    if len(rows) < 4 or not offsets.any():
        return result
    offsets /= np.abs(offsets).max()
    kernel = 1 - (offsets * radius / (radius + 1)) ** 2
    weights = np.sqrt(kernel * [KEYFRAME_WEIGHT if row.keyframe else 1 for row in rows])[:, None]
    boxes = np.array([row.box for row in rows])
    x, y, width, height = np.linalg.lstsq(np.vander(offsets, 3) * weights, boxes * weights)[0][-1].tolist()
    least_width, least_height = boxes[:, 2:].min(0).tolist()  # a parabola overshoots at a sudden change
    return replace(result, box=Box(x, y, max(width, least_width), max(height, least_height)))
