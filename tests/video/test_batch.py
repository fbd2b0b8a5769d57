import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from footage import ColorTracker, StallingTracker, picture
from PIL import Image
from processes import command_line

import keepsight
from keepsight.features.model import Model
from keepsight.jobs.records import Record
from keepsight.parallel import run_jobs

IMPORT_PATH = os.pathsep.join(str(Path(file).parents[1]) for file in (__file__, keepsight.__file__))


def test_a_bad_row_costs_no_other_and_a_second_run_resumes(command, clip):
    Path("in").mkdir()
    shutil.copy(clip, "in/a.mp4")
    Path("in/broken.mp4").write_text("not a video")
    jobs = Path("in/jobs.csv")
    jobs.write_text(
        "Video;Box;End\na.mp4;10,30,20,16;9\nbroken.mp4;10,30,20,16;\na.mp4;130,64,14,18;0.2s\na.mp4;1,2,3;\n"
    )
    status, _, messages = command("batch", jobs, "--workers", 1)
    assert status == 1
    assert "jobs.csv line 3: cannot read" in messages and "jobs.csv line 5: box '1,2,3'" in messages
    assert "2 tracked (17 frames, 2 lost), 0 done before, 2 failed" in messages
    results = Path("in/jobs-results")
    assert sorted(path.name for path in results.iterdir()) == [".keepsight", "a-2.csv", "a.csv"]
    assert (results / "a.csv").read_text() == command("track", clip, "--box", "10,30,20,16", "--end", 9)[1]

    shutil.copy(clip, "in/broken.mp4")
    assert (
        "1 tracked (40 frames, 5 lost), 2 done before, 1 failed" in command("batch", jobs, "--workers", 1)[2]
    )
    jobs.write_text("video,x,y,w,h,end\na.mp4,10,30,20,16,3\n")
    assert "a.csv exists" in command("batch", jobs, "--workers", 1)[2]
    assert command("batch", jobs, "--workers", 1, "--overwrite")[0] == 0
    assert len((results / "a.csv").read_text().splitlines()) == 5


def test_no_row_may_write_over_an_input_or_another_row(command, clip):
    Path("jobs.csv").write_text(
        f"video,box,output\n{clip},10 30 20 16,jobs.csv\n{clip},10 30 20 16,a.csv\n{clip},10 30 20 16,A.csv\n"
    )
    _, _, messages = command("batch", "jobs.csv", "-o", ".", "--workers", 1, "--overwrite")
    assert "jobs.csv is an input" in messages and "line 4: line 3 also writes" in messages
    assert Path("jobs.csv").read_text().startswith("video,box")


def run_batch(command, *words, jobs="jobs.csv"):
    return command("batch", jobs, "--workers", 1, *words)[2]


