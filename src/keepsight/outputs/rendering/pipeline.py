"""Making a video from a track: the overlay, or the targets hidden, followed or held still."""

import os
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

import numpy as np

from keepsight.files import AnyPath
from keepsight.formats.scaling import ScaleCheck
from keepsight.formats.tracks import AnyTrack, Track, open_track
from keepsight.outputs.overlay import draw
from keepsight.outputs.rendering.following import Following
from keepsight.outputs.rendering.obscuring import STYLES
from keepsight.outputs.rendering.redaction import Redaction
from keepsight.outputs.rendering.stabilizing import Stabilizing
from keepsight.outputs.rendering.trajectory import Check, trajectories
from keepsight.outputs.writing import Written
from keepsight.result import TrackResult
from keepsight.tracking.review import doubtful_spans
from keepsight.video import AnySource
from keepsight.video.canvas import Canvas
from keepsight.video.prefetch import prefetched
from keepsight.video.source import Source, Video, VideoFrame, log
from keepsight.video.tracked import TrackedFrame
from keepsight.video.writer import EDIT_CODING, OVERLAY_CODING, VideoEncoder, video_output

PADDING = 0.25
SHAPES = ("box", "mask")
LEAST_SIDE = 16  # pixels, of a window


@dataclass
class Rendered(Written):
    """What was written, and in `checks` the spans of it that a person should look at, in frame order."""

    checks: list[Check] = field(default_factory=list)


class _Effect(Protocol):
    @property
    def checks(self) -> list[Check]: ...

    def __call__(self, frame: VideoFrame, results: Sequence[TrackResult]) -> Canvas: ...


class _Overlay:
    def __init__(self) -> None:
        self.checks: list[Check] = []

    def __call__(self, frame: VideoFrame, results: Sequence[TrackResult]) -> Canvas:
        return draw(TrackedFrame(frame.index, frame.time, results, frame.picture))


