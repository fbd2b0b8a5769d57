"""Reading a saved track in any format, by itself or with its video."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import isnan
from os import PathLike

from keepsight.files import AnyPath
from keepsight.formats.belonging import check_frame, check_track, other_rate
from keepsight.formats.cvat_reader import read_cvat
from keepsight.formats.frame_sizes import noted_size
from keepsight.formats.inputs import Input
from keepsight.formats.label_studio_reader import read_label_studio
from keepsight.formats.marks import Mark, as_keyframes, filled_in, identified
from keepsight.formats.mot import read_mot
from keepsight.formats.native import read_csv, read_jsonl
from keepsight.formats.spooled import Track
from keepsight.result import TrackResult
from keepsight.tracking.keyframes import checked_label
from keepsight.video import READABLE_SUFFIXES, AnySource, open_video
from keepsight.video.source import Source, Video

__all__ = ["AnyTrack", "Track", "as_track", "check_track", "given_results", "open_track", "read_track"]

AnyTrack = AnyPath | Iterable[TrackResult]
LAST_FRAME = 10**7  # of another tool's file that is read without its video, since its gaps are filled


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
        if fps is None and any_rate and (rate := other_rate(track, source)):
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


def given_results(file: Input, source: Source | None) -> Iterable[TrackResult]:
    """The keyframes in a file that is not CSV."""
    if file.format == "jsonl":
        return (result for result in read_jsonl(file, source) if result.keyframe)
    return as_keyframes(_marks(file, source, keyframes=True))


def _read(path: AnyPath, video: Video | None, fps: float | None) -> Track:
    file = Input(path).unpacked()
    if file.path.suffix.lower() in READABLE_SUFFIXES:
        raise ValueError(f"{file} is a video, not a track; make one from it with `keepsight track`")

    def time_of(frame: int) -> float:
        if video:
            check_frame(frame, video, file)
            return video.time_of(frame)
        if fps is None:
            raise ValueError(f"{file} has no times; give its video too, or its frame rate with --fps")
        return frame / fps

    absent_until: dict[int, int] = {}

    def marks() -> Iterator[Mark]:
        for mark in _marks(file, video, keyframes=False):
            if mark.until and mark.target is not None and not mark.tracked:
                absent_until[mark.target] = mark.until
            yield mark

    if file.format == "csv":
        results = read_csv(file)
    else:
        results = read_jsonl(file, video) if file.format == "jsonl" else filled_in(marks(), time_of)
    timed = (replace(each, time=time_of(each.frame)) if isnan(each.time) else each for each in results)
    track = Track(timed, str(path), saved=True)
    track.absent_until = absent_until
    track.noted_size = noted_size(file.path, track) if file.format == "csv" else None
    track.is_unsized = file.format in ("csv", "mot") and not (track.noted_size or track.has_masks)
    return track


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
            check_frame(mark.frame, source, file)
        elif mark.frame > LAST_FRAME:
            raise ValueError(f"{file} has a frame {mark.frame}; the limit is {LAST_FRAME}")
        yield mark
