"""What a session tracks, and what it need not track again."""

import time
from contextlib import closing, suppress

import numpy as np
import pytest
from footage import blue_box, red_box
from web.sessions import Sociable, exported, mark_absent, place, rows, settled, until

import keepsight
from keepsight.web.presets import starting_spec
from keepsight.web.session import Session


def librarys_csv(session, clip):
    """What `track` makes of the session's keyframes."""
    path = clip.with_name("library.csv")
    keepsight.export(keepsight.track(clip, keyframes=session.keyframe_path), clip, path, overwrite=True)
    return path.read_text()


def test_only_the_neighbouring_spans_are_tracked_again(start, trackers, clip):
    session = start(clip)
    for frame in 10, 20, 30:
        place(session, frame, red_box(frame))
    before = settled(session)
    trackers.frames.clear()
    place(session, 20, red_box(20).scaled(1.5))
    settled(session)
    assert sorted(trackers.frames) == [*range(10, 20), *range(21, 31)]  # from that box to the next ones
    (changed,) = session.report(before["revision"])["targets"]
    assert (changed["changes"]["first"], len(rows(changed))) == (11, 19)

    trackers.frames.clear()
    session.act("undo", {})
    session.act("rename", {"id": 0, "label": "red"})
    assert np.array_equal(rows(settled(session)["targets"][0]), rows(before["targets"][0]))
    assert not trackers.frames


def test_an_edit_tracks_its_company_again_from_the_checkpoint_before_it(start, trackers, clip):
    trackers.kind = Sociable
    session = start(clip)
    place(session, 0, red_box(0))
    place(session, 0, blue_box(0), None)
    settled(session)
    trackers.frames.clear()
    place(session, 35, red_box(35))
    report = settled(session)
    assert sorted(trackers.frames) == sorted([*range(35), *2 * list(range(33, 60))])  # back; on from 32
    expected = list(keepsight.track(clip, keyframes=session.keyframe_path))
    for target in report["targets"]:
        boxes = [result.box for result in expected if result.id == target["id"]]
        assert np.array_equal(rows(target)[:, :4], np.float32(boxes))
    listed = [(target["id"], *span) for target in report["targets"] for span in target["doubtful"]]
    assert listed == keepsight.doubtful_spans(expected)


def test_a_backward_sweep_is_redone_only_where_its_company_has_changed(start, trackers, clip):
    def tracked_after(edit):
        trackers.frames.clear()
        edit()
        ours, frames = exported(session, "csv").read_text(), sorted(trackers.frames)
        assert ours == librarys_csv(session, clip)
        return frames

    trackers.kind = Sociable
    session = start(clip)
    place(session, 0, red_box(0))
    tracked_after(lambda: place(session, 20, red_box(20), None))
    assert min(tracked_after(lambda: place(session, 50, red_box(50), 1))) == 20  # back to its last keyframe
    redone = tracked_after(lambda: place(session, 0, red_box(0).scaled(1.2)))
    assert [redone.count(frame) for frame in (1, 19)] == [2, 2]  # the one forwards, and the other backwards
    assert not tracked_after(lambda: session.act("undo", {}))


def test_the_default_tracker_goes_on_from_a_checkpoint_as_track_would(clip):
    with closing(Session(clip, spec=starting_spec(preset="default"))) as session:
        place(session, 0, red_box(0))
        place(session, 0, blue_box(0), None)
        settled(session)
        place(session, 50, red_box(50))
        ours = exported(session, "csv")
    assert ours.read_text() == librarys_csv(session, clip)


def test_a_span_whose_track_ends_on_something_else_is_doubtful_until_that_is_undone(start, trackers, clip):
    session = start(clip)
    place(session, 30, red_box(30))
    place(session, 59, red_box(59))
    assert settled(session)["targets"][0]["doubtful"] == [(40, 45)]
    place(session, 59, blue_box(59))
    assert settled(session)["targets"][0]["doubtful"] == [(31, 58)]
    session.act("undo", {})
    assert session.report()["targets"][0]["doubtful"] == [(40, 45)]


