"""One HTML page that needs no other file, and its plots beside it."""

import base64
import json
from collections.abc import Iterable
from html import escape
from pathlib import Path

from keepsight.evaluation import tables
from keepsight.evaluation.evaluation import Evaluation
from keepsight.extras import require
from keepsight.files import AnyPath, check_output, write_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 1240px;
       margin: 2rem auto; padding: 0 1.2rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere } h2 { margin: 2.2rem 0 .4rem; font-size: 1.15rem }
p { color: #57606a; margin: .3rem 0 .8rem; max-width: 56rem }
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
    "one-pass": "Each tracker starts on the first box and gets no more help. Precision is at 20 px and "
    "normalised precision at 0.20. Frames without a visible target count only in the last two columns.",
    "resets": "A tracker that loses all overlap has failed, and starts again five frames later. EAO is the "
    "mean of its curve over the shaded lengths, and compares only with EAO on the same sequences.",
    "long-term": "The target goes and comes back. Precision and recall are at the confidence that gives the "
    "best F-score. False presence and recovery use the tracker's own flag.",
}
_INTERVALS = "The first tracker minus each other, with a 95% bootstrap interval over the sequences. "
_INTERVALS += "Where an interval holds zero, these sequences do not tell the two apart."


def check_report(folder: AnyPath, overwrite: bool = False) -> Path:
    """Fail now, rather than after the runs."""
    require("matplotlib", "plot", "a report")
    if Path(folder).is_file():
        raise ValueError(f"{folder} is a file; expected a folder for the report")
    return check_output(folder, overwrite)


def write_report(evaluations: Iterable[Evaluation], folder: AnyPath, overwrite: bool = False) -> Path:
    """Write `index.html`, a file for each plot and `figures.json`. Returns the page's path."""
    target = check_report(folder, overwrite)
    from keepsight.evaluation.plots import plots

    shown = list(evaluations)
    if len({(each.dataset.name, each.dataset.protocol) for each in shown}) != 1:
        raise ValueError("a report needs one or more evaluations of the same data set and protocol")
    images = []
    for plot in plots(shown):
        write_text(target / f"{plot.name}.svg", plot.svg)
        source = f"data:image/svg+xml;base64,{base64.b64encode(plot.svg.encode()).decode()}"
        images.append(f'<img alt="{escape(plot.title)}" src="{source}">')
    write_text(target / "figures.json", json.dumps(tables.summaries(shown, details=True), indent=1))
    write_text(target / "index.html", _page(shown, "\n".join(images)))
    return target / "index.html"


def _page(evaluations: list[Evaluation], images: str) -> str:
    dataset = evaluations[0].dataset
    frames = sum(map(len, dataset))
    problems = _section("Left out of the figures", tables.problem_table(evaluations))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(dataset.name)}: keepsight evaluation</title>
<style>{_STYLE}</style>
<h1>{escape(dataset.name)}</h1>
<p>{len(dataset)} sequences, {frames:,} frames, {dataset.protocol} protocol</p>
{problems and f'<div class="problems">{problems}</div>'}
{_section("Accuracy", tables.accuracy_table(evaluations), note=_PROTOCOLS[dataset.protocol])}
{_section("Differences", tables.difference_table(evaluations), note=_INTERVALS)}
{_section("Speed", tables.speed_table(evaluations), note=" ".join(tables.timing_notes(evaluations)))}
<div class="plots">{images}</div>
{_section("By attribute", *tables.attribute_tables(evaluations))}
{_section("By sequence", *tables.sequence_tables(evaluations))}
</html>
"""


def _section(title: str, *shown: tables.Table, note: str = "") -> str:
    if not (content := "".join(_table(table) for table in shown if table.rows)):
        return ""
    return f'<h2>{title}</h2>{note and f"<p>{escape(note)}</p>"}\n<div class="tables">{content}</div>'


def _table(table: tables.Table) -> str:
    body = "\n".join(_row("td", row) for row in table.rows)
    return f"<div><table><thead>{_row('th', table.header)}</thead>\n<tbody>{body}</tbody></table></div>"


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in cells) + "</tr>"
