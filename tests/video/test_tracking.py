import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from footage import ColorTracker, blue_box, picture, red_box
from hypothesis import given
from hypothesis import strategies as st

import keepsight
from keepsight import Box, Keyframe, Result, TrackResult
from keepsight.tracking.merge import Estimate, merged
from keepsight.tracking.smoothing import smoothed
from keepsight.tracking.spans import spans
from keepsight.tracking.sweep import track_span
from keepsight.video.tracked import TrackedFrame

FRAMES = [picture(index) for index in range(100)]


def track(video=FRAMES, *arguments, **options):
    return list(keepsight.track(video, *arguments, tracker=ColorTracker, **options))


def test_a_box_in_mid_clip_gives_one_ordered_track():
    results = track(FRAMES, red_box(50), at=50, label="red")
    assert [(r.frame, r.box, r.label) for r in results] == [(n, red_box(n), "red") for n in range(100)]
    assert [result.frame for result in results if result.keyframe] == [50]


class Still(ColorTracker):
    def _follow(self, picture):
        yield from ()
        return Result(self._box, 0.9, True)


def test_memory_does_not_grow_with_a_backward_track(monkeypatch):
    monkeypatch.setattr("keepsight.spool.IN_MEMORY", 1000)

    def peak(count):
        results = keepsight.track([FRAMES[0]] * count, red_box(0), at=count - 1, tracker=Still)
        tracemalloc.start()
        assert sum(1 for _ in results) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(2000) - peak(200) < 1800 * 100  # bytes; a result in memory takes some hundreds


def test_any_iterable_is_tracked_forwards_even_if_it_reuses_its_buffer():
    def camera():
        buffer = np.empty_like(FRAMES[0])
        for frame in FRAMES[:20]:
            buffer[:] = frame[..., ::-1]
            yield buffer

    results = track(camera(), red_box(5), at=5, color="bgr", fps=10)
    assert [(r.frame, r.time, r.box) for r in results] == [(n, n / 10, red_box(n)) for n in range(5, 20)]
    with pytest.raises(ValueError, match="ended before frame 25"):
        track(camera(), red_box(25), at=25)


def test_keyframes_come_back_unchanged_and_only_the_spans_beside_a_change_differ():
    keyframes = [Keyframe(n, Box(*np.add(red_box(n), 0.123456))) for n in (0, 40, 80)]
    results = track(keyframes=keyframes)
    assert [Keyframe(r.frame, r.box) for r in results if r.keyframe] == keyframes
    assert keepsight.doubtful_spans(results) == []
    mistaken = [*keyframes[:2], Keyframe(80, blue_box(80))]
    redone = set(spans(mistaken, 100)) - set(spans(keyframes, 100))
    assert sorted((span.start, span.stop) for span in redone) == [(41, 80), (81, 100)]
    changed = track(keyframes=mistaken)
    assert changed[:41] == results[:41]
    assert keepsight.doubtful_spans(changed) == [(0, 41, 79)]
    assert (changed[45].box, changed[75].box) == (red_box(45), blue_box(75))


def test_an_absent_keyframe_holds_until_a_box_is_tracked_back_to_it():
    marks = [Keyframe(2, red_box(2)), Keyframe(5, None), Keyframe(9, None), Keyframe(12, red_box(12))]
    results = track(FRAMES[:20], keyframes=[*marks, Keyframe(16, None)])
    assert [r.frame for r in results if not r.present] == [5, 6, 7, 8, 9, 16, 17, 18, 19]
    assert keepsight.doubtful_spans(results) == []


MARKS = st.dictionaries(st.tuples(st.integers(0, 11), st.integers(0, 1)), st.booleans(), max_size=6)


@given(MARKS, st.integers(0, 11), st.integers(0, 11))
def test_one_sweep_equals_each_span_tracked_alone_in_any_range(marks, start, length):
    boxes = {(3, 2): True} | marks
    keyframes = [
        Keyframe(n, (red_box, blue_box)[i % 2](n) if seen else None, i) for (n, i), seen in boxes.items()
    ]
    video = keepsight.open_video([picture(n, hidden=[]) for n in range(12)])
    rows = {(k.frame, k.id): k.result(k.frame / 30) for k in keyframes}
    for span in spans(keyframes, 12):
        steps = list(track_span(video, span, Drifting))
        assert len(steps) == span.steps
        rows |= {(result.frame, result.id): result for result in steps}
    expected = [row for (frame, _), row in sorted(rows.items()) if start <= frame <= start + length]
    found = keepsight.track(video, keyframes=keyframes, start=start, end=start + length, tracker=Drifting)
    assert list(found) == expected


class Drifting(ColorTracker):
    """Its result depends on every frame that it has seen."""

    def _follow(self, picture):
        yield from ()
        shade = int(picture.crop(Box(0, 0, 64, 16), (4, 1)).sum()) // 255
        self._box = self._box._replace(x=self._box.x + shade / 10)
        return Result(self._box, 0.5 + shade / 30, True)


