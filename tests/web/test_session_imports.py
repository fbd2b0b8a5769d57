"""Other tools' files as a session's keyframes."""

import pytest
from footage import blue_box, red_box
from web.sessions import exported, place, settled

import keepsight
from keepsight.web import upload

CVAT = """<annotations><version>1.1</version><track id="0" label="&lt;i&gt;car">
<box frame="3" xtl="13" ytl="30" xbr="33" ybr="46" outside="0" occluded="0" keyframe="1"/>
<box frame="20" xtl="30" ytl="30" xbr="50" ybr="46" outside="0" occluded="0" keyframe="1"/>
</track></annotations>"""


def send(session, name, data):
    for offset in range(0, len(data) or 1, 100):
        session.upload.add(name, offset, data[offset : offset + 100])
    return session.act("import", {"name": name, "size": len(data)})


def test_an_import_adds_targets_as_one_step_of_undo(start, clip):
    session = start(clip)
    place(session, 0, blue_box(0))
    reply = send(session, "../Boxes.XML", CVAT.encode())
    assert reply["message"] == "Imported 1 target with 2 keyframes from ../Boxes.XML."
    targets = settled(session)["targets"]
    assert [(t["id"], t["label"], t["keyframes"]) for t in targets] == [(0, "", [0]), (1, "<i>car", [3, 20])]
    assert set(clip.parent.iterdir()) == {clip, session.keyframe_path}
    session.act("undo", {})
    assert len(session.report()["targets"]) == 1


def test_an_import_says_what_it_passed_over_and_its_keyframes_are_reported_once(start, clip):
    session = start(clip)
    points = '<track id="1" label="b"><points frame="3" points="1,2" outside="0" keyframe="1"/></track>'
    note = send(session, "a.xml", CVAT.replace("</track>", f"</track>{points}").encode())["note"]
    assert note.startswith("a.xml: shapes of the type points are passed over")
    assert session.report(settled(session)["revision"])["targets"][0].keys() == {"id", "doubtful", "changes"}


@pytest.mark.parametrize("format", ["csv", "jsonl", "cvat", "mot", "cvat-mot", "label-studio"])
def test_an_export_can_be_imported(start, clip, format):
    session = start(clip)
    place(session, 5, red_box(5))
    path = exported(session, format)
    session.act("delete", {"id": 0})
    send(session, path.name, path.read_bytes())
    ours = keepsight.read_keyframes(session.keyframe_path)
    assert ours == sorted(keepsight.read_keyframes(path, clip), key=lambda keyframe: keyframe.frame)
    assert {keyframe.frame: keyframe.box for keyframe in ours}[5] == pytest.approx(red_box(5), abs=0.01)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.mp4", "", r"a\.mp4 cannot be imported"),
        ("a.xml", "<annotations", r"^a\.xml"),
        ("a.csv", "frame,x,y,width,height\n", r"a\.csv holds no boxes"),
        ("a.xml", CVAT.replace('"20"', '"60"'), "frame 60"),
        ("a.txt", "1" * 1001, "over the limit"),
    ],
)
def test_a_file_that_cannot_be_imported_changes_nothing(start, clip, monkeypatch, name, text, reason):
    monkeypatch.setattr(upload, "LARGEST_FILE", 1000)
    with pytest.raises(ValueError, match=reason):
        send(start(clip), name, text.encode())
    assert list(clip.parent.iterdir()) == [clip]


def test_a_file_with_a_piece_missing_is_refused(start, clip):
    session = start(clip)
    session.upload.add("a.xml", 0, b"12345")
    with pytest.raises(ValueError, match="did not arrive whole"):
        session.upload.add("a.xml", 9, b"0")
    with pytest.raises(ValueError, match="did not arrive whole"):
        session.act("import", {"name": "a.xml", "size": 10})


def test_another_tools_file_given_as_the_keyframes_is_never_written(start, clip):
    (theirs := clip.with_name("boxes.xml")).write_text(CVAT)
    place(start(clip, theirs), 9, red_box(9))
    again = start(clip, theirs).report()
    assert (again["targets"][0]["keyframes"], again["file"]["name"]) == (
        [3, 9, 20],
        "boxes.xml.keyframes.csv",
    )
    assert "boxes.xml was not read again" in again["notice"]
    assert theirs.read_text() == CVAT
