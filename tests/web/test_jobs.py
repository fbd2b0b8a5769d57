"""Outlines, measuring, rendering and importing in Chromium, as a person would do each."""

import csv
import io
from pathlib import Path

import pytest
from footage import blue_box, decoded, red_box
from web.browsing import expect, result_of, saved, store
from web.test_session_imports import CVAT

# Notes, for each frame that is drawn, whether the red target has the green tint of an outline.
NOTE_OUTLINES = """async () => {
    const [{ state, onChange }, view] = [await import("./static/state.js"), await import("./static/view.js")];
    const context = document.getElementById("stage").getContext("2d");
    window.tinted = new Map();
    onChange(() => {
        const [red, green] = context.getImageData(...view.toStage([15 + state.frame, 38]), 1, 1).data;
        tinted.set(state.frame, green > 60 && red > 150);
    });
}"""


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    return Path(download.value.path())


def test_outlines_are_drawn_while_stepping_and_playing_and_are_exported(user, serve, clip, color_command):
    page = user.page
    store(clip, (0, red_box(0)))
    user.open(serve(clip).link)
    page.evaluate(NOTE_OUTLINES)
    user.press("e")
    expect(page.get_by_label("DAVIS")).to_be_disabled()
    user.press("Escape")
    user.until("tinted.get(0) === false")
    page.get_by_role("button", name="Outlines").click()
    user.until("tinted.get(0) && state.server.tracking.state === 'done'")
    user.press("ArrowRight")
    user.until("tinted.get(1)")
    user.press("Space")
    user.is_at(59)
    tinted = dict(page.evaluate("[...tinted]"))
    assert tinted == {frame: not 40 <= frame <= 45 for frame in tinted}

    page.reload()
    expect(page.get_by_role("button", name="Outlines")).to_have_attribute("aria-pressed", "true")
    exported, command = user.export("JSON Lines")
    assert b'"counts"' in exported
    assert exported == result_of(command, color_command)


def test_measuring_with_a_drawn_scale_origin_and_zones(user, serve, clip):
    page, name = user.page, "<img src=x> nest"
    store(clip, (0, blue_box(0)))
    user.open(serve(clip).link)
    user.press("m")
    page.get_by_role("button", name="Draw a line").click()
    user.drag((20, 50), (100, 50))
    user.drag((100, 50), (120, 50))  # its end is moved
    page.click("#measure-start")
    user.sees("Type the line's real length", "#toast")
    page.fill("#length", "50")
    page.get_by_label("Unit").select_option("cm")
    page.get_by_role("button", name="Place the origin").click()
    page.mouse.click(*user.on_screen(137, 93))
    page.fill("#capture-fps", "120")
    page.get_by_role("button", name="Rectangle").click()
    user.drag((100, 60), (120, 90))
    page.keyboard.type(name)
    page.get_by_role("button", name="Polygon").click()
    for corner in (10, 60), (40, 60), (25, 90), (10, 60):
        page.mouse.click(*user.on_screen(*corner))
    user.press("Enter")
    user.press("Control+z")
    expect(page.locator("#zones .line")).to_have_count(1)
    user.press("Control+y")
    page.get_by_role("button", name="Circle").focus()  # and one from the keyboard alone
    user.press("Enter")
    page.keyboard.type("rest")
    page.keyboard.press("Tab")
    page.keyboard.type("80,73,6")  # the reload comes while these letters are still queued

    page.reload()
    expect(page.get_by_label("The zone’s name").first).to_have_value(name)  # noqa: RUF001
    expect(page.get_by_label("place, in pixels").last).to_have_value("80,73,6")
    page.click("#measure-start")
    user.sees(f"Entries into “{name}”1", "#summary")
    user.sees("Entries into “Zone 2”0", "#summary")
    user.sees("Entries into “rest”1", "#summary")
    user.until("document.querySelector('#plots img').naturalWidth > 500")
    assert page.locator("#summary img, #zones img").count() == 0
    first = next(csv.DictReader(io.StringIO(downloaded(page, "Download the CSV").read_text())))
    assert [float(first[column]) for column in ("x", "y", "vx")] == pytest.approx([0, 10, -60], abs=1.5)
    assert list(saved(clip)) == [(0, 0)]


def test_an_imported_target_is_hidden_and_its_lost_span_is_a_click_away(user, serve, clip):
    page = user.page
    page.set_viewport_size({"width": 600, "height": 640})
    user.open(serve(clip).link)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import…").click()
    padded = CVAT + " " * 1_200_000  # more than one request holds
    chooser.value.set_files({"name": "boxes.xml", "mimeType": "text/xml", "buffer": padded.encode()})
    user.sees("Imported 1 target with 2 keyframes from boxes.xml", "#toast")
    page.get_by_role("button", name="Make a video…").click()
    page.get_by_label("Hide").check()
    page.get_by_label("Cover").select_option("mask")
    user.sees("Turn on Outlines first", "#render-status")
    page.get_by_label("Cover").select_option("box")
    page.get_by_label("Style").select_option("fill")
    page.click("#render-start")
    user.sees("1 span to check", "#rendered")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert decoded(downloaded(page, "Download"))[10][1][38, 30, 0] < 150  # it was red
    page.locator("#checks button").click()
    user.is_at(40)
    user.press("a")
    user.press("a")
    user.sees("before your latest changes", "#rendered")
