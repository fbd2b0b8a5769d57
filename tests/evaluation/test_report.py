import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from evaluation import toy
from evaluation.test_experiment import LAYOUTS
from evaluation.test_scores import BOX, FAR, scored

from keepsight.cli.main import main
from keepsight.evaluation import evaluate, evaluate_all, plots, tables, wins, write_report
from keepsight.formats.benchmark import FAILURE, START


def tracker(name, **hits):
    """On each sequence of five frames, it is right in so many and then far off."""
    pairs = {sequence: ([BOX] * 5, [BOX] * count + [FAR] * (5 - count)) for sequence, count in hits.items()}
    return replace(scored("one-pass", **pairs), name=name)


def best_cells(table):
    return [[place for place, text in enumerate(row) if isinstance(text, tables.Best)] for row in table.rows]


@pytest.mark.parametrize(
    ("layout", "curves"),
    [(0, "normalised precision success"), (1, "accuracy-robustness eao"), (2, "precision-recall")],
)
def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path, layout, curves):
    root = list(LAYOUTS.values())[layout](tmp_path / "set", **{"b&lt;c": toy.moving(14)})
    odd = "_<script>$\\x$</script> 追"
    page = write_report(evaluate_all({odd: toy.Exact(), "still": toy.Still()}, root), tmp_path / "report")
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page.read_text("utf-8"))
    assert {odd, "b&lt;c", "Differences"} <= set(texts) and "script" not in dict(tags)
    files = list(page.parent.glob("*.svg"))
    assert {file.stem for file in files} == {*curves.split(), "speed", "calibration"}
    assert [details["src"][:5] for tag, details in tags if tag == "img"] == ["data:"] * len(files)
    assert all(odd in "".join(ElementTree.parse(file).getroot().itertext()) for file in files)

    (page.parent / "logo.svg").write_text("the user's own")
    write_report([replace(tracker("none"), left_out={"a": "failed"})], page.parent, overwrite=True)
    assert {file.name for file in page.parent.iterdir()} == {"index.html", "figures.json", "logo.svg"}


def test_tables_mark_the_best_and_show_differences_and_wins():
    pair = [tracker("first", a=5, b=2, c=3, d=5), tracker("second", a=4, b=4, c=3, d=1)]
    accuracy = tables.accuracy_table(pair)
    marked = [[accuracy.header[place] for place in row] for row in best_cells(accuracy)]
    assert marked == [
        ["AUC", "Precision", "Norm. precision", "AO", "SR", "SR 0.75", "Present, no overlap"],
        [],
    ]
    assert tables.difference_table(pair).rows[0][-1] == "2 / 1 / 1"
    assert tables.summaries(pair, True)[1]["wins_of_first"]["auc"] == {"won": 2, "tied": 1, "lost": 1}
    precision = tables.sequence_tables(pair)[1]
    assert best_cells(precision) == [[2], [3], [], [2]]
    assert [row[-1] for row in [precision.header, *precision.rows]] == [
        *("first - second", "+0.200", "-0.400", "+0.000", "+0.800")
    ]


def test_fewer_failures_win():
    steady, failing = (scored("resets", a=([BOX] * 3, [START, BOX, last])) for last in (BOX, FAILURE))
    assert wins(steady, failing, "failures") == (1, 0, 0)
    (row,) = tables.sequence_tables([failing, steady])[1].rows
    assert row[2:] == ["1", "0", "+1"] and isinstance(row[3], tables.Best)


def test_the_page_has_the_best_in_bold_and_explains_each_heading(tmp_path):
    page = write_report([tracker("worse", a=2), tracker("better", a=5)], tmp_path).read_text("utf-8")
    assert "<td>better</td><td>1</td><td><strong>0.952</strong></td>" in page
    assert "<td>worse</td><td>1</td><td>0.381</td>" in page
    explained = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page))
    assert list(explained) == re.findall("<th>(.*?)</th>", page.split("</thead>")[0])[2:]
    assert explained["AUC"].startswith("Area under")


@pytest.mark.parametrize("left_out", [{}, {"b": "missing", "c": "missing"}])
def test_a_tracker_that_lacks_sequences_is_marked_and_not_ranked(left_out):
    partial = replace(tracker("partial", a=5), left_out=left_out)
    shown = [partial, tracker("low", a=2, b=2, c=2), tracker("high", a=3, b=3, c=3)]
    accuracy = tables.accuracy_table(shown)
    assert accuracy.rows[0][1] == "only 1 of 3" and [bool(row) for row in best_cells(accuracy)] == [0, 0, 1]
    assert [row[0] for row in tables.sequence_tables(shown)[0].rows] == ["a", "b", "c"]
    for plot in plots.plots(shown):
        legend = re.findall(r">(\w+[^<]*) \[\d", plot.svg)
        assert legend == ["high", "low", "partial (only 1 of 3 sequences)"]


def test_a_report_holds_no_local_path_or_cache_key(tmp_path, capsys):
    home = tmp_path / "Ann O'Hara" / "secret work"
    root = toy.otb(home / "set", a=toy.moving(4), b=toy.moving(4), c=toy.moving(4))
    stored = evaluate(toy.Exact, root, output=home / "out").folder
    (stored / "b.txt").unlink()
    (root / "c/img/0002.png").write_text("not a picture")
    words = ["--tracker", "evaluation.toy:Exact", "--results", stored, "--workers", 1, "-o", home / "new"]
    assert main(["eval", str(root), *map(str, words), "--report", str(home / "report")]) == 1
    assert f"Exact (2) is {stored}" in capsys.readouterr().err
    for file in (home / "report").iterdir():
        text = file.read_text("utf-8")
        assert not [part for part in (tmp_path.name, "Hara", "secret", stored.name) if part in text]
    ran, read = json.loads((home / "report/figures.json").read_text())
    assert (ran["name"], read["name"], read["left_out"]) == ("Exact", "Exact (2)", {"b": "b.txt is missing"})
    assert ran["left_out"]["c"].startswith("0002.png cannot be decoded")


def test_windows_paths_are_left_out_too(tmp_path):
    problem = r"OSError: 'C:\\Users\\Ann Lee\\a.onnx' and \\server\share\b.txt differ in 1/2"
    write_report([replace(tracker("t"), left_out={"a": problem})], tmp_path)
    (summary,) = json.loads((tmp_path / "figures.json").read_text())
    assert summary["left_out"] == {"a": "OSError: 'a.onnx' and b.txt differ in 1/2"}


def test_a_report_that_fails_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    folder = write_report([tracker("old", a=2)], tmp_path / "report").parent
    before = {file: file.read_bytes() for file in folder.iterdir()}
    monkeypatch.setattr(tables, "summaries", interrupt)  # after the plots are drawn
    with pytest.raises(KeyboardInterrupt):
        write_report([tracker("new", a=5)], folder, overwrite=True)
    assert {file: file.read_bytes() for file in filter(Path.is_file, tmp_path.rglob("*"))} == before
