"""Reading a saved track, and checking that it belongs to a video."""

import heapq
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, groupby, pairwise, permutations
from math import isclose, isnan
from operator import itemgetter
from os import PathLike

from keepsight.files import AnyPath
from keepsight.formats.cvat_reader import read_cvat
from keepsight.formats.inputs import Input
from keepsight.formats.label_studio_reader import read_label_studio
from keepsight.formats.marks import Mark, as_keyframes, filled_in, identified
from keepsight.formats.mot import read_mot
from keepsight.formats.native import read_csv, read_jsonl
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import TrackResult
from keepsight.spool import Spool
from keepsight.tracking.keyframes import checked_label
from keepsight.video import AnySource, open_video
from keepsight.video.source import Source, Video
from keepsight.video.tracked import TrackedFrame

AnyTrack = AnyPath | Iterable[TrackResult]
TIME_TOLERANCE = 0.25  # of a frame, and never under ROUNDING
ROUNDING = 0.0051  # seconds that a spreadsheet loses by keeping two decimals
MOST_OUTSIDE = 0.2  # the share of boxes that may lie wholly outside the picture, as a target leaves it
LAST_FRAME = 10**7  # of another tool's file that is read without its video, since its gaps are filled
_BATCH = 128  # results that are pickled together, as tuples, which is several times quicker
_Fields = tuple[tuple[float, ...], float, bool, int, float, int, str, bool, Mask | None]


class Track:
    """Results in order of frame and id, which can be iterated many times. They wait on disk.

    Args:
        results: In any order.
        name: What messages call the track.
        saved: Whether they come from a file. Then their times must be the video's, and no row may repeat.

    Attributes:
        frames: The range from its first frame to its last.
        labels: Each target's label, by id. A file need give it on only one row.
        frame_size: The width and height of its masks' frames, or None if it has no masks.

    Raises:
        ValueError: There are no results, or a target has two on one frame.
    """

    def __init__(
        self, results: Iterable[TrackResult], name: str = "the track", *, saved: bool = False
    ) -> None:
        self.name, self.saved = name, saved
        self.frames = range(0)
        self.labels: dict[int, str] = {}
        self.frame_size: tuple[int, int] | None = None
        self._spool = Spool[list[_Fields]]()
        self._batch: list[_Fields] = []
        weakref.finalize(self, self._spool.close)
        self._runs = self._length = 0  # a run is a stretch of results that came in order
        self._latest = 0, 0
        for result in results:
            self._add(result)
        self._flush()
        if not self._length:
            advice = "" if saved else "; an iterator can be read only once, so keep a list"
            raise ValueError(f"{name} has no results{advice}")
        for before, place in pairwise(map(_place, self) if saved and self._runs > 1 else ()):
            if place == before:
                raise ValueError(f"{name} has two rows for id {place[1]} on frame {place[0]}; keep one")

    def __iter__(self) -> Iterator[TrackResult]:
        runs = (chain.from_iterable(self._spool.items(run)) for run in range(self._runs))
        for box, confidence, present, frame, time, target, label, keyframe, mask in heapq.merge(
            *runs, key=itemgetter(3, 5)
        ):
            named = label or (self.labels[target] if self.saved else "")
            yield TrackResult(
                Box._make(box), confidence, present, frame, time, target, named, keyframe, mask=mask
            )

    def __len__(self) -> int:
        return self._length

    @property
    def has_masks(self) -> bool:
        """Whether any result has a mask."""
        return self.frame_size is not None

    def by_frame(self) -> Iterator[TrackedFrame]:
        """Each frame that has results."""
        for index, group in groupby(self, lambda result: result.frame):
            results = list(group)
            yield TrackedFrame(index, results[0].time, results)

    def _add(self, result: TrackResult) -> None:
        place, frames = _place(result), self.frames or range(result.frame, result.frame + 1)
        if not self._length or place <= self._latest:
            self._flush()
            self._runs += 1
        elif len(self._batch) == _BATCH:
            self._flush()
        self._batch.append(
            (
                tuple(result.box),
                result.confidence,
                result.present,
                result.frame,
                result.time,
                result.id,
                result.label,
                result.keyframe,
                result.mask,
            )
        )
        self._length, self._latest = self._length + 1, place
        self.frames = range(min(frames.start, result.frame), max(frames.stop, result.frame + 1))
        self.labels[result.id] = self.labels.get(result.id) or result.label
        if result.mask:
            if self.frame_size not in (None, result.mask.frame_size):
                raise ValueError(f"{self.name} has masks for frames of two sizes; expected one video's")
            self.frame_size = result.mask.frame_size

    def _flush(self) -> None:
        if self._batch:
            self._spool.append(self._runs - 1, self._batch)
            self._batch = []


