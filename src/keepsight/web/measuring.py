"""Measurements for the browser. Users try several scales and zones, so the files are only downloads."""

import math
import shutil
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.outputs.measuring import Measurements, measure
from keepsight.result import TrackResult
from keepsight.web.errors import log
from keepsight.web.exporter import Product, Progress
from keepsight.web.products import command_line
from keepsight.web.settings import Settings

# The summary's lines: each one's key, title and unit, in which {} stands for the unit of length.
SUMMARY = [
    ("duration", "Time in view", "s"),
    ("distance", "Distance travelled", "{}"),
    ("displacement", "From start to end", "{}"),
    ("mean_speed", "Mean speed", "{}/s"),
    ("max_speed", "Highest speed", "{}/s"),
    ("median_ax", "Median acceleration, to the right", "{}/s²"),
    ("median_ay", "Median acceleration, upwards", "{}/s²"),
    ("median_area", "Median area", "{}²"),
    ("median_length", "Median body length", "{}"),
    ("lost", "Frames lost or absent", ""),
]
USED_SETTINGS = ("line", "length", "unit", "origin", "capture_fps", "zones")


def measured(settings: Settings, stem: Path, results: Iterator[TrackResult], progress: Progress) -> Product:
    """With the first two given, a `Task`. It writes in a new folder beside `stem`, and deletes older ones."""
    options = _options(settings)
    measurements = measure(results, **options)
    progress(1, 2)
    earlier = list(stem.parent.glob("measured-*"))
    folder = Path(tempfile.mkdtemp(prefix="measured-", dir=stem.parent))
    table = folder / f"{stem.name}.measurements.csv"
    files = {"summary": folder / f"{stem.name}.summary.csv", "plot": folder / f"{stem.name}.plots.png"}
    if not find_spec("matplotlib"):
        log.warning("there are no plots, because keepsight's `plot` extra is not installed")
        del files["plot"]
    measurements.save(table, files["summary"], files.get("plot"))
    progress(2, 2)
    for old in earlier:
        shutil.rmtree(old, ignore_errors=True)
    details = {
        "names": [target.label or f"Target {target.id}" for target in measurements.targets],
        "rows": _summary(measurements),
        "plot": "plot" in files,
        "command": _command(f"{stem.name}.tracks.csv", options),
        "settings": {name: getattr(settings, name) for name in USED_SETTINGS},
    }
    return Product(table, files, details)


def _options(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for `measure`. Half a scale is refused, or pixels would pass for real units."""
    line, length = settings.line.strip(), settings.length.strip()
    if bool(line) != bool(length):
        raise ValueError(
            "type the line's real length" if line else "draw the line whose length you have typed"
        )
    has_unit = length[-1:].isalpha() or length.endswith(("'", '"'))
    if not all(name.strip() for name, _ in settings.zones):
        raise ValueError("give each zone a name")
    return {
        "scale": f"{line}={length}{'' if has_unit else settings.unit}" if line else None,
        "origin": settings.origin.strip() or None,
        "capture_fps": settings.capture_fps.strip() or None,
        "zones": [f"{name}={shape}" for name, shape in settings.zones],
    }


def _command(track: str, options: dict[str, Any]) -> str:
    given = [(name, value) for name, value in options.items() if value and name != "zones"]
    given += [("zone", zone) for zone in options["zones"]]
    return command_line(["measure", track, *(f"--{name.replace('_', '-')}={value}" for name, value in given)])


def _summary(measurements: Measurements) -> list[list[str]]:
    """Rows of a title and each target's value."""
    lines = [(key, title, unit.format(measurements.unit)) for key, title, unit in SUMMARY]
    for zone in measurements.setup.zones:
        lines += [(f"time_in_{zone.name}", f"Time in “{zone.name}”", "s")]
        lines += [(f"entries_{zone.name}", f"Entries into “{zone.name}”", "")]
    summaries = [target.summary for target in measurements.targets]
    return [
        [title, *(_shown(summary[key], unit) for summary in summaries)]
        for key, title, unit in lines
        if key in summaries[0]
    ]


def _shown(value: float, unit: str) -> str:
    if math.isnan(value):
        return "unknown"
    return (
        f"{np.format_float_positional(value, 4, fractional=False, trim='-')} {unit}"
        if unit
        else f"{value:.0f}"
    )
