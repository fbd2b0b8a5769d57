"""Reading a saved track, and checking that it belongs to a video."""

import heapq
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from math import isclose
from os import PathLike

from keepsight.files import AnyPath, expand
from keepsight.formats.native import read_csv, read_jsonl
from keepsight.result import TrackResult
from keepsight.spool import Spool
from keepsight.video import AnySource, open_video
from keepsight.video.source import Video

AnyTrack = AnyPath | Iterable[TrackResult]
TIME_TOLERANCE = 0.25  # of a frame, and never under ROUNDING
ROUNDING = 0.0051  # seconds that a spreadsheet loses by keeping two decimals
MOST_OUTSIDE = 0.2  # the share of boxes that may lie wholly outside the picture, as a target leaves it


class Track:
    """Results in order of frame and id, which can be iterated many times. They wait on disk.

    Args:
        results: In any order.
        name: What messages call the track.

    Attributes:
        frames: The range from its first frame to its last.
        labels: Each target's label, by id.
        frame_size: The width and height of its masks' frames, or None if it has no masks.

    Raises:
        ValueError: There are no results, or a target has two on one frame.
    """

    def __init__(self, results: Iterable[TrackResult], name: str = "the track") -> None:
        self.name = name
        self.labels: dict[int, str] = {}
        self.frame_size: tuple[int, int] | None = None
        self._spool = Spool[TrackResult]()
        weakref.finalize(self, self._spool.close)
        self._runs = self._length = 0  # a run is a stretch of results that came in order
        previous = None
        for result in results:
            self._runs += previous is None or _place(result) <= previous
            self._spool.append(self._runs, result)
            self._length += 1
            self.labels[result.id] = self.labels.get(result.id) or result.label
            if mask := getattr(result, "mask", None):
                self.frame_size = mask.frame_size
            first, last = (self.frames[0], self.frames[-1]) if previous else (result.frame, result.frame)
            self.frames: range = range(min(first, result.frame), max(last, result.frame) + 1)
            previous = _place(result)
        if not self._length:
            raise ValueError(f"{name} has no results")
        if self._runs > 1:
            self._check_repeats()

    def __iter__(self) -> Iterator[TrackResult]:
        yield from heapq.merge(*map(self._spool.items, range(1, self._runs + 1)), key=_place)

    def __len__(self) -> int:
        return self._length

    @property
    def has_masks(self) -> bool:
        """Whether any result has a mask."""
        return self.frame_size is not None

    def _check_repeats(self) -> None:
        previous = None
        for place in map(_place, self):
            if place == previous:
                raise ValueError(f"{self.name} has two rows for id {place[1]} on frame {place[0]}; keep one")
            previous = place


def read_track(path: AnyPath, video: AnySource | None = None, *, fps: float | None = None) -> Track:
    """Read a saved track.

    Args:
        path: A CSV or JSON Lines file that keepsight wrote.
        video: The video that was tracked. If it is given, the track is checked against it.
        fps: The frame rate that was given to `track`, if any was.

    Returns:
        The results, in frame order.

    Raises:
        ValueError: The file is not a track, or it does not belong to the video.
        OSError: The file cannot be opened.
    """
    if video is None:
        return _read(path)
    with open_track(path, video, fps=fps) as (track, _):
        return track


@contextmanager
def open_track(
    track: AnyTrack, video: AnySource, *, fps: float | None = None
) -> Iterator[tuple[Track, Video]]:
    """A file or results as a checked `Track`, and its video, opened at the rate at which it was tracked.

    Without `fps`, that rate follows from the track's times if it is given as results, or if the video is
    images, which have no times. A file whose times are not a video file's is refused.
    """
    with ExitStack() as stack:

        def opened(rate: float | None) -> Video:
            result = open_video(video, fps=rate)
            return result if result is video else stack.enter_context(result)

        source = opened(fps)
        if isinstance(track, str | PathLike):
            read, any_rate = _read(track), not hasattr(source, "own_rate")
        else:
            read, any_rate = track if isinstance(track, Track) else Track(track), True
        if fps is None and any_rate and source is not video and (rate := _other_rate(read, source)):
            source = opened(rate)
        check_track(read, source)
        yield read, source


def check_track(track: Track, video: Video) -> None:
    """Raises a ValueError that says what does not fit, unless the track can be of this video."""
    if reason := _misfit(track, video):
        raise ValueError(f"{track.name} does not belong to {video.name}: {reason}")


def _read(path: AnyPath) -> Track:
    file = expand(path)
    read = read_jsonl if file.suffix.lower() in (".jsonl", ".ndjson") else read_csv
    return Track(read(file), str(path))


def _place(result: TrackResult) -> tuple[int, int]:
    return result.frame, result.id


def _misfit(track: Track, video: Video) -> str | None:
    size = "{} x {}".format(*video.size)
    for frame in track.frames[0], track.frames[-1]:
        if frame < 0 or video.count(frame + 1) <= frame:
            return f"the video has no frame {frame}; its frames are 0 to {len(video) - 1}"
    if track.frame_size not in (None, video.size):
        return "its masks are for frames of {} x {}, and the video is {}".format(*track.frame_size, size)
    believed, outside, example = 0, 0, None
    for result in track:
        if not _on_time(result, video):
            return (
                f"it has frame {result.frame} at {result.time:.3f} s, and the video at "
                f"{video.time_of(result.frame):.3f} s; if it was tracked with --fps, give the same --fps here"
            )
        believed += result.present
        if result.present and result.box.clipped(video.size).area <= 0:
            outside, example = outside + 1, example or result
    if example and outside > MOST_OUTSIDE * believed:
        return (
            f"{outside} of its {believed} boxes lie outside the {size} picture, "
            "such as {:g},{:g},{:g},{:g} on frame {}".format(*example.box, example.frame)
        )
    return None


def _on_time(result: TrackResult, video: Video) -> bool:
    tolerance = max(TIME_TOLERANCE / video.rate, ROUNDING)
    return isclose(result.time, video.time_of(result.frame), abs_tol=tolerance)


def _other_rate(track: Track, video: Video) -> float | None:
    """The steady rate at which the track was timed, if its times are not the video's own."""
    if track.frames[0] < 0 or video.count(track.frames.stop) < track.frames.stop:
        return None
    if all(_on_time(result, video) for result in track):
        return None
    last = max(track, key=_place)
    return (float(f"{last.frame / last.time:.12g}") or None) if last.time > 0 else None
