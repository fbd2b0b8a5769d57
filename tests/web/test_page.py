"""The page in real Chromium, used as a person would use it."""

import base64
import csv
import io
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from footage import SIZE, blue_box, number_in, red_box
from PIL import Image

import keepsight

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
KEEPSIGHT = [sys.executable, "-m", "keepsight"]


class User:
    def __init__(self, page):
        self.page = page

    def open(self, link):
        self.page.goto(link)
        self.page.wait_for_selector("#stage[data-frame]")

    def on_screen(self, x, y):
        stage = self.page.locator("#stage").bounding_box()
        scale = min((stage["width"] - 16) / SIZE[0], (stage["height"] - 16) / SIZE[1])
        return (
            stage["x"] + stage["width"] / 2 + (x - SIZE[0] / 2) * scale,
            stage["y"] + stage["height"] / 2 + (y - SIZE[1] / 2) * scale,
        )

    def drag(self, start, end):
        self.page.mouse.move(*self.on_screen(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(*end), steps=2)
        with self.editing():
            self.page.mouse.up()

    def draw(self, box):
        self.drag(box.corners[:2], box.corners[2:])

    def editing(self):
        """Waits for the report that follows the block's action."""
        acted = []

        def follows_action(response):
            acted.append("/actions/" in response.url)
            return any(acted) and "/report" in response.url

        return self.page.expect_response(follows_action)

    def edit_by_key(self, key):
        with self.editing():
            self.page.keyboard.press(key)
        self.sees("Tracked")

    def go_to(self, frame):
        self.page.fill("#frame", str(frame))
        self.page.keyboard.press("Enter")
        self.is_at(frame)

    def is_at(self, frame):
        expect(self.page.locator("#stage")).to_have_attribute("data-frame", str(frame))

    def sees(self, text, where="#status"):
        self.page.evaluate(
            "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"
        )
        expect(self.page.locator(where)).to_contain_text(text)

    def number_on_screen(self):
        data = self.page.evaluate("document.getElementById('stage').toDataURL()").partition(",")[2]
        stage = Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
        return number_in(np.asarray(stage.crop(stage.getbbox()).resize(SIZE)))

    def export(self, title):
        """The downloaded bytes, and the command that was shown beforehand."""
        self.page.get_by_role("button", name="Export…").click()
        self.page.get_by_label(title, exact=True).check()
        self.sees("keepsight track", "#command")
        command = self.page.inner_text("#command")
        self.page.click("#export-start")
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name="Download").click()
        return Path(download.value.path()).read_bytes(), command


@pytest.fixture
def user(browser):
    page = browser.new_page(viewport={"width": 1000, "height": 640})
    errors, addresses = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Security Policy" in message.text and errors.append(message.text))
    page.on("request", lambda request: addresses.append(request.url))
    yield User(page)
    page.close()
    assert not errors
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


def saved(clip):
    return {(k.id, k.frame): k for k in keepsight.read_keyframes(f"{clip}.keyframes.csv")}


def result_of(command, program):
    """Runs a command that the page showed. The page's own export is moved out of its way."""
    words = [word.strip('"') for word in shlex.split(command, posix=sys.platform != "win32")]
    Path(words[-1]).unlink()
    subprocess.run([*program, *words[1:]], check=True)
    return Path(words[-1]).read_bytes()


def test_draw_track_correct_reload_and_export(user, serve, clip, color_command):
    page, name = user.page, '=<img src=x onerror="alert(1)">, é'
    user.open(serve(clip).link)
    user.sees("Drag a box", "#hint")
    for title in "Mark absent", "Remove keyframe", "Undo", "Export…":
        expect(page.get_by_role("button", name=title)).to_be_disabled()
    user.go_to(20)
    user.draw(red_box(20))
    user.sees("Tracked, with 1 doubtful span")
    assert saved(clip)[0, 20].box == pytest.approx(red_box(20), abs=0.4)

    page.keyboard.press("n")
    user.draw(blue_box(20))
    page.fill('.target[data-id="1"] .name', name)
    user.edit_by_key("Enter")
    user.sees(name, "#hint")
    assert page.locator("#hint *, #targets img").count() == 0

    page.keyboard.press("d")
    user.is_at(40)
    user.sees("“Target 0” is lost", "#hint")
    user.edit_by_key("a")
    user.go_to(50)
    user.sees("marked absent", "#hint")
    user.draw(red_box(50))
    user.sees("Tracked")

    user.go_to(10)
    x, y, width, height = red_box(10)
    user.drag((x + 10, y + 8), (x + 13, y + 6))
    assert saved(clip)[0, 10].box == pytest.approx((x + 3, y - 2, width, height), abs=0.4)
    user.sees("is a keyframe", "#hint")
    user.drag((x + 3 + width, y - 2 + height), (x + 8 + width, y + height))
    resized = pytest.approx((x + 3, y - 2, width + 5, height + 2), abs=0.7)
    assert saved(clip)[0, 10].box == resized
    user.edit_by_key("Delete")
    assert (0, 10) not in saved(clip)

    page.reload()
    user.is_at(10)
    expect(page.locator(".target .name").last).to_have_value(name)
    user.edit_by_key("Control+z")
    assert saved(clip)[0, 10].box == resized

    with user.editing():
        page.get_by_label("Tracker").select_option("stp")
    exported, command = user.export("CSV")
    assert "--tracker stp" in command
    assert exported == result_of(command, color_command)
    rows = [row for row in csv.DictReader(io.StringIO(exported.decode())) if row["id"] == "0"]
    assert [int(row["frame"]) for row in rows if row["keyframe"] == "1"] == [10, 20, 40, 50]
    assert [int(row["frame"]) for row in rows if row["present"] == "0"] == list(range(40, 46))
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
    assert exported == result_of(command, KEEPSIGHT)
    assert len(exported.splitlines()) == 61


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


def test_a_box_drawn_zoomed_in_is_in_the_videos_pixels(user, serve, clip):
    user.open(serve(clip).link)
    user.page.mouse.move(*user.on_screen(40, 48))
    user.page.mouse.wheel(0, -150)
    user.sees("%", "#zoom-level")
    zoom = np.exp(150 / 400)
    user.drag((80, 48), (80 + 20 * zoom, 48 + 10 * zoom))  # the picture is still narrower than the stage
    assert saved(clip)[0, 0].box == pytest.approx((80, 48, 20, 10), abs=0.4)

    user.page.keyboard.down("Shift")
    user.page.mouse.move(*user.on_screen(40, 20))
    user.page.mouse.down()
    user.page.mouse.move(*user.on_screen(40, 20 + 10 * zoom))
    user.page.mouse.up()
    user.page.keyboard.up("Shift")
    user.drag((80 - 30 * zoom, 48), (80 - 20 * zoom, 48 + 10 * zoom))
    with user.editing():
        user.page.get_by_role("button", name="Make this a new target instead").click()
    expect(user.page.locator(".target")).to_have_count(2)
    assert saved(clip)[0, 0].box == pytest.approx((80, 48, 20, 10), abs=0.4)
    assert saved(clip)[1, 0].box == pytest.approx((50, 38, 10, 10), abs=0.4)
