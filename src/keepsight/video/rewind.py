"""Reading a video file backwards. Codecs only decode forwards, so it goes by runs of frames."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from io import BufferedRandom
from itertools import islice

import av
import av.filter
import numpy as np
from av.video.plane import VideoPlane

from keepsight.video.decoded import DecodedStill
from keepsight.video.source import Frames, Video, VideoFrame

MEMORY_BYTES = 100 * 2**20  # of decoded frames, but
FEWEST_IN_MEMORY, MOST_IN_MEMORY = 8, 256  # frames
DISK_BYTES = 2**30  # for the rest of a run, in a nameless temporary file, but
DISK_SHARE = 0.25  # of the free space at most
_PROPERTIES = (
    "width",
    "height",
    "interlaced_frame",
    "colorspace",
    "color_range",
    "color_trc",
    "color_primaries",
)

Held = Callable[[], VideoFrame]  # gives the frame back, once


class _DiskError(Exception):
    """The temporary file cannot be made or written, or it belongs to a parent process."""


def frames_backwards(video: Video, start: int, stop: int, sample: av.VideoFrame) -> Frames:
    """Frames `start` up to `stop`, last first. Each is decoded once if the run from its keyframe can be held.

    Args:
        video: Its pictures are `DecodedStill`s.
        start, stop: As for `Video.frames`.
        sample: One of its decoded frames, which shows how large they are.
    """
    size, stop = sum(plane.buffer_size for plane in sample.planes), video.count(stop)
    in_memory = max(FEWEST_IN_MEMORY, min(MEMORY_BYTES // size, MOST_IN_MEMORY))
    on_disk = _disk_allowance() // size if sample.planes[0].line_size > 0 else 0  # not if stored bottom up
    for capacity in (in_memory + on_disk, in_memory):  # if the disk fails, the rest goes by shorter runs
        with suppress(_DiskError), closing(_Store(in_memory)) as store:
            with closing(_by_runs(video, start, stop, capacity, store)) as frames:
                for frame in frames:
                    stop = frame.index
                    yield frame
            return


def _by_runs(video: Video, start: int, stop: int, capacity: int, store: "_Store") -> Frames:
    """As each frame of one run is given out, one of the next takes its place, so decoding never pauses."""
    run: list[Held] = []
    while stop > start:
        first = max(start, stop - capacity, video.entry_before(stop - 1))
        with closing(video.frames(first, stop)) as frames:
            coming: list[Held] = []
            while run:
                yield run.pop()()
                coming += map(store.hold, islice(frames, 1))
            run = [*coming, *map(store.hold, frames)]
        stop = first
    while run:
        yield run.pop()()


def _disk_allowance() -> int:
    try:
        return min(DISK_BYTES, int(DISK_SHARE * shutil.disk_usage(tempfile.gettempdir()).free))
    except OSError:
        return 0


class _Store:
    """Holds a number of frames in memory, and any more on disk, where a freed place is used again."""

    def __init__(self, in_memory: int) -> None:
        self._room = in_memory
        self._opened = ExitStack()
        self._file: BufferedRandom | None = None
        self._free: defaultdict[int, list[int]] = defaultdict(list)  # places in the file, by their size
        self._end = 0
        self._process = os.getpid()
        self._templates: dict[Hashable, _Template] = {}

    def hold(self, frame: VideoFrame) -> Held:
        if not self._room:
            try:
                return self._write(frame)
            except OSError as error:
                raise _DiskError from error
        self._room -= 1

        def take() -> VideoFrame:
            self._room += 1
            return frame

        return take

    def close(self) -> None:
        with suppress(OSError):  # a write that failed is tried again here
            self._opened.close()

    def _own_file(self) -> BufferedRandom:
        if os.getpid() != self._process:
            raise _DiskError
        self._file = self._file or self._opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return self._file

    def _write(self, frame: VideoFrame) -> Held:
        assert isinstance(frame.picture, DecodedStill)
        pixels, display = frame.picture.frame, frame.picture.display
        index, time, damaged = frame.index, frame.time, frame.damaged
        kind = pixels.format.name, *(getattr(pixels, name) for name in _PROPERTIES)
        if kind not in self._templates:
            self._templates[kind] = _Template(pixels)
        sizes = [plane.buffer_size for plane in pixels.planes]
        file = self._own_file()
        free = self._free[sum(sizes)]
        place = file.seek(free.pop() if free else self._end)
        self._end = max(self._end, place + sum(sizes))
        file.writelines(map(memoryview, pixels.planes))
        file.flush()

        def take() -> VideoFrame:
            restored = self._templates[kind].copy()
            self._own_file().seek(place)
            for plane, size in zip(restored.planes, sizes, strict=True):
                _read_plane(file, size, plane)
            free.append(place)
            return VideoFrame(index, time, DecodedStill(restored, display), damaged)

        return take


class _Template:
    """Makes frames to read pixels into. Only a copy has the tags that PyAV cannot set: chroma siting."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame, self._graph = frame, av.filter.Graph()
        self._graph.threads = 1
        source = self._graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
        )
        self._graph.link_nodes(source, self._graph.add("copy"), self._graph.add("buffersink")).configure()

    def copy(self) -> av.VideoFrame:
        self._graph.vpush(self._frame)
        return self._graph.vpull()


def _read_plane(file: BufferedRandom, size: int, plane: VideoPlane) -> None:
    if size == plane.buffer_size:
        file.readinto(memoryview(plane))
        return
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    stored = np.frombuffer(file.read(size), np.uint8).reshape(plane.height, -1)
    shared = min(rows.shape[1], stored.shape[1])  # the decoder pads its rows differently
    rows[:, :shared] = stored[:, :shared]
