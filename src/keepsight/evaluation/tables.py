"""The tables that the terminal and the report both show."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from keepsight.evaluation.compare import Difference, comparable, coverage, difference, wins
from keepsight.evaluation.evaluation import Evaluation, for_json
from keepsight.evaluation.measures import (
    ACCURACY,
    MASK_HEADLINES,
    MASKS,
    MEASURES,
    SPEED,
    headlines,
    sequence_headlines,
)
from keepsight.evaluation.run import FILES, IN_TURN, PARALLEL, REUSED
from keepsight.evaluation.scores.speed import DISTURBED

_TIMINGS = {
    IN_TURN: "one process ran the trackers in turn on the same frames, and had its core to itself.",
    DISTURBED: "the tracker waited for the processor part of the time, so its fps is too low.",
    PARALLEL: "timed beside other workers. To compare speeds, use --speed on a quiet machine.",
    REUSED: "times from an earlier run. To compare speeds, use --speed on a quiet machine.",
    FILES: "times as the result files give them, perhaps from another machine.",
}


class Best(str):
    """The text of a cell whose value is the best of those that it can be compared with."""


class Table(NamedTuple):
    """Text cells under a header."""

    header: list[str]
    rows: list[list[str]]

    def text(self) -> str:
        """In aligned columns, for a terminal."""
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in lines
        )


def accuracy_table(evaluations: list[Evaluation]) -> Table:
    """A row for each tracker, with all of the protocol's figures."""
    return _figure_table(ACCURACY, evaluations)


def mask_table(evaluations: list[Evaluation]) -> Table:
    """A row for each tracker whose masks were scored, with J and F."""
    table = _figure_table(MASKS, evaluations)
    return Table(
        table.header, [row for row, e in zip(table.rows, evaluations, strict=True) if e.scores_masks]
    )


def _figure_table(measures: Iterable[str], evaluations: list[Evaluation]) -> Table:
    keys = [key for key in measures if any(key in each.figures for each in evaluations)]
    ranked = comparable(evaluations)
    columns = [_marked(key, [each.figures.get(key) for each in evaluations], ranked) for key in keys]
    rows = zip([each.name for each in evaluations], coverage(evaluations), *columns, strict=True)
    return Table(["Tracker", "Sequences", *(MEASURES[key].title for key in keys)], list(map(list, rows)))


def speed_table(evaluations: list[Evaluation]) -> Table:
    """A row for each tracker that was timed. Only times that were taken in turn are ranked."""
    timed = [each for each in evaluations if "timing" in each.figures]
    ranked = [
        whole and each["timing"] == IN_TURN for each, whole in zip(timed, comparable(timed), strict=True)
    ]
    columns = [_marked(key, [each[key] for each in timed], ranked) for key in SPEED]
    rows = zip([each.name for each in timed], *columns, strict=True)
    return Table(["Tracker", *(measure.title for measure in SPEED.values())], list(map(list, rows)))


def timing_notes(evaluations: list[Evaluation]) -> list[str]:
    """A sentence on each kind of timing in the speed table."""
    used = {each.figures.get("timing") for each in evaluations}
    return [f"{timing.capitalize()}: {note}" for timing, note in _TIMINGS.items() if timing in used]


def difference_table(evaluations: list[Evaluation]) -> Table:
    """The first tracker minus each other, with intervals, and on how many sequences it wins."""
    first, *others = evaluations
    keys, contested = headlines(first.dataset), sequence_headlines(first.dataset)[0]
    keys += _mask_headlines(others) if first.scores_masks else ()
    rows = []
    for other in others:
        if gaps := difference(first, other):
            cells = [_gap_text(key, gaps[key]) if key in gaps else "-" for key in keys]
            record = "{} / {} / {}".format(*wins(first, other, contested))
            rows.append([f"{first.name} - {other.name}", str(gaps[keys[0]].sequences), *cells, record])
    titles = [*(MEASURES[key].title for key in keys), f"{MEASURES[contested].title}: won / tied / lost"]
    return Table(["Difference (95% interval)", "Sequences", *titles], rows)


