"""The browser interface's main flow in real Chromium, used as a person would use it."""

import time

import pytest
from footage import blue_box, make_video, red_box
from web.browsing import KEEPSIGHT, expect, result_of, rows_of, saved

from keepsight.geometry import iou


def test_draw_track_correct_reload_and_export(user, serve, clip, color_command):
    page, name = user.page, '=<img src=x onerror="alert(1)">, é'
    user.open(serve(clip).link)
    user.sees("Drag a box", "#hint")
    for title in "Absent from here", "Remove keyframe", "Undo", "Export…":
        expect(page.get_by_role("button", name=title)).to_be_disabled()
    user.go_to(20)
    user.draw_target(red_box(20))
    user.sees("Tracked, with 1 doubtful span")
    assert saved(clip)[0, 20].box == pytest.approx(red_box(20), abs=0.4)

    page.keyboard.press("n")
    user.draw_target(blue_box(20), name)
    user.sees(name, "#hint")
    assert page.locator("#hint *, #targets img").count() == 0

    page.keyboard.press("d")
    user.is_at(40)
    user.sees("“Target 0” is lost", "#hint")
    user.press("a")
    user.go_to(50)
    user.sees("absent on frames 40 to 50", "#hint")
    user.drag((red_box(50).x - 3, 27), red_box(50).corners[2:])
    user.sees("Tracked")

    user.go_to(10)
    x, y, width, height = red_box(10)
    user.drag((x + 10, y + 8), (x + 13, y + 6))
    assert saved(clip)[0, 10].box == pytest.approx((x + 3, y - 2, width, height), abs=0.4)
    user.sees("is a keyframe", "#hint")
    user.drag((x + 3 + width, y - 2 + height), (x + 8 + width, y + height))
    resized = pytest.approx((x + 3, y - 2, width + 5, height + 2), abs=0.7)
    assert saved(clip)[0, 10].box == resized
    user.press("Delete")
    assert (0, 10) not in saved(clip)

    page.reload()
    user.is_at(10)
    expect(page.locator(".target .name").last).to_have_value(name)
    user.press("Control+z")
    assert saved(clip)[0, 10].box == resized

    exported, command = user.export("CSV")
    assert exported == result_of(command, color_command)
    rows = rows_of(exported)
    assert [int(row["frame"]) for row in rows if row["keyframe"] == "1"] == [10, 20, 40, 49, 50]
    assert [int(row["frame"]) for row in rows if row["present"] == "0"] == list(range(40, 50))
    assert float(rows[0]["x"]) == pytest.approx(red_box(0).x, abs=1)


def test_the_default_tracker_and_a_killed_server(user, serve, clip):
    first = serve(clip, command=KEEPSIGHT)
    user.open(first.link)
    user.go_to(15)
    user.draw(blue_box(15))
    first.kill()
    user.sees("Your keyframes are saved", "#hint")

    user.open(serve(clip, command=KEEPSIGHT).link)
    exported, command = user.export("CSV")
    assert "--tracker hybrid --preset accurate" in command
    assert exported == result_of(command, KEEPSIGHT)
    assert len(exported.splitlines()) == 61
    assert mean_overlap(exported) > 0.7


def mean_overlap(exported):
    """With the blue target, on every frame."""
    boxes = [[float(row[name]) for name in ("x", "y", "width", "height")] for row in rows_of(exported)]
    return iou(boxes, [blue_box(index) for index in range(len(boxes))]).mean()


def test_each_tracker_and_preset_can_be_chosen(user, serve, tmp_path):
    pytest.importorskip("torch")
    page, clip = user.page, make_video(tmp_path / "short.mp4", 12)
    user.open(serve(clip, "--preset", "default", command=KEEPSIGHT).link)
    expect(page.get_by_label("Preset")).to_have_value("default")
    user.go_to(4)
    user.draw_target(blue_box(4))
    tracks = set()
    for menu, name, options, presets in [
        ("Preset", "accurate", "hybrid --preset accurate", ["default", "accurate"]),
        ("Tracker", "traca", "traca", ["default", "fast", "paper"]),
        ("Tracker", "stp", "stp", ["default", "paper (downloads a network)"]),
        ("Tracker", "hybrid", "hybrid", ["default", "accurate"]),
    ]:
        page.get_by_label(menu).select_option(name)
        user.settle()
        expect(page.locator("#preset option")).to_have_text(presets)
        exported, command = user.export("CSV")
        assert f"--tracker {options} --format" in command
        assert exported == result_of(command, KEEPSIGHT)
        assert mean_overlap(exported) > 0.7
        tracks.add(exported)
    assert len(tracks) == 4


def test_every_way_of_moving_shows_the_frame_that_it_names(user, serve, clip):
    page = user.page
    user.open(serve(clip).link)
    user.go_to(25)
    for key, frame in [
        ("ArrowLeft", 24),
        ("ArrowLeft", 23),
        ("Shift+ArrowRight", 33),
        ("End", 59),
        ("Home", 0),
    ]:
        page.keyboard.press(key)
        user.is_at(frame)
        assert user.number_on_screen() == frame

    ruler = page.locator("#ruler")
    ruler.click(position={"x": ruler.bounding_box()["width"] * 29.5 / 60, "y": 10})
    user.is_at(29)
    assert user.number_on_screen() == 29

    began = time.monotonic()
    page.keyboard.press("Space")
    user.is_at(59)
    assert time.monotonic() - began >= 1  # 30 frames at the video's speed; a busy machine only adds to it
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    assert user.number_on_screen() == 59
