import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from footage import make_video
from web.sessions import Noted, Trackers

from keepsight.web.session import Session

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="session")
def original_clip(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("clip") / "clip.mp4", 60, hidden=range(40, 46))


@pytest.fixture
def clip(original_clip, tmp_path):
    """60 frames, alone in a folder. The red target is hidden on frames 40 to 45."""
    return Path(shutil.copy(original_clip, tmp_path / "my clíp.mp4"))


@pytest.fixture(scope="session")
def color_command():
    return [sys.executable, str(Path(__file__).with_name("color_command.py"))]


@pytest.fixture
def serve(color_command):
    """Starts `keepsight ui`, and gives its process, with the printed link as `link`."""
    started = []

    def start(*words, command=color_command, browser=False, **options):
        words = [*command, "ui", *map(str, words), *([] if browser else ["--no-browser"])]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options)
        started.append(process)
        process.link = process.stdout.readline().strip()
        assert process.link.startswith("http://127.0.0.1:")
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def user(browser):
    """A `User` in a new tab. A script error, or a request to another host, fails the test."""
    from web.browsing import User

    page = browser.new_page(viewport={"width": 1000, "height": 640})
    errors, addresses = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Security Policy" in message.text and errors.append(message.text))
    page.on("request", lambda request: addresses.append(request.url))
    yield User(page)
    page.close()
    assert not errors
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


@pytest.fixture
def trackers(monkeypatch):
    trackers = Trackers()
    monkeypatch.setattr("keepsight.tracking.spec.create", trackers)
    monkeypatch.setattr(Noted, "notes", trackers)
    return trackers


@pytest.fixture
def start(trackers):
    """Makes a `Session`, which is closed after the test."""
    sessions = []
    yield lambda *words, **options: sessions.append(Session(*words, **options)) or sessions[-1]
    trackers.allow_all()
    for session in sessions:
        session.close()
