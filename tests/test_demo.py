import re

import keepsight
from keepsight.cli.main import main
from keepsight.demo import FRAMES


def test_the_demo_loses_its_balloon_finds_it_again_and_overwrites_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "keepsight-demo.mp4").write_text("mine")
    assert main(["demo"]) == 0
    report = capsys.readouterr().out
    assert float(re.search(r"mean overlap ([\d.]+)", report)[1]) > 0.7
    lost, hidden = map(int, re.search(r"lost on (\d+) of the (\d+)", report).groups())
    assert lost > 0.8 * hidden
    assert len(keepsight.open_video("keepsight-demo-2.mp4")) == FRAMES
    assert (tmp_path / "keepsight-demo.mp4").read_text() == "mine"
