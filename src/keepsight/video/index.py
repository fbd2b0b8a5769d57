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
from contextlib import closing
from dataclasses import dataclass
from enum import Enum, auto
from heapq import heappop, heappush
from itertools import chain, islice
from typing import NamedTuple

import av

from keepsight.video import forks
from keepsight.video.container import Input, Packet
from keepsight.video.source import report

REORDER_DEPTH = 64  # packets; codecs allow far fewer between a frame's packet and its place
SAMPLE = 60  # packets by which the timestamps are judged
NO_FRAME = -1


class Entry(NamedTuple):
    """A keyframe, at which decoding can begin."""

    frame: int
    ordinal: int
    stamp: int | None  # what to seek to
    signature: tuple[int | None, int, int | None]


class ClockReset(NamedTuple):
    """A place at which the timestamps start again, as where two recordings were joined."""

    position: int  # bytes into the file
    origin: float  # seconds to take from a timestamp after it, to get the time from the first frame


class _Stamping(Enum):
    """What the packets' timestamps mean, in a file whose frames may be stored out of order."""

    DISPLAY = auto()  # when each frame is shown
    PARTIAL = auto()  # the same, but some frames have none
    FILE_ORDER = auto()  # they only count packets: in AVI, in a bare stream, or in an MP4 copied from one


@dataclass(slots=True)
class _Note:
    """What is kept of a packet until its frame has a number."""

    ordinal: int
    pts: int | None
    dts: int | None
    signature: tuple[int | None, int, int | None]
    is_keyframe: bool
    is_discard: bool

    @property
    def position(self) -> int | None:
        return self.signature[0]


def signature(packet: Packet) -> tuple[int | None, int, int | None]:
    """Tells a packet from the others after a seek."""
    return packet.pos, packet.size, packet.pts


class Index:
    """What is known so far of a file's frames. Several threads may ask at once.

    After a close or a fork, it opens the file again if it has to know more.
    """

    def __init__(self, address: str, name: str, problems: list[str]) -> None:
        self._address, self._name, self._problems = address, name, problems
        file = Input(address, name)
        self.open_file = file.opener()  # for a decoder
        self.rate, self.pixel_aspect = file.rate, file.stream.sample_aspect_ratio
        self._tick, self._period = float(file.stream.time_base or 0), 1 / self.rate  # seconds
        seconds = (file.container.duration or 0) / av.time_base
        listed = round(file.stream.frames * self._tick * self.rate) if file.is_avi else file.stream.frames
        self.expected_count = listed or round(seconds * self.rate) or None
        self.times = array("d")  # seconds from the first frame, for the frames counted so far
        self.origin = 0.0  # the first frame's own timestamp, in seconds
        self.resets: list[ClockReset] = []
        self._frame_of = array("q")  # by ordinal
        self._entries: list[Entry] = []
        self._is_complete = False
        self._scan: Generator[None, None, None] | None = self._number_frames(file)
        self._lock = threading.Lock()
        forks.watch(self)

    def count(self, limit: int | None = None) -> int:
        """How many frames there are. The scan stops once it has found `limit`."""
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
        """Does nothing while another thread is reading."""
        if self._lock.acquire(blocking=False):
            scan, self._scan = self._scan, None
            self._lock.release()
            if scan is not None:
                scan.close()

    def after_fork(self) -> None:
        """Let go of the parent's scan."""
        self._scan, self._lock = None, threading.Lock()

    def _advance(self) -> bool:
        """Number one more frame, if there is one. A scan that broke off begins again."""
        with self._lock:
            if not self._is_complete:
                scan, self._scan = self._scan or self._number_frames(Input(self._address, self._name)), None
                next(scan, None)
                self._scan = scan
            return not self._is_complete

    def _number_frames(self, file: Input) -> Generator[None, None, None]:
        """Yields after each frame that was not known before."""
        with closing(file):
            for note, stamp in islice(self._in_display_order(file), len(self.times), None):
                time = self._time_of_next(note, stamp)
                if note.is_keyframe and note.position is not None:
                    seek = note.dts if note.pts is None else note.pts
                    self._entries.append(Entry(len(self.times), note.ordinal, seek, note.signature))
                self._frame_of[note.ordinal] = len(self.times)
                self.times.append(round(time, 9))
                yield
            if self._is_cut_short(file):
                ending = f"{self._name} ends after frame {len(self.times) - 1}, before its header says"
                report(self._problems, f"{ending}; it may be cut short")
        self._is_complete = True

    def _time_of_next(self, note: _Note, stamp: int | None) -> float:
        """Where the timestamp is missing or the clock is set back, time goes on at the average rate."""
        if not self.times:
            self.origin = (stamp or 0) * self._tick
            return 0.0
        expected = self.times[-1] + self._period
        if stamp is None:
            return expected
        time = stamp * self._tick - (self.resets[-1].origin if self.resets else self.origin)
        if time >= self.times[-1]:
            return time
        self.resets.append(ClockReset(note.position or 0, stamp * self._tick - expected))
        return expected

    def _in_display_order(self, file: Input) -> Iterator[tuple[_Note, int | None]]:
        packets = self._noted_packets(file)
        codec = file.stream.codec_context
        sample = deque(islice(packets, SAMPLE if codec.has_b_frames else 0))
        stamping = _judge_stamps(file, sample)
        interlaced = codec.name == "h264" and codec.field_order > 1  # a packet may be half a frame
        pairs = chain((sample.popleft() for _ in range(len(sample))), packets)
        if stamping is _Stamping.DISPLAY and not interlaced and codec.name != "vp8":  # VP8 has unseen packets
            return _by_timestamps(note for note, _ in pairs)
        return _by_decoding(file, pairs, own_stamps=stamping is not _Stamping.FILE_ORDER)

    def _noted_packets(self, file: Input) -> Iterator[tuple[_Note, Packet]]:
        for ordinal, packet in enumerate(file.packets()):
            if ordinal == len(self._frame_of):
                self._frame_of.append(NO_FRAME)
            flags = packet.is_keyframe, packet.is_discard
            yield _Note(ordinal, packet.pts, packet.dts, signature(packet), *flags), packet

    def _is_cut_short(self, file: Input) -> bool:
        stream = file.stream
        if not self.times or len(self._frame_of) == stream.frames:
            return False
        promised = stream.frames * self._period  # seconds
        clock = re.fullmatch(r"(\d+):(\d+):(\d+)[.\d]*", stream.metadata.get("DURATION", ""))  # Matroska's
        if file.is_avi:
            promised = stream.frames * self._tick - self.origin
        elif "mp4" in file.container.format.name:  # its count includes frames that were edited out
            promised = (stream.duration or 0) * self._tick
        elif clock:
            promised = 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3]) - self.origin - 1
        last_interval = self.times[-1] - self.times[-2] if file.is_avi and len(self.times) > 1 else 0
        return promised > self.times[-1] + 2.5 * max(self._period, last_interval)


