"""What the browser asks of the server, without a browser."""

import base64
import errno
import io
import shlex
import sys
import threading
import time
import zipfile
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from footage import SIZE, ColorTracker, SociableTracker, blue_box, decoded, number_in, picture, red_box
from PIL import Image

import keepsight
from keepsight.cli.main import main
from keepsight.web import keyfile, pictures
from keepsight.web.errors import explained
from keepsight.web.exporter import OUTPUTS
from keepsight.web.presets import starting_spec
from keepsight.web.session import Session
from keepsight.web.tracks import Tracks


class Noted(ColorTracker):
    presets = {"default": None}  # noqa: RUF012
    notes = None  # the current `Trackers`; it is on the class so that a tracker pickles

    def _follow(self, still):
        assert self.notes.allowed.acquire(timeout=30)
        if self.notes.error:
            raise self.notes.error
        self.notes.frames.append(number_in(still.rgb()))
        return super()._follow(still)


class Sociable(Noted, SociableTracker):
    pass


class Trackers:
    """Stands in for `create`. It notes each frame that is tracked, and can hold the tracking or break it."""

    def __init__(self):
        self.frames, self.names, self.error, self.kind = [], [], None, Noted
        self.allowed = threading.Semaphore(10**6)

    def __call__(self, name, **_):
        self.names.append(name)
        return self.kind()

    def allow_only(self, steps):
        self.allowed = threading.Semaphore(steps)

    def allow_all(self):
        self.allowed.release(10**4)


@pytest.fixture
def trackers(monkeypatch):
    trackers = Trackers()
    monkeypatch.setattr("keepsight.tracking.spec.create", trackers)
    monkeypatch.setattr(Noted, "notes", trackers)
    return trackers


@pytest.fixture
def start(trackers):
    sessions = []
    yield lambda *words, **options: sessions.append(Session(*words, **options)) or sessions[-1]
    trackers.allow_all()
    for session in sessions:
        session.close()


def until(session, holds):
    deadline = time.monotonic() + 30
    while not holds(report := session.report()):
        assert time.monotonic() < deadline, report
        time.sleep(0.005)
    return report


def settled(session):
    return until(session, lambda r: r["tracking"]["state"] != "running" and not r["export"]["running"])


def place(session, frame, box, target=0):
    return session.act("place", {"id": target, "frame": frame, "box": list(box)})


def mark_absent(session, first, last, target=0, **fields):
    return session.act("absent", {"id": target, "first": first, "last": last, **fields})


def rows(target):
    return np.frombuffer(base64.b64decode(target["changes"]["rows"]), "<f4").reshape(-1, 6)


def exported(session, format):
    session.act("export", {"format": format})
    report = settled(session)["export"]
    assert report["error"] is None
    return Path(report["finished"][-1]["path"])


def contents(path):
    if path.is_dir():
        return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    return (
        [(t, image.tobytes()) for t, image in decoded(path)] if path.suffix == ".mp4" else path.read_bytes()
    )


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


def test_the_default_tracker_goes_on_from_a_checkpoint_as_track_would(clip):
    with closing(Session(clip, spec=starting_spec(preset="default"))) as session:
        place(session, 0, red_box(0))
        place(session, 0, blue_box(0), None)
        settled(session)
        place(session, 50, red_box(50))
        ours = exported(session, "csv")
    keepsight.export(
        keepsight.track(clip, keyframes=session.keyframe_path), clip, clip.with_name("track.csv")
    )
    assert ours.read_text() == clip.with_name("track.csv").read_text()


def test_a_span_whose_track_ends_on_something_else_is_doubtful_until_that_is_undone(start, trackers, clip):
    session = start(clip)
    place(session, 30, red_box(30))
    place(session, 59, red_box(59))
    assert settled(session)["targets"][0]["doubtful"] == [(40, 45)]
    place(session, 59, blue_box(59))
    assert settled(session)["targets"][0]["doubtful"] == [(31, 58)]
    session.act("undo", {})
    assert session.report()["targets"][0]["doubtful"] == [(40, 45)]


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
    keepsight.export(
        keepsight.track(clip, keyframes=session.keyframe_path), clip, clip.with_name("library.csv")
    )
    assert ours.read_text() == clip.with_name("library.csv").read_text()


@pytest.mark.parametrize("format", OUTPUTS)
def test_each_export_equals_that_of_the_command_shown(start, trackers, tmp_path, format):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    for index in range(8):
        Image.fromarray(picture(index, hidden=[4])).save(folder / f"{index}.png")
    session = start(folder, fps=12.5)
    place(session, 2, red_box(2).scaled(1.01))
    assert "message" in mark_absent(session, 6, 7)
    session.act("rename", {"id": 0, "label": "<a> & b"})
    plan = session.plan(format)
    path = exported(session, format)
    assert str(path) == plan["path"]
    ours = contents(path)
    path.rename(tmp_path / "ours")
    words = [word.strip('"') for word in shlex.split(plan["command"], posix=sys.platform != "win32")]
    assert main(words[1:]) == 0
    assert ours == contents(path)


def test_exports_overwrite_nothing_and_a_cancelled_one_leaves_nothing(start, trackers, clip):
    session = start(clip)
    (theirs := Path(session.plan("csv")["path"])).write_text("theirs")
    trackers.allow_only(0)
    place(session, 0, red_box(0))
    session.act("export", {"format": "yolo"})
    session.act("cancel", {})
    assert session.report()["export"]["cancelled"]
    trackers.allow_all()
    made = {exported(session, "csv"), exported(session, "csv")}
    assert set(clip.parent.iterdir()) == {clip, theirs, session.keyframe_path, *made}
    assert len(made) == 2
    assert theirs.read_text() == "theirs"


