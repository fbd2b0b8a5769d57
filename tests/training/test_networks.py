"""Training the default tracker's networks, from the loop up to the command."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from labelled import SIZE, write_boxed_video, write_boxes, write_photos, write_video
from pretrained import write_mobilenet, write_resnet
from safetensors.torch import load_file
from scenes import follow, frame, ground, sprite, stroll

import keepsight
from keepsight.cli.main import main
from keepsight.features.model import EMBEDDED, Model
from keepsight.geometry import Box, iou
from keepsight.trackers.hybrid.networks.network import load_network
from keepsight.training import pipeline
from keepsight.training.checkpoints import Checkpoint
from keepsight.training.folder import open_model_folder
from keepsight.training.hybrid import train as loop
from keepsight.training.hybrid.clips import ClipMaker
from keepsight.training.hybrid.library import Library
from keepsight.training.hybrid.samples import read_tracks
from keepsight.training.hybrid.settings import HybridTraining
from keepsight.training.hybrid.start import Start
from keepsight.training.layouts import find_dataset

FORMAT_1 = Path(__file__).parents[1] / "stored" / "model-1"
TINY = {"steps": 1, "batch_clips": 2, "kept_clips": 2, "validation_clips": 2}
FRAMES, BOXES = stroll(6)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos é"), 8)


@pytest.fixture(scope="module")
def trunk(tmp_path_factory):
    return write_mobilenet(tmp_path_factory.mktemp("trunk"), load_network(EMBEDDED, "small").encoder.trunk)


@pytest.fixture
def train(photos, tmp_path, monkeypatch, capsys):
    """Runs the command into `tmp_path / "model"`, and gives its exit status and its messages."""
    monkeypatch.setattr(loop, "CALIBRATION_CLIPS", 2)

    def run(*words, data=photos, **settings):
        changes = [f"--set=hybrid.{key}={value}" for key, value in (TINY | settings).items()]
        status = main(["train", str(data), "-o", str(tmp_path / "model"), *changes, *map(str, words)])
        return status, capsys.readouterr().err

    return run


@pytest.fixture
def untrained(monkeypatch):
    """For tests of the folder: a network's files are a copy of the embedded ones, with a mark."""

    def copy(name, start, library, folder, *_):
        for path in [*EMBEDDED.glob(f"hybrid-{name}.*"), *EMBEDDED.glob("hybrid-[pf]*.onnx")]:
            shutil.copyfile(path, folder / path.name)
        (folder / f"hybrid-{name}-mark.onnx").write_text(start.origin)
        figures = {"loss": 1, "iou": 1}
        return {"before": figures, "after": figures, "held_out": True, "kept": True}

    monkeypatch.setattr(pipeline, "train_network", copy)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def report_of(folder, name="small"):
    return json.loads((folder / "training.json").read_bytes())["reports"][name]


def assert_tracks(folder, **options):
    results = follow(keepsight.create(model=folder, **options), FRAMES, BOXES[0])
    assert all(result.present for result in results)
    assert iou(results[-1].box, BOXES[-1]) > 0.8


def clip_maker(data):
    return ClipMaker(Library(read_tracks(find_dataset([data], data / "model"))), 128, 0.5, (0,))


