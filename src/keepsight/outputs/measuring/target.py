"""One target's measurements, frame by frame and in sum."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.outputs.measuring.fit import fit_motion
from keepsight.outputs.measuring.polynomials import Flags, Floats, Indices
from keepsight.outputs.measuring.scale import Scale
from keepsight.outputs.measuring.travel import distance_and_heading
from keepsight.outputs.measuring.zones import Zone

MOTION_COLUMNS = ("x", "y", "vx", "vy", "ax", "ay", "speed", "heading", "distance")
BODY_COLUMNS = ("area", "axis", "length", "width")
ROUND = 1.1  # a body that is less than this much longer than wide has no axis
DECIMALS = 6  # of a pixel, below which a fit's result is rounding error


@dataclass(frozen=True)
class Setup:
    """What the user says about the scene.

    Attributes:
        scale: How long a pixel is.
        origin: Where x and y are 0, in the picture's pixels.
        zones: The named regions.
        window: The seconds that each fit spans, or None to suit the noise and the motion.
    """

    scale: Scale
    origin: tuple[float, float]
    zones: Sequence[Zone]
    window: float | None

    def vector(self, pixels: Floats) -> Floats:
        """(2, n) differences of the picture's x and y, in the scale's unit and with y upwards."""
        return pixels.round(DECIMALS) * [[self.scale.per_pixel], [-self.scale.per_pixel]] + 0.0

    def point(self, pixels: Floats) -> Floats:
        """(2, n) places in the picture, from the origin."""
        return self.vector(pixels - np.array(self.origin)[:, None])


class Rows(NamedTuple):
    """A track as arrays, whose last axis is its rows."""

    frame: Indices
    time: Floats  # as it is reported
    exact_time: Floats  # as it is fitted
    present: Flags
    box: Floats  # (4, rows)
    body: Floats  # (4, rows): a mask's area, angle, length and width, or NaN; (0, rows) without masks

    def at(self, rows: Indices | slice) -> "Rows":
        """Only those rows."""
        return Rows._make([np.asarray(values)[..., rows] for values in self])


@dataclass(frozen=True, eq=False)
class TargetMeasurements:
    """One target's measurements. `target["speed"]` is short for `target.columns["speed"]`.

    Attributes:
        id: The target's number.
        label: Its name, if it has one.
        columns: An array for each of the CSV's numeric columns, with NaN where a value cannot be known.
        summary: The numbers of its row in the summary, likewise.
        span_starts: The rows at which it appears, first or after being lost.
    """

    id: int
    label: str
    columns: dict[str, NDArray[Any]]
    summary: dict[str, float]
    span_starts: Indices

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]


def measure_target(id: int, label: str, rows: Rows, setup: Setup) -> TargetMeasurements:
    """Measure one target, whose rows are in frame order."""
    zone_columns = [f"in_{zone.name}" for zone in setup.zones]
    names = *MOTION_COLUMNS, *BODY_COLUMNS[: len(rows.body)], *zone_columns
    seen = np.flatnonzero(rows.present)
    is_start = _begins_span(rows.frame, seen)
    table = np.full((len(names), len(rows.frame)), np.nan)
    if len(seen):
        table[:, seen] = _values(rows.at(seen), is_start, setup)
    columns = {"frame": rows.frame, "time": rows.time, **dict(zip(names, table, strict=True))}
    known = {name: column[seen] for name, column in columns.items()}
    summary = _summary(known, _durations(rows.exact_time[seen], is_start), setup.zones)
    lost = len(rows.frame) - len(seen)
    return TargetMeasurements(
        id, label, columns, {"frames": len(rows.frame), "lost": lost, **summary}, seen[is_start]
    )


def _begins_span(frame: Indices, seen: Indices) -> Flags:
    """For each row in which the target is seen, whether the row before is lost or missing."""
    usual_step = np.quantile(np.diff(frame), 0.5, method="lower") if len(frame) > 1 else 1
    is_start = np.ones(len(seen), bool)
    is_start[1:] = (np.diff(seen) > 1) | (np.diff(frame[seen]) >= 2 * usual_step)
    return is_start


def _values(rows: Rows, is_start: Flags, setup: Setup) -> Floats:
    """(columns, rows), for rows in which the target is present."""
    time, center, unit = rows.exact_time, rows.box[:2] + rows.box[2:] / 2, setup.scale.per_pixel
    size = np.sqrt(np.abs(rows.box[2] * rows.box[3]))
    motion = fit_motion(time, center, size, is_start, _width(time, setup.window))
    distance, heading = distance_and_heading(time, motion, is_start)
    velocity = setup.vector(motion.velocity)
    values = [setup.point(center), velocity, setup.vector(motion.acceleration), np.hypot(*velocity)]
    values += [_within(heading, 180), distance.round(DECIMALS) * unit]
    if len(rows.body):
        area, angle, length, width = rows.body
        axis = np.where(length > ROUND * width, _within(-angle, 90), np.nan)
        values += [area * unit**2, axis, length * unit, width * unit]
    return np.vstack(
        [*values, *(zone.holds(motion.position, motion.noise.deviation, is_start) for zone in setup.zones)]
    )


def _within(degrees: Floats, limit: float) -> Floats:
    """Angles over -`limit` and up to `limit`."""
    return limit - (limit - degrees.round(3)) % (2 * limit)


def _width(time: Floats, window: float | None) -> int | None:
    if window is None or len(time) < 2:
        return None
    return int(np.clip(np.round(window / np.median(np.diff(time))) + 1, 3, max(len(time), 3)))


def _durations(time: Floats, is_start: Flags) -> Floats:
    """Each sample lasts from halfway to the one before until halfway to the next, within its span."""
    halves = np.where(is_start, 0, np.diff(time, prepend=time[:1])) / 2
    return halves + np.roll(halves, -1)


def _summary(known: dict[str, Floats], durations: Floats, zones: Sequence[Zone]) -> dict[str, float]:
    def over(name: str, statistic: Callable[[Floats], Any]) -> float:
        values = known[name][~np.isnan(known[name])]
        return float(statistic(values)) if len(values) else np.nan

    duration, distance = float(durations.sum()), over("distance", np.max)
    summary = {
        "duration": duration,
        "distance": distance,
        "displacement": math.hypot(*(over(axis, lambda values: values[-1] - values[0]) for axis in "xy")),
        "mean_speed": distance / duration if duration else np.nan,
        "max_speed": over("speed", np.max),
        **{
            f"median_{name}": over(name, np.median)
            for name in ("ax", "ay", "area", "length")
            if name in known
        },
    }
    for zone in zones:
        inside = known[f"in_{zone.name}"]
        entries = np.flatnonzero(np.diff(inside, prepend=0) > 0)
        summary[f"time_in_{zone.name}"] = float(durations @ inside)
        summary[f"entries_{zone.name}"] = len(entries)
        summary[f"first_in_{zone.name}"] = float(known["time"][entries[0]]) if len(entries) else np.nan
    return summary
