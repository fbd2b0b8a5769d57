"""The pointer on the picture, and many targets at once, in Chromium."""

import os
import re
from itertools import combinations

import numpy as np
import pytest
from footage import blue_box, red_box
from web.browsing import expect, saved, store

from keepsight.geometry import Box, iou

# Notes each tag of the latest picture: the rectangle that was filled just before a text.
NOTE_TAGS = """{
    const drawing = CanvasRenderingContext2D.prototype;
    const { drawImage, fillRect, fillText } = drawing;
    let filled;
    drawing.drawImage = function (...words) { window.tags = []; drawImage.apply(this, words); };
    drawing.fillRect = function (...words) { fillRect.apply(this, (filled = words)); };
    drawing.fillText = function (...words) {
        if (this.canvas.id === "stage") window.tags.push([words[0], filled]);
        fillText.apply(this, words);
    };
}"""


def test_zoom_keeps_the_point_under_the_pointer_and_boxes_are_in_the_videos_pixels(user, serve, clip):
    user.open(serve(clip).link)
    user.page.mouse.move(*user.on_screen(20, 20))
    for turn in -150, -150, 150:
        user.page.mouse.wheel(0, turn)
    user.sees("%", "#zoom-level")
    zoom = np.exp(150 / 400)
    user.drag((20, 20), (20 + 20 * zoom, 20 + 10 * zoom))
    assert saved(clip)[0, 0].box == pytest.approx((20, 20, 20, 10), abs=0.4)

    user.page.keyboard.down("Shift")
    user.stroke((80, 20), (80, 20 + 10 * zoom))
    user.page.keyboard.up("Shift")
    user.drag((20 + 30 * zoom, 20), (20 + 40 * zoom, 20 + 10 * zoom))
    assert saved(clip)[0, 0].box == pytest.approx((50, 10, 10, 10), abs=0.4)


def test_a_drag_does_what_it_looks_like(user, serve, clip):
    store(clip, (0, blue_box(0), 0), (0, Box(40, 30, 40, 40), 1))
    user.open(serve(clip).link)
    for start, end, box in [
        ((38, 28), (78, 68), (38, 28, 40, 40)),  # a redraw from just outside a corner
        ((40, 30), (78, 66), (40, 30, 38, 36)),  # from the corner itself
        ((40, 36), (76, 72), (40, 36, 36, 36)),  # from an edge
        ((133, 68), (110, 40), (110, 40, 23, 28)),  # from inside the other target's box
        ((40, 30), (55, 45), (55, 45, 25, 25)),  # a resize by a corner
        ((80, 50), (48, 52), (40, 30, 8, 40)),  # by an edge
        ((76, 50), (-70, 50), (-38, 30, 40, 40)),  # a move cannot leave the picture
    ]:
        user.drag(start, end)
        assert saved(clip)[1, 0].box == pytest.approx(box, abs=0.5)
        assert saved(clip)[0, 0].box == blue_box(0)
        user.press("Control+z")

    user.drag((80, 50), (40.5, 50))
    user.sees("too thin", "#toast")
    assert saved(clip)[1, 0].box == (40, 30, 40, 40)
    user.page.mouse.click(*user.on_screen(*blue_box(0).center))
    expect(user.page.locator(".selected")).to_have_attribute("data-id", "0")


def test_with_many_targets_the_selected_row_and_each_tag_can_be_seen(user, serve, clip):
    boxes = [red_box(0)._replace(x=10 + 4 * target) for target in range(12)]
    store(clip, *((0, box, target, f"runner {target}") for target, box in enumerate(boxes)))
    page = user.page
    page.add_init_script(NOTE_TAGS)
    user.open(serve(clip).link)
    for target in range(10, -1, -1):
        user.press("ArrowUp")
        ruler, row, panel = (page.locator(s).bounding_box() for s in ("#ruler", ".selected", "#timelines"))
        assert ruler["y"] + ruler["height"] <= row["y"] <= panel["y"] + panel["height"] - row["height"] + 1
        texts, places = zip(*page.evaluate("tags"), strict=True)
        assert texts[0].startswith(f"runner {target} ")
        assert len(texts) > 4
        assert not any(iou(one, other) for one, other in combinations(places, 2))


def test_a_jump_shows_its_preview_at_once_and_further_moves_do_not_wait_for_the_exact_picture(
    user, serve, clip
):
    page = user.page
    user.open(serve(clip, env={**os.environ, "SLOW_JUMPS": "1"}).link)
    user.until("state.server.previews.done === 60")
    with user.holding(re.compile(r"frames/\d+\?shrink=\d+$")):
        for frame in 35, 22:
            user.go_to(frame)
            assert (user.number_on_screen(), page.get_attribute("#stage", "data-exact")) == (frame, "false")
    expect(page.locator("#stage")).to_have_attribute("data-exact", "true")
    assert user.number_on_screen() == 22


def test_a_jump_with_no_preview_shows_a_stand_in_on_which_no_box_is_drawn_or_saved(user, serve, clip):
    store(clip, (0, red_box(0), 0))
    page, stage = user.page, user.page.locator("#stage")
    page.add_init_script(NOTE_TAGS)
    user.open(serve(clip, env={**os.environ, "SLOW_JUMPS": "cold"}).link)
    user.sees("Tracked")

    def jump(frame):
        page.fill("#frame", str(frame))
        user.press("Enter")
        expect(stage).to_have_attribute("data-stand-in", str(frame))
        return [text for text, _ in page.evaluate("tags")]

    with user.holding(re.compile(r"frames/\d+\?shrink=\d+$")):
        assert jump(35) == ["Loading frame 35… (this is frame 24)"]
        user.draw(blue_box(35))
        user.press("Home")  # back to the frame that was shown, which needs no decoding
        expect(stage).to_have_attribute("data-stand-in", "")
        assert user.number_on_screen() == 0
        assert jump(22) == ["Loading frame 22… (this is frame 12)"]
        user.draw(blue_box(22))
        assert list(saved(clip)) == [(0, 0)]
    user.is_at(22)
    assert (user.number_on_screen(), stage.get_attribute("data-stand-in")) == (22, "")
    user.draw(blue_box(22))
    assert list(saved(clip)) == [(0, 0), (0, 22)]