def read_track(path: AnyPath, video: AnySource | None = None, *, fps: float | None = None) -> Track:
    """Read a saved track, with its masks.

    Args:
        path: A CSV or JSON Lines file that keepsight wrote, or an export from CVAT, MOTChallenge or Label
            Studio. The content tells which. "-" is standard input.
        video: The video that was tracked. If it is given, the track is checked against it.
        fps: The frame rate that was given to `track`, if any was. A file without times needs this or `video`,
            and Label Studio's needs `video`.

    Returns:
        The results, in frame order.

    Raises:
        ValueError: The file is not a track, or it does not belong to the video.
        OSError: The file cannot be opened.
    """
    if video is None:
        return as_track(path, fps=fps)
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
        track = as_track(track, source)
        any_rate = not (track.saved and hasattr(source, "own_rate"))
        if fps is None and any_rate and (rate := _other_rate(track, source)):
            source = opened(rate)
        check_track(track, source)
        yield track, source


def as_track(track: AnyTrack, video: Video | None = None, fps: float | None = None) -> Track:
    """A file or results as a `Track`. Another tool's file takes its times from `video` or `fps`."""
    if fps is not None and not 0 < fps <= 1e6:
        raise ValueError(f"fps is {fps}; expected a number above 0, up to a million")
    if isinstance(track, str | PathLike):
        return _read(track, video, fps)
    return track if isinstance(track, Track) else Track(track)


def check_track(track: Track, video: Video) -> None:
    """Raises a ValueError that says what does not fit, unless the track can be of this video."""
    if reason := _misfit(track, video):
        raise _refusal(track.name, video, reason)


def given_results(file: Input, source: Source | None) -> Iterable[TrackResult]:
    """The keyframes in a file that is not CSV."""
    if file.format == "jsonl":
        return (result for result in read_jsonl(file) if result.keyframe)
    return as_keyframes(_marks(file, source, keyframes=True))


def _read(path: AnyPath, video: Video | None, fps: float | None) -> Track:
    file = Input(path).unpacked()

    def time_of(frame: int) -> float:
        if video:
            _check_frame(frame, video, file)
            return video.time_of(frame)
        if fps is None:
            raise ValueError(f"{file} has no times; give its video too, or its frame rate with --fps")
        return frame / fps

    if file.format in ("csv", "jsonl"):
        results = (read_csv if file.format == "csv" else read_jsonl)(file)
    else:
        results = filled_in(_marks(file, video, keyframes=False), time_of)
    timed = (replace(each, time=time_of(each.frame)) if isnan(each.time) else each for each in results)
    return Track(timed, str(path), saved=True)


def _marks(file: Input, source: Source | None, keyframes: bool) -> Iterator[Mark]:
    if file.format == "cvat":
        marks = read_cvat(file, source, keyframes)
    elif file.format == "label-studio":
        marks = read_label_studio(file, source)
    else:  # which does not say what was drawn: every row is a keyframe, and no row of a track is one
        marks = (mark._replace(given=keyframes) for mark in read_mot(file, source))
    for mark in identified(marks, str(file), strict=keyframes):
        try:
            checked_label(mark.label)
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
        if isinstance(source, Video):
            _check_frame(mark.frame, source, file)
        elif mark.frame > LAST_FRAME:
            raise ValueError(f"{file} has a frame {mark.frame}; the limit is {LAST_FRAME}")
        yield mark


def _place(result: TrackResult) -> tuple[int, int]:
    return result.frame, result.id


def _refusal(name: object, video: Video, reason: str) -> ValueError:
    return ValueError(f"{name} does not belong to {video.name}: {reason}")


def _has_frame(frame: int, video: Video) -> bool:
    return 0 <= frame < video.count(frame + 1)


def _check_frame(frame: int, video: Video, name: object) -> None:
    if not _has_frame(frame, video):
        raise _refusal(name, video, f"the video has no frame {frame}; its frames are 0 to {len(video) - 1}")


def _misfit(track: Track, video: Video) -> str | None:
    size = "{} x {}".format(*video.size)
    for frame in track.frames[0], track.frames[-1]:
        _check_frame(frame, video, track.name)
    if track.frame_size and track.frame_size != video.size:
        return "its masks are for frames of {} x {}, and the video is {}".format(*track.frame_size, size)
    believed, outside, example = 0, 0, None
    for result in track:
        if track.saved and not isnan(result.time) and not _is_on_time(result, video):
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


def _is_on_time(result: TrackResult, video: Video) -> bool:
    tolerance = max(TIME_TOLERANCE / video.rate, ROUNDING)
    return isclose(result.time, video.time_of(result.frame), abs_tol=tolerance)


def _other_rate(track: Track, video: Video) -> float | None:
    """The frame rate at which the track was timed, if its times are not the video's own, even rounded.

    A variable rate may equal the tracked one for a while, so the first time that differs decides.
    """
    later = (result for result in track if result.frame > 0)
    first = max(later, key=_place, default=None) if track.saved else next(later, None)  # a file rounds times
    if first is None:
        return None
    for result in chain([first], later):
        if not (result.time > 0 and _has_frame(result.frame, video)):
            return None
        if not _is_same_time(result.time, video.time_of(result.frame)):
            rate = float(f"{result.frame / result.time:.{7 if track.saved else 12}g}")
            return (
                rate if rate and (result is first or _is_same_time(first.time, first.frame / rate)) else None
            )
    return None


def _is_same_time(one: float, other: float) -> bool:
    return any(
        abs(a - round(b, digits)) < 1e-6 for a, b in permutations((one, other)) for digits in (3, 4, 5, 9)
    )