def test_merging_prefers_the_track_that_is_present_and_the_one_with_less_doubt():
    here, there = Box(0, 0, 10, 10), Box(50, 0, 10, 10)
    fresh, stale = Estimate(Result(here, 0.8, True), 1.0), Estimate(Result(there, 0.9, True), 9.0)
    assert merged(fresh, stale).result.box == merged(stale, fresh).result.box == here
    assert merged(Estimate(Result(here, 0.4, False), 0.1), stale).result.box == there
    near = Estimate(Result(here._replace(x=2), 0.8, True), 3.0)
    assert merged(fresh, near).result.box == pytest.approx((0.5, 0, 10, 10))


def test_targets_come_and_go_with_stable_ids():
    targets = keepsight.MultiTracker(ColorTracker)
    red = targets.add(FRAMES[0], red_box(0))
    assert targets.update(FRAMES[1])[red].box == red_box(1)
    blue = targets.add(FRAMES[1], blue_box(1))
    targets.remove(red)
    again = targets.add(FRAMES[1], red_box(1))
    assert {id: r.box for id, r in targets.update(FRAMES[2]).items()} == {
        blue: blue_box(2),
        again: red_box(2),
    }
    assert (red, blue, again) == (0, 1, 2)
    with pytest.raises(ValueError, match=r"no target 0; the ids are \[1, 2\]"):
        targets.remove(red)


def test_the_opencv_adapter_takes_bgr_and_returns_a_flag_and_whole_pixels():
    tracker = keepsight.OpenCVTracker.create(ColorTracker)
    tracker.init(FRAMES[0][..., ::-1], (10, 30, 20, 16))
    ok, box = tracker.update(FRAMES[3][..., ::-1])
    assert (ok, box, tracker.getTrackingScore()) == (True, red_box(3), 0.9)
    assert {type(value) for value in box} == {int}
    assert tracker.update(picture(4, hidden=[4])[..., ::-1])[0] is False


def smooth(results, radius):
    frames = (TrackedFrame(result.frame, result.time, [result]) for result in results)
    return [frame.results[0] for frame in smoothed(frames, radius)]


def path_of(xs, times=None):
    times = np.arange(len(xs)) / 30 if times is None else times
    return [TrackResult(Box(x, 0, 9, 9), 1, True, n, times[n]) for n, x in enumerate(xs)]


@given(st.floats(-300, 300), st.floats(-300, 300), st.integers(1, 30), st.integers(1, 25))
def test_smoothing_leaves_steady_acceleration_alone_at_any_frame_rate(speed, acceleration, radius, count):
    times = np.cumsum(np.random.default_rng(0).choice([1 / 30, 1 / 10], count))
    xs = speed * times + acceleration * times**2
    assert [result.box.x for result in smooth(path_of(xs, times), radius)] == pytest.approx(xs, abs=1e-6)


def test_smoothing_halves_jitter_keeps_keyframes_and_stops_at_a_loss():
    truth = np.arange(200.0) + 500 * (np.arange(200) > 100)
    results = path_of(truth + np.random.default_rng(0).normal(0, 1, 200))
    results[30], results[100] = replace(results[30], keyframe=True), replace(results[100], present=False)
    calm = smooth(results, 7)
    assert (calm[30], calm[100]) == (results[30], results[100])
    assert np.std([result.box.x for result in calm] - truth) < 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to track"),
        ({"box": (1, 2, 3)}, "not four numbers"),
        ({"box": (500, 2, 30, 30)}, "outside the frame; the frame is 160 x 96"),
        ({"box": red_box(0), "at": 100}, "last frame is 99"),
        ({"box": red_box(0), "at": "1:00"}, "past the end"),
        ({"box": red_box(0), "at": -1}, "neither a frame number"),
        ({"box": red_box(0), "at": 1.5}, "neither a frame number"),
        ({"box": red_box(0), "start": 9, "end": 5}, "before the start"),
        ({"box": red_box(0), "at": 2, "start": 5}, "not between"),
        ({"box": red_box(0), "label": "two\nlines"}, "not one line"),
        ({"box": red_box(0), "smooth": 99}, "expected 0 to 30"),
        ({"box": [red_box(0)] * 1001}, "limits are 1000 targets"),
        ({"keyframes": [Keyframe(100, red_box(0))]}, "no frame 100"),
        ({"keyframes": [Keyframe(1, red_box(0)), Keyframe(1, red_box(9))]}, "two different boxes"),
        (
            {"keyframes": [Keyframe(1, red_box(0), 0, "a"), Keyframe(2, red_box(0), 0, "b")]},
            "both 'a' and 'b'",
        ),
    ],
)
def test_a_bad_request_is_refused_before_any_result_is_asked_for(arguments, message):
    with pytest.raises(ValueError, match=message):
        keepsight.track(FRAMES, tracker=ColorTracker, **arguments)
