"""The one way of writing outputs: nothing is lost, whatever happens meanwhile."""

import errno
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keepsight.files import (
    OutputFile,
    OutputFolder,
    Terminated,
    interrupt_on_termination,
    natural_key,
    uninterrupted,
    write_text,
)

SET = "index.txt", "images/frame_*.jpg"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(files, folder="."):
    for name, text in files.items():
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / name).write_text(text)


def tree(folder="."):
    return {str(p.relative_to(folder)): p.read_text() for p in Path(folder).rglob("*") if p.is_file()}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("name", ["clip.mp4", "missing/../clip.mp4", "link.mp4", "hard.mp4", "~/clip.mp4"])
def test_no_spelling_of_a_path_gets_past_the_checks(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    make({"clip.mp4": "footage"})
    Path("link.mp4").symlink_to("clip.mp4")
    os.link("clip.mp4", "hard.mp4")
    with pytest.raises(ValueError, match="is an input"), OutputFile(name, True, ["clip.mp4"]):
        pass
    with pytest.raises(ValueError, match="exists"), OutputFile(name):
        pass
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "hard.mp4", "link.mp4"]


def test_a_failed_block_leaves_the_old_file_and_no_new_folder():
    make({"a.txt": "old"})
    for name in "a.txt", "new/deep/a.txt":
        with pytest.raises(KeyError), OutputFile(name, overwrite=True) as output:
            output.draft.write_text("half")
            raise KeyError
    assert tree() == {"a.txt": "old"} and len(list(Path().iterdir())) == 1


def test_replacing_keeps_the_mode_and_the_link():
    make({"a.txt": "old"})
    Path("a.txt").chmod(0o600)
    Path("link.txt").symlink_to("a.txt")
    write_text("link.txt", "new")
    assert Path("link.txt").is_symlink() and Path("a.txt").read_text() == "new" and mode("a.txt") == 0o600


@pytest.mark.parametrize("kind", [OutputFile, OutputFolder])
def test_a_second_run_is_refused_while_the_first_writes(kind):
    with kind("a"), pytest.raises(ValueError, match="another run is writing"), kind("a", overwrite=True):
        pass


def test_small_files_take_turns():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_text("new/a.txt", str(n % 10) * 1000), range(100)))
    ((name, text),) = tree().items()
    assert name == "new/a.txt" and text == text[0] * 1000


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_ours():
    with pytest.raises(ValueError, match=r"a\.new\.txt"), OutputFile("a.txt") as output:
        output.draft.write_text("ours")
        make({"a.txt": "by hand"})
    assert tree() == {"a.txt": "by hand", "a.new.txt": "ours"}


def test_a_killed_run_blocks_nothing_and_its_draft_is_cleared():
    make({"a.txt": "old"})
    script = (
        "import os; from keepsight.files import OutputFile\n"
        "with OutputFile('a.txt', True) as o: o.draft.write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert Path("a.txt").read_text() == "old" and "half" in tree().values()
    write_text("a.txt", "new")
    assert tree() == {"a.txt": "new"}


def test_streamed_rows_are_in_place_at_once_and_survive_an_error():
    with pytest.raises(KeyError), OutputFile("a.csv") as output:
        output.stream().write_text("row")
        raise KeyError
    assert tree() == {"a.csv": "row"}


def test_a_full_disk_is_reported_under_the_outputs_name():
    with pytest.raises(OSError, match=r"No space.*'a\.txt'"), OutputFile("a.txt"):
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(Path("pipe").read_text)
        write_text("pipe", "text")
    assert read.result() == "text" and Path("pipe").is_fifo()


def test_a_descriptor_that_appends_to_a_file_does_not_empty_it():
    make({"log.txt": "old"})
    with Path("log.txt").open("a") as log, pytest.raises(ValueError, match="exists"):
        OutputFile(f"/dev/fd/{log.fileno()}").check()


def test_an_empty_name_is_not_taken_for_the_working_folder():
    with pytest.raises(ValueError, match="name is empty"):
        OutputFolder("", overwrite=True)


@pytest.mark.parametrize("others", [{}, {"notes.txt": "mine", "images/mine.jpg": "mine"}])
def test_a_folder_replaces_its_own_kind_of_file_and_keeps_the_rest(others):
    old = {"index.txt": "old", "images/frame_1.jpg": "old", "images/frame_2.jpg": "old"} | others
    new = {"index.txt": "new", "images/frame_1.jpg": "new"}
    make(old, "set")
    Path("set/images").chmod(0o700)
    Path("set/index.txt").chmod(0o600)
    with OutputFolder("set", overwrite=True, replaces=SET) as output:
        make(new, output.draft)
        assert tree("set") == old
    assert tree("set") == new | others and [path.name for path in Path().iterdir()] == ["set"]
    assert (mode("set/images"), mode("set/index.txt")) == (0o700, 0o600)


def test_a_folder_that_cannot_be_moved_into_place_is_put_back():
    old = {"index.txt": "old", "images/frame_1.jpg": "old", "extra/mine.txt": "mine"}
    make(old, "set")
    with pytest.raises(OSError), OutputFolder("set", overwrite=True, replaces=SET) as output:
        make({"index.txt": "new", "images/frame_1.jpg": "new", "extra": "a file"}, output.draft)
    assert tree("set") == old


def test_a_file_may_go_inside_a_new_folder_of_the_same_run():
    with OutputFolder("set", replaces=SET) as folder, OutputFile("set/overlay.mp4") as file:
        make({"index.txt": "new"}, folder.draft)
        file.draft.write_text("video")
    assert tree() == {"set/index.txt": "new", "set/overlay.mp4": "video"}


def test_a_folder_of_images_that_is_read_gains_and_loses_no_picture():
    make({"set/images/frame_1.jpg": "input"})
    for output in (
        OutputFile("set/images/grid.png", True, ["set/images"]),
        OutputFolder("set", True, ["set/images"], replaces=SET),
    ):
        with pytest.raises(ValueError, match="would change the input"):
            output.check()
    assert OutputFile("set/images/track.csv", False, ["set/images"]).check().name == "track.csv"


def test_termination_unwinds_but_waits_for_a_block_that_must_finish():
    before, steps = signal.getsignal(signal.SIGTERM), []
    with pytest.raises(Terminated), interrupt_on_termination():
        with uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            steps.append("finished")
        steps.append("went on")
    assert steps == ["finished"] and signal.getsignal(signal.SIGTERM) == before


def test_names_sort_by_their_numbers():
    assert sorted(["img10", "IMG2", "img1", "9", "10"], key=natural_key) == [
        "9",
        "10",
        "img1",
        "IMG2",
        "img10",
    ]
