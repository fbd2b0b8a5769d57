"""A person at the browser interface in Chromium, and what they leave on the disk."""

import base64
import csv
import io
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from footage import SIZE, number_in
from PIL import Image

import keepsight

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)
KEEPSIGHT = [sys.executable, "-m", "keepsight"]
TWO_PAINTS = "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))"
UNTIL_SETTLED = f"""async () => {{
    const {{ state }} = await import("./static/state.js");
    do await {TWO_PAINTS}; while (state.sending);
}}"""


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

    def stroke(self, start, end):
        """A drag between two points of the video, without waiting for what it does."""
        self.page.mouse.move(*self.on_screen(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.on_screen(*end), steps=2)
        self.page.mouse.up()

    def drag(self, start, end):
        self.stroke(start, end)
        self.settle()

    def draw(self, box):
        self.drag(box.corners[:2], box.corners[2:])

    def draw_target(self, box, name=""):
        self.draw(box)
        self.page.keyboard.type(name)
        self.press("Enter")

    @contextmanager
    def holding(self, pattern):
        """Requests to matching addresses wait until the block ends, as on a slow link."""
        held, is_over = [], []
        self.page.route(pattern, lambda route: route.continue_() if is_over else held.append(route))
        yield
        is_over.append(True)
        for route in held:
            route.continue_()

    def press(self, key):
        """Also waits until the server has answered whatever the key sent."""
        self.page.keyboard.press(key)
        self.settle()

    def settle(self):
        self.page.evaluate(UNTIL_SETTLED)

    def until(self, condition):
        """Waits for a JavaScript condition on the page's `state`."""
        self.page.evaluate(f"""async () => {{
            const {{ state }} = await import("./static/state.js");
            const end = performance.now() + 30000;
            while (!({condition})) if (await {TWO_PAINTS} > end) throw new Error("it never held");
        }}""")

    def go_to(self, frame):
        self.page.fill("#frame", str(frame))
        self.page.keyboard.press("Enter")
        self.is_at(frame)

    def is_at(self, frame):
        expect(self.page.locator("#stage")).to_have_attribute("data-frame", str(frame))

    def sees(self, text, where="#status"):
        self.page.evaluate(TWO_PAINTS)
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
        earlier = self.page.get_by_role("link", name="Download").count()
        self.page.click("#export-start")
        with self.page.expect_download() as download:
            self.page.get_by_role("link", name="Download").nth(earlier).click()
        self.page.keyboard.press("Escape")
        return Path(download.value.path()).read_bytes(), command


def saved(clip):
    return {(k.id, k.frame): k for k in keepsight.read_keyframes(f"{clip}.keyframes.csv")}


def result_of(command, program):
    """Runs a command that the browser showed. The browser's own export is moved out of its way."""
    words = [word.strip('"') for word in shlex.split(command, posix=sys.platform != "win32")]
    Path(words[-1]).unlink()
    subprocess.run([*program, *words[1:]], check=True)
    return Path(words[-1]).read_bytes()


def rows_of(exported, target=0):
    return [row for row in csv.DictReader(io.StringIO(exported.decode())) if row["id"] == str(target)]


def store(clip, *keyframes):
    """Work from an earlier run: each keyframe is the arguments of a `Keyframe`."""
    keepsight.write_keyframes(f"{clip}.keyframes.csv", [keepsight.Keyframe(*k) for k in keyframes])
