import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import follow, frame, ground, sprite, stroll

import keepsight
from keepsight.cli.main import main
from keepsight.features.model import EMBEDDED
from keepsight.geometry import Box, iou
from keepsight.trackers.traca.networks import ContextNetwork
from keepsight.training import pipeline
from keepsight.training.traca import autoencoders
from keepsight.training.traca.clustering import label_groups, nearest, two_step_centroids
from keepsight.training.traca.joint import Mixture, mixture_loss
from keepsight.training.traca.report import expert_similarity
from keepsight.training.traca.settings import TracaTraining
from keepsight.training.traca.train import train_traca

TINY = {"side": 64, "channels": 48, "experts": 2, "base_epochs": 2, "expert_epochs": 2, "context_epochs": 3}
MAPS = torch.arange(1.0, 1 + 3 * 20 * 100).view(3, 20, 10, 10)


def copy_backbone(name, photos, folder):
    folder.mkdir(exist_ok=True)
    for path in [*EMBEDDED.glob("backbone*"), EMBEDDED / "model.json"]:
        shutil.copyfile(path, folder / path.name)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos é")
    for seed in range(16):
        picture = frame(ground(seed, (96, 80)), (sprite(seed), Box(20, 15, 50, 50)))
        Image.fromarray(picture).save(folder / f"n{seed // 2:08}_{seed}.jpg")
    return folder


@pytest.fixture
def train(images, tmp_path, monkeypatch, capsys):
    """Runs the command into `tmp_path / name`, and gives its error message if it fails."""
    monkeypatch.setattr(pipeline, "write_backbone", copy_backbone)

    def run(*words, name="model", source=images, only=("--only", "traca")):
        changes = [f"--set=traca.{key}={value}" for key, value in TINY.items()]
        failed = main(["train", str(source), "-o", str(tmp_path / name), *only, *changes, *words])
        return capsys.readouterr().err.splitlines()[-1] if failed else None

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@given(st.integers(0, 1000))
def test_corruption_zeroes_a_fixed_number_of_whole_channels(seed):
    noisy = autoencoders.corrupt_channels(MAPS, 0.1, np.random.default_rng(seed))
    zeroed = (noisy == 0).flatten(2).all(2)
    assert zeroed.sum(1).tolist() == [2, 2, 2]
    assert torch.equal(noisy[~zeroed], MAPS[~zeroed])


@given(st.integers(0, 1000))
def test_exchange_swaps_whole_vectors_within_each_map(seed):
    noisy = autoencoders.exchange_vectors(MAPS, 0.1, np.random.default_rng(seed))
    assert (noisy != MAPS).any(1).sum((1, 2)).tolist() == [10, 10, 10]
    for before, after in zip(MAPS.flatten(2), noisy.flatten(2), strict=True):
        assert torch.equal(after[:, after[0].argsort()], before)


def test_each_map_gives_a_patch_of_its_own_and_every_corner_can_be_drawn():
    random, corners = np.random.default_rng(0), []
    for _ in range(30):
        for whole, patch in zip(MAPS, autoencoders.random_patches(MAPS, 8, random), strict=True):
            y, x = divmod(int(patch[0, 0, 0] - whole[0, 0, 0]), 10)
            assert torch.equal(patch, whole[:, y : y + 8, x : x + 8])
            corners.append((y, x))
    assert len(set(corners)) == 9
    assert corners[::3] != corners[1::3]
    assert all(autoencoders.random_patches(MAPS, cells, random) is MAPS for cells in (0, 10, 11))


def test_outliers_get_no_cluster_of_their_own():
    random = np.random.default_rng(0)
    blobs = [random.normal(center, 1, (60, 2)) for center in [(0, 0), (20, 0), (0, 20)]]
    points = np.concatenate([*blobs, [(150, 150)]]).astype(np.float32)
    groups = nearest(points, two_step_centroids(points, 3, random))
    assert sorted(np.bincount(groups)) == [60, 60, 61]


def test_labels_group_neighbouring_ids_and_split_no_class():
    photos = [Path(f"n{number:08}_{k}.jpg") for k, number in enumerate([90, 11, 10, 10, 91, 91])]
    assert label_groups(photos, 2).tolist() == [1, 0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match="WordNet id"):
        label_groups([Path("cat.jpg")], 2)