@pytest.mark.parametrize("format", ["csv", "cvat", "yolo", "overlay"])
def test_an_export_that_ends_half_written_leaves_nothing(start, clip, monkeypatch, format):
    def half(self, check):
        yield from islice(whole(self, check), 30)
        raise ValueError("out of order")

    whole = Tracks.final_results
    monkeypatch.setattr(Tracks, "final_results", half)
    session = start(clip)
    place(session, 0, red_box(0))
    session.act("export", {"format": format})
    report = settled(session)["export"]
    assert (report["error"], report["done"], report["finished"]) == ("Out of order.", 29, [])
    assert set(clip.parent.iterdir()) == {clip, session.keyframe_path}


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


def test_a_stretch_waits_for_the_tracking_and_a_box_sent_with_it_is_saved(start, trackers, clip):
    session = start(clip)
    trackers.allow_only(0)
    place(session, 55, red_box(55))
    reply = mark_absent(session, 20, 29, frame=30, box=list(red_box(30)))
    assert reply == {"waiting": "Waiting for the tracking to reach frame 19."}
    (target,) = session.report()["targets"]
    assert (target["keyframes"], target["absent"]) == ([30, 55], [])
    trackers.allow_all()
    settled(session)
    assert mark_absent(session, 20, 29)["message"] == "Marked “Target 0” absent on frames 20 to 29."
    assert session.report()["targets"][0]["absent"] == [(20, 29)]


def test_the_letters_of_a_name_are_one_step_of_undo(start, clip):
    session = start(clip)
    place(session, 0, red_box(0))
    for label in "c", "ca", "car\t1 ":
        session.act("rename", {"id": 0, "label": label})
    assert session.act("undo", {})["message"] == "Undone: named target 0 “car 1”."
    assert session.report()["targets"][0]["label"] == ""
    assert session.report()["undo"] == "set the box of “Target 0” on frame 0"
    assert session.act("redo", {})["message"] == "Redone: named target 0 “car 1”."


def test_a_box_that_has_changed_since_is_not_made_a_new_target(start, clip):
    session = start(clip)
    place(session, 0, red_box(0))
    step = place(session, 9, blue_box(9))["step"]
    place(session, 9, red_box(9))
    with pytest.raises(ValueError, match="changed since"):
        session.act("split", {"step": step})
    session.act("undo", {})
    session.act("undo", {})
    with pytest.raises(ValueError, match="undone"):
        session.act("split", {"step": step})
    assert [target["keyframes"] for target in session.report()["targets"]] == [[0]]


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (
            OSError(errno.ENOSPC, "No space left", "/a/b.csv"),
            "The disk is full. Make some room, and try again.",
        ),
        (OSError(errno.EIO, "Input/output error", "/a/b.csv"), "b.csv: Input/output error."),
        (ValueError("clip.mp4 has no frame 9"), "clip.mp4 has no frame 9."),
        (KeyError(3), "Something went wrong inside keepsight. The terminal has the details."),
    ],
)
def test_failures_are_explained_in_sentences(error, text):
    assert explained(error) == text


def test_a_users_own_file_is_continued_and_its_original_kept(start, clip):
    original = (
        "Boxes from Monday\r\nFrame;X;Y;Width;Height;Keyframe\r\n3;13,5;30;20;16;1\r\n4;14;30;20;16;0\r\n"
    )
    (path := clip.with_name("mine.csv")).write_bytes(original.encode())
    session = start(clip, path)
    assert settled(session)["targets"][0]["keyframes"] == [3]
    assert path.read_bytes() == original.encode()
    place(session, 9, red_box(9))
    assert [(k.frame, k.box.x) for k in keepsight.read_keyframes(path)] == [(3, 13.5), (9, 19)]
    assert clip.with_name("mine.original.csv").read_bytes() == original.encode()
    assert "mine.original.csv" in session.report()["notice"]
    place(start(clip, path), 12, red_box(12))
    assert len(list(clip.parent.iterdir())) == 3


def test_edits_by_another_program_are_kept(start, clip):
    one, other = start(clip), start(clip)
    place(one, 1, red_box(1))
    place(other, 2, red_box(2))
    place(one, 3, red_box(3))
    assert other.report()["targets"][0]["keyframes"] == [1, 2, 3]
    one.keyframe_path.write_text("half an edit")
    assert one.report()["file"]["error"]
    with pytest.raises(ValueError, match=r"keyframes\.csv"):
        place(one, 4, red_box(4))
    assert one.keyframe_path.read_text() == "half an edit"


def test_an_edit_that_cannot_be_saved_is_not_made(start, clip, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    session = start(clip)
    place(session, 1, red_box(1))
    monkeypatch.setattr(keyfile, "MOST_ROWS", 100)
    with pytest.raises(ValueError, match="limit"):
        place(session, 1, blue_box(1), None)
    monkeypatch.setattr(keyfile, "write_keyframes", full_disk)
    for edit in lambda: place(session, 2, red_box(2)), lambda: session.act("undo", {}):
        with pytest.raises(OSError, match="No space"):
            edit()
    assert [target["keyframes"] for target in session.report()["targets"]] == [[1]]


def test_pictures_are_exact_in_any_order_and_few_are_kept(start, clip, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_KEPT", 8)
    shown = start(clip).pictures
    for index in [*range(59, 30, -1), *np.random.default_rng(0).integers(0, 60, 30).tolist()]:
        behind = threading.Thread(target=shown.look_behind, args=[min(index + 1, 59)])
        behind.start()
        image = Image.open(io.BytesIO(shown.jpeg(index)))
        behind.join()
        assert (image.size, number_in(np.asarray(image))) == (SIZE, index)
        assert len(shown._kept) <= 8
    assert Image.open(io.BytesIO(shown.jpeg(0, shrink=2))).size == (80, 48)
