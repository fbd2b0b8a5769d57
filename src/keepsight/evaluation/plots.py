"""The report's plots, as SVG."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from keepsight.evaluation.compare import comparable, coverage
from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.measures import MEASURES, headlines

SENSITIVITY = 30  # frames; VOT's S
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "keepsight",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "axes.axisbelow": True,
}


class Plot(NamedTuple):
    """One plot: the stem of its file's name, its title, and the file's text."""

    name: str
    title: str
    svg: str


class _Curve(NamedTuple):
    title: str
    x: str
    y: str
    figure: str  # shown in the legend


_CURVES = {
    "success": _Curve("Success", "Overlap threshold", "Share of frames above it", "auc"),
    "precision": _Curve("Precision", "Centre error, pixels", "Share of frames within it", "precision"),
    "normalised": _Curve(
        "Normalised precision",
        "Centre error, target sizes",
        "Share of frames within it",
        "normalised_precision",
    ),
    "eao": _Curve("Expected average overlap", "Sequence length, frames", "Expected overlap", "eao"),
    "precision-recall": _Curve("Tracking precision and recall", "Recall", "Precision", "f_score"),
}
_AXES = {
    "auc": "Area under the success curve",
    "ao": "Average overlap",
    "eao": "Expected average overlap",
    "f_score": "F-score",
    "frames_right": "Share of frames on the right target",
}
LONGEST_NAME = 28  # characters, in a legend


class _Tracker(NamedTuple):
    evaluation: Evaluation
    place: int  # in the report; it gives the tracker one colour in every plot
    ranked: bool  # it has every sequence that any other has
    label: str


Series = list[tuple[_Tracker, str, Any, Any]]  # with a note for the legend, x and y


def plots(evaluations: list[Evaluation]) -> list[Plot]:
    """All that these results allow. A tracker that lacks some sequences is pale, comes last and says so."""
    about = zip(evaluations, comparable(evaluations), coverage(evaluations), strict=True)
    trackers = [
        _Tracker(each, place, ranked, _label(each.name, count))
        for place, (each, ranked, count) in enumerate(about)
        if each.statistics
    ]
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's fonts draw the text
        return [Plot(name, axes.get_title(), _svg(axes)) for name, axes in _all(trackers)] if trackers else []


def _label(name: str, count: str) -> str:
    name = "".join(filter(str.isprintable, name))
    if len(name) > LONGEST_NAME:
        name = f"{name[: LONGEST_NAME // 2]}…{name[1 - LONGEST_NAME // 2 :]}"
    return name if count.isdecimal() else f"{name} ({count} sequences)"


def _all(trackers: list[_Tracker]) -> Iterator[tuple[str, Any]]:
    first = trackers[0].evaluation
    for name in first.curves:
        yield name, _curve(name, trackers)
    if first.dataset.protocol == "resets":
        yield "accuracy-robustness", _accuracy_robustness(trackers)
    if timed := [each for each in trackers if "timing" in each.evaluation.figures]:
        yield "speed", _speed(timed)
    series: Series = [
        (each, "", [level.confidence for level in levels], [level.overlap for level in levels])
        for each in trackers
        if (levels := each.evaluation.calibration())
    ]
    if series:
        axes = _draw("Confidence against overlap", "Confidence", "Mean overlap with the truth", series, "o-")
        axes.axline((0, 0), (1, 1), color="#999999", linewidth=0.8, linestyle=":")
        yield "calibration", axes


def _curve(name: str, trackers: list[_Tracker]) -> Any:
    title, x, y, figure = _CURVES[name]
    series: Series = [
        (each, f" [{MEASURES[figure].text(each.evaluation[figure])}]", *each.evaluation.curves[name])
        for each in sorted(trackers, key=lambda each: -each.evaluation[figure])
    ]
    axes = _draw(title, x, y, series, ".-" if name == "precision-recall" else "-")
    axes.margins(x=0)
    if name == "eao":
        axes.axvspan(*trackers[0].evaluation.dataset.eao_lengths, color="#f0f0f0", zorder=0)
    if name == "precision-recall":
        axes.set_xlim(0, 1)
    return axes


def _accuracy_robustness(trackers: list[_Tracker]) -> Any:
    series: Series = []
    for each in trackers:
        robustness = math.exp(-SENSITIVITY * each.evaluation["failures_per_100_frames"] / 100)
        series.append((each, "", robustness, each.evaluation["accuracy"]))
    label = f"Robustness: the chance of {SENSITIVITY} frames with no failure"
    axes = _draw("Accuracy and robustness", label, "Accuracy", series, "o")
    axes.autoscale()  # good trackers lie close together
    axes.margins(0.15)
    return axes


def _speed(timed: list[_Tracker]) -> Any:
    figure = headlines(timed[0].evaluation.dataset)[0]
    series: Series = [
        (each, f" ({each.evaluation['timing']})", each.evaluation["fps"], each.evaluation[figure])
        for each in timed
    ]
    axes = _draw("Accuracy against speed", "Frames a second", _AXES[figure], series, "o")
    rates = [each.evaluation["fps"] for each in timed]
    axes.set(xscale="log", xlim=(min(rates) / 2.5, max(rates) * 2.5))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(rates) < 200 * min(rates) else (1,)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    return axes


def _draw(title: str, x_label: str, y_label: str, series: Series, style: str) -> Any:
    axes = Figure((4.4, 3.3)).add_subplot(title=title, xlabel=x_label, ylabel=y_label, ylim=(0, 1.02))
    lines, labels = [], []
    for tracker, note, x, y in sorted(series, key=lambda line: not line[0].ranked):
        round_of_colors = tracker.place // 10 % 3
        look = style.replace("-", ("-", "--", ":")[round_of_colors]).replace("o", "os^"[round_of_colors])
        color, alpha = colormaps["tab10"](tracker.place % 10), 1.0 if tracker.ranked else 0.35
        lines += axes.plot(x, y, look, color=color, alpha=alpha, markersize=5 if "-" in style else 8)
        labels.append(tracker.label + note)
    columns = 2 if max(map(len, labels)) <= LONGEST_NAME else 1
    axes.legend(lines, labels, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=columns, frameon=False)
    return axes


def _svg(axes: Any) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return text.getvalue()