def problem_table(evaluations: list[Evaluation]) -> Table:
    """Why each sequence that has no figures was left out."""
    rows = [[each.name, *problem] for each in evaluations for problem in each.left_out.items()]
    return Table(["Tracker", "Sequence", "Problem"], rows)


def summaries(evaluations: list[Evaluation], details: bool = False) -> list[dict[str, Any]]:
    """Each one's `summary`. In detail, all but the first also have the first's lead and wins over them."""
    found = [each.summary(details) for each in evaluations]
    first = evaluations[0]
    for summary, other in zip(found[1:], evaluations[1:], strict=True) if details else ():
        gaps = difference(first, other)
        summary["lead_of_first"] = for_json({key: gap._asdict() for key, gap in gaps.items()})
        contested = sequence_headlines(first.dataset) + (
            _mask_headlines([other]) if first.scores_masks else ()
        )
        summary["wins_of_first"] = {key: wins(first, other, key)._asdict() for key in contested}
    return found


def sequence_tables(evaluations: list[Evaluation]) -> list[Table]:
    """For each headline figure, a row for each sequence and a column for each tracker."""
    frames = {sequence.name: str(len(sequence)) for each in evaluations for sequence in each.dataset}
    frames |= {name: "-" for each in evaluations for name in each.dataset.broken}
    parts = [each.by_sequence for each in evaluations]
    return _breakdowns("sequence", "Frames", frames, evaluations, parts, [True] * len(parts))


def attribute_tables(evaluations: list[Evaluation]) -> list[Table]:
    """The same for each of OTB's attributes or VOT's tags."""
    parts = [each.by_attribute for each in evaluations]
    counts = {name: str(max(p[name]["count"] for p in parts if name in p)) for part in parts for name in part}
    unit = "Sequences" if any(sequence.attributes for sequence in evaluations[0].dataset) else "Frames"
    return _breakdowns("attribute", unit, counts, evaluations, parts, comparable(evaluations))


def _breakdowns(
    kind: str,
    unit: str,
    sizes: Mapping[str, str],
    evaluations: list[Evaluation],
    parts: list[Any],
    ranked: list[bool],
) -> list[Table]:
    """After the trackers' columns come the first one's differences from each that it can be ranked with."""
    names = [
        each.name if whole else f"{each.name} ({count})"
        for each, whole, count in zip(evaluations, ranked, coverage(evaluations), strict=True)
    ]
    rivals = [place for place in range(1, len(names)) if ranked[0] and ranked[place]]
    tables = []
    for key in sequence_headlines(evaluations[0].dataset) + _mask_headlines(evaluations):
        measure, rows = MEASURES[key], []
        for name, size in sizes.items():
            values = [part.get(name, {}).get(key, math.nan) for part in parts]
            gaps = [measure.text(values[0] - values[place], "+") for place in rivals]
            rows.append([name, size, *_marked(key, values, ranked), *gaps])
        header = [f"{measure.title} by {kind}", unit, *names, *(f"{names[0]} - {names[p]}" for p in rivals)]
        tables.append(Table(header, rows))
    return tables


def _mask_headlines(evaluations: list[Evaluation]) -> tuple[str, ...]:
    return MASK_HEADLINES if any(each.scores_masks for each in evaluations) else ()


def _gap_text(key: str, gap: Difference) -> str:
    return "{} ({} to {})".format(*(MEASURES[key].text(value, "+") for value in gap[:3]))


def _marked(key: str, values: Sequence[Any], ranked: Iterable[bool]) -> list[str]:
    """Each value's cell. Among the `ranked` ones the best is marked, unless they are all alike."""
    measure = MEASURES[key]
    merits = [measure.merit(x) if counts else math.nan for x, counts in zip(values, ranked, strict=True)]
    known = {merit for merit in merits if math.isfinite(merit)}
    best = max(known) if len(known) > 1 else None
    return [(Best if m == best else str)(measure.text(x)) for x, m in zip(values, merits, strict=True)]
