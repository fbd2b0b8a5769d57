"""What the browser interface says about exports and damaged videos, in Chromium."""

import os

from footage import make_video, red_box
from web.browsing import expect, store


def export_that_waits(user, serve, clip):
    """Opens the dialog on a server whose tracker stalls, so that an export cannot end by itself."""
    store(clip, (0, red_box(0)))
    server = serve(clip, env={**os.environ, "STALL_MARKER": str(clip.with_name("stalled"))})
    user.open(server.link)
    user.sees("Tracking…")
    user.press("e")
    return server


def test_only_cancel_cancels_an_export_and_it_says_so(user, serve, clip):
    page = user.page
    export_that_waits(user, serve, clip)
    page.click("#export-start")
    user.sees("Finishing the tracking", "#export-status")
    page.mouse.down(click_count=2)  # the rest of a double click
    page.mouse.up(click_count=2)
    user.settle()
    page.get_by_role("button", name="Cancel").click()
    user.sees("The export was cancelled", "#export")
    page.keyboard.press("Escape")
    user.press("e")
    expect(page.locator("#toast")).to_be_hidden()


def test_a_refusal_and_a_server_that_has_gone_are_shown_in_the_dialog(user, serve, clip):
    page = user.page
    server = export_that_waits(user, serve, clip)
    path = clip.with_name(f"{clip.name}.keyframes.csv")
    path.write_text("half an edit")
    page.click("#export-start")
    expect(page.locator("#export #toast .error")).to_be_visible()
    user.sees(path.name, "#export #toast")

    store(clip, (0, red_box(0)))
    page.click("#export-start")
    user.sees("Finishing the tracking", "#export-status")
    expect(page.locator("#toast")).to_be_hidden()
    server.kill()
    user.sees("has stopped before it finished the export", "#export-status")
    expect(page.locator("#export-progress")).to_be_hidden()
    user.sees("Not connected")


def test_a_video_that_is_cut_short_is_reported(user, serve, tmp_path):
    clip = make_video(tmp_path / "cut.mp4", 60, container_options={"movflags": "faststart"})
    clip.write_bytes(clip.read_bytes()[:-1500])
    user.open(serve(clip).link)
    user.sees("cut short", "#warnings")
    assert user.page.inner_text("#warnings").startswith("cut.mp4 ends after frame")
    user.page.get_by_role("button", name="Dismiss").click()
    expect(user.page.locator("#warnings")).to_be_hidden()


def test_a_data_set_says_how_many_lost_frames_it_left_out(user, serve, clip):
    store(clip, (0, red_box(0)), (40, None), (41, None), (50, red_box(50)))  # it is hidden on 40 to 45
    user.open(serve(clip).link)
    user.press("e")
    user.page.get_by_label("YOLO, with frames").check()
    user.page.click("#export-start")
    user.sees("It leaves out 4 of 60 frames, where a target was lost.", "#exported")
    assert len(list(clip.with_suffix(".yolo").rglob("*.jpg"))) == 56


def test_a_failed_export_is_reported_until_the_format_changes(user, serve, clip):
    export_that_waits(user, serve, clip)
    user.page.click("#export-start")
    user.sees("Finishing the tracking", "#export-status")
    user.page.request.post(f"{user.page.url}actions/stop", data={})  # as from a second tab
    user.sees("The export failed. The tracking was stopped", "#export #toast")
    user.page.get_by_label("JSON Lines").check()
    expect(user.page.locator("#toast")).to_be_hidden()