def two_kinds_of_map():
    """Two batches of 8-channel maps. One varies in the first four channels, and the other in the rest."""
    values = torch.tensor(np.random.default_rng(0).normal(size=(2, 20, 8, 6, 6)), dtype=torch.float32)
    values[0, :, 4:] = values[1, :, :4] = 0
    return values


def test_similarity_tells_a_mixed_copy_from_an_expert_that_keeps_something_else():
    first, second = two_kinds_of_map()
    maps = first + second
    expert, mixed, other = (
        autoencoders.initial_autoencoder(x, 1, 6)
        for x in (first, first.flip(1).roll(4, 1) + first * 2, second)
    )
    alike, unlike = (expert_similarity([expert, each], maps) for each in (mixed, other))
    assert alike["channel_correlation"] < 0.95
    assert alike["shared_variance"] == pytest.approx(1, abs=1e-3)
    assert unlike["shared_variance"] < 0.05
    assert unlike["zero_outputs"] == 0
    sparse = autoencoders.initial_autoencoder(first, 1, 0)
    assert expert_similarity([sparse], maps) == {"zero_outputs": pytest.approx(0.5, abs=0.03)}


def test_only_a_dense_code_has_a_density_loss_whatever_its_scale():
    noise = two_kinds_of_map().sum(0)
    assert autoencoders.density_loss((noise - 0.2).relu()) == 0
    dense = [float(autoencoders.density_loss(scale * (noise + 2).relu())) for scale in (0.1, 10)]
    assert dense == pytest.approx([0.3, 0.3], abs=0.01)


def test_joint_training_teaches_the_context_network_which_expert_reconstructs_best():
    kinds, random = two_kinds_of_map(), np.random.default_rng(0)
    state = {"0.weight": torch.eye(72), "1.weight": torch.zeros(2, 72)}
    context = ContextNetwork.from_state(state | {"0.bias": torch.zeros(72), "1.bias": torch.zeros(2)})
    mixture = Mixture([autoencoders.initial_autoencoder(x, 1, 2) for x in kinds], context).requires_grad_()
    optimizer = torch.optim.SGD(context.parameters(), 0.5)
    for _ in range(10):
        optimizer.zero_grad()
        mixture_loss(mixture, kinds.flatten(0, 1), TracaTraining(), random).backward()
        optimizer.step()
    assert [context(context.pool(maps)).argmax(1).tolist() for maps in kinds] == [[0] * 20, [1] * 20]
    assert all(weight.grad.any() for weight in mixture.parameters())


def test_the_embedded_model_has_full_clusters_and_a_useful_context_network():
    report = json.loads((EMBEDDED / "traca.json").read_bytes())
    sizes, errors = report["cluster_sizes"], report["held_out_error"]
    assert TracaTraining(**report["settings"]) == TracaTraining()
    assert min(sizes) > sum(sizes) / len(sizes) / 4
    assert report["context_accuracy"] > 3 * report["largest_cluster_accuracy"]
    assert errors["chosen_expert"] < min(errors["base"], errors["random_expert"])


def test_the_default_recipe_is_the_one_that_release_0_1_recorded():
    recorded = json.loads((EMBEDDED / "traca.json").read_bytes())["settings"]
    assert json.loads(json.dumps(TracaTraining().recipe())) == recorded
    assert TracaTraining(sparsity=1).recipe() == TracaTraining().recipe() | {"sparsity": 1}


def test_the_command_makes_a_model_that_tracks(train, tmp_path):
    state = torch.get_rng_state()
    assert train() is None
    assert torch.equal(torch.get_rng_state(), state)
    frames, boxes = stroll(8)
    results = follow(keepsight.create("traca", model=tmp_path / "model"), frames, boxes[0])
    assert iou(results[-1].box, boxes[-1]) > 0.7
    with Image.open(tmp_path / "model" / "traca-clusters.jpg") as sheet:
        assert sheet.width > 2 * 128
    assert not (tmp_path / "model" / "checkpoints").exists()


