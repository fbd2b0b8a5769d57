"""Which packet of a file holds which frame, and when it is shown.

Headers miscount and timestamps go missing, so the packets themselves are read: only as far as is asked for,
and without decoding unless nothing else gives their order. A packet's ordinal is its place in the file.
"""

import re
import threading
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import chain, islice
from typing import NamedTuple

import av

from keepsight.video.container import Packet, decode, frame_rate, open_container, packets_of
from keepsight.video.source import log

REORDER_DEPTH = 64  # packets; codecs allow far fewer between a frame's packet and its place
SAMPLE = 60  # packets by which the timestamps are judged
NO_FRAME = -1


class Entry(NamedTuple):
    """A keyframe, at which decoding can begin."""

    frame: int
    ordinal: int
    stamp: int | None  # what to seek to
    signature: tuple[int | None, int, int | None]


@dataclass(frozen=True, slots=True)
class _Note:
    """What is kept of a packet until its frame has a number."""

    ordinal: int
    pts: int | None
    dts: int | None
    signature: tuple[int | None, int, int | None]
    is_keyframe: bool
    is_discard: bool


def signature(packet: Packet) -> tuple[int | None, int, int | None]:
    """Tells a packet from the others after a seek."""
    return packet.pos, packet.size, packet.pts


class Index:
    def __init__(self, address: str, name: str) -> None:
        self._name = name
        self._container, self._stream = open_container(address, name)
        self._tick = float(self._stream.time_base or 0)
        self.rate, self.pixel_aspect = frame_rate(self._stream), self._stream.sample_aspect_ratio
        seconds = (self._container.duration or 0) / av.time_base
        self.expected_count = self._stream.frames or round(seconds * self.rate) or None
        self._period = 1 / self.rate
        self._lock = threading.Lock()
        self._frame_of = array("q")  # by ordinal
        self._entries: list[Entry] = []
        self._scan = self._number_frames()
        self._failure: BaseException | None = None
        self.times = array("d")  # seconds from the first frame, for the frames counted so far
        self.origin = 0.0  # the first frame's own timestamp, in seconds

    def count(self, limit: int | None = None) -> int:
        while (limit is None or len(self.times) < limit) and self._advance():
            pass
        return len(self.times) if limit is None else min(limit, len(self.times))

    def frame_of(self, ordinal: int) -> int:
        """The number of the frame in that packet, or NO_FRAME."""
        while len(self._frame_of) <= ordinal + 2 * REORDER_DEPTH and self._advance():
            pass
        return self._frame_of[ordinal] if ordinal < len(self._frame_of) else NO_FRAME

    def entry_before(self, frame: int) -> Entry | None:
        """None: decoding must begin with the file."""
        self.count(frame + 1)
        place = bisect_right(self._entries, frame, key=lambda entry: entry.frame)
        return self._entries[place - 1] if place else None

    def close(self) -> None:
        self._scan.close()

    def _advance(self) -> bool:
        with self._lock:
            if self._failure is not None:  # a scan that broke off must not pass for a short video
                raise ValueError(f"reading {self._name} was cut short; open it again") from self._failure
            try:
                return next(self._scan, False)
            except BaseException as error:
                self._failure = error
                raise

    def _number_frames(self) -> Generator[bool, None, None]:
        shift = 0.0
        with self._container:
            for note, stamp in self._in_display_order():
                expected = self.times[-1] + self._period if self.times else 0.0
                time = expected if stamp is None else stamp * self._tick + shift
                if not self.times:
                    self.origin = time
                if not self.times or time < self.times[-1]:  # the clock starts, or is set back
                    shift, time = shift + expected - time, expected
                if note.is_keyframe and note.signature[0] is not None:
                    seek = note.dts if note.pts is None else note.pts
                    self._entries.append(Entry(len(self.times), note.ordinal, seek, note.signature))
                self._frame_of[note.ordinal] = len(self.times)
                self.times.append(round(time, 9))
                yield True
            self._warn_if_short()

    def _in_display_order(self) -> Iterator[tuple[_Note, int | None]]:
        packets = self._noted_packets()
        codec = self._stream.codec_context
        sample = deque(islice(packets, SAMPLE if codec.has_b_frames else 0))
        unordered = bool(sample) and self._stamps_hide_order([packet for _, packet in sample])
        interlaced = codec.name == "h264" and codec.field_order > 1  # a packet may be half a frame
        pairs = chain((sample.popleft() for _ in range(len(sample))), packets)
        if unordered or interlaced or codec.name == "vp8":  # VP8 has packets that show nothing
            yield from self._by_decoding(pairs, own_stamps=not unordered)
        else:
            yield from _by_timestamps(note for note, _ in pairs)

    def _stamps_hide_order(self, packets: list[Packet]) -> bool:
        """AVI and bare streams have no display times, and an MP4 copied from one counts in file order."""
        stamps = [packet.pts for packet in packets if packet.pts is not None]
        if len(stamps) < len(packets) or stamps != sorted(stamps):
            return len(stamps) < len(packets)
        shown = [frame.pts or 0 for packet in [*packets, None] for frame in decode(self._stream, packet)]
        self._stream.codec_context.flush_buffers()
        return shown != sorted(shown)

    def _noted_packets(self) -> Iterator[tuple[_Note, Packet]]:
        for ordinal, packet in enumerate(packets_of(self._container, self._stream)):
            self._frame_of.append(NO_FRAME)
            flags = packet.is_keyframe, packet.is_discard
            yield _Note(ordinal, packet.pts, packet.dts, signature(packet), *flags), packet

    def _by_decoding(
        self, pairs: Iterator[tuple[_Note, Packet]], own_stamps: bool
    ) -> Iterator[tuple[_Note, int | None]]:
        """Without `own_stamps`, the packets' timestamps count in file order, and frames take them in turn."""
        waiting: dict[int | None, _Note] = {}
        stamps: deque[int | None] = deque(maxlen=REORDER_DEPTH)
        for note, packet in chain(pairs, [(None, None)]):
            if note and packet:
                waiting[note.ordinal] = note
                waiting.pop(note.ordinal - 2 * REORDER_DEPTH, None)
                stamps.extend([] if note.is_discard else [note.dts if note.pts is None else note.pts])
                packet.pts = note.ordinal
            for frame in decode(self._stream, packet):
                if shown := waiting.pop(frame.pts, None):
                    yield shown, shown.pts if own_stamps else stamps.popleft() if stamps else None

    def _warn_if_short(self) -> None:
        stream = self._stream
        promised = stream.frames * self._period  # seconds
        if "mp4" in self._container.format.name:  # its count includes frames that were edited out
            promised = (stream.duration or 0) * self._tick
        elif clock := re.fullmatch(
            r"(\d+):(\d+):(\d+)[.\d]*", stream.metadata.get("DURATION", "")
        ):  # Matroska
            promised = 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3]) - self.origin - 1
        if (
            self.times
            and len(self._frame_of) != stream.frames
            and promised > self.times[-1] + 2.5 * self._period
        ):
            log.warning(
                f"{self._name} ends after frame {len(self.times) - 1}, before its header says; "
                "it may be cut short"
            )


def _by_timestamps(notes: Iterator[_Note]) -> Iterator[tuple[_Note, int | None]]:
    """Frames from the first keyframe on, except those that only serve to decode others."""
    heap: list[tuple[tuple[int, int, int], _Note]] = []
    first: _Note | None = None
    epoch = latest = 0  # the epoch counts the times that the clock was set back
    previous_dts: int | None = None
    for note in notes:
        first = first or (note if note.is_keyframe else None)
        if note.dts is not None:
            epoch += previous_dts is not None and note.dts < previous_dts
            previous_dts = note.dts
        latest = latest if note.pts is None else note.pts
        if (
            first is None
            or note.is_discard
            or (not epoch and latest < (first.pts or 0) and first.pts is not None)
        ):
            continue
        heappush(heap, ((epoch, latest, note.ordinal), note))
        if len(heap) > REORDER_DEPTH:
            _, shown = heappop(heap)
            yield shown, shown.pts
    yield from ((note, note.pts) for _, note in sorted(heap))
