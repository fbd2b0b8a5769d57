"""Small generated videos, and a tracker simple enough to be exactly right on them."""

import os
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from keepsight.features.model import Model
from keepsight.geometry import Box
from keepsight.result import Heatmap, Insight, Result
from keepsight.trackers.base import Tracker

SIZE = (160, 96)
RED, BLUE = (230, 20, 20), (20, 20, 230)


def red_box(index):
    return Box(10 + index % 110, 30, 20, 16)


def blue_box(index):
    return Box(130 - index % 110, 64, 14, 18)


def picture(index, size=SIZE, hidden=()):
    """Two moving targets, under a strip that spells the frame's number in binary."""
    image = np.full((size[1], size[0], 3), 110, np.uint8)
    for bit in range(10):
        image[:16, 16 * bit : 16 * bit + 16] = 255 * (index >> bit & 1)
    for (x, y, width, height), color in (red_box(index), RED), (blue_box(index), BLUE):
        if color == BLUE or index not in hidden:
            image[y : y + height, x : x + width] = color
    return image


def number_in(image):
    return sum(int(image[8, 16 * bit + 8, 1] > 128) << bit for bit in range(10))


def make_video(path, count=30, *, codec="libx264", times=None, options=None, sound=None, prepare=None, **kw):
    """`prepare(container, stream)` may change the file before it is written; other arguments are below."""
    pixel_format, draw = kw.pop("pixel_format", "yuv420p"), kw.pop("draw", picture)
    container_options, tags = kw.pop("container_options", {}), kw.pop("tags", {})
    sound_rate = kw.pop("sound_rate", 48000)
    x264 = {"crf": "12", "x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"}
    clock = Fraction(1, 30)
    with av.open(f"file:{path}", "w", container_options=container_options) as container:
        stream = container.add_stream(codec, 30, options or (x264 if codec == "libx264" else {}))
        coder = stream.codec_context
        coder.height, coder.width = draw(0, **kw).shape[:2]
        coder.pix_fmt, coder.thread_count = pixel_format, 1
        audio = sound and container.add_stream(sound, sound_rate, layout="mono")
        if prepare:
            prepare(container, stream)
        for index in range(count):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(draw(index, **kw)), "rgb24")
            frame = frame.reformat(format=pixel_format, threads=1, **tags)
            frame.pts, frame.time_base = round(times[index] * 30) if times else index, clock
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:  # silence, but for a beep from 0.5 s to 0.6 s
            t = np.arange(round(48000 * (times[-1] if times else count / 30))) / 48000
            wave = (np.sin(2 * np.pi * 880 * t) * ((t >= 0.5) & (t < 0.6)) * 0.8).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 48000, 0, Fraction(1, 48000)
            container.mux(audio.encode(frame) + audio.encode())
    return path


def decoded(path):
    """(time, RGB) for each frame, by FFmpeg alone."""
    with av.open(f"file:{path}") as container:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


class ColorTracker(Tracker):
    """Reports the bounds of the pixels that have the colour at the first box's centre."""

    name = "color"

    def __init__(self, color="rgb"):
        super().__init__(None, Model(), color)

    def insight(self):
        ramp = np.linspace(0, 1, 16, dtype=np.float32).reshape(4, 4)
        x, y, width, _ = self._box
        return Insight(
            {"vote": Heatmap(ramp, self._box.scaled(3))},
            {"gold": [Box(x + width + 10, y, 8, 8)]},
            Heatmap(np.ones((3, 3), np.float32), self._box),
        )

    def _start(self, picture, box):
        self._box, self._target = box, picture.crop(box.scaled(0.2), (1, 1)).astype(int)
        yield from ()

    _correct = _start

    def _follow(self, picture):
        yield from ()
        pixels = picture.crop(Box(0, 0, *picture.size), picture.size)
        match = np.abs(pixels - self._target).sum(-1) < 130
        rows, columns = np.flatnonzero(match.sum(1) > 3), np.flatnonzero(match.sum(0) > 3)
        if not len(rows) or not len(columns):
            return Result(self._box, 0.1, False)
        self._box = Box(*map(float, (columns[0], rows[0], np.ptp(columns) + 1, np.ptp(rows) + 1)))
        return Result(self._box, 0.9, True)


class SociableTracker(ColorTracker):
    """Drifts by an amount that depends on all that it has been given: frames, times, paths and company."""

    def _set_path(self, path):
        self._box = self._box._replace(y=self._box.y + sum(time + box.x / 99 for time, box in path) / 9)

    def _follow(self, picture):
        yield from ()
        self._box = self._box._replace(x=self._box.x + number_in(picture.rgb()) % 3 + self._elapsed)
        return Result(self._box, 0.6 + self._box.x % 0.3, True)

    @classmethod
    def _follow_together(cls, views, pool, others):
        crowd = sum(tracker._box.x * place for place, (tracker, _) in enumerate(views, 1))
        for tracker, _ in views[: len(views) if views[1:] else 0]:
            tracker._box = tracker._box._replace(y=tracker._box.y + crowd % 0.5)
        for tracker, _ in views if others else ():
            settled = sum(box.x * box.y * place for place, box in enumerate(others, 1))
            tracker._box = tracker._box._replace(y=tracker._box.y + settled % 0.5)
        return super()._follow_together(views, pool, others)


class StallingTracker(ColorTracker):
    """The first of these to reach frame 5 writes its process's id to `marker`, and waits to be killed."""

    def __init__(self, marker):
        super().__init__()
        self._marker = marker

    def _follow(self, picture):
        if number_in(picture.rgb()) == 5:
            with suppress(FileExistsError):
                with self._marker.open("x") as file:
                    file.write(str(os.getpid()))
                time.sleep(100)
        return super()._follow(picture)
