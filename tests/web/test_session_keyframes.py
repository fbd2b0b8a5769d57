"""A session's edits, their undoing, and the keyframe file."""

import pytest
from footage import blue_box, red_box
from web.sessions import mark_absent, place, settled

import keepsight
from keepsight.web import keyfile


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
