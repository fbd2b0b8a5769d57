"""The training loop of the default tracker's networks."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader
from tqdm import tqdm

from keepsight.files import OutputFolder
from keepsight.trackers.hybrid.networks.network import TrackingNetwork
from keepsight.training.checkpoints import Checkpoint, load_optimizer_state, optimizer_state
from keepsight.training.hybrid.clips import VIEWS, ClipMaker, Views
from keepsight.training.hybrid.library import Library
from keepsight.training.hybrid.loss import Mean, tracking_loss
from keepsight.training.hybrid.muon import Muon
from keepsight.training.hybrid.photometric import Random, augmented
from keepsight.training.hybrid.publish import publish
from keepsight.training.hybrid.settings import HybridTraining
from keepsight.training.hybrid.start import Start

CHECKPOINT_SECONDS = 30.0
WARM_UP_STEPS = 150  # or a tenth of the steps, if that is fewer
COOL_DOWN = 0.7  # the last share of the steps, over which the learning rate falls to 0
TRUNK_RATE, HEAD_RATE = 1 / 10, 1 / 6  # AdamW's learning rates, as shares of Muon's
LONGEST_GRADIENT = 10.0
FIRST_BATCHES = 4  # of clips that are made before the first step
CALIBRATION_CLIPS = 24
VALIDATION_BATCH = 4  # clips
TRAINING, STEPS, VALIDATION, CALIBRATION = range(4)  # streams of random numbers


def train_network(
    name: str,
    start: Start,
    library: Library,
    folder: Path,
    checkpoint: Checkpoint,
    settings: HybridTraining,
    seed: int,
    device: str,
) -> dict[str, Any]:
    """Train the network `name` ("small" or "large"), and write it into a model folder.

    If fine-tuning does not lower the validation loss, nothing is written.

    Returns:
        A report: the validation figures `before` and `after`, whether their objects or frames were
        `held_out` from training, and whether the result was `kept`.

    Raises:
        ValueError: If the training diverges.
    """
    network = start.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    seen, unseen = library.split(settings.validation_share)
    clips = ClipMaker(seen, network.architecture.image_size, settings.video_share, (seed, TRAINING))
    validation_maker = replace(clips, library=unseen or seen, seed=(seed, VALIDATION))
    validation = list(_stream(validation_maker, range(settings.validation_clips), settings.workers, device))
    before = validate(network, validation, seed)
    fit(network, clips, checkpoint, settings, seed, device, f"hybrid: {name}")
    after = validate(network, validation, seed)
    kept = after["loss"] < before["loss"] or not start.is_trained
    if kept:
        with OutputFolder(folder, overwrite=True) as output:
            publish(network, name, output.draft, _calibration(replace(clips, seed=(seed, CALIBRATION))))
    return {"before": before, "after": after, "held_out": unseen is not None, "kept": kept}


def fit(
    network: TrackingNetwork,
    clips: ClipMaker,
    checkpoint: Checkpoint,
    settings: HybridTraining,
    seed: int,
    device: str,
    title: str,
) -> None:
    """Train `network` in place, going on from `checkpoint` to the same weights as an unbroken run."""
    optimizers = _optimizers(network, settings.learning_rate)
    done = _restore(checkpoint, network, optimizers, device)
    network.train()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train(not settings.freeze_batch_norm)
    saved_at = time.monotonic()
    with tqdm(desc=title, total=settings.steps, initial=done, unit="step", disable=None) as progress:
        for step, kept in zip(
            range(done, settings.steps), _replay(clips, settings, done, device), strict=True
        ):
            rng = np.random.default_rng([seed, STEPS, step])
            batch = Views.joined(
                [kept[n] for n in rng.choice(len(kept), settings.batch_clips, replace=False)]
            )
            loss, figures = tracking_loss(network, batch, rng)
            if not loss.isfinite():
                raise ValueError(
                    f"the training diverged; lower the learning_rate of {settings.learning_rate}"
                )
            network.zero_grad()
            loss.backward()
            if nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT).isfinite():
                _step(optimizers, _schedule(step, settings.steps))
            progress.set_postfix(loss=loss.item(), iou=figures["iou"].value.item(), refresh=False)
            progress.update()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or step + 1 == settings.steps:
                _save(checkpoint, network, optimizers, step + 1)
                saved_at = time.monotonic()


@torch.no_grad()
def validate(network: TrackingNetwork, clips: Sequence[Views], seed: int) -> dict[str, float]:
    """The figures of `tracking_loss` over all the clips. The same seed gives the same augmentation."""
    network.eval()
    rng = np.random.default_rng([seed, VALIDATION])
    means: dict[str, list[Mean]] = defaultdict(list)
    for first in range(0, len(clips), VALIDATION_BATCH):
        _, figures = tracking_loss(network, Views.joined(clips[first : first + VALIDATION_BATCH]), rng)
        for name, mean in figures.items():
            means[name].append(mean)
    return {name: round(float(Mean.pooled(means[name]).value), 4) for name in sorted(means)}


def _stream(clips: ClipMaker, numbers: range, workers: int, device: str) -> Iterator[Views]:
    loader = DataLoader(clips, None, sampler=numbers, num_workers=workers, generator=torch.Generator())
    return (clip.to(device) for clip in loader)


def _replay(clips: ClipMaker, settings: HybridTraining, done: int, device: str) -> Iterator[deque[Views]]:
    """For each step from `done` on, the latest clips that have been made by then."""

    def made_by(step: int) -> int:
        return min(FIRST_BATCHES * settings.batch_clips, settings.kept_clips) + step * settings.new_clips

    kept: deque[Views] = deque(maxlen=settings.kept_clips)
    made = max(0, made_by(done) - settings.kept_clips)
    stream = _stream(clips, range(made, made_by(settings.steps - 1)), settings.workers, device)
    for step in range(done, settings.steps):
        kept.extend(islice(stream, made_by(step) - made))
        made = made_by(step)
        yield kept


def _calibration(clips: ClipMaker) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    random = Random(VIEWS, torch.device("cpu"), np.random.default_rng(clips.seed))
    for number in range(CALIBRATION_CLIPS):
        clip = augmented(clips[number], random)
        yield clip.pixels, clip.boxes


def _optimizers(network: TrackingNetwork, rate: float) -> list[Optimizer]:
    """Muon for the dense convolutions after the trunk, and AdamW for all else."""
    trunk = list(network.encoder.trunk.parameters())
    dense: list[nn.Parameter] = []
    rest: list[nn.Parameter] = []
    for name, weight in network.named_parameters():
        if not name.startswith("encoder.trunk."):
            (dense if name.endswith("conv.weight") and weight.shape[1] > 1 else rest).append(weight)
    groups = [
        {"params": [p for p in trunk if p.ndim > 1], "lr": rate * TRUNK_RATE, "weight_decay": 0.05},
        {"params": [p for p in trunk if p.ndim == 1], "lr": rate * TRUNK_RATE},
        {"params": rest, "lr": rate * HEAD_RATE},
    ]
    optimizers = [Muon(dense, rate, 0.03), torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0)]
    for group in (group for optimizer in optimizers for group in optimizer.param_groups):
        group["initial_lr"] = group["lr"]
    return optimizers


def _schedule(step: int, steps: int) -> float:
    """The share of the full learning rate: a warm-up, a plateau, and a linear fall."""
    return min((step + 1) / min(WARM_UP_STEPS, math.ceil(steps / 10)), 1, (1 - step / steps) / COOL_DOWN)


def _step(optimizers: Sequence[Optimizer], share: float) -> None:
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = group["initial_lr"] * share
        optimizer.step()


def _save(checkpoint: Checkpoint, network: nn.Module, optimizers: Sequence[Optimizer], steps: int) -> None:
    checkpoint.save(network.state_dict() | optimizer_state(*optimizers) | {"steps": torch.tensor(steps)})


def _restore(checkpoint: Checkpoint, network: nn.Module, optimizers: Sequence[Optimizer], device: str) -> int:
    """Undo `_save`, and give the number of steps done."""
    if not (saved := checkpoint.load(device)):
        return 0
    network.load_state_dict({name: saved[name] for name in network.state_dict()})
    load_optimizer_state(saved, *optimizers)
    return int(saved["steps"])
