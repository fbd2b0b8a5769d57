import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from evaluation import toy
from video.test_batch import cluster, wait_for  # noqa: F401

from keepsight.cli.main import main
from keepsight.evaluation import evaluate, evaluate_all, score, tracker_spec


def test_a_cluster_that_loses_a_worker_gives_the_local_figures(cluster, tmp_path, capsys):  # noqa: F811
    address, workers = cluster
    root = toy.otb(tmp_path / "set", **{f"s{count}": toy.moving(count) for count in range(4, 10)})
    marker = tmp_path / "stalled"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            evaluate, partial(toy.Stalling, marker), root, scheduler=address, output=tmp_path / "out"
        )
        wait_for(lambda: marker.exists() and marker.read_text())
        assert int(marker.read_text()) in workers
        os.kill(int(marker.read_text()), 9)
        remote = running.result(90)
    assert [len(runs) for runs in remote.runs.values()] == [1] * 6
    assert remote["auc"] == score(remote.folder, root)["auc"] == evaluate(toy.Exact, root)["auc"]

    assert (
        main(
            [
                "eval",
                str(root),
                "--tracker",
                "kcf",
                "--scheduler",
                address,
                "--json",
                "-o",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    (kcf,) = json.loads(capsys.readouterr().out)
    assert (kcf["auc"], kcf["timing"]) == (evaluate("kcf", root)["auc"], "parallel")

    (refused,) = evaluate_all([replace(tracker_spec("kcf"), key="another version")], root, scheduler=address)
    assert not refused.runs and "other code" in refused.left_out["s4"]
