"""A video file, exact to the frame whether it is read in order or from the middle."""

import sys
import weakref
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import av

from keepsight.video.decoded import DecodedStill, Display
from keepsight.video.decoder import Decoder
from keepsight.video.index import NO_FRAME, Index
from keepsight.video.source import Frames, Video, VideoFrame, log


class VideoFile(Video):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self.address = f"file:{path.absolute()}"  # or a colon in its name would be taken for a protocol
        self._reported: set[int] = set()
        held = ExitStack()
        weakref.finalize(self, held.close).atexit = False
        self._index = index = held.enter_context(closing(Index(self.address, self.name)))
        self._decoder = held.enter_context(closing(Decoder(self.address, self.name, index)))
        opening = self._decoder.frames_from(0)
        first = next(opening, None)
        if first is None:
            raise ValueError(f"no frame of {self.name} can be decoded; it is damaged or too large")
        self._first = first[1]
        self._opening = {0: (first[0], opening)}  # the first reading from frame 0 carries on with it
        held.callback(self._opening.clear)
        self._display = Display.of(self._first, index.pixel_aspect, self.name)
        self.size, self.stretch = self._display.size, self._display.stretch
        self.mirrored = self._display.mirrored
        self.rate, self.expected_count = index.rate, index.expected_count
        self.origin = index.origin  # the first frame's timestamp in the file, in seconds

    def count(self, limit: int | None = None) -> int:
        return self._index.count(limit)

    def time_of(self, index: int) -> float:
        self._index.count(index + 1)
        return self._index.times[index]

    def entry_before(self, index: int) -> int:
        entry = self._index.entry_before(index)
        return entry.frame if entry else 0

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """A frame that cannot be decoded keeps its number and time, and repeats the picture before it."""
        number, decoded = self._opening.pop(start, (NO_FRAME, self._decoder.frames_from(start)))
        self._opening.clear()  # a reading from elsewhere takes over its decoder
        with closing(decoded):
            latest = earlier = self._first
            for index in count(start) if stop is None else range(start, stop):
                if self.count(index + 1) <= index:
                    return
                while number < index:
                    earlier = latest
                    number, latest = next(decoded, (sys.maxsize, latest))
                yield self._placed(index, latest if number == index else earlier, damaged=number != index)

    def _placed(self, index: int, frame: av.VideoFrame, damaged: bool) -> VideoFrame:
        if (damaged or frame.is_corrupt) and index not in self._reported:
            if index - 1 not in self._reported:
                log.warning(f"frame {index} of {self.name} is damaged; carrying on")
            self._reported.add(index)
        return VideoFrame(index, self.time_of(index), DecodedStill(frame, self._display), damaged)