@pytest.mark.parametrize(
    "name", ["../x.csv", "sub/../../x.csv", "~/x.csv", "{here}/x.csv", ".", ".keepsight/x"]
)
@pytest.mark.parametrize("column", ["output", "render"])
def test_outputs_stay_inside_the_folder(command, clip, column, name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("jobs.csv").write_text(f"video,box,{column}\n{clip},10 30 20 16,{name.format(here=tmp_path)}\n")
    assert "not a name inside the output folder" in run_batch(command, "-o", "out")
    assert [path.name for path in Path().iterdir()] == ["jobs.csv"]


@pytest.mark.parametrize("stage", [(ColorTracker, "_follow"), (Record, "_store")])
def test_a_file_made_by_hand_after_an_interruption_is_kept(command, clip, monkeypatch, stage):
    Path("jobs.csv").write_text(f"video,box,end\n{clip},10 30 20 16,3\n")
    step = getattr(*stage)
    with monkeypatch.context() as patch:
        patch.setattr(*stage, lambda *arguments: (step(*arguments), signal.raise_signal(signal.SIGINT)))
        assert "interrupted" in run_batch(command)
    assert not list(Path().glob("jobs-results/[!.]*"))
    Path("jobs-results").mkdir(exist_ok=True)
    Path("jobs-results/clip.csv").write_text("mine")
    assert "clip.csv exists" in run_batch(command) and Path("jobs-results/clip.csv").read_text() == "mine"


def test_a_job_that_was_stopped_just_after_its_last_move_counts_as_done(command, clip, monkeypatch):
    Path("jobs.csv").write_text(f"video,box,end\n{clip},10 30 20 16,3\n")
    with monkeypatch.context() as patch:
        patch.setattr(Record, "confirm", lambda *_: signal.raise_signal(signal.SIGINT))
        assert "interrupted" in run_batch(command, "--format", "yolo")
    assert "1 done before" in run_batch(command, "--format", "yolo")


def test_only_the_missing_output_is_made_again_and_a_mended_one_stays(command, clip):
    Path("jobs.csv").write_text(f"video,box,end,render\n{clip},10 30 20 16,3.0,a.mp4\n")
    assert "1 tracked (4 frames" in run_batch(command)
    Path("jobs-results/clip.csv").write_text("mended")
    Path("jobs-results/a.mp4").unlink()
    assert "1 tracked" in run_batch(command) and Path("jobs-results/a.mp4").exists()
    assert Path("jobs-results/clip.csv").read_text() == "mended"


@pytest.fixture
def project(command):
    """A finished batch whose inputs are a folder of images and a keyframe file."""
    Path("project/shots").mkdir(parents=True)
    for index in range(3):
        Image.fromarray(picture(index)).save(f"project/shots/{index}.bmp")
    Path("project/k.csv").write_text("frame,x,y,w,h\n0,10,30,20,16\n")
    Path("project/jobs.csv").write_text("video,keyframes\nshots,k.csv\n")
    assert "1 tracked" in run_batch(command, jobs="project/jobs.csv")


def test_a_project_may_be_moved_or_copied(command, project):
    Path("project").rename("moved")
    shutil.copytree("moved", "copied", copy_function=shutil.copy)  # which gives every file a new time
    for folder in "moved", "copied":
        assert "1 done before, 0 failed" in run_batch(command, jobs=f"{folder}/jobs.csv")


@pytest.mark.parametrize("change", ["image", "keyframes", "weights", "format", "smooth"])
def test_a_job_is_not_done_once_its_inputs_have_changed(command, project, change, monkeypatch):
    words = {"format": ["--format", "jsonl"], "smooth": ["--smooth", 2]}.get(change, [])
    Path("project/jobs.csv").write_text("video,keyframes,output\nshots,k.csv,shots.csv\n")
    if change == "image":  # to one of the same size and time
        before = Path("project/shots/1.bmp").stat()
        Image.fromarray(picture(9)).save("project/shots/1.bmp")
        os.utime("project/shots/1.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "keyframes":
        Path("project/k.csv").write_text("frame,x,y,w,h\n0,11,30,20,16\n")
    elif change == "weights":
        monkeypatch.setattr(Model, "digest", lambda model: "other")
    messages = run_batch(command, *words, jobs="project/jobs.csv")
    assert "have changed since" in messages and "0 done before, 1 failed" in messages


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("http://127.0.0.1/a/clip.mp4?token=SECRET.sig", "clip.csv"),
        ("http://127.0.0.1/my%20clip;key=SECRET.x?path=a/SECRET.b#SECRET.c", "my clip.csv"),
        ("rtsp://user:SECRET.x@127.0.0.1", "127.0.0.1.csv"),
        ("http://127.0.0.1/..%2F..%2Fup.mp4", "_.._up.csv"),
    ],
)
def test_an_output_is_named_without_a_urls_secrets(command, url, name, monkeypatch):
    monkeypatch.setattr("keepsight.jobs.batch._run_once", lambda *_: None)  # nothing is connected to
    Path("jobs.csv").write_text(f"video,box\n{url},10 30 20 16\n")
    (report,) = keepsight.batch("jobs.csv", "out")
    assert report.output == Path("out", name).resolve()


