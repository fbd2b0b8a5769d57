import csv
import os
import re
import signal
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from footage import ColorTracker, blue_box, decoded, number_in, picture, red_box
from PIL import Image
from processes import run_process
from shapes import ShapeTracker

from keepsight.outputs.kinds import FORMATS
from keepsight.outputs.overlay import ROLE_COLORS
from keepsight.tracking import spec

BOX = "10,30,20,16"


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_rows_go_to_standard_output_and_the_summary_to_standard_error(command, clip):
    status, output, messages = command(
        "track", clip, "--box", BOX, "--box", "130,64,14,18", "--label", "a", "--label", "b"
    )
    rows = rows_of(output)
    assert [(row["frame"], row["id"], row["label"]) for row in rows] == [
        (str(frame), *target) for frame in range(40) for target in (("0", "a"), ("1", "b"))
    ]
    assert [float(row["x"]) for row in rows[-2:]] == pytest.approx([red_box(39).x, blue_box(39).x], abs=1)
    assert status == 0
    doubt, messages = messages.split("\n", 1)
    assert doubt == "review target 0, frames 8-12"
    assert messages.startswith("tracked 2 targets in 40 frames (5 lost) in ")
    assert messages.endswith("; wrote standard output\n") and messages.count("\n") == 1


@pytest.mark.parametrize("box", [["-2,30,44,16"], ["-2,", "30,", "44,", "16"], ["[-2", "30", "44", "16]"]])
def test_a_box_may_be_negative_unquoted_or_before_the_video(command, clip, box):
    for words in (clip, "--end", 0, "--box", *box), ("--end", 0, "--box", *box, clip):
        assert command("track", *words)[1].endswith("0,0,0,,-2,30,44,16,1,1,1\n")


def test_its_own_output_serves_as_keyframes_and_doubtful_spans_are_listed(command, clip):
    Path("k.csv").write_text("frame,x,y,width,height\n0,10.125,30,20,16\n30,40,30,20,16\n")
    _, _, messages = command("track", clip, "--keyframes", "k.csv", "-o", "out.csv")
    assert messages.splitlines()[0] == "review target 0, frames 8-12"
    assert rows_of(Path("out.csv").read_text())[0]["x"] == "10.125"
    assert command("track", clip, "--keyframes", "out.csv")[1] == Path("out.csv").read_text()


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_is_what_the_library_exports(command, clip, name, monkeypatch):
    import keepsight

    if FORMATS[name].needs_masks:
        monkeypatch.setattr(spec, "create", lambda name, **options: ShapeTracker(masks=True))
    assert command("track", clip, "--box", BOX, "--end", 14, "--format", name, "-o", "command/out")[0] == 0
    keepsight.export(keepsight.track(clip, BOX, end=14), clip, "library/out", name)
    ours, theirs = (contents(Path(folder)) for folder in ("command", "library"))
    assert ours == theirs and any(ours.values())


