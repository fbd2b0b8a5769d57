"""The main flow in Firefox, which Mozilla's Marionette drives."""

import csv
import shutil

import pytest
from footage import SIZE, blue_box, red_box

import keepsight

driver = pytest.importorskip("marionette_driver")
Keys = driver.keys.Keys


class FirefoxUser:
    def __init__(self, firefox):
        self.firefox = firefox

    def find(self, selector):
        return self.firefox.find_element("css selector", selector)

    def until(self, holds, what):
        wait = driver.Wait(self.firefox, 60, ignored_exceptions=driver.errors.NoSuchElementException)
        wait.until(lambda _: holds(), message=what)

    def sees(self, text, where):
        self.until(lambda: text in self.find(where).text, f"{text!r} in {where}")

    def is_at(self, frame):
        self.until(lambda: self.find("#stage").get_attribute("data-frame") == str(frame), f"frame {frame}")

    def type(self, *keys):
        self.firefox.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()

    def go_to(self, frame):
        self.find("#frame").click()
        self.type(str(frame), Keys.RETURN)
        self.is_at(frame)

    def on_screen(self, x, y):
        stage = self.find("#stage").rect
        scale = min((stage["width"] - 16) / SIZE[0], (stage["height"] - 16) / SIZE[1])
        return (
            round(stage["x"] + stage["width"] / 2 + (x - SIZE[0] / 2) * scale),
            round(stage["y"] + stage["height"] / 2 + (y - SIZE[1] / 2) * scale),
        )

    def draw(self, box):
        mouse = self.firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*self.on_screen(*box.corners[:2])).pointer_down()
        mouse.pointer_move(*self.on_screen(*box.corners[2:])).pointer_up().perform()


@pytest.fixture
def user(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("firefox is not on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    firefox = driver.marionette.Marionette(
        bin=program, port=0, headless=True, workspace=str(folder), gecko_log=str(folder / "log")
    )
    try:
        firefox.start_session()
        yield FirefoxUser(firefox)
    finally:
        firefox.cleanup()


def test_draw_name_mark_absent_play_reload_and_export(user, serve, clip):
    user.firefox.navigate(serve(clip).link)
    user.is_at(0)
    user.go_to(20)
    user.draw(red_box(20))
    user.type("red car", Keys.RETURN, "n")
    user.sees("the new target", "#hint")
    user.draw(blue_box(20))
    user.sees("1", ".selected .swatch")
    user.sees("Tracked, with 1 doubtful span", "#status")
    user.type(Keys.RETURN, "d")
    user.is_at(40)
    user.type("a", Keys.RIGHT * 6, "a")
    user.sees("Marked “red car” absent on frames 40 to 46", "#toast")
    user.type(" ")
    user.is_at(59)

    user.firefox.refresh()
    user.is_at(59)
    user.type("e")
    user.find("#export-start").click()
    user.sees("Download", "#exported")
    with clip.with_suffix(".tracks.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["label"], int(row["frame"])) for row in rows if row["present"] == "0"] == [
        ("red car", frame) for frame in range(40, 47)
    ]
    drawn = [k.box for k in keepsight.read_keyframes(f"{clip}.keyframes.csv") if k.frame == 20]
    assert drawn == [pytest.approx(box, abs=0.5) for box in (red_box(20), blue_box(20))]
