"""Runs that end early, by a signal or on a full disk, and commands whose standard streams are unusual."""

import os
import signal
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from footage import decoded, make_video, picture
from PIL import Image
from processes import run_process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")
BOX = "10,30,20,16"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def signalled_on_frame_6(number):
    return (
        "import os; follow = footage.ColorTracker._follow\n"
        "def stopped(tracker, picture):\n"
        f"    if footage.number_in(picture.rgb()) == 6: os.kill(os.getpid(), {int(number)})\n"
        "    return follow(tracker, picture)\n"
        "footage.ColorTracker._follow = stopped"
    )


@pytest.mark.parametrize(
    ("name", "format"), [("SIGTERM", "cvat"), ("SIGHUP", "yolo"), ("SIGKILL", "coco"), ("SIGINT", "cvat")]
)
def test_a_run_that_is_stopped_leaves_the_outputs_that_it_was_to_replace(command, clip, name, format):
    number = getattr(signal, name)
    words = "track", clip, "--box", BOX, "--format", format, "-o", "out", "--render", "a.mp4", "--overwrite"
    assert command(*words, "--end", 2)[0] == 0
    before = files()
    done = run_process(*words, setup=signalled_on_frame_6(number), capture_output=True)
    assert before.items() <= files().items()
    if name == "SIGKILL":
        assert sorted(path.name for path in Path().glob("[!.]*")) == ["a.mp4", "out"]
        assert command(*words, "--end", 2)[0] == 0 and files().keys() == before.keys()
        return
    assert done.returncode == 128 + number and "a.partial.mp4" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["a.mp4", "a.partial.mp4", "out", "out.partial"]
    assert len(decoded("a.partial.mp4")) == 6
    if format == "cvat":
        assert len(ElementTree.parse("out.partial").findall("track/box[@outside='0']")) == 6
    else:
        assert len(list(Path("out.partial").rglob("*.jpg"))) == 6 and Path("out.partial/data.yaml").exists()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_streamed_rows_survive_and_nothing_shorter_passes_for_whole(clip, name):
    setup = signalled_on_frame_6(getattr(signal, name))
    run_process("track", clip, "--box", BOX, "-o", "a.csv", "--render", "a.mp4", setup=setup)
    assert len(Path("a.csv").read_text().splitlines()) == 1 + 6 and not Path("a.mp4").exists()


def test_ctrl_c_is_the_normal_end_of_a_stream(clip):
    Path("a.xml").write_text("old")
    with clip.open("rb") as video:
        words = "track", "-", "--box", BOX, "-o", "a.xml", "--overwrite"
        run_process(*words, setup=signalled_on_frame_6(signal.SIGINT), stdin=video)
    assert len(ElementTree.parse("a.xml").findall("track/box")) == 6 and list(files()) == ["a.xml"]


def test_a_run_that_fails_midway_says_where_its_frames_are(command):

    Path("in").mkdir()
    for index in range(4):
        Image.fromarray(picture(index, (160, 96 if index < 3 else 100))).save(f"in/{index}.png")
    status, _, messages = command("track", "in", "--box", BOX, "-o", "a.xml")
    assert (status, messages.count("\n"), Path("a.xml").exists()) == (1, 1, False)
    assert "the first 3 frames are in" in messages and messages.endswith("a.partial.xml\n")
    assert len(ElementTree.parse("a.partial.xml").findall("track/box[@outside='0']")) == 3


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        (600, ["track", "--format", "yolo", "-o", "out"]),  # a picture does not fit
        (4000, ["track", "--format", "coco", "-o", "out"]),  # the pictures do, and their list does not
        (600, ["track", "--format", "cvat", "-o", "out"]),
        (300, ["track", "--format", "cvat-mot", "-o", "out"]),
        (600, ["track", "--render", "out.mp4"]),
        (600, ["frame", "-o", "out.jpg"]),
    ],
)
def test_a_full_disk_is_an_error_and_leaves_the_old_output(command, clip, limit, words):
    words = *words, "--overwrite", clip, "--box", BOX
    assert command(*words)[0] == 0
    before = files()
    setup = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    done = run_process(*words, setup=setup, capture_output=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "File too large: 'out" in done.stderr and files() == before


def test_redirected_output_is_utf8_whatever_the_locale(tmp_path):
    make_video(tmp_path / "車.mp4", 3)
    narrow = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "capture_output": True, "encoding": "utf-8"}
    setup = "import keepsight.cli.demo as demo; demo.run = lambda arguments: print(arguments.output)"
    assert run_process("demo", "-o", "車.mp4", setup=setup, **narrow).stdout == "車.mp4\n"
    assert ",車," in run_process("track", "車.mp4", "--box", BOX, "--label", "車", **narrow).stdout


def test_closed_streams_give_a_message_and_spoil_no_output(command, clip):
    words = "track", clip, "--box", BOX, "--end", 2
    rows = command(*words)[1]
    no_output = {"preexec_fn": lambda: os.close(1), "capture_output": True}
    done = run_process(*words, **no_output)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "standard output" in done.stderr
    assert (
        run_process(*words, "-o", "a.csv", **no_output).returncode == 0 and Path("a.csv").read_text() == rows
    )
    assert run_process(*words, preexec_fn=lambda: os.close(2), capture_output=True).stdout == rows


def test_a_dash_is_standard_input(command, clip):
    expected = command("track", clip, "--box", BOX, "--end", 3)[1]
    with clip.open("rb") as video:
        assert (
            run_process("track", "--end", 3, "--box", BOX, "-", stdin=video, capture_output=True).stdout
            == expected
        )
    keyframes = f"frame,x,y,w,h\n0,{BOX}\n"
    assert (
        run_process(
            "track", clip, "--end", 3, "--keyframes", "-", input=keyframes, capture_output=True
        ).stdout
        == expected
    )
    run_process("batch", "-", input=f"video,x,y,w,h,end\n{clip},{BOX},3\n")
    assert Path("jobs-results/clip.csv").read_text() == expected


def test_a_file_that_is_read_as_standard_input_is_not_replaced(clip):
    Path("a.mp4").write_bytes(clip.read_bytes())
    with Path("a.mp4").open("rb") as video:
        words = "track", "-", "--box", BOX, "--render", "a.mp4", "--overwrite"
        assert "is an input" in run_process(*words, stdin=video, capture_output=True).stderr
    assert Path("a.mp4").read_bytes() == clip.read_bytes()
