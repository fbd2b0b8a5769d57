"""The whole path with the real default tracker, where the other tests use an exact stand-in."""

import csv
import os
import shutil
import subprocess
import sys

import pytest
from footage import blue_box, decoded, make_video, red_box

import keepsight
from keepsight.cli.main import main
from keepsight.features.model import EMBEDDED
from keepsight.geometry import iou

BOX = "10,30,20,16"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("plain") / "clip.mp4", 20)


def test_it_needs_no_display_network_home_or_extra(video, tmp_path):
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['torch', 'cv2', 'scipy', 'matplotlib', 'distributed']))\n"
        "def offline(event, _): assert not event.startswith('socket.'), event\n"
        "sys.addaudithook(offline)\n"
        "from keepsight.cli.main import main; sys.exit(main())"
    )
    home = tmp_path / "home"
    home.mkdir(0o500)
    environment = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and "XDG" not in name
    }
    words = "track", video, "--box", "20,30,20,16", "--at", "10", "--render", "overlay.mp4", "--insight"
    done = subprocess.run(
        [sys.executable, "-c", script, *words],
        env=environment | {"HOME": str(home), "USERPROFILE": str(home)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    boxes = [
        [float(row[k]) for k in ("x", "y", "width", "height")]
        for row in csv.DictReader(done.stdout.splitlines())
    ]
    assert iou(boxes, [red_box(index) for index in range(20)]).min() > 0.6
    assert len(decoded(tmp_path / "overlay.mp4")) == 20
    assert not any(home.iterdir())


def test_a_truncated_model_gets_a_plain_message(video, tmp_path, capsys):
    model = shutil.copytree(EMBEDDED, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    for network in model.glob("*.onnx"):
        os.truncate(network, 1000)
    status = main(["track", str(video), "--box", BOX, "--model", str(model), "-o", str(tmp_path / "a.csv")])
    messages = capsys.readouterr().err
    assert (status, messages.count("\n")) == (1, 1)
    assert ".onnx is missing or damaged" in messages
    assert not (tmp_path / "a.csv").exists()


def test_track_follows_several_targets_as_a_multitracker_does(video):
    boxes, targets, expected = [red_box(0), blue_box(0)], keepsight.MultiTracker(), []
    for frame in keepsight.open_video(video).frames():
        expected += targets.update(frame.picture, frame.time).values()
        for box in boxes if frame.index == 0 else ():
            targets.add(frame.picture, box)
    found = list(keepsight.track(video, boxes))[2:]
    assert [keepsight.Result(r.box, r.confidence, r.present) for r in found] == expected
    assert iou([r.box for r in found], [(red_box, blue_box)[r.id](r.frame) for r in found]).min() > 0.6


def test_the_opencv_adapter_on_bgr_equals_a_tracker_on_rgb(video):
    first, *rest = (image for _, image in decoded(video)[:6])
    adapter, tracker = keepsight.OpenCVTracker.create(), keepsight.create()
    adapter.init(first[..., ::-1].copy(), red_box(0))
    tracker.init(first, red_box(0))
    for image in rest:
        ok, box = adapter.update(image[..., ::-1].copy())
        result = tracker.update(image)
        assert (ok, box, adapter.getTrackingScore()) == (
            True,
            tuple(map(round, result.box)),
            result.confidence,
        )


def test_a_batch_on_two_processes_equals_one_on_this(video, tmp_path):
    (tmp_path / "jobs.csv").write_text(f"video,box\n{video},10 30 20 16\n{video},130 64 14 18\n")
    for workers in "1", "2":
        assert (
            main(["batch", str(tmp_path / "jobs.csv"), "-o", str(tmp_path / workers), "--workers", workers])
            == 0
        )
    for name in "clip.csv", "clip-2.csv":
        assert (tmp_path / "1" / name).read_text() == (tmp_path / "2" / name).read_text()
