"""A track's measurements, and the files that are made from them."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keepsight.files import AnyPath, Output, OutputFile
from keepsight.formats.native import csv_text
from keepsight.formats.text import open_text
from keepsight.outputs.kinds import PLOT
from keepsight.outputs.measuring.target import Setup, TargetMeasurements

STANDARD_OUTPUT = "-"
ROWS_AT_ONCE = 10_000
_NOT_CSV = (".xlsx", ".xls", ".ods", ".json", ".jsonl", *PLOT.suffixes)


@dataclass(frozen=True, eq=False)
class Measurements:
    """What `measure` found.

    Saving raises a ValueError rather than replace the track, or any other file without `overwrite`.

    Attributes:
        targets: Each target's columns and summary, in order of id.
        setup: The scale, the origin and the zones, as they were understood.
        inputs: The files that were read.
    """

    targets: tuple[TargetMeasurements, ...]
    setup: Setup
    inputs: tuple[AnyPath, ...] = ()

    @property
    def unit(self) -> str:
        """Of lengths, such as "m"; "px" where no scale was given."""
        return self.setup.scale.unit

    def write(self, path: AnyPath, overwrite: bool = False) -> None:
        """Save a CSV with a row for each row of the track."""
        self.save(table=path, overwrite=overwrite)

    def write_summary(self, path: AnyPath, overwrite: bool = False) -> None:
        """Save a CSV with a row for each target."""
        self.save(summary=path, overwrite=overwrite)

    def plot(self, path: AnyPath, overwrite: bool = False) -> None:
        """Chart the paths and each quantity over time, as .png, .svg or .pdf. This needs the `plot` extra."""
        self.save(plot=path, overwrite=overwrite)

    def save(
        self,
        table: AnyPath | None = None,
        summary: AnyPath | None = None,
        plot: AnyPath | None = None,
        overwrite: bool = False,
    ) -> None:
        """Do `write`, `write_summary` and `plot` together. If one fails, none of the files appears.

        The table or the summary may be "-", for standard output.
        """
        writers: list[Callable[[Path], None]] = [self._write_rows, self._write_summary, self._draw]
        outputs = checked_outputs(table, summary, plot, overwrite, self.inputs)
        with ExitStack() as stack:
            for write, output in zip(writers, outputs, strict=True):
                if output is not None:
                    write(stack.enter_context(output).draft)
        if table == STANDARD_OUTPUT:
            self._write_rows(None)
        if summary == STANDARD_OUTPUT:
            self._write_summary(None)

    def report(self) -> str:
        """A few lines about each target, for a person to read."""
        return "\n".join(line for target in self.targets for line in self._report(target))

    def _write_rows(self, path: Path | None) -> None:
        with open_text(path) as write:
            for text in self._lines():
                write(text)

    def _lines(self) -> Iterator[str]:
        names = list(self.targets[0].columns)
        yield csv_text([[*names[:2], "id", "label", *names[2:]]])
        table = np.hstack([np.array(list(target.columns.values())) for target in self.targets])
        owner = np.repeat(np.arange(len(self.targets)), [len(target["frame"]) for target in self.targets])
        named = [csv_text([(target.id, target.label)])[:-1] for target in self.targets]
        template = "%d,%.10g,%%s" + ",%.7g" * (len(names) - 2) + "\n"
        order = np.argsort(table[0], kind="stable")
        for rows in np.split(order, range(ROWS_AT_ONCE, len(order), ROWS_AT_ONCE)):
            numbers = (template * len(rows) % tuple(table[:, rows].T.ravel().tolist())).replace("nan", "")
            yield numbers % tuple(named[place] for place in owner[rows])

    def _write_summary(self, path: Path | None) -> None:
        rows: list[list[float | str | None]] = [["id", "label", "unit", *self.targets[0].summary]]
        for target in self.targets:
            numbers = (
                None if math.isnan(value) else float(f"{value:.7g}") for value in target.summary.values()
            )
            rows.append([target.id, target.label, self.unit, *numbers])
        with open_text(path) as write:
            write(csv_text(rows))

    def _draw(self, path: Path) -> None:
        from keepsight.outputs.measuring.chart import chart  # Matplotlib is optional, and slow to import

        chart(self.targets, self.setup).savefig(path, dpi=120)

    def _report(self, target: TargetMeasurements) -> Iterator[str]:
        def shown(name: str, unit: str, beside: float = 0.0) -> str:
            value = target.summary[name]
            digits = np.format_float_positional(_rounded(value, beside), trim="-")
            return "unknown" if math.isnan(value) else f"{digits} {unit}"

        unit, frames, lost = self.unit, target.summary["frames"], target.summary["lost"]
        name = "".join(filter(str.isprintable, f"#{target.id} {target.label}".strip()))
        if lost == frames:
            yield f"{name}: never present"
            return
        losses = f"; lost on {lost} of {frames} frames, which add no distance or time" if lost else ""
        yield f"{name}: {shown('distance', unit)} in {shown('duration', 's')}{losses}"
        yield f"  speed: mean {shown('mean_speed', f'{unit}/s')}, highest {shown('max_speed', f'{unit}/s')}"
        size = math.hypot(target.summary["median_ax"], target.summary["median_ay"])
        ax, ay = (shown(f"median_{name}", f"{unit}/s²", size) for name in ("ax", "ay"))
        yield f"  median acceleration: x {ax}, y {ay}"
        if "median_area" in target.summary:
            area, length = shown("median_area", f"{unit}²"), shown("median_length", unit)
            yield f"  median body: area {area}, length {length}"
        for zone in self.setup.zones:
            entries = target.summary[f"entries_{zone.name}"]
            stay = (
                f"{shown(f'time_in_{zone.name}', 's')} in {entries} {'entry' if entries == 1 else 'entries'}"
            )
            yield f"  {zone.name}: {stay if entries else 'never entered'}"


def _rounded(value: float, beside: float) -> float:
    """To four digits, or to those of a larger number that it stands `beside`."""
    size = max(abs(value), beside)
    return round(value, 3 - math.floor(math.log10(size))) + 0.0 if size > 0 else value


def checked_outputs(
    table: AnyPath | None,
    summary: AnyPath | None,
    plot: AnyPath | None,
    overwrite: bool,
    inputs: tuple[AnyPath, ...],
) -> list[Output | None]:
    """The three files, not yet claimed. Raises a ValueError now if any of them could not be written."""
    if table == summary == STANDARD_OUTPUT:
        raise ValueError("the rows and the summary cannot both go to standard output; name a file for one")
    outputs: list[Output | None] = []
    for path in table, summary:
        if path is not None and Path(path).suffix.lower() in _NOT_CSV:
            raise ValueError(f"{path} would hold CSV, which spreadsheets open too; end its name with .csv")
        outputs.append(
            None if path is None or path == STANDARD_OUTPUT else OutputFile(path, overwrite, inputs)
        )
    outputs.append(None if plot is None else PLOT.output(plot, overwrite, inputs))
    places = [output.check() for output in outputs if output]
    if twice := [place for place in places if places.count(place) > 1]:
        raise ValueError(f"{twice[0]} is named for two outputs; give each a file of its own")
    return outputs
