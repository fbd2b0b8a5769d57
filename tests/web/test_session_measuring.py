"""Measuring in a session, and the settings that it saves."""

import csv
import json

import pytest
from footage import blue_box, red_box
from web.sessions import exported, failure, made, place, run_shown, settled

SETTINGS = {
    "line": "10,90,110,90",
    "length": "0,5",
    "origin": "130,96",
    "capture_fps": "240",
    "zones": [["<b> a=b 'c'", "rect:100,60,20,30"], ["-far", "circle:5,5,3"]],
}


def test_measurements_equal_those_of_the_command_shown(start, clip, monkeypatch):
    session = start(clip)
    place(session, 0, blue_box(0))
    session.act("settings", SETTINGS)
    product = made(session, "measure")
    shown = dict(product.details["rows"])
    assert shown["Mean speed"].endswith(" m/s")
    assert float(shown["Mean speed"].split()[0]) == pytest.approx(240 * 0.005, rel=0.02)  # a pixel a frame
    assert (shown["Entries into “<b> a=b 'c'”"], shown["Entries into “-far”"]) == ("1", "0")
    assert product.files["plot"].read_bytes().startswith(b"\x89PNG")
    assert {path.suffixes[-2] for path in clip.parent.iterdir() if path != clip} == {
        ".keyframes",
        ".settings",
    }

    monkeypatch.chdir(exported(session, "csv").parent)
    run_shown(product.details["command"], "-o", "theirs.csv")
    ours, theirs = (
        list(csv.DictReader(p.read_text().splitlines())) for p in (product.path, clip.with_name("theirs.csv"))
    )
    assert list(ours[0]) == list(theirs[0])
    for name in "x", "y", "speed":
        assert [float(row[name]) for row in ours] == pytest.approx(
            [float(row[name]) for row in theirs], abs=1e-3
        )


def test_only_the_latest_measurements_are_kept_and_they_go_with_the_session(start, clip, monkeypatch):
    monkeypatch.setattr("keepsight.web.measuring.find_spec", lambda _: None)
    session = start(clip)
    place(session, 0, red_box(0))
    first, second = made(session, "measure"), made(session, "measure")
    assert (first.path.exists(), second.path.exists(), second.details["plot"]) == (False, True, False)
    assert "`plot` extra" in session.report()["export"]["finished"][-1]["note"]
    session.close()
    assert not second.path.exists()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"length": ""}, "Type the line's real length."),
        ({"line": ""}, "Draw the line"),
        ({"length": "3 cubits"}, "'cubits' is unknown"),
        ({"length": "-1"}, "above 0"),
        ({"capture_fps": "fast"}, "capture rate"),
        ({"origin": "3"}, "origin"),
        ({"zones": [[" ", "rect:1,1,5,5"]]}, "Give each zone a name."),
        ({"zones": [["a", "rect:1,1,5,5"]] * 2}, "zones are named 'a'"),
        ({"zones": [["a", "rect:"]]}, "zone 'a'"),
    ],
)
def test_a_bad_setting_is_named_without_waiting_for_the_tracking(start, trackers, clip, changes, reason):
    session = start(clip)
    place(session, 0, red_box(0))
    session.act("stop", {})
    session.act("settings", SETTINGS | changes)
    assert reason in failure(session, "measure")
    assert settled(session)["export"]["waiting"]


def test_settings_come_back_and_two_runs_keep_each_others(start, clip):
    one, other = start(clip), start(clip)
    one.act("settings", SETTINGS)
    other.act("settings", {"effect": "blur"})
    for bad in {"length": 3}, {"zones": [["a"]]}, {"zones": [["a", "b"]] * 101}, {"path": "x"}:
        with pytest.raises(ValueError, match=r"expected|limit"):
            one.act("settings", bad)
    restored = json.loads(json.dumps(start(clip).report()["settings"]))
    assert restored.items() >= (SETTINGS | {"effect": "blur"}).items()


@pytest.mark.parametrize("text", ["", "[1]", '{"theirs": 1}'])
def test_a_file_that_is_not_settings_is_left_alone(start, clip, text):
    session = start(clip)
    (path := session.keyframe_path.with_suffix(".settings.json")).write_text(text)
    for attempt in lambda: session.act("settings", {"length": "1"}), lambda: start(clip):
        with pytest.raises(ValueError, match="cannot be read as settings"):
            attempt()
    assert path.read_text() == text
