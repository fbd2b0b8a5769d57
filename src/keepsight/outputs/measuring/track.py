"""Measuring a whole track."""

from collections.abc import Iterable
from itertools import chain, islice
from math import nan
from os import PathLike

import numpy as np

from keepsight.formats.tracks import AnyTrack, read_track
from keepsight.mask import Mask, moments
from keepsight.outputs.measuring.measurements import Measurements
from keepsight.outputs.measuring.polynomials import Flags, Floats, Indices, Runs
from keepsight.outputs.measuring.scale import Scale, parse_origin, parse_positive, parse_scale
from keepsight.outputs.measuring.target import Rows, Setup, measure_target
from keepsight.outputs.measuring.timing import as_captured, unrounded
from keepsight.outputs.measuring.zones import AnyZones, parse_zones
from keepsight.result import TrackResult
from keepsight.video import AnySource

ROWS_AT_ONCE = 2000  # no more masks than this are held


def measure(
    track: AnyTrack,
    *,
    scale: str | Scale | None = None,
    origin: str | Iterable[float] | None = None,
    capture_fps: float | str | None = None,
    zones: AnyZones = (),
    window: float | str | None = None,
    video: AnySource | None = None,
    fps: float | None = None,
) -> Measurements:
    """Measure how each target moves: its box's centre, in the scale's unit and seconds, with y upwards.

    Args:
        track: A saved track's path, or results from `track`, in any order.
        scale: A length in pixels or two points, and the real length: "400px=1m" or "120,80,520,80=1m".
            By default, lengths are in pixels.
        origin: Where x and y are 0, in the picture's pixels. By default it is the top-left corner.
        capture_fps: The frames a second that the camera took, for slow motion or time lapse.
        zones: Texts such as "nest=circle:200,150,40", "lane=rect:0,80,640,60" and
            "pool=polygon:0,0,90,0,0,60", in the picture's pixels; or a mapping from names to such shapes.
        window: The seconds that each fit spans. By default the width suits the noise and the motion.
        video: The video that was tracked, for a file that has no times of its own, such as CVAT's.
        fps: The frame rate, in place of the track's own times or the video's.

    Returns:
        Each target's columns and summary, with methods that save and plot them. Nothing is written yet.

    Raises:
        ValueError: A setting has the wrong form, the file is not a track, or its times do not rise.
        OSError: The file cannot be opened.
    """
    setup = Setup(
        Scale() if scale is None else scale if isinstance(scale, Scale) else parse_scale(scale),
        (0.0, 0.0) if origin is None else parse_origin(origin),
        parse_zones(zones),
        None if window is None else parse_positive(window, "the window", "s"),
    )
    rate = None if capture_fps is None else parse_positive(capture_fps, "the capture rate", "fps")
    fps = None if fps is None else parse_positive(fps, "fps", "fps")
    inputs = tuple(path for path in (track, video) if isinstance(path, str | PathLike))
    results = read_track(track, video, fps=fps) if isinstance(track, str | PathLike) else track
    ids, labels, rows = _gathered(results, fps, rate)
    by_target = Runs.from_starts(np.append(True, np.diff(ids) != 0))
    targets = (
        measure_target(id, labels.get(id, ""), rows.at(slice(start, stop)), setup)
        for id, start, stop in zip(ids[by_target.starts].tolist(), *by_target, strict=True)
    )
    return Measurements(tuple(targets), setup, inputs)


def _gathered(
    results: Iterable[TrackResult], fps: float | None, capture_fps: float | None
) -> tuple[Indices, dict[int, str], Rows]:
    """Each row's id, the labels by id, and the rows, in order of id and frame."""
    rest, tables, bodies, labels = iter(results), [], [], dict[int, str]()
    while chunk := list(islice(rest, ROWS_AT_ONCE)):
        numbers = chain.from_iterable((row.id, row.frame, row.time, row.present, *row.box) for row in chunk)
        tables.append(np.fromiter(numbers, np.float64).reshape(-1, 8).T)
        bodies.append(_bodies([row.mask for row in chunk]))
        labels = {row.id: row.label for row in reversed(chunk) if row.label} | labels
    if not tables:
        raise ValueError("there are no results to measure; an iterator can be read only once, so keep a list")
    table, body = np.hstack(tables), np.hstack(bodies)
    if np.isnan(body).all():
        body = body[:0]
    order = np.lexsort((table[1], table[0]))
    table = table.take(order, axis=1)
    (ids, frame), time, present, box = table[:2].astype(np.intp), table[2], table[3] > 0, table[4:]
    if fps is not None:
        time = frame / fps
    _refuse(
        ~np.isfinite(time) | (present & ~np.isfinite(box).all(0)), ids, frame, "a value that is not finite"
    )
    follows = np.diff(ids, prepend=nan) == 0
    _refuse(follows & (np.diff(frame, prepend=0) == 0), ids, frame, "two rows; keep one")
    exact = unrounded(frame, time)
    stalls = follows & (np.diff(exact, prepend=0) <= 0)
    _refuse(stalls, ids, frame, "a time no later than the frame before; were the times rounded or edited?")
    if capture_fps is not None:
        time = exact = as_captured(frame, exact, capture_fps)
    return ids, labels, Rows(frame, time, exact, present, box, body[:, order])


def _bodies(masks: list[Mask | None]) -> Floats:
    """(4, masks): the area, angle, length and width, or NaN where there is no mask."""
    body = np.full((4, len(masks)), nan)
    if present := [mask for mask in masks if mask]:
        area, _, _, *axis = moments(present)
        body[:, list(map(bool, masks))] = area, *axis
    return body


def _refuse(is_wrong: Flags, ids: Indices, frame: Indices, fault: str) -> None:
    if is_wrong.any():
        raise ValueError(f"on frame {frame[is_wrong][0]}, id {ids[is_wrong][0]} has {fault}")