def contents(folder):
    """Each file's bytes. A zip file holds the time, so it stands for the files in it."""
    if zipfile.is_zipfile(folder / "out"):
        with zipfile.ZipFile(folder / "out") as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_help_names_every_format(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    with pytest.raises(SystemExit):
        command("track", "--help")
    (line,) = re.findall(r"^  --format NAME(.*)", capsys.readouterr().out, re.MULTILINE)
    assert set(FORMATS) <= set(re.findall(r"[\w-]+", line))


def test_insight_is_drawn_only_when_asked_for(command, clip):
    for name, extra in ("plain.mp4", []), ("insight.mp4", ["--insight"]):
        command("track", clip, "--box", "40,30,20,16", "--at", 30, "--smooth", 2, "--render", name, *extra)
    for index in 20, 35:  # tracked backwards, and forwards
        plain, insight = (decoded(name)[index][1].astype(int) for name in ("plain.mp4", "insight.mp4"))
        part = np.s_[29:40, 38 + index : 51 + index]
        gold = [(np.abs(image[part] - ROLE_COLORS["gold"]).sum(-1) < 120).sum() for image in (plain, insight)]
        assert gold[0] == 0 and gold[1] > 10
        assert insight[73, 1].sum() < 120 < plain[73, 1].sum()  # the map's cold corner
        assert insight[38, 20 + index, 2] > plain[38, 20 + index, 2] + 40  # the shape's tint


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.mp4", "--box", BOX], "there is no video at 'missing.mp4'"),
        (["mine.csv", "--box", BOX], "mine.csv"),
        (["clip.mp4"], "give --box X,Y,W,H or --keyframes FILE"),
        (["clip.mp4", "--box", "1,2,3"], "box '1,2,3' is not four numbers"),
        (["clip.mp4", "--box", "900,2,30,30", "-o", "mine.csv", "--overwrite"], "lies outside the frame"),
        (["clip.mp4", "--box", BOX, "-o", "mine.csv"], "mine.csv exists"),
        (["clip.mp4", "--box", BOX, "-o", "new.csv", "--render", "./clip.mp4", "--overwrite"], "is an input"),
        (["clip.mp4", "--box", BOX, "-o", "clip.mp4", "--format", "csv", "--overwrite"], "is an input"),
        (["clip.mp4", "--keyframes", "mine.csv", "-o", "mine.csv", "--overwrite"], "is an input"),
        (["clip.mp4", "--box", BOX, "--render", "out/../clip.mp4"], "is an input"),
        (["clip.mp4", "--box", BOX, "-o", "new/../mine.csv"], "mine.csv exists"),
        (["clip.mp4", "--box", "900,2,30,30", "-o", "new/deep/a.csv"], "lies outside the frame"),
        (["clip.mp4", "--box", BOX, "--format", "yolo", "-o", "mine.csv", "--overwrite"], "not a folder"),
        (["clip.mp4", "--keyframes", "gone.csv"], "gone.csv"),
        (["clip.mp4", "--box", BOX, "-o", "a.mp4", "--format", "csv", "--render", "a.mp4"], "two outputs"),
        (["clip.mp4", "--box", BOX, "-o", "new.csv", "--render", "a.gif"], "end it with .mp4"),
        (["clip.mp4", "--box", BOX, "-o", "new.csv", "--render", "mine.csv/a.mp4"], "cannot be written"),
        (["clip.mp4", "--box", BOX, "-o", "a.json"], "add --format"),
        (["clip.mp4", "--box", BOX, "--format", "yolo"], "give it a name with -o"),
        (["clip.mp4", "--box", BOX, "--format", "voc"], "unknown format 'voc'"),
        (["clip.mp4", "--box", BOX, "--box", BOX, "--format", "otb"], "holds one target"),
        (["clip.mp4", "--box", BOX, "--insight"], "add --render"),
    ],
)
def test_a_mistake_gets_one_line_and_touches_no_file(command, clip, words, message):
    files = {"clip.mp4": clip.read_bytes(), "mine.csv": b"frame,x,y,w,h\n0,10,30,20,16\n"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    status, output, messages = command("track", *words)
    assert (status, output, messages.count("\n")) == (1, "", 1)
    assert message in messages
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_a_missing_extra_is_named_before_any_tracking(command, clip, monkeypatch):
    monkeypatch.setattr("keepsight.extras.find_spec", lambda name: None)
    status, output, messages = command("track", clip, "--box", BOX, "--plot", "path.png")
    assert (status, output) == (1, "")
    assert "'plot' extra" in messages


def test_an_interrupt_keeps_finished_rows_in_whole_files(command, clip, monkeypatch):
    follow = ColorTracker._follow

    def interrupted(tracker, picture):
        if number_in(picture.rgb()) == 6:
            signal.raise_signal(signal.SIGINT)
        return follow(tracker, picture)

    monkeypatch.setattr(ColorTracker, "_follow", interrupted)
    status, _, messages = command("track", clip, "--box", BOX, "-o", "a.csv", "--render", "a.mp4")
    assert (status, len(rows_of(Path("a.csv").read_text())), len(decoded("a.mp4"))) == (130, 6, 6)
    assert messages.startswith("tracked 6 frames")
    command("track", clip, "--box", BOX, "-o", "a.xml")
    assert Path("a.xml").read_text().count('outside="0"') == 6
    assert Path("a.xml").read_text().endswith("</annotations>\n")


def test_frame_saves_the_picture_asked_for(command, clip):
    assert (
        command("frame", clip, "--at", "0.7s")[2]
        == "wrote clip-21.png: frame 21, at 0.700s, 160 x 96 pixels\n"
    )
    image = np.asarray(Image.open("clip-21.png")).astype(int)
    assert number_in(image[3::6, 3::6]) == 21
    assert image[333, 6 * 100].sum() > image[333, 6 * 100 + 30].sum() + 150  # the line at x = 100
    assert command("frame", clip, "--at", 21)[0] == 1
    command("frame", clip, "--at", 21, "--no-grid", "--overwrite")
    assert np.array_equal(Image.open("clip-21.png"), decoded(clip)[21][1])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_keeps_only_whole_rows(clip, tmp_path):
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))"
    done = run_process(
        "track", clip, "--box", BOX, "-o", tmp_path / "a.csv", setup=setup, capture_output=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "a.csv" in done.stderr
    text = (tmp_path / "a.csv").read_text()
    assert len(rows_of(text)) > 10 and text.endswith(",0\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_that_counts_both_directions(clip, tmp_path):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    run_process("track", clip, "--box", "40,30,20,16", "--at", 30, "-o", tmp_path / "a.csv", stderr=terminal)
    shown = os.read(screen, 100_000).decode()
    os.close(screen)
    os.close(terminal)
    assert "0/71 [00:00<" in shown and "frame/s" in shown


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_input_past_the_limits_is_refused_under_a_memory_cap(clip, tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W15000 H15000 F30:1 C420\nFRAME\n")
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(10**10)
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (400 * 2**20,) * 2)"
    for words in (
        [tmp_path / "huge.y4m", "--box", BOX],
        [clip, "--keyframes", tmp_path / "huge.csv"],
        [clip, *["--box", BOX] * 1001],
    ):
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        done = run_process("track", *words, setup=cap, capture_output=True, env=one_thread)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "limit" in done.stderr


def test_frame_never_adds_a_picture_to_the_folder_that_it_reads(command, monkeypatch):
    Path("shots").mkdir()
    monkeypatch.chdir("shots")
    Image.fromarray(picture(0)).save("z.jpg")
    assert command("frame", ".")[0] == 0 and Path("../shots-0.png").exists()
    for words in ("frame", ".", "-o", "grid.png"), ("track", ".", "--box", BOX, "--plot", "path.png"):
        assert "would change the input" in command(*words, "--overwrite")[2]
    assert [path.name for path in Path().iterdir()] == ["z.jpg"]


def test_a_lost_row_that_is_given_a_box_becomes_a_keyframe(command, clip):
    lines = command("track", clip, "--box", BOX)[1].splitlines()
    assert lines[13].startswith("12,") and lines[13].endswith(",0,0")
    lines[13] = "12,0.4,0,,22,30,20,16,0.1,0,1"
    Path("mended.csv").write_text("\n".join(lines))
    row = rows_of(command("track", clip, "--keyframes", "mended.csv")[1])[12]
    assert [row[column] for column in ("x", "present", "keyframe")] == ["22", "1", "1"]


def test_a_second_run_to_the_same_name_is_refused_before_it_tracks(command, clip, monkeypatch):
    start, second = ColorTracker._start, []

    def with_a_rival(tracker, picture, box):
        monkeypatch.setattr(ColorTracker, "_start", start)
        second.extend(command("track", clip, "--box", "130,64,14,18", "-o", "a.xml"))
        return start(tracker, picture, box)

    monkeypatch.setattr(ColorTracker, "_start", with_a_rival)
    assert command("track", clip, "--box", BOX, "-o", "a.xml")[0] == 0
    assert second[0] == 1 and "another run is writing" in second[2]
    assert 'xtl="10.00"' in Path("a.xml").read_text()


def test_home_is_understood_and_a_private_file_stays_private(command, clip, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    words = "track", clip, "--box", BOX, "--end", 1, "-o", "~/a.csv", "--render", "~/a.mp4", "--overwrite"
    command(*words)
    for path in Path("home").iterdir():
        path.chmod(0o600)
    assert command(*words)[0] == 0 and not Path("~").exists()
    assert [path.stat().st_mode & 0o777 for path in Path("home").iterdir()] == [0o600, 0o600]


def test_the_closing_line_counts_the_frames_that_a_data_set_leaves_out(command, clip):
    messages = command("track", clip, "--box", BOX, "--format", "yolo", "-o", "set", "--render", "set/a.mp4")[
        2
    ]
    assert "wrote set, set/a.mp4; the data set leaves out 5 frames" in messages
    assert len(list(Path("set").rglob("*.jpg"))) == 35 and len(decoded("set/a.mp4")) == 40


def test_fps_replaces_the_times_of_a_video_file(command, clip):
    rows = rows_of(command("track", clip, "--box", BOX, "--fps", 10, "--end", "0.3s")[1])
    assert [row["time"] for row in rows] == ["0", "0.1", "0.2", "0.3"]
