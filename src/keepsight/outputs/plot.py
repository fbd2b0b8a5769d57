"""A chart of each target's path and confidence."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import nan
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text

from keepsight.video.fonts import font_runs
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

LONGEST_LEGEND = 12


@contextmanager
def plot_writer(path: Path, source: Source) -> Iterator[Callable[[TrackedFrame], None]]:
    """Gives a function that takes each frame. The chart of those is saved when the block ends."""
    tracks: defaultdict[str, array[float]] = defaultdict(lambda: array("f"))  # time, x, y, confidence

    def add(frame: TrackedFrame) -> None:
        for result in frame.results:
            center = result.box.center if result.present else (nan, nan)
            tracks[f"#{result.id} {result.label}"].extend((frame.time, *center, result.confidence))

    try:
        yield add
    finally:
        chart(tracks, source.size).savefig(path, dpi=120)


def chart(tracks: Mapping[str, "array[float]"], size: tuple[int, int]) -> Figure:
    """`tracks` holds each name's time, x, y and confidence, frame after frame; `size` is the video's."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    where, how_sure = figure.subplots(1, 2)
    for name, values in tracks.items():
        time, x, y, confidence = np.array(values).reshape(-1, 4).T
        (line,) = where.plot(
            x, y, label=name, marker="o", markevery=np.flatnonzero(~np.isnan(x))[:1].tolist()
        )
        how_sure.plot(time, confidence, color=line.get_color())
        how_sure.fill_between(
            time, 0, 1, np.isnan(x).tolist(), color=line.get_color(), alpha=0.15, linewidth=0
        )
    where.set(title="Path of the centre, from the dot", xlabel="x (px)", ylabel="y (px)", aspect="equal")
    where.set(xlim=(0, size[0]), ylim=(size[1], 0))
    how_sure.set(title="Confidence, shaded where lost", xlabel="time (s)", ylim=(0, 1.02))
    add_legend(where, len(tracks))
    return figure


def add_legend(axes: Axes, count: int) -> None:
    """Name the `count` targets, unless they are so many that the names would hide the chart."""
    if 0 < count <= LONGEST_LEGEND:
        for text in axes.legend().get_texts():
            draw_as_typed(text)


def draw_as_typed(text: Text) -> None:
    """A label may hold dollar signs, or a script that Matplotlib's own font lacks."""
    runs = font_runs(text.get_text())
    families = list(text.get_fontfamily())
    for file in filter(None, dict.fromkeys(file for _, file in runs)):
        families.append(FontProperties(fname=file).get_name())
        if families[-1] not in fontManager.get_font_names():  # it was installed since Matplotlib last looked
            fontManager.addfont(file)
    text.set(text="".join(run for run, _ in runs), fontfamily=families, parse_math=False)