@pytest.mark.parametrize("batches", [3, 7, -1])  # within the base, an expert, and the joint training
def test_an_interrupted_run_goes_on_to_the_same_model(train, tmp_path, monkeypatch, batches):
    calls, exchange = [], autoencoders.exchange_vectors

    def counted(*arguments):
        calls.append(1)
        if whole and len(calls) == whole + batches % whole:
            raise KeyboardInterrupt
        return exchange(*arguments)

    monkeypatch.setattr(autoencoders, "exchange_vectors", counted)
    whole, joint = 0, "--set=traca.joint_epochs=2"
    train(joint, name="unbroken")
    whole = len(calls)
    assert "interrupted" in train(joint)
    assert train(joint) is None
    assert len(calls) <= 2 * whole + 2
    assert contents(tmp_path / "model") == contents(tmp_path / "unbroken")


def test_other_settings_replace_a_model_only_when_asked(train, images, tmp_path):
    train()
    (tmp_path / "model" / "notes.txt").write_text("mine")
    before = contents(tmp_path / "model")
    fewer = shutil.copytree(images, tmp_path / "fewer", ignore=shutil.ignore_patterns("*_3.jpg"))
    assert "traca experts: 2, now 3" in train("--set", "experts=3")
    assert "seed: 0, now 1" in train("--seed", "1")
    assert "photographs" in train(source=fewer)
    assert train() is None
    assert contents(tmp_path / "model") == before
    assert train("--seed", "1", "--overwrite") is None
    after = contents(tmp_path / "model")
    assert after["traca.safetensors"] != before["traca.safetensors"]
    assert after["notes.txt"] == b"mine"


def test_a_second_part_joins_the_first(train, tmp_path, monkeypatch):
    calls = []
    figures = {"loss": 1, "iou": 1}
    report = {"before": figures, "after": figures, "held_out": True, "kept": False}
    monkeypatch.setattr(pipeline, "train_network", lambda *arguments: calls.append(arguments) or report)
    train()
    monkeypatch.setattr(pipeline, "train_traca", None)
    assert train("--set", "steps=7", only=()) is None
    assert [call[0] for call in calls] == ["small", "large"]
    for _, _, library, folder, _, settings, seed, device in calls:
        given = len(library.photos), folder, settings.steps, seed, device
        assert given == (16, tmp_path / "model", 7, 0, "cpu")


def test_someone_elses_folder_is_refused(train, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.json").write_text("mine")
    assert "--overwrite" in train()
    assert contents(tmp_path / "model") == {"model.json": b"mine"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "expert=3"], "traca.experts"),
        (["--set", "experts=many"], "whole number"),
        (["--set", "stages=[4]"], "whole numbers from 1 to 3"),
        (["--set", "experts=50"], "too few"),
        (["--seed", "-1"], "seed"),
        (["--device", "tpu"], "unknown device"),
    ],
)
def test_bad_options_are_refused_before_any_work(train, tmp_path, words, message):
    assert message in train(*words)
    assert not (tmp_path / "model").exists()


def test_a_damaged_photograph_is_named_and_can_be_removed(train, images, tmp_path):
    source = shutil.copytree(images, tmp_path / "photos")
    (source / "torn.jpg").write_bytes(b"not a picture")
    assert "torn.jpg" in train(source=source)
    (source / "torn.jpg").unlink()
    assert train(source=source) is None


def test_each_variant_of_training_gives_other_weights(images, tmp_path):
    changes = [{}, {"corruption": "dropout"}, {"corrupted": 0}, {"exchanged": 0}, {"multi_stage": False}]
    changes += [{"grouping": "labels"}, {"experts": 1, "expert_epochs": 0}, {"stages": 2}, {"depth": 1}]
    changes += [{"initial_bias": 0}, {"sparsity": 1}, {"expert_start": "cluster"}, {"joint_epochs": 1}]
    changes += [{"patch": 4}]
    copy_backbone("", [], tmp_path)
    models = set()
    for change in changes:
        settings = replace(TracaTraining(**TINY), **change)
        train_traca(sorted(images.iterdir()), tmp_path, tmp_path / "work", settings, 0, "cpu")
        models.add((tmp_path / "traca.safetensors").read_bytes())
    assert len(models) == len(changes)
