"""Cameras, network streams and pipes, which can be read only once."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import av

from keepsight.video.container import decode, frame_rate, open_container
from keepsight.video.decoded import DecodedStill, Display
from keepsight.video.prefetch import prefetched
from keepsight.video.source import Frames, Source, VideoFrame, between


class Stream(Source):
    """A live source never queues frames: a busy consumer gets the newest, and the numbers skip the rest.

    A pipe, and a URL whose length is known, wait for the consumer instead.
    """

    def __init__(self, address: str, timeout: float) -> None:
        self.name = re.sub(r"(?<=://)[^/]*@|\?.*", "", address)  # messages and exports get no password
        self._timeout = timeout
        arguments: dict[str, Any] = {"options": {"analyzeduration": "1000000"}}  # microseconds
        camera = re.fullmatch(r"camera:(\d+)|/dev/video(\d+)", address)
        piped = not camera and Path(address).exists()
        if camera:
            address, arguments = _camera(int(camera[1] or camera[2]))
        self._container, self._stream = open_container(address, self.name, timeout=timeout, **arguments)
        self._live = not piped and not self._container.duration and (self._container.size or 0) <= 0
        if self._live:
            self._stream.thread_type = "SLICE"  # each frame thread would add a frame of delay
        self.rate = frame_rate(self._stream)
        self._frames = self._read()
        self._first = next(self._frames, None)
        if self._first is None:
            raise ValueError(f"{self.name} ended before its first frame; check that a player opens it")
        self.size = self._first.picture.size
        self._ahead: Frames | None = None

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        first, self._first = self._first, None
        if first is None:
            raise ValueError(f"{self.name} can be read only once; open it again")
        self._ahead = prefetched(self._frames, depth=1 if self._live else 3, drop=self._live)
        with closing(self):
            yield from between(self._counting_drops(chain([first], self._ahead)), start, stop)

    def close(self) -> None:
        if self._ahead is not None:
            self._ahead.close()
        self._frames.close()

    def _counting_drops(self, frames: Iterator[VideoFrame]) -> Frames:
        for taken, frame in enumerate(frames):
            self.dropped = frame.index - taken
            yield frame

    def _read(self) -> Frames:
        index, time, previous = 0, 0.0, None
        display = None
        tick = float(self._stream.time_base or 0)
        try:
            for packet in self._container.demux(self._stream):
                for frame in decode(self._stream, packet):
                    display = display or Display.of(frame, self._stream.sample_aspect_ratio, self.name)
                    if index:
                        step = 0 if frame.pts is None or previous is None else (frame.pts - previous) * tick
                        time += step if step > 0 else 1 / self.rate
                    previous = frame.pts
                    yield VideoFrame(index, time, DecodedStill(frame, display))
                    index += 1
        except av.FFmpegError as error:
            silent = isinstance(error, av.ExitError)
            cause = f"sent nothing for {self._timeout:g} s" if silent else f"broke off ({error.strerror})"
            raise ValueError(f"{self.name} {cause} at frame {index}; check that it is running") from None
        finally:
            self._container.close()


def _camera(number: int) -> tuple[str, dict[str, Any]]:
    """FFmpeg's address for a camera, and the arguments that open it."""
    if sys.platform == "darwin":
        return f"{number}:none", {"format": "avfoundation", "options": {"framerate": "30"}}
    if sys.platform == "win32":
        cameras = [device for device in av.enumerate_input_devices("dshow") if "video" in device.media_types]
        if number >= len(cameras):
            raise ValueError(f"there is no camera {number}; {len(cameras)} were found, counted from 0")
        return f"video={cameras[number].name}", {"format": "dshow"}
    return f"/dev/video{number}", {"format": "v4l2"}
