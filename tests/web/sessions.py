"""What the browser asks of the server, without a browser, and trackers that note what they do."""

import base64
import shlex
import sys
import threading
import time
import zipfile

import numpy as np
from footage import SociableTracker, decoded, number_in
from shapes import ShapeTracker

from keepsight.cli.main import main


class Noted(ShapeTracker):
    presets = {"default": None}  # noqa: RUF012
    notes = None  # the current `Trackers`; it is on the class so that a tracker pickles

    def _follow(self, still):
        assert self.notes.allowed.acquire(timeout=30)
        if self.notes.error:
            raise self.notes.error
        self.notes.frames.append(number_in(still.rgb()))
        return super()._follow(still)


class Sociable(Noted, SociableTracker):
    pass


class Trackers:
    """Stands in for `create`. It notes each frame that is tracked, and can hold the tracking or break it."""

    def __init__(self):
        self.frames, self.names, self.error, self.kind = [], [], None, Noted
        self.allowed = threading.Semaphore(10**6)

    def __call__(self, name, masks=False, **_):
        self.names.append(name)
        return self.kind(masks)

    def allow_only(self, steps):
        self.allowed = threading.Semaphore(steps)

    def allow_all(self):
        self.allowed.release(10**4)


def until(session, holds):
    deadline = time.monotonic() + 30
    while not holds(report := session.report()):
        assert time.monotonic() < deadline, report
        time.sleep(0.005)
    return report


def settled(session):
    return until(session, lambda r: r["tracking"]["state"] != "running" and not r["export"]["running"])


def place(session, frame, box, target=0):
    return session.act("place", {"id": target, "frame": frame, "box": list(box)})


def mark_absent(session, first, last, target=0, **fields):
    return session.act("absent", {"id": target, "first": first, "last": last, **fields})


def rows(target):
    return np.frombuffer(base64.b64decode(target["changes"]["rows"]), "<f4").reshape(-1, 6)


def made(session, kind, **fields):
    """The product of an export, a rendering or a measuring."""
    session.act(kind, fields)
    report = settled(session)["export"]
    assert report["error"] is None
    return session.exporter.product(report["finished"][-1]["number"])


def failure(session, kind, **fields):
    session.act(kind, fields)
    return settled(session)["export"]["error"]


def exported(session, format):
    return made(session, "export", format=format).path


def run_shown(command, *more):
    """Runs a command that the browser shows, in this process."""
    words = [word.strip('"') for word in shlex.split(command, posix=sys.platform != "win32")]
    assert main([*words[1:], *map(str, more)]) == 0


def contents(path):
    if path.is_dir():
        return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    return (
        [(t, image.tobytes()) for t, image in decoded(path)] if path.suffix == ".mp4" else path.read_bytes()
    )
