"""A tracker that is called as OpenCV's are."""

from collections.abc import Iterable
from typing import Any, Self

from keepsight.features.picture import Frame
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.tracking.spec import AnyTracker, TrackerSpec


class OpenCVTracker:
    """Stands in for `cv2.TrackerCSRT.create()`: BGR frames, whole-pixel boxes, and no need of OpenCV.

    Args:
        tracker: A tracker's name, or a function that makes one.
        **options: For `keepsight.create`, or for that function.
    """

    def __init__(self, tracker: AnyTracker = DEFAULT_TRACKER, **options: Any) -> None:
        self._tracker = TrackerSpec.of(tracker, **{"color": "bgr", **options})()
        self._score = 0.0

    @classmethod
    def create(cls, tracker: AnyTracker = DEFAULT_TRACKER, **options: Any) -> Self:
        """The same as calling the class."""
        return cls(tracker, **options)

    def init(self, image: Frame, boundingBox: Iterable[float]) -> None:
        """Start on the target in `boundingBox`, which is x, y, width and height in pixels.

        Raises:
            ValueError: The image or the box cannot be tracked.
        """
        self._tracker.init(image, boundingBox)
        self._score = 1.0

    def update(self, image: Frame) -> tuple[bool, tuple[int, int, int, int]]:
        """Whether the target is present, and the best guess at its box."""
        result = self._tracker.update(image)
        self._score = result.confidence
        x, y, width, height = map(round, result.box)
        return bool(result.present), (x, y, max(width, 1), max(height, 1))

    def getTrackingScore(self) -> float:
        """The latest frame's confidence, from 0 to 1."""
        return self._score
