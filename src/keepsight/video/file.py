"""A video file, exact to the frame whether it is read in order or from the middle."""

import sys
import weakref
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import av

from keepsight.video.color import KNOWN_MATRICES
from keepsight.video.decoded import DecodedStill, Display, is_yuv_coded
from keepsight.video.decoder import Cursor, Decoder
from keepsight.video.index import NO_FRAME, ClockReset, Index
from keepsight.video.rewind import frames_backwards
from keepsight.video.source import Frames, Video, VideoFrame, report


@dataclass
class _Reading:
    """A cursor with the last two frames that it decoded. It can give any frame from `index` on."""

    cursor: Cursor
    index: int
    number: int  # of `latest`
    latest: av.VideoFrame
    earlier: av.VideoFrame

    def move_to(self, index: int) -> None:
        self.index = index
        while self.number < index:
            self.earlier = self.latest
            self.number, self.latest = self.cursor.advance(index) or (sys.maxsize, self.latest)


class VideoFile(Video):
    """A file that FFmpeg decodes.

    Args:
        path: The file.
        fps: If given, frame n is timed at n / fps seconds, whatever the file says.

    Raises:
        ValueError: No frame can be decoded.
    """

    path: Path

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path, self.name = path, str(path)
        self.address = f"file:{path.absolute()}"  # or a colon in its name would be taken for a protocol
        self._fps = fps
        self._reported: set[int] = set()
        self._index = index = Index(self.address, self.name, self.problems)
        self._decoder = Decoder(index)
        weakref.finalize(self, _close, self._decoder, index).atexit = False
        with ExitStack() as on_error:
            on_error.callback(self.close)
            cursor = Cursor(self._decoder)
            first = cursor.advance(0)
            if first is None:
                raise ValueError(f"no frame of {self.name} can be decoded; it is damaged or too large")
            number, self._first = first
            self._display = Display.of(self._first, index.pixel_aspect, self.name)
            on_error.pop_all()
        # The reading that last stopped short of the end. The next may carry on with it.
        self._paused = [_Reading(cursor, 0, number, self._first, self._first)]
        self.size, self.stretch = self._display.size, self._display.stretch
        self.mirrored = self._display.mirrored
        self.rate, self.expected_count = fps or index.rate, index.expected_count
        self.own_rate = index.rate  # frames a second, by the file
        self.origin = index.origin  # the first frame's timestamp in the file, in seconds
        if self._first.colorspace not in KNOWN_MATRICES and is_yuv_coded(self._first):
            report(self.problems, f"{self.name} has an unusual colour matrix, so its colours may be wrong")

    def count(self, limit: int | None = None) -> int:
        return self._index.count(limit)

    def time_of(self, index: int) -> float:
        if self._fps is not None:
            return index / self._fps
        self._index.count(index + 1)
        return self._index.times[index]

    def entry_before(self, index: int) -> int:
        entry = self._index.entry_before(index)
        return entry.frame if entry else 0

    def clock_resets(self) -> list[ClockReset]:
        """Each place at which the file's timestamps start again. This reads the whole file's packets."""
        self.count()
        return self._index.resets

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """A frame that cannot be decoded keeps its number and time, and repeats the picture before it."""
        reading = self._reading_for(start)
        with ExitStack() as ending:
            ending.callback(reading.cursor.close)
            with suppress(GeneratorExit):
                for index in count(start) if stop is None else range(start, stop):
                    if self.count(index + 1) <= index:
                        return
                    reading.move_to(index)
                    damaged = reading.number != index
                    yield self._placed(index, reading.earlier if damaged else reading.latest, damaged)
            ending.pop_all()
        self._close_paused()
        self._paused.append(reading)

    def frames_backwards(self, start: int, stop: int) -> Frames:
        return frames_backwards(self, start, stop, self._first)

    def close(self) -> None:
        self._close_paused()
        _close(self._decoder, self._index)

    def _reading_for(self, start: int) -> _Reading:
        """The paused one if it is on the way to `start`. Otherwise a new one takes over its decoder."""
        entry = self.entry_before(start)
        with suppress(IndexError):  # a test before the pop would race with other threads
            reading = self._paused.pop()
            if entry <= reading.index + 1 and reading.index <= start:
                return reading
            reading.cursor.close()
        return _Reading(Cursor(self._decoder), start, NO_FRAME, self._first, self._first)

    def _close_paused(self) -> None:
        with suppress(IndexError):
            while True:
                self._paused.pop().cursor.close()

    def _placed(self, index: int, frame: av.VideoFrame, damaged: bool) -> VideoFrame:
        if (damaged or frame.is_corrupt) and index not in self._reported:
            if index - 1 not in self._reported:
                report(self.problems, f"frame {index} of {self.name} is damaged; carrying on")
            self._reported.add(index)
        return VideoFrame(index, self.time_of(index), DecodedStill(frame, self._display), damaged)


def _close(decoder: Decoder, index: Index) -> None:
    decoder.close()
    index.close()
