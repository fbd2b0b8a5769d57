import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from footage import ColorTracker, StallingTracker

import keepsight
from keepsight.parallel import run_jobs

TESTS = str(Path(__file__).parents[1])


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
            env=os.environ | {"PYTHONPATH": TESTS, "DASK_TEMPORARY_DIRECTORY": str(tmp_path)},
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
        assert list((tmp_path / "out").glob(".clip*"))  # the stalled job has half written its file
        assert int(marker.read_text()) in workers
        os.kill(int(marker.read_text()), 9)
        finished.result(90)
    assert sorted((report.line, report.error) for report in reports) == [(n, None) for n in range(2, 8)]
    assert len(list((tmp_path / "out").iterdir())) == 6 + 1
    for report in reports:
        expected = keepsight.track(clip, "10 30 20 16", end=report.line + 8, tracker=ColorTracker)
        keepsight.export(expected, clip, tmp_path / "expected.csv", overwrite=True)
        assert report.output.read_text() == (tmp_path / "expected.csv").read_text()