def test_frames_on_which_two_targets_share_a_box_are_doubtful_as_in_track(start, trackers, clip):
    def doubtful():
        listed = [(each["id"], *span) for each in settled(session)["targets"] for span in each["doubtful"]]
        assert listed == keepsight.doubtful_spans(keepsight.track(clip, keyframes=session.keyframe_path))
        return listed

    session = start(clip)
    place(session, 0, red_box(0))
    place(session, 0, blue_box(0), None)
    alone = doubtful()
    assert alone == [(0, 40, 45)]
    place(session, 20, red_box(20), None)
    both = doubtful()
    assert both == [(0, 1, 59), (2, 0, 59)]
    mark_absent(session, 21, 59, 2)
    assert doubtful() == [(0, 1, 20), (0, 40, 45), (2, 0, 19)]
    session.act("undo", {})
    assert doubtful() == both
    session.act("delete", {"id": 2})
    assert doubtful() == alone


def test_results_come_while_it_tracks_and_it_can_stop(start, trackers, clip):
    session = start(clip)
    trackers.allow_only(5)
    place(session, 0, red_box(0))
    report = until(session, lambda report: report["tracking"]["done"] == 5)
    assert report["tracking"] == {"state": "running", "done": 5, "total": 59, "error": None}
    assert np.count_nonzero(rows(report["targets"][0])[:, 5]) == 6
    session.act("stop", {})
    trackers.allow_all()
    time.sleep(0.3)
    assert session.report()["tracking"]["state"] == "stopped"
    assert len(trackers.frames) <= 6
    assert len(exported(session, "csv").read_text().splitlines()) == 61
    assert trackers.frames == list(range(1, 60))


@pytest.mark.parametrize("seed", range(6))
def test_edits_in_quick_succession_end_as_the_library_would(start, trackers, clip, seed, monkeypatch):
    trackers.kind = Sociable
    monkeypatch.setattr("keepsight.web.sweep_job.LEAST_INTERVAL", 3)
    session, random = start(clip), np.random.default_rng(seed)
    for frame, target, kind in random.integers(0, (40, 3, 8), (30, 3)).tolist():
        with suppress(ValueError):  # such as nothing to undo
            if kind < 4:
                session.act(["undo", "redo", "remove", "delete"][kind], {"id": target, "frame": frame})
            elif kind == 4:
                mark_absent(session, frame, frame + 5, target)
        if kind > 4:
            place(session, frame, [red_box, blue_box][target % 2](frame), target)
        settled(session) if seed % 2 else time.sleep(random.random() / 100)
    place(session, 5, red_box(5))
    ours = exported(session, "csv")
    assert ours.read_text() == librarys_csv(session, clip)


def test_a_failing_tracker_is_reported_and_can_be_tried_again(start, trackers, clip):
    session = start(clip)
    trackers.error = ValueError("out of order")
    place(session, 0, red_box(0))
    assert settled(session)["tracking"]["error"] == "Out of order."
    session.act("export", {"format": "csv"})
    assert settled(session)["export"]["error"] == "Out of order."
    trackers.error = None
    session.act("resume", {})
    assert settled(session)["tracking"] == {"state": "done", "done": 59, "total": 59, "error": None}


def test_choosing_a_tracker_tracks_again_with_it(start, trackers, clip):
    session = start(clip, spec=starting_spec(preset="fast", redetect=False, sizes=[1, 2]))
    place(session, 0, red_box(0))
    settled(session)
    session.act("choose", {"tracker": "stp"})
    settled(session)
    assert (trackers.names[-1], len(trackers.frames)) == ("stp", 2 * 59)
    assert "--tracker stp --format" in session.plan("csv")["command"]
    session.act("choose", {"tracker": "hybrid"})
    assert "--tracker hybrid --preset fast --set redetect=false" in session.plan("csv")["command"]
