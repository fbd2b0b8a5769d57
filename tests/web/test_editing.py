"""Absence, and the slips that must lose no work, in Chromium."""

import pytest
from footage import blue_box, red_box
from web.browsing import expect, rows_of, saved, store

import keepsight
from keepsight.geometry import iou


def assert_absent_only_on(user, stretch):
    """The export has the blue target on every other frame."""
    rows = rows_of(user.export("CSV")[0])
    assert [int(row["frame"]) for row in rows if row["present"] == "0"] == list(stretch)
    for frame in set(range(60)) - set(stretch):
        box = [float(rows[frame][name]) for name in ("x", "y", "width", "height")]
        assert iou(box, blue_box(frame)) > 0.8


def test_a_stretch_ends_before_the_box_where_the_target_is_back(user, serve, clip):
    store(clip, (5, blue_box(5)))
    user.open(serve(clip).link)
    user.go_to(20)
    user.press("a")
    user.go_to(35)
    user.page.reload()
    user.is_at(35)
    user.sees("not saved yet", "#saved")
    user.press("e")
    user.sees("not marked yet", "#toast")
    user.draw(blue_box(35).scaled(1.4))
    user.sees("Marked “Target 0” absent on frames 20 to 34.", "#toast")
    user.press("Control+z")
    assert list(saved(clip)) == [(0, 5)]
    user.press("a")
    user.go_to(19)
    user.press("r")
    assert_absent_only_on(user, range(20, 36))


def test_a_stretch_keeps_the_track_on_both_sides(user, serve, clip):
    store(clip, (50, blue_box(50)))
    user.open(serve(clip).link)
    user.go_to(20)
    user.press("a")
    user.press("Escape")
    user.sees("No frame was marked", "#toast")
    user.press("a")
    user.go_to(30)
    user.press("a")
    user.sees("is now a keyframe", "#toast")
    assert_absent_only_on(user, range(20, 31))

    user.go_to(25)
    user.press("Delete")
    user.sees("Removed the absence of “Target 0” on frames 20 to 30", "#toast")
    assert_absent_only_on(user, [])


def test_a_side_on_which_the_target_was_never_found_waits_for_a_box(user, serve, clip):
    store(clip, (5, red_box(5)), (45, None), (50, red_box(50)))  # it is hidden on 40 to 45
    user.open(serve(clip).link)
    user.go_to(30)
    user.press("a")
    user.go_to(40)
    user.press("a")
    user.sees("not found on frames 41 to 44", "#hint")
    assert len(saved(clip)) == 3
    user.go_to(43)
    user.draw(red_box(43))
    user.sees("Marked “Target 0” absent on frames 30 to 40.", "#toast")
    assert [frame for (_, frame), keyframe in saved(clip).items() if not keyframe.box] == [30, 40, 45]


def test_keys_pressed_while_a_jump_loads_act_on_the_new_frame(user, serve, clip):
    store(clip, (0, blue_box(0)), (59, blue_box(59)))
    user.open(serve(clip).link)
    user.sees("Tracked")
    with user.holding("**/frames/*"):
        for key in "Shift+ArrowRight", "a", "Shift+ArrowRight", "a", "Shift+ArrowRight", "r":
            user.press(key)
            user.sees("Tracked")
        user.is_at(0)
    user.is_at(30)
    assert {frame: bool(keyframe.box) for (_, frame), keyframe in saved(clip).items()} == {
        **dict.fromkeys([0, 30, 59], True),
        **dict.fromkeys([10, 20], False),
    }


def test_deleting_takes_one_target_and_says_so(user, serve, clip):
    store(clip, (0, red_box(0), 0, "red"), (0, blue_box(0), 1, "blue"))
    page = user.page
    user.open(serve(clip).link)
    user.press("Backspace")
    user.sees("“blue” has only this box", "#toast")
    assert len(saved(clip)) == 2

    page.locator(".remove").first.click()
    expect(page.locator(".target")).to_have_count(1)
    page.mouse.down(click_count=2)  # the rest of a double click, with the next row now under the pointer
    page.mouse.up(click_count=2)
    user.settle()
    user.sees("Deleted “red”", "#toast")
    assert list(saved(clip)) == [(1, 0)]
    user.press("Control+z")
    user.sees("Undone: deleted “red”", "#toast")
    assert len(saved(clip)) == 2


def test_typing_after_drawing_names_the_target(user, serve, clip):
    page = user.page
    user.open(serve(clip).link)
    with user.holding("**/actions/place"):  # some letters come before the target has a row
        user.stroke(red_box(0).corners[:2], red_box(0).corners[2:])
        page.keyboard.type("a red")
    user.settle()
    page.keyboard.type(" car")
    user.settle()
    assert [(k.label, bool(k.box)) for k in saved(clip).values()] == [("a red car", True)]

    with user.holding("**/report*"):  # the letters after the first are still queued at the reload
        page.keyboard.type(" too")
        user.sees("Saving…", "#saved")
        page.reload()
    expect(page.locator(".name")).to_have_value("a red car too")

    user.press("n")
    user.draw(blue_box(0))
    user.press("n")  # from habit, with no Enter first
    user.drag((60, 20), (80, 40))
    user.press("ArrowRight")
    user.is_at(1)
    assert [keyframe.label for keyframe in saved(clip).values()] == ["a red car too", "", ""]


def test_making_a_box_a_new_target_leaves_later_edits_alone(user, serve, clip):
    store(clip, (0, red_box(0)))
    user.open(serve(clip).link)
    user.draw(blue_box(0))
    user.page.fill(".name", "red")
    user.page.get_by_role("button", name="Make this a new target instead").click()
    user.sees("to a new target", "#toast")
    first, second = saved(clip).values()
    assert first == keepsight.Keyframe(0, red_box(0), 0, "red")
    assert (second.id, second.box) == (1, pytest.approx(blue_box(0), abs=0.4))
