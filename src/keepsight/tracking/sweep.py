"""The sweeps, forwards and backwards, that give a range of frames their merged results."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Self

from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import Keyframe, TrackResult
from keepsight.spool import Spool
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.tracking.masks import MaskFinisher, keyframe_mask
from keepsight.tracking.merge import Estimate, merged, misses
from keepsight.tracking.one_way import Estimates, Sweep, decoded_ahead
from keepsight.tracking.spans import Group, Span, Tracklet, companions, groups, spans
from keepsight.tracking.spec import AnyTracker, TrackerSpec
from keepsight.video.source import Reader, Source, Video, VideoFrame
from keepsight.video.tracked import TrackedFrame

ENDLESS = 2**62  # a frame beyond the end of any video


class Schedule:
    """The sweeps that the results of some frames depend on. They are the same whatever range is asked for.

    One forward sweep decodes the frames in order. Each backward sweep is made just before it is needed, so
    results stream out span by span. It is told of the targets that only the forward sweep tracks through its
    frames, and so it waits until that has passed them.

    Args:
        source: The frames.
        every_span: Of all targets, over the whole source.
        start: The first frame to report.
        stop: The frame after the last one, or None for all the rest.
        keyframes: The rows to report between the spans, with their targets' labels.
    """

    def __init__(
        self,
        source: Source,
        every_span: Sequence[Span],
        start: int = 0,
        stop: int | None = None,
        keyframes: Iterable[Keyframe] = (),
    ) -> None:
        self.source, self.start, self.stop = source, start, ENDLESS if stop is None else stop
        self.keyframes = list(keyframes)
        reported = (span for span in every_span if span.start < self.stop and start < span.stop)
        self.spans = sorted(reported, key=lambda span: span.start)
        ways = {way: span for span in self.spans for way in (span.forward, span.backward) if way}
        # A span between two boxes is tracked to its ends, to see whether its tracks meet their keyframes.
        waits = [(span.start, span.stop) for span in self.spans if span.before and span.after]
        self.backward: dict[Group, int] = {}  # the frame that each group is tracked back to
        # The frames on which a group is told of its companions, and their ids and origins
        self.told: dict[Group, tuple[range, set[tuple[int, int]]]] = {}
        every_group = list(groups(filter(None, (span.backward for span in every_span))))
        for group, company in zip(every_group, companions(every_group, every_span), strict=True):
            if own := [ways[each] for each in group if each in ways]:
                end = min(span.start - 1 if span.before else max(span.start, start) for span in own)
                self.backward[group] = end
                if company := [each for each in company if each.last >= end]:
                    first = max(end, min(each.origin for each in company) + 1)
                    frames = range(first, max(each.last for each in company) + 1)
                    self.told[group] = frames, {(each.id, each.origin) for each in company}
                    waits.append((min(span.start for span in own), frames[-1]))
        self.waits = sorted(waits)  # results from the one frame on need the forward sweep to reach the other
        self.forward_stop = max([self.stop] + [until + 1 for _, until in waits])
        needed = {(each.id, each.origin) for each in ways if each.direction > 0}
        needed.update(*(company for _, company in self.told.values()))
        self.forward = [
            each
            for group in groups(filter(None, (span.forward for span in every_span)))
            if any((each.id, each.origin) in needed for each in group)
            for each in group
        ]

    @classmethod
    def of(
        cls, source: Source, keyframes: Sequence[Keyframe], start: int = 0, stop: int | None = None
    ) -> Self:
        """For checked keyframes.

        A source that can be read only once is tracked forwards only, and a target has no rows before its
        first keyframe.
        """
        every_span = spans(keyframes, ENDLESS)
        if not isinstance(source, Video):
            born = {keyframe.id: keyframe.frame for keyframe in reversed(keyframes)}
            every_span = [replace(span, after=None) for span in every_span if span.start > born[span.id]]
        return cls(source, every_span, start, stop, keyframes)

    @property
    def first(self) -> int:
        """The frame at which the forward sweep begins."""
        return min(self.start, self.forward[0].origin) if self.forward else self.start

    @property
    def steps(self) -> int | None:
        """About how many times `frames` calls `on_step`, or None if the source's length is unknown."""
        stop = min(self.forward_stop, self.source.expected_count or ENDLESS)
        rewound = sum(group[0].origin + 1 - last for group, last in self.backward.items())
        return None if stop == ENDLESS else stop - self.first + rewound

    def frames(
        self,
        spec: TrackerSpec,
        *,
        pictures: bool = False,
        insights: bool = False,
        drafts: bool = False,
        on_step: Callable[[], object] = lambda: None,
    ) -> Generator[TrackedFrame, None, None]:
        """Track, and give each frame's results in order.

        Args:
            spec: Makes the trackers.
            pictures: Whether each frame comes with its picture.
            insights: Whether it comes with what its trackers saw.
            drafts: Whether a frame that must wait for a later keyframe also comes at once, tracked forwards.
            on_step: Is called for each frame of each sweep.
        """
        sweep = Sweep(self.source, self.forward, spec, insights)
        waits = deque(self.waits)
        with ExitStack() as stack:
            merger = stack.enter_context(closing(_Merger(self, spec, insights, on_step)))
            held = stack.enter_context(closing(Spool[tuple[float, Estimates, dict[int, Mask]]]()))
            video = self.source if isinstance(self.source, Video) else None
            reader = stack.enter_context(closing(Reader(video))) if video and pictures else None
            oldest, wait_until = self.start, -1  # frames from `oldest` on are held, until that frame is seen

            def is_ready(index: int, reached: int) -> bool:
                nonlocal wait_until
                while waits and waits[0][0] <= index:
                    wait_until = max(wait_until, waits.popleft()[1])
                return wait_until <= reached

            outlined = self._boxes_by_frame() if spec.makes_masks else {}
            timeline = self._timeline(self.first if pictures else min(outlined, default=ENDLESS))
            for index, time, frame in stack.enter_context(closing(timeline)):
                estimates = sweep.step(frame) if frame else {}
                merger.note_forward(index, estimates)
                on_step()
                while held.count("frames") and is_ready(oldest, index):
                    tracked = merger.frame(oldest, *held.pop_first("frames"))
                    yield replace(tracked, picture=reader.read(oldest).picture) if reader else tracked
                    oldest += 1
                if not self.start <= index < self.stop:
                    continue
                masks = {
                    id: mask
                    for id, box in outlined.get(index, ())
                    if frame and (mask := sweep.start_masks.get(id) or keyframe_mask(spec, frame, box))
                }
                if held.count("frames") or not is_ready(index, index):
                    held.append("frames", (time, estimates, masks))
                    if drafts:
                        yield TrackedFrame(
                            index, time, [_placed(e, index, time, t.id) for t, e in estimates.items()]
                        )
                else:
                    tracked, oldest = merger.frame(index, time, estimates, masks), index + 1
                    yield replace(tracked, picture=frame.picture) if frame and pictures else tracked

    def _boxes_by_frame(self) -> dict[int, list[tuple[int, Box]]]:
        """The ids and boxes of the keyframes that are reported."""
        boxes = defaultdict(list)
        for keyframe in self.keyframes:
            if keyframe.box and self.start <= keyframe.frame < self.stop:
                boxes[keyframe.frame].append((keyframe.id, keyframe.box))
        return boxes

    def _timeline(self, needed: int) -> Generator[tuple[int, float, VideoFrame | None], None, None]:
        """Each frame's number and time, and from `needed` or the first forward tracklet on, the frame."""
        source, start, stop = self.source, self.first, self.forward_stop
        if isinstance(source, Video) and needed > start:
            needed = min(needed, self.forward[0].origin if self.forward else ENDLESS)
            skipped = range(start, source.count(min(needed, stop)))
            yield from ((index, source.time_of(index), None) for index in skipped)
            start = max(start, needed)
        if start < stop:
            with closing(
                decoded_ahead(source, source.frames(start, None if stop == ENDLESS else stop))
            ) as frames:
                yield from ((frame.index, frame.time, frame) for frame in frames)


