"""Whether a track belongs to a video, and at which frame rate."""

from itertools import chain, permutations
from math import isclose, isnan

from keepsight.formats.spooled import Track
from keepsight.result import TrackResult
from keepsight.video.source import Source, Video

TIME_TOLERANCE = 0.25  # of a frame, and never under ROUNDING
ROUNDING = 0.0051  # seconds that a spreadsheet loses by keeping two decimals
MOST_OUTSIDE = 0.2  # the share of boxes that may lie wholly outside the picture, as a target leaves it


def check_track(track: Track, video: Video) -> None:
    """Raises a ValueError that says what does not fit, unless the track can be of this video."""
    if reason := _misfit(track, video):
        raise refusal(track.name, video, reason)


def refusal(name: object, video: Source, reason: str) -> ValueError:
    """The error for a track of that name which is not this video's."""
    return ValueError(f"{name} does not belong to {video.name}: {reason}")


def _has_frame(frame: int, video: Video) -> bool:
    return 0 <= frame < video.count(frame + 1)


def check_frame(frame: int, video: Video, name: object) -> None:
    """Raises a ValueError that names the track, unless the video has that frame."""
    if not _has_frame(frame, video):
        raise refusal(name, video, f"the video has no frame {frame}; its frames are 0 to {len(video) - 1}")


def _misfit(track: Track, video: Video) -> str | None:
    size = "{} x {}".format(*video.size)
    for frame in track.frames[0], track.frames[-1]:
        check_frame(frame, video, track.name)
    if track.frame_size and track.frame_size != video.size:
        return "its masks are for frames of {} x {}, and the video is {}".format(*track.frame_size, size)
    if track.noted_size and track.noted_size != video.size:
        made = "{} x {}".format(*track.noted_size)
        return (
            f"it was made for frames of {made}, and the video is {size}; use that copy, or track this video"
        )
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


def other_rate(track: Track, video: Video) -> float | None:
    """The frame rate at which the track was timed, if its times are not the video's own, even rounded.

    A variable rate may equal the tracked one for a while, so the first time that differs decides.
    """
    later = (result for result in track if result.frame > 0)
    first = (
        max(later, key=lambda result: result.frame, default=None) if track.saved else next(later, None)
    )  # a file rounds times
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