def test_an_unclosed_quote_does_not_drop_later_jobs_unseen(command, clip):
    Path("jobs.csv").write_text(f'video,box,notes\n{clip},10 30 20 16,"left\n{clip},10 30 20 16,right\n')
    assert "line 2: a quote opens here" in run_batch(command)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_the_workers_end_with_the_batch_and_leave_no_draft(clip, tmp_path, name):
    (tmp_path / "jobs.csv").write_text("video,box,end\n" + f"{clip},10 30 20 16,9\n" * 2)
    marker = tmp_path / "stalled"
    setup = (
        "import functools, pathlib, keepsight.jobs.batch as module\n"
        f"stalling = functools.partial(footage.StallingTracker, pathlib.Path({str(marker)!r}))\n"
        "module.TrackerSpec.of = lambda *_, **__: module.TrackerSpec('stalling', stalling)"
    )
    batch = psutil.Popen(command_line("batch", tmp_path / "jobs.csv", "--workers", 2, setup=setup))
    with ExitStack() as cleanup:
        cleanup.callback(lambda: batch.is_running() and batch.kill())
        wait_for(lambda: marker.exists() and marker.read_text() and list(tmp_path.glob("jobs-results/*.csv")))
        children = batch.children()
        assert int(marker.read_text()) in [child.pid for child in children]
        assert list(tmp_path.glob("jobs-results/.*draft"))
        batch.send_signal(getattr(signal, name))
        assert batch.wait(60) == {"SIGTERM": 143, "SIGKILL": -9}[name]
    wait_for(lambda: not any(map(is_alive, children)))
    assert not list(tmp_path.glob("jobs-results/.*draft"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_crashed_process_fails_only_its_own_job():
    jobs = ["1 + 1", "__import__('os')._exit(9)", "1 / 0", "2 + 2", "3 + 3"]
    outcomes = {outcome.job: outcome for outcome in run_jobs(eval, jobs, workers=2)}
    assert [outcomes[job].value for job in jobs] == [2, None, None, 4, 6]
    assert [type(outcomes[job].error).__name__ for job in jobs[1:3]] == [
        "BrokenProcessPool",
        "ZeroDivisionError",
    ]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers' process ids."""
    from distributed import Client

    def start(*words):
        loopback = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "dask",
                *words,
                *loopback,
                "--scheduler-file",
                tmp_path / "scheduler.json",
            ],
            env=os.environ | {"PYTHONPATH": IMPORT_PATH, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)},
            stderr=subprocess.DEVNULL,
        )
        running.callback(process.wait)
        running.callback(process.kill)

    with ExitStack() as running:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        wait_for((tmp_path / "scheduler.json").exists)
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            address, pids = client.scheduler.address, client.run(os.getpid)
        yield address, list(pids.values())


def test_a_worker_killed_midway_loses_and_doubles_nothing(cluster, clip, tmp_path):
    address, workers = cluster
    (tmp_path / "jobs.csv").write_text(
        "video,box,end\n" + "".join(f"{clip},10 30 20 16,{n}\n" for n in range(10, 16))
    )
    marker, reports = tmp_path / "stalled", []
    with ThreadPoolExecutor(1) as pool:
        run = keepsight.batch(
            tmp_path / "jobs.csv", tmp_path / "out", scheduler=address, tracker=StallingTracker, marker=marker
        )
        finished = pool.submit(reports.extend, run)
        wait_for(lambda: marker.exists() and marker.read_text() and reports)
        assert list((tmp_path / "out").glob(".*/draft*/*/clip*"))  # the stalled job has half written its file
        assert int(marker.read_text()) in workers
        os.kill(int(marker.read_text()), 9)
        finished.result(90)
    assert sorted((report.line, report.error) for report in reports) == [(n, None) for n in range(2, 8)]
    assert len(list((tmp_path / "out").iterdir())) == 6 + 1
    for report in reports:
        expected = keepsight.track(clip, "10 30 20 16", end=report.line + 8, tracker=ColorTracker)
        keepsight.export(expected, clip, tmp_path / "expected.csv", overwrite=True)
        assert report.output.read_text() == (tmp_path / "expected.csv").read_text()
