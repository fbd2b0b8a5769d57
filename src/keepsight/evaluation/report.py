"""One HTML page that needs no other file, and its plots beside it."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from html import escape
from pathlib import Path

from keepsight.evaluation import tables
from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.measures import ACCURACY, MASKS, SPEED, Measure
from keepsight.evaluation.scores.long_term import GRACE
from keepsight.evaluation.sequence import Dataset
from keepsight.extras import require
from keepsight.files import AnyPath, OutputFolder

PAGE = "index.html"
_PLOTS = "success precision normalised eao accuracy-robustness precision-recall speed calibration"
_FILES = PAGE, "figures.json", *(f"{name}.svg" for name in _PLOTS.split())  # all that any report has
_FOLDERS = re.compile(  # of an absolute path, in POSIX's or Windows' form
    r"""(?<![^\s'"(\[=]) (?:[A-Za-z]:)? [\\/]+  # its root, at the start of a word
    (?: (?:(?!\.[a-z]{3,5}[\s'"])[^\\/\n])*     # a name may hold spaces, but none after a file's suffix
        [^\\/\s'"] [\\/]+ )+""",
    re.VERBOSE,
)
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 1240px;
       margin: 2rem auto; padding: 0 1.2rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere } h2 { margin: 2.2rem 0 .4rem; font-size: 1.15rem }
p { color: #57606a; margin: .3rem 0 .8rem; max-width: 56rem }
dl { display: grid; grid-template-columns: auto 1fr; gap: 0 1rem; font-size: .87em; color: #57606a }
dt { font-weight: 600 } dd { margin: 0 } strong { color: #116329 }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(360px, 100%), 1fr)); gap: 1.2rem;
         align-items: start; margin-top: 2rem }
.plots img { width: 100% }
.tables { display: flex; flex-wrap: wrap; gap: 1.5rem 3rem } .tables > div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #e3e6ea }
td { white-space: nowrap } th { vertical-align: bottom; border-color: #8c959f; font-size: .9em }
tr > :first-child, .problems td, .problems th { text-align: left } tbody tr:hover { background: #f4f6f8 }
.problems { background: #fff4f2; border-left: 4px solid #cf222e; padding: .1rem 1rem 1rem; margin-top: 1rem }
.problems h2 { margin-top: 1rem } .problems td { white-space: normal }
"""
_PROTOCOLS = {
    "one-pass": "Each tracker starts on the first box and gets no more help.",
    "resets": "A tracker that loses all overlap has failed, and starts again five frames later. EAO is the "
    "mean of its curve over the shaded lengths, and compares only with EAO on the same sequences.",
    "long-term": "The target goes and comes back. False presence and recovery use the tracker's own flag.",
    "multi-target": "A video's targets are tracked together, each from its first box to its last. Each "
    "target is one sequence, and speeds count the frames of each target.",
}
_READING = "Overlap is the area that two regions share over the area that they cover (intersection over "
_READING += "union). The best value is in bold. A tracker that lacks some of the sequences is not ranked."
_MASKS = "As in DAVIS, the first and the last frame are left out. Trackers run here start from a box."
_INTERVALS = "The first tracker minus each other, with a 95% bootstrap interval over the sequences that both "
_INTERVALS += "have. Where an interval holds zero, these sequences do not tell the two apart."


def write_report(evaluations: Iterable[Evaluation], folder: AnyPath, overwrite: bool = False) -> Path:
    """Write `index.html`, a file for each plot and `figures.json`. None of them names a local folder.

    Args:
        evaluations: Of one data set and protocol. The first is compared with each other one.
        folder: Where the files go, all at once when they are whole.
        overwrite: Whether `folder` may hold something. An earlier report's files go, and any other stays.

    Returns:
        The path of `index.html`.

    Raises:
        ValueError: If the evaluations do not belong together, or `folder` cannot be written.
    """
    with report_output(folder, overwrite) as output:
        fill_report(evaluations, output.draft)
    return output.path / PAGE


def report_output(folder: AnyPath, overwrite: bool = False) -> OutputFolder:
    """A report's folder, to enter before the runs, so that what would fail after them fails at once."""
    require("matplotlib", "plot", "a report")
    return OutputFolder(folder, overwrite, replaces=_FILES)


def fill_report(evaluations: Iterable[Evaluation], draft: Path) -> None:
    """Write a report's files in the draft of its `report_output`."""
    from keepsight.evaluation.plots import plots

    shown = [_without_paths(each) for each in evaluations]
    if len({(e.dataset.name, e.dataset.protocol, e.dataset.recovery_from) for e in shown}) != 1:
        raise ValueError("a report needs one or more evaluations of the same data set and protocol")
    images = []
    for plot in plots(shown):
        (draft / f"{plot.name}.svg").write_bytes(plot.svg.encode())
        source = f"data:image/svg+xml;base64,{base64.b64encode(plot.svg.encode()).decode()}"
        images.append(f'<img alt="{escape(plot.title)}" src="{source}">')
    (draft / "figures.json").write_text(json.dumps(tables.summaries(shown, details=True), indent=1))
    (draft / PAGE).write_bytes(_page(shown, "\n".join(images)).encode())


def _without_paths(evaluation: Evaluation) -> Evaluation:
    """A report is made to be passed on, so a problem keeps only the names of the files that it speaks of."""
    problems = {name: _FOLDERS.sub("", problem) for name, problem in evaluation.left_out.items()}
    return replace(evaluation, left_out=problems, folder=None)


def _page(evaluations: list[Evaluation], images: str) -> str:
    dataset = evaluations[0].dataset
    lengths = {sequence.name: len(sequence) for each in evaluations for sequence in each.dataset}
    problems = _section("Left out of the figures", tables.problem_table(evaluations))
    notes = [_PROTOCOLS[dataset.protocol], _absence_note(dataset), _READING]
    notes += [f"{e.name} is the mean of {e.repetitions} runs." for e in evaluations if e.repetitions > 1]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(dataset.name)}: keepsight evaluation</title>
<style>{_STYLE}</style>
<h1>{escape(dataset.name)}</h1>
<p>{len(lengths)} sequences, {sum(lengths.values()):,} frames, {dataset.protocol} protocol</p>
{problems and f'<div class="problems">{problems}</div>'}
{_section("Accuracy", tables.accuracy_table(evaluations), notes=notes)}
{_glossary(ACCURACY, evaluations)}
{_section("Masks", tables.mask_table(evaluations), notes=[_MASKS])}
{_glossary(MASKS, evaluations)}
{_section("Differences", tables.difference_table(evaluations), notes=[_INTERVALS])}
{_section("Speed", tables.speed_table(evaluations), notes=tables.timing_notes(evaluations))}
{_glossary(SPEED, [each for each in evaluations if "timing" in each.figures])}
<div class="plots">{images}</div>
{_section("By attribute", *tables.attribute_tables(evaluations))}
{_section("By sequence", *tables.sequence_tables(evaluations))}
</html>
"""


def _absence_note(dataset: Dataset) -> str:
    if dataset.protocol == "long-term":
        if dataset.recovery_from is None:
            return f"Recovery counts from each return, leaving out its first {GRACE} frames."
        return f"Recovery counts from frame {dataset.recovery_from}."
    if dataset.protocol != "one-pass":
        return ""
    if dataset.layout == "lasot":
        return "Frames without a visible target count as misses in AUC and precision, as in LaSOT's toolkit."
    return "Frames without a visible target count only in the last two columns."


def _glossary(measures: Mapping[str, Measure], evaluations: list[Evaluation]) -> str:
    used = [measure for key, measure in measures.items() if any(key in each.figures for each in evaluations)]
    terms = "".join(f"<dt>{escape(each.title)}</dt><dd>{escape(each.meaning)}</dd>\n" for each in used)
    return terms and f"<dl>{terms}</dl>"


def _section(title: str, *shown: tables.Table, notes: Iterable[str] = ()) -> str:
    if not (content := "".join(_table(table) for table in shown if table.rows)):
        return ""
    note = " ".join(filter(None, notes))
    return f'<h2>{title}</h2>{note and f"<p>{escape(note)}</p>"}\n<div class="tables">{content}</div>'


def _table(table: tables.Table) -> str:
    body = "\n".join(_row("td", row) for row in table.rows)
    return f"<div><table><thead>{_row('th', table.header)}</thead>\n<tbody>{body}</tbody></table></div>"


def _row(tag: str, cells: list[str]) -> str:
    texts = (f"<strong>{escape(c)}</strong>" if isinstance(c, tables.Best) else escape(c) for c in cells)
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"