def track_span(
    video: Video, span: Span, tracker: AnyTracker = DEFAULT_TRACKER, **options: Any
) -> Generator[TrackResult, None, None]:
    """Track one span alone, with no knowledge of other targets. Close the generator to stop.

    Args:
        video: An open video.
        span: One of those that `spans` lists.
        tracker: A tracker's name, or a function that makes one.
        **options: For `keepsight.create`, or for that function.

    Yields:
        `span.steps` results. A span with a box at each end gives its forward track first, and then the
        merged results. A frame's last result is final.
    """
    schedule = Schedule(video, [span], span.start, span.stop)
    with closing(schedule.frames(TrackerSpec.of(tracker, **options), drafts=True)) as frames:
        for frame in frames:
            yield from frame.results


class _Merger:
    """Joins each frame's forward estimates with the backward ones, which it tracks when they are due."""

    def __init__(
        self, schedule: Schedule, spec: TrackerSpec, insights: bool, on_step: Callable[[], object]
    ) -> None:
        self._schedule, self._spec, self._insights, self._on_step = schedule, spec, insights, on_step
        self._coming = deque(schedule.spans)
        self._current: list[tuple[Span, Tracklet | None, Tracklet | None]] = []
        self._spans = {way: span for span in schedule.spans for way in (span.forward, span.backward) if way}
        self._untracked = {tracklet: group for group in schedule.backward for tracklet in group}
        self._backward = Spool[Estimate]()
        self._telling = deque(reversed(schedule.told.values()))  # the earliest first
        self._settled = Spool[list[Box]]()  # each frame's boxes, for a backward sweep to be told of
        self._finisher = MaskFinisher()
        self._missed: set[Span] = set()
        self._labels = {keyframe.id: keyframe.label for keyframe in schedule.keyframes}
        self._given: defaultdict[int, list[Keyframe]] = defaultdict(list)
        for keyframe in schedule.keyframes:
            self._given[keyframe.frame].append(keyframe)

    def note_forward(self, index: int, estimates: Estimates) -> None:
        """Take each step of the forward sweep as it is made."""
        self._note_arrivals(index, estimates)
        while self._telling and self._telling[0][0].stop <= index:
            self._telling.popleft()
        if self._telling and index in self._telling[0][0]:
            frames, company = self._telling[0]
            results = (e.result for t, e in sorted(estimates.items()) if (t.id, t.origin) in company)
            self._settled.append(frames, [result.box for result in results if result.present])

    def _note_arrivals(self, index: int, estimates: Estimates) -> None:
        """Remember the spans in which a track has just ended far from its keyframe."""
        for tracklet, estimate in estimates.items():
            if index == tracklet.last and (span := self._spans.get(tracklet)):
                goal = span.after if tracklet.direction > 0 else span.before
                if goal and misses(estimate.result, goal):
                    self._missed.add(span)

    def frame(self, index: int, time: float, forward: Estimates, masks: dict[int, Mask]) -> TrackedFrame:
        """The results of the next frame. `masks` are those of its keyframes, by id."""
        while self._coming and self._coming[0].start <= index:
            span = self._coming.popleft()
            self._current.append((span, span.forward, span.backward))
            if span.backward in self._untracked:
                self._track_backwards(self._untracked[span.backward])
        self._current = [each for each in self._current if index < each[0].stop]
        found = {
            span.id: merged(
                forward.get(there) if there else None,
                self._backward.pop(back) if back else None,
                bool(self._missed) and span in self._missed,
            )
            for span, there, back in self._current
        }
        results = [keyframe.result(time, masks.get(keyframe.id)) for keyframe in self._given.get(index, ())]
        results += [_placed(found[id], index, time, id, self._labels.get(id, "")) for id in found]
        insights = {id: estimate.insight for id, estimate in found.items() if estimate.insight}
        results.sort(key=lambda result: result.id)
        return TrackedFrame(index, time, self._finisher.frame(results), None, insights)

    def close(self) -> None:
        self._backward.close()
        self._settled.close()

    def _track_backwards(self, group: Group) -> None:
        schedule = self._schedule
        told, _ = schedule.told.get(group, (range(0), None))
        sweep = Sweep(
            schedule.source,
            group,
            self._spec,
            self._insights,
            lambda index: self._settled.pop(told) if index in told else (),
        )
        with closing(sweep.run(group[0].origin, schedule.backward[group])) as steps:
            for index, estimates in steps:
                self._note_arrivals(index, estimates)
                for tracklet, estimate in (
                    estimates.items() if schedule.start <= index < schedule.stop else ()
                ):
                    if tracklet in self._spans and index >= self._spans[tracklet].start:
                        self._backward.append(tracklet, estimate)
                self._on_step()
        for tracklet in group:
            del self._untracked[tracklet]


def _placed(estimate: Estimate, index: int, time: float, target: int, label: str = "") -> TrackResult:
    result = estimate.result
    return TrackResult(
        result.box, result.confidence, result.present, index, time, target, label, mask=result.mask
    )