def render(
    results: AnyTrack,
    video: AnySource,
    path: AnyPath,
    *,
    blur: bool | str = False,
    shape: str = "box",
    padding: float = PADDING,
    follow: str | float | None = None,
    stabilize: bool = False,
    zoom: float | None = None,
    ids: Collection[int] | None = None,
    crf: float | None = None,
    overwrite: bool = False,
    fps: float | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Rendered:
    """Write the video with its targets drawn in, hidden, followed or held still, and with its sound.

    Give at most one of `blur`, `follow` and `stabilize`. With none, the boxes and outlines are drawn in.
    `blur` writes the whole video, and the others the track's first frame to its last. The file appears only
    once it is whole.

    Args:
        results: From `track`, in any order, or the path of a saved track.
        video: The file, folder or list of images that was tracked.
        path: Where to write. It ends with .mp4, .m4v, .mov or .mkv.
        blur: True or "blur", "pixelate" or "fill", to hide the targets. Where one is lost, doubtful or not
            tracked, the cover widens. Only frames on which it is marked absent are left bare.
        shape: What `blur` covers: the "box", or the "mask" where a result has one that can be believed.
        padding: The least margin that `blur` adds on each side, as a share of the target's size.
        follow: The shape of a window that follows the targets, such as "9:16", or its width over its height.
        stabilize: Whether to shift each frame so that the one target stays still.
        zoom: For `follow` and `stabilize`, how many times smaller than the largest the window is.
        ids: The targets to use. By default, all of them.
        crf: The quality, from 0, which is the best, to 51. It is 22 for the overlay and otherwise 18.
        overwrite: Whether an output that exists may be replaced. An input never is.
        fps: The frame rate that was given to `track`. It follows from results, but not from a saved track.
        progress: Called after each frame with the number written and the number in all. An exception that it
            raises cancels the rendering and is passed on.

    Returns:
        The number of `frames`, and the `checks`: spans that a person should look at, each with a reason.

    Raises:
        ValueError: An option is wrong, the track does not belong to the video, or writing would lose a file.
        OSError: The system refused, as on a full disk. An earlier output is left as it was.
    """
    style = blur if isinstance(blur, str) else "blur" if blur else None
    aspect = None if follow is None else _aspect(follow)
    _check_options(style, shape, padding, aspect, stabilize, zoom, crf)
    coding = EDIT_CODING if style or aspect or stabilize else OVERLAY_CODING
    if crf is not None:
        coding = coding | {"crf": f"{crf:g}"}
    inputs = [name for name in (results, video) if isinstance(name, str | os.PathLike)]
    output = video_output(path, overwrite, [*inputs, *(video.inputs if isinstance(video, Source) else ())])
    with output, open_track(results, video, fps=fps) as (track, source):
        chosen = _chosen(track, ids)
        frames = range(len(source)) if style else track.frames
        effect: _Effect = _Overlay()
        if style:
            effect = _redaction(track, chosen, source, style, padding, shape == "mask")
        elif aspect or stabilize:
            effect = _moving_window(track, chosen, source, aspect, zoom)
        scale = ScaleCheck(track.name, source)
        edited = prefetched(_edited(source, frames, _rows(track, chosen), effect, scale))
        with closing(VideoEncoder(output.draft, source.rate, source, coding)) as encoder, closing(edited):
            for done, (canvas, time) in enumerate(edited, 1):
                encoder.write(canvas, time)
                if progress:
                    progress(done, len(frames))
    if style and track.is_unsized and not scale.confirmed:
        size = "{} x {}".format(*source.size)
        log.warning(
            f"nothing shows that {track.name} was made for frames of {size}; "
            "if it was made on a smaller or larger copy of the video, the wrong place is hidden"
        )
    checks = sorted(effect.checks, key=lambda check: check.first)
    return Rendered(len(frames), places=[os.fspath(path)], checks=checks)


def _redaction(
    track: Track, ids: list[int], video: Video, style: str, padding: float, by_mask: bool
) -> _Effect:
    if by_mask and not track.has_masks:
        log.warning(f"{track.name} has no masks, so its boxes are covered; track with --masks to get them")
    targets = trajectories(_rows(track, ids), video, range(len(video)))
    return Redaction(
        video, targets, doubtful_spans(_rows(track, ids)), track.absent_until, style, padding, by_mask
    )


def _moving_window(
    track: Track, ids: list[int], video: Video, aspect: float | None, zoom: float | None
) -> _Effect:
    """It follows the targets if it has an `aspect`, and otherwise it holds one still."""
    size = _window(video.size, aspect, zoom)
    targets = [each for each in trajectories(_rows(track, ids), video, track.frames) if each.present.any()]
    if not targets:
        raise ValueError(f"no target is present on any frame of {track.name}")
    if aspect:
        return Following(sorted(targets, key=lambda target: ids.index(target.id)), video.size, size)
    if len(targets) > 1:
        raise ValueError(f"only one target can be held still; choose one of {_listed(ids)} with --id")
    return Stabilizing(targets[0], video.size, size)


def _rows(track: Track, ids: list[int]) -> Iterator[TrackResult]:
    wanted = set(ids)
    return (result for result in track if result.id in wanted)


def _edited(
    video: Video, frames: range, results: Iterable[TrackResult], effect: _Effect, scale: ScaleCheck
) -> Generator[tuple[Canvas, float], None, None]:
    groups = ((index, list(rows)) for index, rows in groupby(results, lambda result: result.frame))
    upcoming = next(groups, None)
    with closing(video.frames(frames.start, frames.stop)) as decoded:
        for frame in decoded:
            rows = []
            if upcoming and upcoming[0] == frame.index:
                rows, upcoming = upcoming[1], next(groups, None)
            scale.see(frame.picture, {result.id: result.box for result in rows if result.present})
            yield effect(frame, rows), frame.time


def _check_options(
    style: str | None,
    shape: str,
    padding: float,
    aspect: float | None,
    stabilize: bool,
    zoom: float | None,
    crf: float | None,
) -> None:
    if sum(map(bool, (style, aspect, stabilize))) > 1:
        raise ValueError("blur, follow and stabilize cannot be combined; render one after the other")
    if style not in (None, *STYLES):
        raise ValueError(f"blur is {style!r}; expected one of {_listed(STYLES)}")
    if shape not in SHAPES:
        raise ValueError(f"shape is {shape!r}; expected one of {_listed(SHAPES)}")
    if not style and (shape, padding) != ("box", PADDING):
        raise ValueError("shape and padding are for hiding targets; add --blur")
    if zoom is not None and not (aspect or stabilize):
        raise ValueError("zoom is for a moving window; add --follow or --stabilize")
    for name, value, least, most in ("padding", padding, 0, 10), ("zoom", zoom, 1, 100), ("crf", crf, 0, 51):
        if value is not None and not least <= value <= most:
            raise ValueError(f"{name} is {value}; expected a number from {least} to {most}")


def _aspect(follow: str | float) -> float:
    """Width over height."""
    number = r"\s*(\d+(?:[.,]\d+)?)\s*"
    pair = f"{follow}:1" if "," not in str(follow) and re.fullmatch(number, str(follow)) else str(follow)
    match = re.fullmatch(f"{number}[:/xX\N{MULTIPLICATION SIGN}\N{FULLWIDTH COLON}]{number}", pair)
    width, height = (float(side.replace(",", ".")) for side in match.groups()) if match else (0, 0)
    if not (width and height):
        raise ValueError(f"follow is {follow!r}; expected the window's width and height, such as 9:16")
    return width / height


def _window(frame_size: tuple[int, int], aspect: float | None, zoom: float | None) -> tuple[int, int]:
    """The largest of that shape in the frame, over `zoom`, in even numbers of pixels."""
    width, height = frame_size
    if aspect is None and zoom is None:
        return width + width % 2, height + height % 2
    aspect = aspect or width / height
    exact = np.array([aspect, 1]) * min(width / aspect, height) / (zoom or 1)
    width, height = (
        min(round(side / 2), limit // 2) * 2 for side, limit in zip(exact, frame_size, strict=True)
    )
    if min(width, height) < min(LEAST_SIDE, *frame_size):
        raise ValueError(
            f"the window would be {width} x {height}; expected at least {LEAST_SIDE} pixels a side"
        )
    return width, height


def _chosen(track: Track, ids: Collection[int] | None) -> list[int]:
    known = sorted(track.labels)
    chosen = known if ids is None else list(dict.fromkeys(ids))
    if not chosen or not set(chosen) <= set(known):
        raise ValueError(f"the ids are {_listed(chosen) or 'empty'}, but {track.name} has {_listed(known)}")
    return chosen


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))
