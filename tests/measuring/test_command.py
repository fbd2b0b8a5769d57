"""`keepsight measure`: what it writes, and what it refuses."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from paths import results, seconds

from keepsight.cli.main import main
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.outputs.measuring import measure
from keepsight.outputs.measuring.chart import chart

STORED = Path(__file__).parents[1] / "stored" / "0.1.0-track.csv"
HEADER = "frame,time,id,label,x,y,vx,vy,ax,ay,speed,heading,distance"


@pytest.fixture
def track(tmp_path, monkeypatch):
    """A target that moves right at 60 px a second and is lost on frame 20, and one that is never seen."""
    monkeypatch.chdir(tmp_path)
    rows = [
        f'{n},{n / 30:.6f},0,"\'=nan, 5% ""ü""",{2 * n},40,20,20,0.9,{int(n != 20)},0\n'
        f"{n},{n / 30:.6f},4,,,,,,0,0,0\n"
        for n in range(31)
    ]
    text = "frame,time,id,label,x,y,width,height,confidence,present,keyframe\n" + "".join(rows)
    Path("track.csv").write_text(text, encoding="utf-8")
    return "track.csv"


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_table_goes_to_standard_output_and_the_summary_to_standard_error(track, capfd):
    assert main(["measure", track, "--scale", "20px=1cm", "--origin", "-10,70"]) == 0
    out, err = capfd.readouterr()
    rows = table(out)
    assert out.splitlines()[0] == HEADER
    assert [(row["frame"], row["id"]) for row in rows] == [(str(n), id) for n in range(31) for id in "04"]
    assert rows[20]["label"] == '\'=nan, 5% "ü"'
    values = [float(rows[20][name]) for name in HEADER.split(",")[4:]]
    assert values == pytest.approx([2, 1, 3, 0, 0, 0, 3, 0, 1], abs=1e-3)
    assert list(rows[40].values())[4:] == list(rows[1].values())[4:] == [""] * 9
    assert "2.8 cm in 0.9333 s; lost on 1 of 31 frames" in err
    assert "#4: never present" in err


def test_the_summary_can_take_the_tables_place(track, capfd):
    assert main(["measure", track, "--summary", "-"]) == 0
    assert [row["frames"] for row in table(capfd.readouterr().out)] == ["31", "31"]
    assert not Path("-").exists()


def test_files(track, capfd):
    words = ["--zone", "=$a_$=rect:0,0,31,99", "-o", "m.csv", "--summary", "s.csv", "--plot", "p.png"]
    assert main(["measure", track, *words]) == 0
    assert capfd.readouterr().out == ""
    assert Path("m.csv").read_text(encoding="utf-8").splitlines()[0] == f"{HEADER},in_=$a_$"
    first, second = table(Path("s.csv").read_text(encoding="utf-8"))
    assert [first[name] for name in ("label", "unit", "lost", "entries_=$a_$")] == [
        '\'=nan, 5% "ü"',
        "px",
        "1",
        "1",
    ]
    numbers = [float(first[name]) for name in ("distance", "displacement", "mean_speed", "time_in_=$a_$")]
    assert numbers == pytest.approx([56, 60, 60, 0.35], rel=1e-4)
    assert (second["distance"], second["duration"]) == ("", "0")
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--scale", "400px=1parsec"], "'parsec' is unknown"),
        (["--zone", "a=circle:5,5,-1"], "radius"),
        (["--origin", "5"], "not two numbers"),
        (["--capture-fps", "0"], "capture rate"),
        (["--window", "wide"], "the window"),
        (["--plot", "p.bmp"], ".png"),
        (["--summary", "s.xlsx"], ".csv"),
        (["--summary", "m.csv"], "two outputs"),
        (["--summary", "track.csv", "--overwrite"], "is an input"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(track, capfd, words, message):
    before = Path(track).read_bytes()
    assert main(["measure", track, "-o", "m.csv", *words]) == 1
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert [path.name for path in Path().iterdir()] == [track]
    assert Path(track).read_bytes() == before


def test_a_video_in_place_of_the_track_is_called_one(tmp_path):
    (tmp_path / "throw.MOV").write_bytes(b"\0\0\0\x14ftypqt\xff")
    with pytest.raises(ValueError, match="is a video, not a track"):
        measure(tmp_path / "throw.MOV")


def test_nothing_is_replaced_unasked_and_the_track_never(track):
    measured = measure(track)
    measured.write("m.csv")
    with pytest.raises(ValueError, match="exists"):
        measured.save(summary="s.csv", table="m.csv")
    assert not Path("s.csv").exists()
    measured.write_summary("m.csv", overwrite=True)
    assert Path("m.csv").read_text(encoding="utf-8").startswith("id,label,unit,")
    with pytest.raises(ValueError, match="is an input"):
        measured.write(track, overwrite=True)


def test_a_track_from_the_first_release():
    car, other = measure(STORED).targets
    assert (car.label, other.label) == ('=car, "red"', "7")
    assert np.nanmedian(other["vx"]) == pytest.approx(-30, rel=1e-3)


def test_the_chart_has_every_quantity_and_draws_no_line_over_missing_rows():
    mask = Mask.from_box(Box(0, 0, 9, 3), (20, 20))
    rows = [replace(row, mask=mask) for row in results(seconds(30), np.arange(30), 0) if row.frame != 12]
    measured = measure(rows, scale="1px=2um", zones=["a=5,0,3"])
    panels = {axes.get_title("left"): axes for axes in chart(measured.targets, measured.setup).axes}
    assert {"Path of the centre, from the dot", "ay (µm/s²)", "area (µm²)", "Time in each zone"} < set(panels)
    assert len(panels) == 14
    speed = panels["speed (µm/s)"].lines[0].get_ydata()
    assert speed == pytest.approx([60] * 12 + [np.nan] + [60] * 17, nan_ok=True)
