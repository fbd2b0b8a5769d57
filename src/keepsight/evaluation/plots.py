"""The report's plots, as SVG."""

import io
import math
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.tables import TITLES, cell, headlines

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
Series = dict[int, tuple[str, Any, Any]]  # by the tracker's place in the report: label, x and y


def plots(evaluations: list[Evaluation]) -> list[Plot]:
    """All that these results allow."""
    scored = {place: each for place, each in enumerate(evaluations) if each.statistics}
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the viewer's fonts draw the text
        return [Plot(name, axes.get_title(), _svg(axes)) for name, axes in _all(scored)] if scored else []


def _all(scored: dict[int, Evaluation]) -> Iterator[tuple[str, Any]]:
    first = next(iter(scored.values()))
    for name in first.curves:
        yield name, _curve(name, scored)
    if first.dataset.protocol == "resets":
        yield "accuracy-robustness", _accuracy_robustness(scored)
    if timed := {place: each for place, each in scored.items() if "timing" in each.figures}:
        yield "speed", _speed(timed)
    levels = {place: each.calibration() for place, each in scored.items()}
    series = {
        place: (scored[place].name, [b.confidence for b in bins], [b.overlap for b in bins])
        for place, bins in levels.items()
        if bins
    }
    if series:
        axes = _draw("Confidence against overlap", "Confidence", "Mean overlap with the truth", series, "o-")
        axes.axline((0, 0), (1, 1), color="#999999", linewidth=0.8, linestyle=":")
        yield "calibration", axes


def _curve(name: str, scored: dict[int, Evaluation]) -> Any:
    title, x, y, figure = _CURVES[name]
    ranked = sorted(scored.items(), key=lambda item: -item[1][figure])
    series = {
        place: (f"{each.name} [{cell(figure, each[figure])}]", *each.curves[name]) for place, each in ranked
    }
    axes = _draw(title, x, y, series, ".-" if name == "precision-recall" else "-")
    axes.margins(x=0)
    if name == "eao":
        axes.axvspan(*ranked[0][1].dataset.eao_lengths, color="#f0f0f0", zorder=0)
    if name == "precision-recall":
        axes.set_xlim(0, 1)
    return axes


def _accuracy_robustness(scored: dict[int, Evaluation]) -> Any:
    series = {
        place: (each.name, math.exp(-SENSITIVITY * each["failures_per_100_frames"] / 100), each["accuracy"])
        for place, each in scored.items()
    }
    label = f"Robustness: the chance of {SENSITIVITY} frames with no failure"
    axes = _draw("Accuracy and robustness", label, "Accuracy", series, "o")
    axes.autoscale()  # good trackers lie close together
    axes.margins(0.15)
    return axes


def _speed(timed: dict[int, Evaluation]) -> Any:
    figure = headlines(next(iter(timed.values())).dataset)[0]
    series = {place: (f"{e.name} ({e['timing']})", e["fps"], e[figure]) for place, e in timed.items()}
    axes = _draw("Accuracy against speed", "Frames a second", TITLES[figure], series, "o")
    rates = [each["fps"] for each in timed.values()]
    axes.set(xscale="log", xlim=(min(rates) / 2.5, max(rates) * 2.5))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(rates) < 200 * min(rates) else (1,)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    return axes


def _draw(title: str, x_label: str, y_label: str, series: Series, style: str) -> Any:
    """A tracker has the same colour in every plot."""
    axes = Figure((4.4, 3.3)).add_subplot(title=title, xlabel=x_label, ylabel=y_label, ylim=(0, 1.02))
    lines = []
    for place, (_, x, y) in series.items():
        look = style.replace("-", ("-", "--", ":")[place // 10 % 3]).replace("o", "os^"[place // 10 % 3])
        lines += axes.plot(
            x, y, look, color=colormaps["tab10"](place % 10), markersize=5 if "-" in style else 8
        )
    labels = ["".join(filter(str.isprintable, label)) for label, _, _ in series.values()]
    labels = [label if len(label) <= 36 else f"{label[:16]}…{label[-19:]}" for label in labels]
    axes.legend(lines, labels, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False)
    return axes


def _svg(axes: Any) -> str:
    text = io.StringIO()
    axes.figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return text.getvalue()
