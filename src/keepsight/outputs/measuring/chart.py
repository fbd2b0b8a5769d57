"""A chart of the paths, and of each quantity over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from keepsight.outputs.measuring.polynomials import Floats
from keepsight.outputs.measuring.target import Setup, TargetMeasurements
from keepsight.outputs.plot import add_legend, draw_as_typed

PANELS = {  # each column's title, with {} for the unit of length
    "x": "x ({})",
    "vx": "vx ({}/s)",
    "ax": "ax ({}/s²)",
    "y": "y ({})",
    "vy": "vy ({}/s)",
    "ay": "ay ({}/s²)",
    "distance": "distance ({})",
    "speed": "speed ({}/s)",
    "heading": "heading (°)",
    "area": "area ({}²)",
    "length": "body length ({})",
    "axis": "body axis (°)",
}
ANGLES = {"heading": 180, "axis": 90}  # their limits
ACROSS = 3  # panels
ZONE_COLOR = "0.45"


def chart(targets: Sequence[TargetMeasurements], setup: Setup) -> Figure:
    """The paths and the zones on the left, and a panel for each quantity on the right."""
    names = [name for name in PANELS if name in targets[0].columns]
    down = len(names) // ACROSS
    figure = Figure(figsize=(14, 2.1 * down), layout="constrained")
    halves = figure.add_gridspec(1, 2, width_ratios=(2, 3.4))
    left, right = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    if setup.zones:
        where, stays = left.subplots(2, 1, height_ratios=(12, 1 + min(len(setup.zones), 8)))
        _draw_stays(stays, targets, setup)
    else:
        where = left.subplots()
    _draw_paths(where, targets, setup)
    panels = dict(zip(names, right.subplots(down, ACROSS, sharex=True).flat, strict=True))
    for name, panel in panels.items():
        for target in targets:
            time, values = _with_gaps(target, "time", name)
            style = {"linestyle": "", "marker": ".", "markersize": 2.5} if name in ANGLES else {}
            panel.plot(time, values, linewidth=1.4, rasterized=name in ANGLES and len(time) > 5000)[0].set(
                **style
            )
        panel.set_title(PANELS[name].format(setup.scale.unit), loc="left", fontsize="medium")
        panel.set_xlabel("time (s)" if name in names[-ACROSS:] else "")
        panel.grid(alpha=0.25)
        panel.set_ymargin(0.1)
        if limit := ANGLES.get(name):
            panel.set(ylim=(-1.1 * limit, 1.1 * limit), yticks=np.linspace(-limit, limit, 5))
        elif name not in ("x", "y"):  # with zero in view, a steady value looks steady
            panel.axhline(0, color="0.6", linewidth=0.8, zorder=1)
    for pair in ("vx", "vy"), ("ax", "ay"):
        limits = [limit for name in pair for limit in panels[name].get_ylim()]
        for name in pair:
            panels[name].set_ylim(min(limits), max(limits))
    return figure


def _draw_paths(axes: Axes, targets: Sequence[TargetMeasurements], setup: Setup) -> None:
    for target in targets:
        x, y = _with_gaps(target, "x", "y")
        first = np.flatnonzero(~np.isnan(x))[:1].tolist()
        axes.plot(x, y, label=f"#{target.id} {target.label}", marker="o", markevery=first, linewidth=1.4)
    for zone in setup.zones:
        x, y = setup.point(zone.outline)
        axes.fill(x, y, facecolor=(ZONE_COLOR, 0.12), edgecolor=ZONE_COLOR, linewidth=0.8)
        draw_as_typed(axes.text(x.mean(), y.max(), zone.name, color="0.25", ha="center", va="bottom"))
    unit = setup.scale.unit
    axes.set_title("Path of the centre, from the dot", loc="left", fontsize="medium")
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    axes.set_aspect("equal", "datalim")
    axes.grid(alpha=0.25)
    add_legend(axes, len(targets))


def _draw_stays(axes: Axes, targets: Sequence[TargetMeasurements], setup: Setup) -> None:
    height = 0.8 / len(targets)
    for place, target in enumerate(targets):
        for row, zone in enumerate(setup.zones):
            time, inside = _with_gaps(target, "time", f"in_{zone.name}")
            top = row - 0.4 + place * height
            axes.fill_between(
                time, top, top + height, (inside == 1).tolist(), color=f"C{place}", linewidth=0.5
            )
        axes.update_datalim([(time[0], 0), (time[-1], 0)])
    names = [zone.name for zone in setup.zones]
    axes.set_yticks(range(len(names)), names)
    for label in axes.get_yticklabels():
        draw_as_typed(label)
    axes.set_title("Time in each zone", loc="left", fontsize="medium")
    axes.set(xlabel="time (s)", ylim=(len(names) - 0.5, -0.5))


def _with_gaps(target: TargetMeasurements, *names: str) -> Floats:
    """Columns with a NaN before each later span, so that no line crosses frames that have no row."""
    return np.insert(np.array([target[name] for name in names]), target.span_starts[1:], np.nan, axis=1)
