"""Carrying trackers along a video. All the targets in a sweep share one decode."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from keepsight.parallel import core_count
from keepsight.result import Keyframe, Result, TrackResult
from keepsight.spool import Spool
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.trackers.base import Tracker, update_all
from keepsight.tracking.merge import Estimate, merged
from keepsight.tracking.multi import NewTracker, tracker_maker
from keepsight.tracking.spans import Span, overlapping, spans
from keepsight.video.prefetch import prefetched
from keepsight.video.source import Frames, Source, Video, VideoFrame
from keepsight.video.tracked import TrackedFrame

ENDLESS = 2**62  # a frame beyond the end of any video


@dataclass
class Sweep:
    """Starts a tracker at each span's keyframe as frames pass in one direction, and drops it at the end."""

    new_tracker: NewTracker
    spans: Iterable[Span]
    backward: bool = False
    insights: bool = False
    _running: dict[Span, tuple[Tracker[Any], Estimate]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._waiting = deque(sorted((span for span in self.spans if self._box(span)), key=self._begins))
        # Several targets' networks run side by side. The threads start on first use, and end with the sweep.
        self._pool = ThreadPoolExecutor(core_count()) if core_count() > 1 else None

    def step(self, frame: VideoFrame) -> dict[Span, Estimate]:
        """The estimates on this frame. A damaged frame has nothing to see, so its targets count as lost."""
        self._running = {s: state for s, state in self._running.items() if s.start <= frame.index < s.stop}
        trackers = [tracker for tracker, _ in self._running.values()]
        if frame.damaged:
            results = [Result(latest.result.box, 0.0, False) for _, latest in self._running.values()]
        else:
            results = update_all(trackers, frame.picture, self._pool)
        estimates = {}
        for (span, (tracker, latest)), result in zip(self._running.items(), results, strict=True):
            seen = tracker.insight() if self.insights and not frame.damaged else None
            estimates[span] = latest.followed_by(result, seen)
            self._running[span] = tracker, estimates[span]
        place = -frame.index if self.backward else frame.index
        while self._waiting and self._begins(self._waiting[0]) <= place:
            span = self._waiting.popleft()
            tracker, given = self.new_tracker(), Result(self._box(span), 1.0, True)
            tracker.init(frame.picture, given.box)
            self._running[span] = tracker, Estimate(given)
        return estimates

    def _begins(self, span: Span) -> int:
        return -span.stop if self.backward else span.start - 1

    def _box(self, span: Span) -> Any:
        return span.after if self.backward else span.before


def track_span(
    video: Video, span: Span, tracker: str | NewTracker = DEFAULT_TRACKER, **options: Any
) -> Generator[TrackResult, None, None]:
    """Track one span. Close the generator to stop.

    A span with a box at each end is tracked forwards first, and then backwards with the merged results.

    Args:
        video: An open video.
        span: One of those that `spans` lists.
        tracker: A tracker's name, or a function that makes one.
        **options: For `keepsight.create`, or for that function.

    Yields:
        `span.steps` results, as they come. A frame's last result is final.
    """
    new_tracker = tracker_maker(tracker, **options)
    with closing(Spool[Estimate]()) as forward:
        if span.before:
            sweep = Sweep(new_tracker, [span])
            for frame in _ahead(video, video.frames(span.start - 1, span.stop)):
                if estimate := sweep.step(frame).get(span):
                    forward.append(span, estimate)
                    yield _placed(estimate, frame.index, frame.time, span.id)
        if span.after:
            sweep = Sweep(new_tracker, [span], backward=True)
            for frame in _ahead(video, video.frames_backwards(span.start, span.stop + 1)):
                if estimate := sweep.step(frame).get(span):
                    both = merged(forward.pop(span) if span.before else None, estimate)
                    yield _placed(both, frame.index, frame.time, span.id)
    if not span.before and not span.after:
        for index in range(span.start, span.stop):
            yield _placed(merged(None, None), index, video.time_of(index), span.id)


def track_frames(
    source: Source,
    keyframes: Sequence[Keyframe],
    new_tracker: NewTracker,
    start: int = 0,
    stop: int | None = None,
    *,
    pictures: bool = False,
    insights: bool = False,
    on_backward_step: Callable[[], object] = lambda: None,
) -> Generator[TrackedFrame, None, None]:
    """Every frame from `start` up to `stop`, in order, for checked keyframes.

    Backward tracks are made just before they are needed, so results stream out span by span. A source that
    can be read only once is tracked forwards only, and a target has no rows before its first keyframe.
    """
    video = source if isinstance(source, Video) else None
    todo = spans(keyframes, ENDLESS if stop is None else stop, start)
    if video is None:
        born = {keyframe.id: keyframe.frame for keyframe in reversed(keyframes)}
        todo = [replace(span, after=None) for span in todo if span.start > born[span.id]]
    given: dict[int, list[Keyframe]] = {}
    for keyframe in keyframes:
        given.setdefault(keyframe.frame, []).append(keyframe)
    labels = {keyframe.id: keyframe.label for keyframe in keyframes}
    forward = Sweep(new_tracker, todo, insights=insights)
    first = min([start] + [span.start - 1 for span in todo if span.before])
    # Frames that are only tracked backwards need not be decoded again.
    needed = first if pictures else min((span.start - 1 for span in todo if span.before), default=ENDLESS)
    coming, current = deque(sorted(todo, key=lambda span: span.start)), list[Span]()
    rewinds = deque(overlapping([span for span in todo if span.after]))

    with closing(Spool[Estimate]()) as backward, closing(_timeline(source, first, needed, stop)) as timeline:
        for index, time, frame in timeline:
            estimates = forward.step(frame) if frame else {}
            if index < start:
                continue
            while video is not None and rewinds and rewinds[0][0].start <= index:
                group = rewinds.popleft()
                sweep = Sweep(new_tracker, group, backward=True, insights=insights)
                last = max(span.stop for span in group)
                for earlier in _ahead(video, video.frames_backwards(index, last + 1)):
                    for span, estimate in sweep.step(earlier).items():
                        if stop is None or earlier.index < stop:
                            backward.append(span, estimate)
                    on_backward_step()
            while coming and coming[0].start <= index:
                current.append(coming.popleft())
            current = [span for span in current if index < span.stop]
            found = {
                span.id: merged(estimates.get(span), backward.pop(span) if span.after else None)
                for span in current
            }
            results = [keyframe.result(time) for keyframe in given.get(index, ())]
            results += [_placed(found[target], index, time, target, labels[target]) for target in found]
            yield TrackedFrame(
                index,
                time,
                sorted(results, key=lambda result: result.id),
                frame.picture if frame and pictures else None,
                {target: estimate.insight for target, estimate in found.items() if estimate.insight},
            )


def _timeline(
    source: Source, start: int, needed: int, stop: int | None
) -> Generator[tuple[int, float, VideoFrame | None], None, None]:
    """Each frame's number and time, and from frame `needed` on the frame itself."""
    if isinstance(source, Video):
        skipped = range(start, source.count(needed if stop is None else min(needed, stop)))
        yield from ((index, source.time_of(index), None) for index in skipped)
        start = max(start, needed)
    if start < (ENDLESS if stop is None else stop):
        with closing(_ahead(source, source.frames(start, stop))) as frames:
            yield from ((frame.index, frame.time, frame) for frame in frames)


def _ahead(source: Source, frames: Frames) -> Frames:
    """Files are decoded on another thread. A caller's own arrays are not, as they may share one buffer."""
    return prefetched(frames) if source.path else frames


def _placed(estimate: Estimate, index: int, time: float, target: int, label: str = "") -> TrackResult:
    result = estimate.result
    return TrackResult(result.box, result.confidence, result.present, index, time, target, label)
