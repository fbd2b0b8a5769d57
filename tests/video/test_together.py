"""What `track` and `MultiTracker` tell trackers: times, neighbouring keyframes, company and detections."""

import numpy as np
import pytest
import scenes
from footage import ColorTracker, SociableTracker, blue_box, make_video, number_in, picture, red_box
from hypothesis import given
from hypothesis import strategies as st

import keepsight
from keepsight import Box, Keyframe, Result
from keepsight.cli.main import main
from keepsight.jobs.plan import Plan, Request
from keepsight.tracking.spans import spans
from keepsight.tracking.spec import TrackerSpec
from keepsight.video.images import ImageStream

FRAMES = [picture(index) for index in range(30)]


@pytest.fixture
def spy():
    class Spy(ColorTracker):
        times, paths, company, corrected, told = {}, [], [], [], []

        def _set_path(self, path):
            self.paths.append(list(path))

        def _correct(self, still, box):
            self.corrected.append((self._time, box))
            return super()._correct(still, box)

        @classmethod
        def _follow_together(cls, views, pool, others):
            tracker, still = views[0]
            number = number_in(still.crop(Box(0, 0, *still.size), still.size))
            cls.times[number] = tracker._elapsed
            cls.company.append((number, len(views)))
            cls.told += [(number, list(others))] if others else []
            return super()._follow_together(views, pool, others)

    return Spy


def test_trackers_get_a_videos_own_times_in_both_directions(spy, tmp_path):
    video = make_video(tmp_path / "uneven.mp4", 6, times=np.divide([0, 1, 4, 5, 7, 12], 30).tolist())
    list(keepsight.track(video, red_box(3), at=3, tracker=spy))
    assert spy.times == pytest.approx({2: 1 / 30, 1: 3 / 30, 0: 1 / 30, 4: 2 / 30, 5: 5 / 30})


def test_frames_that_a_source_drops_count(spy):
    class Dropping(ImageStream):
        def frames(self, start=0, stop=None):
            yield from (frame for frame in super().frames(start, stop) if frame.index not in (2, 3))

    list(keepsight.track(Dropping(iter(FRAMES[:6]), 10, "rgb"), red_box(0), tracker=spy))
    assert spy.times == pytest.approx({1: 0.1, 4: 0.3, 5: 0.1})


def test_a_multitracker_passes_on_times_and_starts_a_target_at_the_latest(spy):
    targets = keepsight.MultiTracker(spy)
    targets.update(FRAMES[0], 7.0)
    targets.add(FRAMES[0], red_box(0))
    targets.update(FRAMES[4], time=7.5)
    assert spy.times == {4: 0.5}


@pytest.mark.parametrize("once", [False, True])
def test_neighbouring_keyframes_give_a_path_in_each_direction(spy, once):
    keyframes = [Keyframe(n, red_box(n)) for n in (9, 10, 11, 12, 13, 20)]
    list(keepsight.track(iter(FRAMES) if once else FRAMES, keyframes=keyframes, fps=1, tracker=spy))
    expected = [[(n, red_box(n)) for n in path] for path in ([12, 11, 10, 9], [10, 11, 12, 13])]
    assert spy.paths == expected[once:]


def test_an_absence_or_a_gap_ends_a_path_and_a_change_to_one_changes_the_span():
    def last(*marks):
        return spans([Keyframe(n, red_box(n) if n >= 0 and n != 7 else None) for n in marks], 30)[-1]

    assert last(2, 5, 8).leading == ((2, red_box(2)), (5, red_box(5)))
    assert last(4, 8).leading == last(6, 7, 8).leading == ()
    assert last(5, 8) != last(6, 8)


def test_spans_that_overlap_are_tracked_together_in_both_directions(spy):
    list(
        keepsight.track(
            FRAMES[:9], keyframes=[Keyframe(3, red_box(3)), Keyframe(5, blue_box(5), 1)], tracker=spy
        )
    )
    backwards = [(4, 1), (3, 1), (2, 2), (1, 2), (0, 2)]  # once target 0 has been tracked forwards to frame 4
    assert spy.company == [(4, 1), *backwards, (5, 1), (6, 2), (7, 2), (8, 2)]


