"""Holding a target still: its box says roughly where it is, and the pictures say exactly."""

from collections.abc import Sequence

import numpy as np

from keepsight.geometry import Box
from keepsight.outputs.rendering.registration import Registration
from keepsight.outputs.rendering.trajectory import Trajectory, interpolated
from keepsight.result import TrackResult
from keepsight.video.canvas import Canvas
from keepsight.video.planes import upright_planes
from keepsight.video.source import VideoFrame


class Stabilizing:
    """Shifts each frame, given in order, so that the target stays on one spot.

    Args:
        target: Its trajectory.
        frame_size: The picture's width and height.
        size: The output's, in even numbers.

    Attributes:
        checks: The spans in which the target is not seen.
    """

    def __init__(self, target: Trajectory, frame_size: tuple[int, int], size: tuple[int, int]) -> None:
        self._target, self._size = target, size
        seen, window = target.present, np.array(size)
        self._centers = interpolated(target.times, target.times[seen], target.centers[seen])
        self._sizes = target.sizes
        # The window is centred on the target's usual place, as far as that keeps it inside the picture.
        usual = np.median(target.centers[seen], axis=0)
        spot = usual - (usual - window / 2).clip(0, np.maximum(frame_size - window, 0))
        first = target.centers[seen][0]
        self._spot = first - (first - spot).round()  # a target that never moves needs no resampling
        self._registration = Registration()
        self._offset = np.zeros(2)  # from the box's centre to the point that is held
        self.checks = target.checks(~seen, "not seen, so it is not held still")

    def __call__(self, frame: VideoFrame, results: Sequence[TrackResult]) -> Canvas:
        """The shifted frame."""
        row = frame.index - self._target.frames.start
        planes, format = upright_planes(frame.picture, keep_format=True)
        center = self._centers[row]
        if self._target.present[row]:
            self._offset = self._registration.locate(planes[0], Box.around(center, self._sizes[row])) - center
        x, y = (center + self._offset - self._spot).tolist()
        return Canvas((planes, format), Box(x, y, *self._size))
