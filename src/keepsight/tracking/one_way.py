"""Carrying trackers along a video in one direction. All the targets in a sweep share one decode."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.parallel import core_count
from keepsight.result import Result
from keepsight.tracking.calls import give_box, mask_of, update_together
from keepsight.tracking.merge import Estimate
from keepsight.tracking.spans import Tracklet
from keepsight.tracking.spec import TrackerSpec
from keepsight.video.prefetch import prefetched
from keepsight.video.source import Frames, Source, Video, VideoFrame

Estimates = dict[Tracklet, Estimate]
# A tracker's time comes in bursts, as when it runs its network, and the decoder should not wait for them.
AHEAD_PIXELS = 8 * 1920 * 1080  # in the frames that are decoded ahead, but
FEWEST_AHEAD, MOST_AHEAD = 3, 8  # frames
PART_SIZE, PART_INSIDE = 0.7, 0.75  # a part's most area, of the whole's; the least of it that is inside


class Sweep:
    """Starts each tracklet's tracker as its keyframe passes, and updates all that are running together.

    Args:
        source: Where the frames come from.
        tracklets: Of one direction, in the order in which they start.
        spec: Makes the trackers.
        insights: Whether each estimate also says what its tracker saw.
        others: Gives the boxes of targets that are settled on a frame. It is asked once for each `step`.

    Attributes:
        start_masks: By id, the masks of the keyframes that trackers started on in the latest `step`.
    """

    def __init__(
        self,
        source: Source,
        tracklets: Iterable[Tracklet],
        spec: TrackerSpec,
        insights: bool = False,
        others: Callable[[int], Sequence[Box]] = lambda _: (),
    ) -> None:
        self._source, self._spec, self._insights, self._others = source, spec, insights, others
        self._waiting = deque(tracklets)
        self._running: dict[Tracklet, tuple[Any, Estimate]] = {}
        self.start_masks: dict[int, Mask] = {}
        # Several targets' networks run side by side. The threads start on first use, and end with the sweep.
        self._pool = ThreadPoolExecutor(core_count()) if core_count() > 1 else None

    def step(self, frame: VideoFrame) -> Estimates:
        """The estimates on the next frame. A damaged frame has nothing to see, so its targets are lost."""
        self._running = {each: state for each, state in self._running.items() if frame.index in each.frames}
        others = self._others(frame.index)
        if frame.damaged:
            results = [Result(latest.result.box, 0.0, False) for _, latest in self._running.values()]
        else:
            trackers = [tracker for tracker, _ in self._running.values()]
            boxes = [latest.result.box for _, latest in self._running.values()]
            apart = [other for other in others if not any(_is_part_of_either(other, box) for box in boxes)]
            results = update_together(trackers, frame.picture, frame.time, self._pool, apart)
        estimates = {}
        for (tracklet, (tracker, latest)), result in zip(self._running.items(), results, strict=True):
            sees = self._insights and not frame.damaged and hasattr(tracker, "insight")
            estimates[tracklet] = latest.followed_by(result, tracker.insight() if sees else None)
            self._running[tracklet] = tracker, estimates[tracklet]
        self.start_masks = {}
        for tracklet in self._due(frame.index):
            tracker = self._spec()
            earlier = [(self._time_of(index, tracklet, frame), box) for index, box in tracklet.earlier]
            give_box(tracker, "init", frame.picture, tracklet.box, time=frame.time, earlier=earlier)
            self._running[tracklet] = tracker, Estimate(Result(tracklet.box, 1.0, True))
            if mask := mask_of(tracker):
                self.start_masks[tracklet.id] = mask
        return estimates

    def run(self, first: int, last: int) -> Generator[tuple[int, Estimates], None, None]:
        """Decode and `step` from frame `first` to frame `last`, which may be the earlier one."""
        video = self._source
        assert isinstance(video, Video)
        frames = video.frames(first, last + 1) if first <= last else video.frames_backwards(last, first + 1)
        with closing(decoded_ahead(video, frames)) as ahead:
            yield from ((frame.index, self.step(frame)) for frame in ahead)

    def checkpoint(self) -> bytes:
        """The running trackers' state, for `resume`."""
        return pickle.dumps({(each.id, each.origin): state for each, state in self._running.items()})

    def resume(self, checkpoint: bytes, index: int) -> None:
        """Go on after frame `index`, from the checkpoint of a sweep that was the same up to there."""
        states = pickle.loads(checkpoint)
        started = self._due(index)
        self._running = {t: states[t.id, t.origin] for t in started if index + t.direction in t.frames}

    def _due(self, index: int) -> list[Tracklet]:
        """Take those that start by this frame. A live source may have dropped their own."""
        due = []
        while self._waiting and (index - self._waiting[0].origin) * self._waiting[0].direction >= 0:
            due.append(self._waiting.popleft())
        return due

    def _time_of(self, index: int, tracklet: Tracklet, start: VideoFrame) -> float:
        if isinstance(self._source, Video):
            return self._source.time_of(index)
        return start.time + (index - tracklet.origin) / self._source.rate


def _is_part_of_either(one: Box, other: Box) -> bool:
    """As a face is of a body: the two do not compete for an object, so neither may push the other off."""
    smaller, larger = sorted((one.area, other.area))
    overlap = one.iou(other)
    return smaller < PART_SIZE * larger and overlap * (smaller + larger) > PART_INSIDE * smaller * (
        1 + overlap
    )


def decoded_ahead(source: Source, frames: Frames) -> Frames:
    """Files are decoded on another thread. A caller's own arrays are not, as they may share one buffer."""
    depth = min(max(AHEAD_PIXELS // max(1, source.size[0] * source.size[1]), FEWEST_AHEAD), MOST_AHEAD)
    return prefetched(frames, depth) if source.path else frames