def test_a_backward_sweep_is_told_of_the_present_targets_that_are_tracked_only_forwards(spy):
    frames = [picture(index, hidden=[4]) for index in range(12)]
    keyframes = [Keyframe(1, red_box(1)), Keyframe(7, None), Keyframe(9, blue_box(9), 1)]
    list(keepsight.track(frames, keyframes=keyframes, tracker=spy))
    assert spy.told == [(n, [red_box(n)]) for n in (6, 5, 3, 2)]


def test_the_default_tracker_does_not_go_back_along_a_look_alikes_forward_track():
    """The one that is boxed last appears on frame 15, beside the other."""
    backdrop, twin = scenes.ground(0), scenes.sprite(0)
    early = [Box(100 + n, 100, 40, 36) for n in range(25)]
    late = [box._replace(x=box.x + 48) for box in early]
    frames = [scenes.frame(backdrop, (twin, early[n]), *[(twin, late[n])] * (n >= 15)) for n in range(25)]
    results = list(keepsight.track(frames, keyframes=[Keyframe(0, early[0]), Keyframe(24, late[24], 1)]))
    assert all(result.present and result.box.iou(early[result.frame]) > 0.7 for result in results[::2])
    assert [result.frame for result in results[1::2] if result.present] == list(range(15, 25))


@pytest.mark.parametrize("body_first", [True, False])
def test_a_face_and_its_body_both_go_on_when_they_are_tracked_in_opposite_directions(body_first):
    bodies = [Box(60 + 3 * n, 70 + n, 60, 90) for n in range(20)]
    faces = [Box(box.x + 4, box.y + 3, 52, 52) for box in bodies]
    ground, body, face = scenes.ground(0), scenes.sprite(0), scenes.sprite(1)
    frames = [scenes.frame(ground, (body, bodies[n]), (face, faces[n])) for n in range(20)]
    paths = (bodies, faces) if body_first else (faces, bodies)
    results = keepsight.track(frames, keyframes=[Keyframe(0, paths[0][0]), Keyframe(19, paths[1][19], 1)])
    assert all(result.present and result.box.iou(paths[result.id][result.frame]) > 0.7 for result in results)


MARKS = st.dictionaries(st.tuples(st.integers(0, 13), st.integers(0, 2)), st.booleans(), max_size=8)


@given(MARKS, st.integers(0, 13), st.integers(0, 13))
def test_a_range_gets_the_results_and_pictures_that_it_has_in_the_whole(marks, start, length):
    marks = {(4, 0): True, (9, 1): True} | marks | {(6, 2): True}
    keyframes = [Keyframe(n, red_box(n) if seen else None, i) for (n, i), seen in marks.items()]
    whole = keepsight.track(FRAMES[:14], keyframes=keyframes, tracker=SociableTracker)
    request = Request(keyframes=keyframes, start=start, end=start + length)
    plan, steps = Plan.make(keepsight.open_video(FRAMES[:14]), request), []
    frames = list(
        plan.frames(TrackerSpec.of(SociableTracker), pictures=True, on_step=lambda: steps.append(1))
    )
    wanted = range(start, min(start + length + 1, 14))
    assert [result for frame in frames for result in frame.results] == [r for r in whole if r.frame in wanted]
    assert [number_in(frame.shown.rgb()) for frame in frames] == list(wanted)
    assert len(steps) == plan.schedule.steps


class Plain:
    """No more than an outside tracker has."""

    color = "bgr"

    def init(self, frame, box):
        assert frame[31, int(box[0]) + 1].tolist() == [20, 20, 230]

    def update(self, frame):
        return Result(red_box(number_in(frame)), 0.9, True)


class Overriding(ColorTracker):
    def init(self, frame, box):
        super().init(frame, box)


@pytest.mark.parametrize("kind", [Plain, Overriding])
def test_a_users_tracker_that_takes_no_time_works(kind):
    keyframes = [Keyframe(n, red_box(n)) for n in (3, 4, 9)]
    results = keepsight.track(FRAMES[:12], keyframes=keyframes, tracker=kind)
    assert np.allclose([result.box for result in results], [red_box(n) for n in range(12)])
    targets, frames = keepsight.MultiTracker(kind), [f[..., ::-1] if kind is Plain else f for f in FRAMES]
    targets.add(frames[0], red_box(0), 0.0)
    assert targets.update(frames[2], 0.1)[0].box == red_box(2)
    assert targets.match(frames[2], [red_box(2)]).matched == {0: 0}