def _judge_stamps(file: Input, sample: deque[tuple[_Note, Packet]]) -> _Stamping:
    """Decodes the sample if its timestamps leave a doubt, and discards its packets that have no use.

    A cut at an open GOP begins with frames that cannot be decoded, and Matroska gives those no time.
    """
    stamps = [note.pts for note, _ in sample if note.pts is not None]
    reordered = stamps != sorted(stamps)
    if not sample or (reordered and len(stamps) == len(sample)):
        return _Stamping.DISPLAY
    if not stamps:
        return _Stamping.FILE_ORDER
    shown = [frame.pts for _, packet in [*sample, (None, None)] for frame in file.decode(packet)]
    file.stream.codec_context.flush_buffers()
    known = [stamp for stamp in shown if stamp is not None]
    if known != sorted(known):
        return _Stamping.FILE_ORDER
    if len(known) < len(shown):
        return _Stamping.PARTIAL if reordered else _Stamping.FILE_ORDER
    for note, _ in sample:
        note.is_discard |= note.pts is None
    return _Stamping.DISPLAY


def _by_decoding(
    file: Input, pairs: Iterator[tuple[_Note, Packet]], own_stamps: bool
) -> Iterator[tuple[_Note, int | None]]:
    """Without `own_stamps`, the packets' timestamps count in file order, and frames take them in turn."""
    waiting: dict[int | None, _Note] = {}
    stamps: deque[int | None] = deque(maxlen=REORDER_DEPTH)
    for note, packet in chain(pairs, [(None, None)]):
        if note and packet:
            waiting[note.ordinal] = note
            waiting.pop(note.ordinal - 2 * REORDER_DEPTH, None)
            if not note.is_discard:
                stamps.append(note.dts if note.pts is None or file.is_avi else note.pts)
            packet.pts = note.ordinal
        for frame in file.decode(packet):
            if shown := waiting.pop(frame.pts, None):
                yield shown, shown.pts if own_stamps else stamps.popleft() if stamps else None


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
