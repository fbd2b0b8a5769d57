"""A chart of each target's path and confidence."""

import warnings
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from math import nan
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from keepsight.files import atomic
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

LONGEST_LEGEND = 12


@contextmanager
def plot_writer(path: Path, source: Source) -> Iterator[Callable[[TrackedFrame], None]]:
    tracks: defaultdict[str, array[float]] = defaultdict(lambda: array("f"))  # time, x, y, confidence

    def add(frame: TrackedFrame) -> None:
        for result in frame.results:
            center = result.box.center if result.present else (nan, nan)
            tracks[f"#{result.id} {result.label}"].extend((frame.time, *center, result.confidence))

    try:
        yield add
    finally:
        with atomic(path) as draft, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            chart(tracks, source.size).savefig(draft, dpi=120)


def chart(tracks: Mapping[str, "array[float]"], size: tuple[int, int]) -> Figure:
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
    if 0 < len(tracks) <= LONGEST_LEGEND:
        for text in where.legend().get_texts():
            text.set_parse_math(False)  # a label may hold dollar signs
    return figure