class Blind(ColorTracker):
    """Is lost from the start if that is on the blue target, and so disputes no other track."""

    def _follow(self, picture):
        result = yield from super()._follow(picture)
        return result if result.box.y < 50 else Result(result.box, 0.1, False)


@pytest.mark.parametrize(
    ("first", "last", "once"),
    [(red_box, blue_box, False), (blue_box, red_box, False), (red_box, blue_box, True)],
)
def test_a_track_that_ends_far_from_its_keyframe_is_doubtful_throughout(first, last, once):
    keyframes = [Keyframe(0, first(0)), Keyframe(29, last(29))]
    results = keepsight.track(iter(FRAMES) if once else FRAMES, keyframes=keyframes, tracker=Blind)
    assert keepsight.doubtful_spans(results) == [(0, 1, 28)]


@pytest.mark.parametrize("once", [False, True])
def test_a_fast_target_that_meets_its_keyframe_is_not_doubtful(once):
    frames = [picture(25 * n) for n in range(5)]
    keyframes = [Keyframe(0, red_box(0)), Keyframe(4, red_box(100))]
    results = keepsight.track(iter(frames) if once else frames, keyframes=keyframes, tracker=ColorTracker)
    assert keepsight.doubtful_spans(results) == []


def test_the_commands_list_doubtful_spans_without_keyframes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("keepsight.tracking.spec.create", lambda *_, **__: ColorTracker())
    video = make_video(tmp_path / "clip.mp4", 9, hidden=[4, 5])
    assert main(["track", str(video), "--box", "10,30,20,16"]) == 0
    assert "review target 0, frames 4-5\n" in capsys.readouterr().err
    (tmp_path / "jobs.csv").write_text("video,box\nclip.mp4,10 30 20 16\n")
    assert main(["batch", str(tmp_path / "jobs.csv"), "--workers", "1"]) == 0
    assert "clip.csv: review target 0, frames 4-5\n" in capsys.readouterr().err


def test_detections_are_matched_for_the_best_total_and_the_rest_are_reported(spy):
    targets = keepsight.MultiTracker(spy)
    boxes = [Box(20, 0, 20, 20), Box(28, 0, 20, 20), Box(100, 50, 9, 9)]
    targets.update(FRAMES[0], 2.0)
    for box in boxes:
        targets.add(FRAMES[0], box)
    # The best pair, target 0 with the box at 23, would leave target 1 with none.
    detections = np.array([(130, 5, 9, 9), (23, 0, 20, 20), (14, 0, 20, 20), (106, 50, 9, 9)])
    assert targets.match(FRAMES[0], detections) == ({0: 2, 1: 1}, [0, 3], [2])
    assert spy.corrected == [(2.0, (14, 0, 20, 20)), (2.0, (23, 0, 20, 20))]
    with pytest.raises(ValueError, match="outside the frame"):
        targets.match(FRAMES[0], [boxes[2], (500, 0, 9, 9)])
    assert len(spy.corrected) == 2
    assert targets.match(FRAMES[0], []) == ({}, [], [0, 1, 2])
    assert keepsight.MultiTracker(spy).match(FRAMES[0], detections) == ({}, [0, 1, 2, 3], [])


def test_two_ids_on_one_object_are_doubtful_however_confident_each_is():
    """Target 1 is boxed on the red object too, and is tracked backwards over target 0's forward track."""
    keyframes = [Keyframe(0, red_box(0), 0), Keyframe(20, red_box(20), 1), Keyframe(0, blue_box(0), 2)]
    results = list(
        keepsight.track(FRAMES, keyframes=[*keyframes, Keyframe(21, None, 1)], tracker=ColorTracker)
    )
    assert min(result.confidence for result in results if result.present) > 0.5
    assert keepsight.doubtful_spans(results) == [(0, 1, 20), (1, 0, 19)]
    assert keepsight.doubtful_spans(results[: 3 * 8]) == [(0, 1, 7), (1, 0, 7)]