def test_fine_tuning_on_boxes_lowers_the_held_out_error_and_keeps_the_tracker_sound(train, tmp_path):
    """A faint target, which the embedded network often misses."""
    backdrop, target = ground(3, SIZE), sprite(3)
    target.putalpha(target.getchannel("A").point(lambda alpha: alpha // 5))
    boxes = [Box(60 + 40 * np.sin(t / 5), 45 + 25 * np.cos(t / 7), 30, 24) for t in range(40)]
    video = write_video(tmp_path / "faint.mp4", (frame(backdrop, (target, box)) for box in boxes))
    write_boxes(tmp_path / "faint.csv", boxes)
    status, messages = train(
        "--only", "small", data=video, steps=16, kept_clips=50, new_clips=2, validation_clips=16
    )
    assert status == 0
    assert "small: on held-out clips, the loss went from" in messages

    folder, report = tmp_path / "model", report_of(tmp_path / "model")
    assert report["after"]["loss"] < 0.98 * report["before"]["loss"]
    assert report["after"]["iou"] > report["before"]["iou"]
    old, new = (load_file(place / "hybrid-small.safetensors") for place in (EMBEDDED, folder))
    changed = {name for name in old if not torch.equal(old[name], new[name])}
    assert {"encoder.trunk.stem.conv.weight", "head.output.weight"} <= changed
    assert not [name for name in changed if "running" in name or "mask_decoder" in name]
    for preset in "default", "accurate":
        for device in "cpu", "torch-cpu":
            assert_tracks(folder, preset=preset, device=device)
    assert contents(folder)["traca.safetensors"] == (EMBEDDED / "traca.safetensors").read_bytes()


def test_a_new_network_learns_boxes_masks_and_features_for_the_filter(photos, trunk, tmp_path):
    network, clips = Start.from_trunk(trunk, "small", 0).network, clip_maker(photos)
    unseen = [replace(clips, seed=(1,))[number] for number in range(8)]
    before = loop.validate(network, unseen, 0)
    settings = HybridTraining(20, 2, 1, learning_rate=0.03, freeze_batch_norm=False)
    loop.fit(network, clips, Checkpoint(tmp_path / "saved"), settings, 0, "cpu", "")
    after = loop.validate(network, unseen, 0)
    assert after["loss"] < 0.8 * before["loss"]
    assert after["iou"] > before["iou"] + 0.1
    assert after["mask_iou"] > before["mask_iou"] + 0.1
    assert after["filter_error"] < 0.9 * before["filter_error"]


def test_an_interrupted_training_resumes_to_the_same_files(train, trunk, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    step, steps = loop._step, []

    def interrupted_once(*arguments):
        steps.append(None)
        if len(steps) == 6:  # the last step of the second run
            raise KeyboardInterrupt
        step(*arguments)

    def run():
        return train("--only", "small", "--trunk", trunk, steps=3, kept_clips=3, new_clips=2)[0]

    monkeypatch.setattr(loop, "_step", interrupted_once)
    state = torch.get_rng_state()
    assert run() == 0
    unbroken = (tmp_path / "model").rename(tmp_path / "unbroken")
    assert (run(), run(), len(steps)) == (130, 0, 7)
    assert contents(tmp_path / "model") == contents(unbroken)
    assert torch.equal(torch.get_rng_state(), state)


def test_worker_processes_make_the_same_clips(photos):
    alone, shared = (list(loop._stream(clip_maker(photos), range(2, 5), n, "cpu")) for n in (0, 2))
    assert [clip.boxes.tolist() for clip in alone] == [clip.boxes.tolist() for clip in shared]


def test_the_large_network_is_trained_at_its_own_size(train, tmp_path, monkeypatch):
    validate, losses = loop.validate, [1, 2]  # one step need not be a gain
    monkeypatch.setattr(loop, "validate", lambda *arguments: validate(*arguments) | {"loss": losses.pop()})
    assert train("--only", "large")[0] == 0
    assert report_of(tmp_path / "model", "large")["after"]["iou"] > 0.6
    assert contents(tmp_path / "model")["hybrid-large.onnx"] != (EMBEDDED / "hybrid-large.onnx").read_bytes()
    for device in "cpu", "torch-cpu":
        assert_tracks(tmp_path / "model", preset="accurate", device=device)


def test_a_fine_tuning_that_does_harm_leaves_the_starting_weights(train, tmp_path):
    status, messages = train("--only", "small", learning_rate=0.1)
    assert status == 0
    assert "keeps its starting weights" in messages
    for name in "hybrid-small.safetensors", "hybrid-small.onnx":
        assert contents(tmp_path / "model")[name] == (EMBEDDED / name).read_bytes()


def test_a_model_is_a_start_for_another_and_is_replaced_only_when_asked(train, untrained, tmp_path):
    video = write_boxed_video(tmp_path / "clip.mp4")
    assert train(data=video)[0] == 0
    first = (tmp_path / "model").rename(tmp_path / "first")
    assert train("--only", "small", "--from", first, data=video)[0] == 0
    before = contents(tmp_path / "model")
    assert "hybrid-large-mark.onnx" in before
    assert "is the model to start from" in train("--from", tmp_path / "model", data=video)[1]
    assert "small steps: 1, now 2" in train("--only", "small", data=video, steps=2)[1]
    assert "small data" in train("--only", "small")[1]
    assert contents(tmp_path / "model") == before
    assert train("--only", "small", "--overwrite")[0] == 0
    assert train("--only", "large", steps=2)[0] == 0


def test_a_folder_from_0_1_keeps_its_default_tracker_until_asked(train, untrained, photos, tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "model")
    for path in EMBEDDED.glob("backbone*"):
        shutil.copyfile(path, folder / path.name)
    digest = pipeline.photos_digest(find_dataset([photos], folder).photo_paths)
    backbone = {"name": "timm/resnet18.tv_in1k", "photographs": digest, "seed": 0}
    record = {"settings": {"backbone": backbone, "hybrid": {"steps": 7000}}, "done": ["backbone", "hybrid"]}
    (folder / "training.json").write_text(json.dumps(record))
    traca = {"side": 64, "channels": 48, "experts": 1, "base_epochs": 1, "expert_epochs": 0}
    pipeline.train([photos], folder, only="traca", changes=traca)
    assert Model(folder).format == 1
    assert_tracks(folder)
    before = contents(folder)
    assert "default tracker from keepsight 0.1" in train("--only", "small")[1]
    assert "cannot be fine-tuned" in train("--only", "small", "--from", folder, "-o", tmp_path / "new")[1]
    assert contents(folder) == before

    assert train("--only", "small", "--overwrite")[0] == 0
    assert Model(folder).format == 2
    assert contents(folder)["traca.safetensors"] == before["traca.safetensors"]
    assert_tracks(folder, preset="accurate")


def test_another_backbone_gets_no_traca_that_was_trained_on_the_old_one(train, untrained, tmp_path):
    write_resnet(tmp_path / "resnet")
    assert train("--only", "hybrid")[0] == 0
    assert "traca.safetensors" in contents(tmp_path / "model")
    assert train("--only", "hybrid", "--backbone", tmp_path / "resnet")[0] == 0
    assert "traca.safetensors" not in contents(tmp_path / "model")
    assert json.loads(contents(tmp_path / "model")["model.json"]) == {"format": 2, "backbone": "resnet"}


def test_two_runs_cannot_share_a_folder(train, tmp_path):
    with open_model_folder(tmp_path / "model", overwrite=False):
        assert "another" in train("--only", "small")[1]


def test_bad_input_is_refused_and_leaves_nothing(train, tmp_path):
    video = write_boxed_video(tmp_path / "clip.mp4")
    write_resnet(tmp_path / "resnet")
    for words, options, message in [
        (["--trunk", tmp_path / "resnet"], {"data": video}, "not timm's mobilenetv4_conv_small"),
        (["--only", "traca"], {"data": video}, "only videos"),
        (["--only", "small"], {"batch_clips": 3}, "kept_clips is 2"),
        ([], {"data": tmp_path / "nowhere"}, "nothing at"),
        ([], {"data": tmp_path / "resnet"}, "no images or labelled videos"),
        ([], {}, "--only hybrid"),
    ]:
        status, messages = train(*words, **options)
        assert (status, messages.count("\n"), message in messages) == (1, 1, True), messages
        assert not (tmp_path / "model").exists()
