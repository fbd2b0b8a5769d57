"""The files that a session exports."""

from pathlib import Path

import pytest
from footage import picture, red_box
from PIL import Image
from web.sessions import contents, exported, mark_absent, place, run_shown, settled

from keepsight.web.exporter import Exporter
from keepsight.web.products import OUTPUTS


@pytest.mark.parametrize(
    ("format", "masks"),
    [(name, kind.needs_masks) for name, kind in OUTPUTS.items()]
    + [(name, True) for name in ("csv", "jsonl", "coco", "overlay")],
)
def test_each_export_equals_that_of_the_command_shown(start, trackers, tmp_path, format, masks):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    for index in range(8):
        Image.fromarray(picture(index, hidden=[4])).save(folder / f"{index}.png")
    session = start(folder, fps=12.5)
    session.act("choose", {"masks": masks})
    place(session, 2, red_box(2).scaled(1.01))
    assert "message" in mark_absent(session, 6, 7)
    session.act("rename", {"id": 0, "label": "<a> & b"})
    plan = session.plan(format)
    path = exported(session, format)
    assert str(path) == plan["path"]
    ours = contents(path)
    path.rename(tmp_path / "ours")
    run_shown(plan["command"])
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
    def half(exporter, done, total):
        if done == 30:
            raise ValueError("out of order")
        advance(exporter, done, total)

    advance = Exporter._advance
    monkeypatch.setattr(Exporter, "_advance", half)
    session = start(clip)
    place(session, 0, red_box(0))
    session.act("export", {"format": format})
    report = settled(session)["export"]
    assert (report["error"], report["done"], report["finished"]) == ("Out of order.", 29, [])
    assert set(clip.parent.iterdir()) == {clip, session.keyframe_path}
