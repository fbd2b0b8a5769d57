"""Several targets at once."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from keepsight.features.picture import Frame, as_picture
from keepsight.result import Result
from keepsight.trackers import DEFAULT_TRACKER, create
from keepsight.trackers.base import Tracker, update_all
from keepsight.tracking.keyframes import MOST_TARGETS

NewTracker = Callable[[], Tracker[Any]]


def tracker_maker(tracker: str | NewTracker = DEFAULT_TRACKER, **options: Any) -> NewTracker:
    """`tracker` is a name for `keepsight.create`, or any function that makes a tracker."""
    if not isinstance(tracker, str) and not callable(tracker):
        raise ValueError(f"tracker is {tracker!r}; expected a name, or a function that makes a tracker")
    return partial(create, tracker, **options) if isinstance(tracker, str) else partial(tracker, **options)


class MultiTracker:
    """Targets that come and go. They share the weights, and each gets the result that it would get alone.

    Args:
        tracker: A tracker's name, or a function that makes one.
        **options: For `keepsight.create`, or for that function.

    Raises:
        ValueError: The tracker or an option is unknown.
    """

    def __init__(self, tracker: str | NewTracker = DEFAULT_TRACKER, **options: Any) -> None:
        self._new_tracker = tracker_maker(tracker, **options)
        self._color = self._new_tracker().color  # also refuses bad options now, not at the first `add`
        self._trackers: dict[int, Tracker[Any]] = {}
        self._next_id = 0

    @property
    def ids(self) -> list[int]:
        """The targets that are being followed, oldest first."""
        return list(self._trackers)

    def add(self, frame: Frame, box: Iterable[float]) -> int:
        """Start on a target.

        Args:
            frame: The latest frame.
            box: x, y, width and height in pixels.

        Returns:
            The target's id, which is never used for another.

        Raises:
            ValueError: The box cannot be tracked, or there are 1,000 targets already.
        """
        if len(self._trackers) >= MOST_TARGETS:
            raise ValueError(f"the limit is {MOST_TARGETS} targets at once; remove some")
        tracker = self._new_tracker()
        tracker.init(frame, box)
        self._trackers[self._next_id] = tracker
        self._next_id += 1
        return self._next_id - 1

    def remove(self, id: int) -> None:
        """Stop following a target. Raises a ValueError if there is none with that id."""
        self[id]
        del self._trackers[id]

    def update(self, frame: Frame) -> dict[int, Result]:
        """Find every target in the next frame, and return their results by id."""
        results = update_all(list(self._trackers.values()), as_picture(frame, self._color))
        return dict(zip(self._trackers, results, strict=True))

    def __getitem__(self, id: int) -> Tracker[Any]:
        """One target's tracker, for `correct` and `insight`."""
        if id not in self._trackers:
            raise ValueError(f"there is no target {id!r}; the ids are {self.ids}")
        return self._trackers[id]
