"""TRACA's pre-training, stage by stage."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from keepsight.features.model import Model
from keepsight.files import contents_digest, write_text
from keepsight.trackers.traca.networks import (
    WEIGHTS_FILE,
    AutoEncoder,
    ContextNetwork,
    FeatureProjection,
    TracaNetworks,
    substate,
)
from keepsight.training.checkpoints import Checkpoint
from keepsight.training.photos import photos_digest
from keepsight.training.traca.autoencoders import (
    TrainingSchedule,
    denoising_loss,
    initial_autoencoder,
    optimised,
)
from keepsight.training.traca.clustering import label_groups, nearest, two_step_centroids
from keepsight.training.traca.context import train_context, write_sheet
from keepsight.training.traca.features import FeatureStore, Indices, fit_projection, store_features
from keepsight.training.traca.joint import Mixture, mixture_loss
from keepsight.training.traca.report import expert_similarity, reconstruction_errors
from keepsight.training.traca.settings import TracaTraining

REPORT_FILE = "traca.json"
SHEET_FILE = "traca-clusters.jpg"
CLUSTERING_GRID = 4  # cells a side that a compressed map is pooled to
SAMPLE = 128  # photographs behind the first weights and the reported errors
BASE_SETTINGS = (
    *("held_out", "depth", "batch", "patch", "corruption", "corrupted", "exchanged"),
    *("multi_stage", "initial_bias", "sparsity", "base_epochs", "base_rate"),
)


def train_traca(
    photos: Sequence[Path], folder: Path, work: Path, settings: TracaTraining, seed: int, device: str
) -> None:
    """Train all of TRACA's networks, and add them to a model folder with a report and a sheet of clusters.

    Args:
        photos: The image files.
        folder: A model folder that already has a backbone.
        work: A folder for checkpoints. Runs that share it share the stages that they have in common.
        settings: The networks' sizes and schedules.
        seed: The same seed gives the same weights on one machine.
        device: As for `keepsight.create`.

    Raises:
        ValueError: The photographs are too few or unreadable, a checkpoint is damaged, or training diverged.
    """
    check_enough(photos, settings)
    work.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    held_out, training = np.split(random.permutation(len(photos)), [_held_out_count(photos, settings)])
    tap, store, checkpoint = _raw_features(
        photos, Model(folder, device, torch.get_num_threads()), work, settings
    )

    checkpoint = checkpoint.then("base", seed, *(getattr(settings, name) for name in BASE_SETTINGS))
    schedule = TrainingSchedule(
        "base auto-encoder", training, settings.base_epochs, settings.base_rate, (seed, 0)
    )
    start = initial_autoencoder(store.read(training[:SAMPLE]), settings.depth, settings.initial_bias)
    base = optimised(start, denoising_loss, schedule, store, settings, checkpoint)

    groups = _groups(photos, training, base, store, settings, random)
    experts = []
    for index in range(settings.experts):
        members = training[groups[training] == index]
        schedule = TrainingSchedule(
            f"expert {index}", members, settings.expert_epochs, settings.expert_rate, (seed, 1 + index)
        )
        start = base
        if settings.expert_start == "cluster" and len(members):
            start = initial_autoencoder(store.read(members[:SAMPLE]), settings.depth, settings.initial_bias)
        recipe = settings.expert_start, schedule.epochs, schedule.rate, schedule.seed
        stage = checkpoint.then("expert", members.tolist(), *recipe)
        experts.append(optimised(start, denoising_loss, schedule, store, settings, stage))

    pooled = torch.cat([ContextNetwork.pool(maps) for maps in store.chunks(len(photos))])
    labels = torch.as_tensor(groups[training], device=pooled.device)
    context = train_context(pooled[torch.as_tensor(training)], labels, settings, random)
    if settings.joint_epochs:
        seeds = seed, 1 + settings.experts
        schedule = TrainingSchedule("mixture", training, settings.joint_epochs, settings.joint_rate, seeds)
        stage = checkpoint.then("mixture", asdict(settings))
        mixture = optimised(Mixture(experts, context), mixture_loss, schedule, store, settings, stage)
        experts, context = list(mixture.experts), mixture.context
    scores = context(pooled[torch.as_tensor(held_out)]).detach().cpu()

    sizes = np.bincount(groups[training], minlength=settings.experts)
    chosen, sample = scores.argmax(1).numpy(), store.read(held_out[:SAMPLE])
    report = {
        "settings": asdict(settings),
        "seed": seed,
        "cluster_sizes": sizes.tolist(),
        "held_out_choices": np.bincount(chosen, minlength=settings.experts).tolist(),
        "held_out_photos": len(held_out),
        "context_accuracy": round(float(np.mean(chosen == groups[held_out])), 4),
        "largest_cluster_accuracy": round(float(np.mean(sizes.argmax() == groups[held_out])), 4),
        "held_out_error": reconstruction_errors(base, experts, sample, chosen[:SAMPLE]),
        "expert_similarity": expert_similarity(experts, sample),
    }
    write_sheet([photos[index] for index in held_out], scores, folder / SHEET_FILE)
    write_text(folder / REPORT_FILE, json.dumps(report, indent=2) + "\n")
    weights = TracaNetworks(tap, experts, context).state_dict()
    Checkpoint(folder / WEIGHTS_FILE).save({name: tensor.half() for name, tensor in weights.items()})


def check_enough(photos: Sequence[Path], settings: TracaTraining) -> None:
    """Raise a ValueError if there are too few photographs for the experts."""
    if len(photos) - _held_out_count(photos, settings) < 2 * settings.experts:
        raise ValueError(
            f"{len(photos)} photographs are too few for {settings.experts} experts; expected two for each "
            "beside those held out: add photographs, lower traca.experts, or give --only hybrid"
        )


def _held_out_count(photos: Sequence[Path], settings: TracaTraining) -> int:
    return max(1, round(settings.held_out * len(photos)))


def _raw_features(
    photos: Sequence[Path], model: Model, work: Path, settings: TracaTraining
) -> tuple[FeatureProjection, FeatureStore, Checkpoint]:
    backbone = contents_digest(model.folder / "backbone.safetensors")
    shape = settings.stages, settings.channels, settings.side
    checkpoint = Checkpoint(work / "traca").then("taps", photos_digest(photos), backbone, shape)
    if not checkpoint.path.exists():
        checkpoint.save(fit_projection(photos, model, *shape).state_dict(prefix="tap."))
    tap = FeatureProjection.from_state(substate(checkpoint.load(model.torch_device), "tap"))
    store = store_features(photos, model, tap, settings.side, checkpoint.path.with_suffix(".features"))
    return tap, store, checkpoint


@torch.no_grad()
def _groups(
    photos: Sequence[Path],
    training: Indices,
    base: AutoEncoder,
    store: FeatureStore,
    settings: TracaTraining,
    random: np.random.Generator,
) -> Indices:
    """d_j: each photograph's expert. Only the `training` photographs shape the clusters."""
    if settings.grouping == "labels":
        return label_groups(photos, settings.experts)
    pooled = [adaptive_avg_pool2d(base(maps)[-1], CLUSTERING_GRID) for maps in store.chunks(len(photos))]
    points = torch.cat(pooled).flatten(1).cpu().numpy()
    return nearest(points, two_step_centroids(points[training], settings.experts, random))
