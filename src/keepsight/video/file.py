"""A video file, exact to the frame whether it is read in order or from the middle."""

import sys
import weakref
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, count, islice
from pathlib import Path

import av
from av.container import InputContainer

from keepsight.video.container import Packet, decode, frame_rate, open_container, packets_of
from keepsight.video.decoded import DecodedStill, Display
from keepsight.video.index import NO_FRAME, Entry, Index, signature
from keepsight.video.source import Frames, Video, VideoFrame, log

Decoded = Generator[tuple[int, av.VideoFrame], None, None]  # with each frame's number
Decoder = tuple[InputContainer, av.VideoStream]
SEEK_ATTEMPTS = 3


class VideoFile(Video):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)
        self.address = f"file:{path.absolute()}"  # or a colon in its name would be taken for a protocol
        self._reported: set[int] = set()
        self._idle: list[Decoder] = []
        container, stream = open_container(self.address, self.name)
        with container:
            stream.thread_count = 1  # threads would only delay the one frame that is needed
            packets = chain(packets_of(container, stream), [None])
            first = next((frame for packet in packets for frame in decode(stream, packet)), None)
            self._index = Index(self.address, self.name)
            weakref.finalize(self, _release, self._index, self._idle).atexit = False
            if first is None or not self._index.count(1):
                raise ValueError(f"no frame of {self.name} can be decoded; it is damaged or too large")
            self._display = Display.of(first, stream.sample_aspect_ratio, self.name)
            self.rate = frame_rate(stream)
            self.expected_count = stream.frames or round((container.duration or 0) / 1e6 * self.rate) or None
        self._first = first
        self.size, self.stretch = self._display.size, self._display.stretch
        self.origin = self._index.origin  # the first frame's timestamp in the file, in seconds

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
        with closing(self._decoded_from(start)) as decoded:
            number, latest, earlier = NO_FRAME, self._first, self._first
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

    def _decoded_from(self, start: int) -> Decoded:
        """Begins at or before `start`: from an earlier keyframe if the nearest proves not to be enough."""
        entry = self._index.entry_before(start)
        while True:
            with closing(self._decode(entry, start)) as decoded:
                first = next(decoded, None)
                if entry is None or (first and first[0] <= start):
                    yield from chain([first] if first else [], decoded)
                    return
            entry = self._index.entry_before(entry.frame - 1)

    def _decode(self, entry: Entry | None, start: int) -> Decoded:
        container, stream, packets = self._open_at(entry)
        codec = stream.codec_context
        try:
            for ordinal, packet in chain(enumerate(packets, entry.ordinal if entry else 0), [(0, None)]):
                if packet is not None:
                    packet.pts = ordinal  # which the decoder hands on to the packet's frame
                    if codec.name == "h264":  # in HEVC, a "non-reference" frame may still be needed
                        unseen = self._index.frame_of(ordinal) < start - 1
                        codec.skip_frame = "NONREF" if unseen else "DEFAULT"
                for frame in decode(stream, packet):
                    if frame.pts is not None and (number := self._index.frame_of(frame.pts)) != NO_FRAME:
                        yield number, frame
        finally:
            _close_all(self._idle)
            self._idle.append((container, stream))

    def _open_at(self, entry: Entry | None) -> tuple[InputContainer, av.VideoStream, Iterator[Packet]]:
        """Reuses the last reading's decoder, and with it the memory of that reading's frames."""
        idle = _take(self._idle)
        if entry and (idle or entry.ordinal):
            idle = container, stream = idle or open_container(self.address, self.name)
            if packets := self._seek(container, stream, entry):
                return container, stream, packets
        if idle:
            idle[0].close()
        container, stream = open_container(self.address, self.name)
        return container, stream, islice(packets_of(container, stream), entry.ordinal if entry else 0, None)

    def _seek(
        self, container: InputContainer, stream: av.VideoStream, entry: Entry
    ) -> Iterator[Packet] | None:
        """The packets from `entry` on, or None if seeking cannot find it. Some formats overshoot."""
        aim: Entry | None = entry
        for _ in range(SEEK_ATTEMPTS):
            if aim is None or aim.stamp is None:
                break
            with suppress(av.FFmpegError):
                container.seek(aim.stamp, stream=stream)
                packets = packets_of(container, stream)
                for packet in packets:
                    if signature(packet) == entry.signature:
                        return chain([packet], packets)
                    if (packet.pos or 0) > (entry.signature[0] or 0):
                        break
            aim = self._index.entry_before(aim.frame - 1)
        return None


def _take(idle: list[Decoder]) -> Decoder | None:
    with suppress(IndexError):  # a test before the pop would race with other threads
        return idle.pop()
    return None


def _close_all(idle: list[Decoder]) -> None:
    while decoder := _take(idle):
        decoder[0].close()


def _release(index: Index, idle: list[Decoder]) -> None:
    index.close()
    _close_all(idle)
