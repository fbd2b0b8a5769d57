"""Training one auto-encoder, the base or an expert: Sec. 3.1."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import conv2d, pad
from tqdm import tqdm

from keepsight.trackers.traca.networks import AutoEncoder, Module, substate
from keepsight.training.checkpoints import Checkpoint, load_optimizer_state, optimizer_state
from keepsight.training.traca.features import FeatureStore, Indices, principal_axes
from keepsight.training.traca.settings import TracaTraining

MAX_DENSITY = 0.6  # a channel's mean over its root mean square; a Gaussian that is cut at its mean has 0.56


@dataclass(frozen=True)
class TrainingSchedule:
    """What one auto-encoder is trained on, and for how long.

    Attributes:
        name: For the progress bar and for messages.
        photos: Indices into the feature store.
        epochs: Passes over those photographs.
        rate: Adam's learning rate, before the warm-up and the cosine decay.
        seed: For the order of the batches and for the noise.
    """

    name: str
    photos: Indices
    epochs: int
    rate: float
    seed: tuple[int, ...]


def initial_autoencoder(features: Tensor, depth: int, offset_sigmas: float) -> AutoEncoder:
    """An auto-encoder of `depth` layers, each a PCA that halves the channels of (N, C, S, S) `features`.

    Each component's mean lies `offset_sigmas` standard deviations above the ReLU's threshold.
    """
    state = {}
    for layer in range(depth):
        axes, mean, deviations = principal_axes(features, features.shape[1] // 2)
        offset = offset_sigmas * deviations
        weight, bias = _as_kernel(axes), offset - axes @ mean
        state[f"encoder.{layer}.weight"], state[f"encoder.{layer}.bias"] = weight, bias
        state[f"decoder.{layer}.weight"] = _as_kernel(axes.T)
        state[f"decoder.{layer}.bias"] = mean - axes.T @ offset
        features = conv2d(features, weight, bias, padding=1).relu_()
    return AutoEncoder.from_state(state)


def _as_kernel(matrix: Tensor) -> Tensor:
    return pad(matrix[..., None, None], (1, 1, 1, 1)).contiguous(memory_format=torch.channels_last)


def corrupt_channels(features: Tensor, share: float, random: np.random.Generator) -> Tensor:
    """Fig. 3a: in each of (N, C, S, S) maps, zero a `share` of the channels, chosen by `random`."""
    count, channels = features.shape[:2]
    kept = random.permuted(np.tile(np.arange(channels) >= round(share * channels), (count, 1)), axis=1)
    return features * _beside(kept, features)[..., None, None]


def drop_values(features: Tensor, share: float, random: np.random.Generator) -> Tensor:
    """Ordinary dropout of a `share` of (N, C, S, S) maps: the ablation of `corrupt_channels`."""
    kept = random.random(features.shape, np.float32) >= share
    return features * _beside(kept, features) / (1 - share)


def exchange_vectors(features: Tensor, share: float, random: np.random.Generator) -> Tensor:
    """Fig. 3b: in each of (N, C, S, S) maps, a `share` of the cells swap their vectors in random pairs."""
    count, channels, rows, columns = features.shape
    cells = np.arange(count * rows * columns, dtype=np.int32)
    pairs = round(share * rows * columns) // 2
    chosen = random.permuted(cells.reshape(count, -1), axis=1)[:, : 2 * pairs]
    cells[chosen] = chosen[:, ::-1]
    vectors = features.permute(0, 2, 3, 1).reshape(-1, channels)[_beside(cells, features)]
    return vectors.view(count, rows, columns, channels).permute(0, 3, 1, 2)


def _beside(values: NDArray[Any], features: Tensor) -> Tensor:
    """`values` on the device of `features`, without a wait for that device's queue."""
    return torch.as_tensor(values).to(features.device, non_blocking=True)


