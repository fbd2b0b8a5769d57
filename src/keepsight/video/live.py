"""Cameras, network streams and pipes, which can be read only once."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import av

from keepsight.video.container import Input, Packet
from keepsight.video.decoded import DecodedStill, Display
from keepsight.video.prefetch import prefetched
from keepsight.video.source import Frames, Source, VideoFrame, between

CATCH_UP_SPEED = 2  # times the stream's own, at least, at which a backlog of frames is cleared
POLL_INTERVAL = 0.002  # seconds between asking a camera that had no frame ready
STREAM_OPTIONS = {
    "analyzeduration": "1000000",  # microseconds of probing
    "rtsp_flags": "prefer_tcp",  # UDP, which firewalls block, is used only if the camera refuses TCP
}


class Stream(Source):
    """A live source keeps no queue: a busy consumer gets the newest frame, and the numbers skip the rest.

    A pipe, and a URL whose length is known, wait for the consumer instead.

    Args:
        address: A URL, "camera:N", the path of a pipe or a device, or "-" for standard input.
        timeout: Seconds of silence after which it counts as dead.
        fps: If given, frame n is timed at n / fps seconds, whatever the stream says.

    Raises:
        ValueError: It cannot be opened, or sends no frame.
    """

    def __init__(self, address: str, timeout: float, fps: float | None = None) -> None:
        self.name = re.sub(r"(?<=://)[^/]*@|\?.*", "", address)  # messages and exports get no password
        self._timeout, self._fps = timeout, fps
        arguments: dict[str, Any] = {"options": STREAM_OPTIONS}
        camera = re.fullmatch(r"camera:(\d+)|/dev/video(\d+)", address)
        piped = not camera and (address == "-" or Path(address).exists())
        if camera:
            address, arguments = _camera(int(camera[1] or camera[2]))
        elif address == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise ValueError("'-' means standard input, and nothing is piped to it; name a video")
            address, self.name = "fd:", "standard input"  # unlike pipe:, it can seek in a redirected file
        self._input = Input(address, self.name, timeout=timeout, **arguments)
        container = self._input.container
        self._live = not piped and not container.duration and (container.size or 0) <= 0
        if self._live:
            self._input.stream.codec_context.thread_type = "SLICE"  # each frame thread adds a frame of delay
        self._own_rate = self._input.rate
        self.rate = fps or self._own_rate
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
        patience = 1 / (CATCH_UP_SPEED * self._own_rate)
        self._ahead = prefetched(self._frames, 1, patience) if self._live else prefetched(self._frames)
        with closing(self):
            yield from between(self._counting_drops(chain([first], self._ahead)), start, stop)

    def close(self) -> None:
        self._first = None
        if self._input.is_inherited:
            return
        if self._ahead is not None:
            self._ahead.close()
        self._frames.close()

    def _counting_drops(self, frames: Iterator[VideoFrame]) -> Frames:
        for taken, frame in enumerate(frames):
            self.dropped = frame.index - taken
            yield frame

    def _read(self) -> Frames:
        index, seconds, previous = 0, 0.0, None
        display, stream = None, self._input.stream
        tick = float(stream.time_base or 0)
        try:
            for packet in self._packets():
                for frame in self._input.decode(packet):
                    display = display or Display.of(frame, stream.sample_aspect_ratio, self.name)
                    if index:
                        step = 0 if frame.pts is None or previous is None else (frame.pts - previous) * tick
                        seconds += step if step > 0 else 1 / self._own_rate
                    previous = frame.pts
                    timed = seconds if self._fps is None else index / self._fps
                    yield VideoFrame(index, timed, DecodedStill(frame, display))
                    index += 1
                    if self._input.is_inherited:  # the child would take packets from its parent
                        raise ValueError(f"{self.name} was opened before a fork; open it in this process")
        except av.FFmpegError as error:
            silent = isinstance(error, av.ExitError | BlockingIOError)
            cause = f"sent nothing for {self._timeout:g} s" if silent else f"broke off ({error.strerror})"
            raise ValueError(f"{self.name} {cause} at frame {index}; check that it is running") from None
        finally:
            self._input.close()

    def _packets(self) -> Iterator[Packet]:
        """A macOS camera does not wait for its next frame, but answers "try again"."""
        deadline = None
        while True:
            try:
                for packet in self._input.container.demux(self._input.stream):
                    deadline = None
                    yield packet
                return
            except BlockingIOError:
                deadline = deadline or time.monotonic() + self._timeout
                if time.monotonic() > deadline:
                    raise
                time.sleep(POLL_INTERVAL)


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
