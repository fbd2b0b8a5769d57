"""Decoding a file from any frame on."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice

import av

from keepsight.video import forks
from keepsight.video.container import Input, Packet
from keepsight.video.index import NO_FRAME, Entry, Index, signature

Decoded = Generator[tuple[int, av.VideoFrame], None, None]  # with each frame's number
SEEK_ATTEMPTS = 3


@dataclass
class Goal:
    """The next frame that a reading wants. Those before it are decoded only if it depends on them."""

    frame: int


class Decoder:
    """Each reading has the file open for itself, so that several threads can read at once."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._idle: list[Input] = []
        self.cursors: set[Cursor] = set()  # those that have the file open

    def frames_from(self, goal: Goal) -> Decoded:
        """Every frame that can be decoded, from `goal` or before it. The goal may move on meanwhile."""
        wanted = goal.frame
        with closing(self._reaching(goal, threads=True)) as decoded:
            for number, frame in decoded:
                wanted = max(wanted, number + 1)
                yield number, frame
        # Damage in the last few packets makes a decoder with threads drop the good frames that it holds.
        if self._index.count(wanted + 1) > wanted:
            with closing(self._reaching(Goal(wanted), threads=False)) as decoded:
                yield from ((number, frame) for number, frame in decoded if number >= wanted)

    def close(self) -> None:
        """Close the file, wherever it is open. A later reading opens it again."""
        for cursor in self.cursors.copy():
            cursor.close()
        self._close_idle()

    def _reaching(self, goal: Goal, threads: bool) -> Decoded:
        """Begins at or before `goal`: from an earlier keyframe if the nearest proves not to be enough."""
        entry = self._index.entry_before(goal.frame)
        while True:
            with closing(self._decode(entry, goal, threads)) as decoded:
                first = next(decoded, None)
                if entry is None or (first and first[0] <= goal.frame):
                    yield from chain([first] if first else [], decoded)
                    return
            entry = self._index.entry_before(entry.frame - 1)

    def _decode(self, entry: Entry | None, goal: Goal, threads: bool) -> Decoded:
        file, packets = self._open_at(entry, self._take_idle() if threads else None)
        codec = file.stream.codec_context
        if not threads:
            codec.thread_count = 1
        try:
            for ordinal, packet in chain(enumerate(packets, entry.ordinal if entry else 0), [(0, None)]):
                if packet is not None:
                    packet.pts = ordinal  # which the decoder hands on to the packet's frame
                    if codec.name == "h264":  # in HEVC, a "non-reference" frame may still be needed
                        unseen = self._index.frame_of(ordinal) < goal.frame - 1
                        codec.skip_frame = "NONREF" if unseen else "DEFAULT"
                for frame in file.decode(packet):
                    if frame.pts is not None and (number := self._index.frame_of(frame.pts)) != NO_FRAME:
                        yield number, frame
        finally:
            if threads:  # the next reading reuses this decoder, and with it the memory of its frames
                self._close_idle()
                self._idle.append(file)
            else:
                file.close()

    def _open_at(self, entry: Entry | None, file: Input | None) -> tuple[Input, Iterator[Packet]]:
        if entry and (file or entry.ordinal):
            file = file or self._index.open_file()
            if packets := self._seek(file, entry):
                return file, packets
        if file:
            file.close()
        file = self._index.open_file()
        return file, islice(file.packets(), entry.ordinal if entry else 0, None)

    def _seek(self, file: Input, entry: Entry) -> Iterator[Packet] | None:
        """The packets from `entry` on, or None if seeking cannot find it. Some formats overshoot."""
        aim: Entry | None = entry
        for _ in range(SEEK_ATTEMPTS):
            if aim is None or aim.stamp is None:
                break
            with suppress(av.FFmpegError):
                file.container.seek(aim.stamp, stream=file.stream)
                packets = file.packets()
                for packet in packets:
                    if signature(packet) == entry.signature:
                        return chain([packet], packets)
                    if (packet.pos or 0) > (entry.signature[0] or 0):
                        break
            aim = self._index.entry_before(aim.frame - 1)
        return None

    def _take_idle(self) -> Input | None:
        with suppress(IndexError):  # a test before the pop would race with other threads
            while (file := self._idle.pop()).is_inherited:
                pass
            return file
        return None

    def _close_idle(self) -> None:
        while file := self._take_idle():
            file.close()


class Cursor:
    """One reading of the file. After a close or a fork, it opens the file again and carries on."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._decoded: Decoded | None = None
        self._goal = Goal(0)
        self._lock = threading.Lock()
        forks.watch(self)

    def advance(self, wanted: int) -> tuple[int, av.VideoFrame] | None:
        """The next frame that decodes on the way to frame `wanted`, with its number. None at the end."""
        with self._lock:
            self._goal.frame = wanted
            if self._decoded is None:
                self._decoded = self._decoder.frames_from(self._goal)
                self._decoder.cursors.add(self)
            return next(self._decoded, None)

    def close(self) -> None:
        """Does nothing while another thread is decoding with it."""
        if self._lock.acquire(blocking=False):
            try:
                decoded, self._decoded = self._decoded, None
                self._decoder.cursors.discard(self)
                if decoded is not None:
                    decoded.close()
            finally:
                self._lock.release()

    def after_fork(self) -> None:
        """Let go of the parent's decoder."""
        self._decoded, self._lock = None, threading.Lock()