def random_patches(features: Tensor, cells: int, random: np.random.Generator) -> Tensor:
    """A random square, `cells` a side, from each of (N, C, S, S) maps; all of each if `cells` is 0."""
    side = features.shape[-1]
    if not 0 < cells < side:
        return features
    corners = random.integers(side - cells + 1, size=(len(features), 2)).tolist()
    vectors = features.permute(0, 2, 3, 1)
    patches = [each[y : y + cells, x : x + cells] for each, (y, x) in zip(vectors, corners, strict=True)]
    return torch.stack(patches).permute(0, 3, 1, 2)


def corrupted(features: Tensor, settings: TracaTraining, random: np.random.Generator) -> Tensor:
    """(N, C, S, S) `features` after both of the paper's kinds of noise."""
    corrupt = corrupt_channels if settings.corruption == "channels" else drop_values
    return exchange_vectors(corrupt(features, settings.corrupted, random), settings.exchanged, random)


def density_loss(code: Tensor) -> Tensor:
    """How far the channels of an (N, K, S, S) code are from being sparse. Their scale plays no part."""
    density = code.mean((0, 2, 3)) * (code.square().mean((0, 2, 3)) + 1e-8).rsqrt()
    return (density - MAX_DENSITY).relu().mean()


def training_losses(network: AutoEncoder, noisy: Tensor, features: Tensor, settings: TracaTraining) -> Tensor:
    """The (N,) errors in reconstructing (N, C, S, S) `features` from `noisy`, plus the loss for density."""
    codes = network(noisy)
    losses = network.reconstruction_errors(codes, features, settings.multi_stage)
    return losses + settings.sparsity * density_loss(codes[-1]) if settings.sparsity else losses


def denoising_loss(
    network: AutoEncoder, features: Tensor, settings: TracaTraining, random: np.random.Generator
) -> Tensor:
    """Eq. 1: the error in reconstructing (N, C, S, S) `features` from a corrupted copy."""
    patches = random_patches(features, settings.patch, random)
    return training_losses(network, corrupted(patches, settings, random), patches, settings).mean()


def optimised(
    start: Module,
    loss_of: Callable[[Module, Tensor, TracaTraining, np.random.Generator], Tensor],
    schedule: TrainingSchedule,
    store: FeatureStore,
    settings: TracaTraining,
    checkpoint: Checkpoint,
) -> Module:
    """Train the base auto-encoder, an expert, or the mixture of experts.

    Args:
        start: The first weights, which are left unchanged.
        loss_of: The network's loss on a batch of raw features.
        schedule: The photographs, the epochs and the learning rate.
        store: The photographs' raw features.
        settings: Gives the batch size and the noise.
        checkpoint: Saved after each epoch. A run that resumes from it ends as an unbroken run does.

    Returns:
        A trained copy of `start`.

    Raises:
        ValueError: The loss diverged, or the checkpoint is damaged.
    """
    saved = checkpoint.load(store.device)
    network = deepcopy(start).requires_grad_()
    if saved:
        network.load_state_dict(substate(saved, "network"))
    optimizer = torch.optim.Adam(network.parameters())
    load_optimizer_state(saved, optimizer)
    batches = math.ceil(len(schedule.photos) / settings.batch)
    done = int(saved["epochs"]) if saved else 0
    total = schedule.epochs * batches
    with tqdm(total=total, initial=done * batches, desc=f"traca: {schedule.name}", unit="batch") as progress:
        for epoch in range(done, schedule.epochs if batches else 0):
            random = np.random.default_rng([*schedule.seed, epoch])
            order = np.array_split(random.permutation(schedule.photos), batches)
            for step, batch in enumerate(order, epoch * batches):
                warm_up, decay = min(1, (step + 1) / 20), (1 + math.cos(math.pi * step / total)) / 2
                optimizer.param_groups[0]["lr"] = schedule.rate * warm_up * decay
                optimizer.zero_grad()
                loss = loss_of(network, store.read(batch), settings, random)
                loss.backward()
                optimizer.step()
                progress.update()
            if not loss.isfinite():
                raise ValueError(f"the {schedule.name} diverged; lower its learning rate of {schedule.rate}")
            progress.set_postfix(loss=loss.item())
            state = network.state_dict(prefix="network.") | optimizer_state(optimizer)
            checkpoint.save(state | {"epochs": torch.tensor(epoch + 1)})
    return network
