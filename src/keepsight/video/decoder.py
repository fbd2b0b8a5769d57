"""Decoding a file from any frame on."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice

import av
from av.container import InputContainer

from keepsight.video.container import Packet, decode, open_container, packets_of
from keepsight.video.index import NO_FRAME, Entry, Index, signature

Decoded = Generator[tuple[int, av.VideoFrame], None, None]  # with each frame's number
Opened = tuple[InputContainer, av.VideoStream]
SEEK_ATTEMPTS = 3


class Decoder:
    """Each reading has the file open for itself, so that several threads can read at once."""

    def __init__(self, address: str, name: str, index: Index) -> None:
        self._address, self._name, self._index = address, name, index
        self._idle: list[Opened] = []

    def frames_from(self, start: int) -> Decoded:
        """Every frame that can be decoded, from `start` or before it."""
        wanted = start
        with closing(self._reaching(start, threads=True)) as decoded:
            for number, frame in decoded:
                wanted = max(wanted, number + 1)
                yield number, frame
        # Damage in the last few packets makes a decoder with threads drop the good frames that it holds.
        if self._index.count(wanted + 1) > wanted:
            with closing(self._reaching(wanted, threads=False)) as decoded:
                yield from ((number, frame) for number, frame in decoded if number >= wanted)

    def _reaching(self, start: int, threads: bool) -> Decoded:
        """Begins at or before `start`: from an earlier keyframe if the nearest proves not to be enough."""
        entry = self._index.entry_before(start)
        while True:
            with closing(self._decode(entry, start, threads)) as decoded:
                first = next(decoded, None)
                if entry is None or (first and first[0] <= start):
                    yield from chain([first] if first else [], decoded)
                    return
            entry = self._index.entry_before(entry.frame - 1)

    def _decode(self, entry: Entry | None, start: int, threads: bool) -> Decoded:
        container, stream, packets = self._open_at(entry, self._take_idle() if threads else None)
        codec = stream.codec_context
        if not threads:
            codec.thread_count = 1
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
            if threads:  # the next reading reuses this decoder, and with it the memory of its frames
                self.close()
                self._idle.append((container, stream))
            else:
                container.close()

    def _open_at(
        self, entry: Entry | None, idle: Opened | None
    ) -> tuple[InputContainer, av.VideoStream, Iterator[Packet]]:
        if entry and (idle or entry.ordinal):
            idle = container, stream = idle or open_container(self._address, self._name)
            if packets := self._seek(container, stream, entry):
                return container, stream, packets
        if idle:
            idle[0].close()
        container, stream = open_container(self._address, self._name)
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

    def _take_idle(self) -> Opened | None:
        with suppress(IndexError):  # a test before the pop would race with other threads
            return self._idle.pop()
        return None

    def close(self) -> None:
        while idle := self._take_idle():
            idle[0].close()
