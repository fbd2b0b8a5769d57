"""The photographs' raw feature maps, computed once and kept on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from keepsight.features.engines import Arrays
from keepsight.features.model import Model
from keepsight.features.picture import ArrayPicture, Pixels
from keepsight.files import OutputFile
from keepsight.geometry import Box
from keepsight.trackers.traca.networks import STRIDE, FeatureProjection, regrid
from keepsight.training.photos import read_photo

Indices = NDArray[np.intp]
CHUNK = 32  # photographs in memory at a time
STATISTICS_PHOTOS = 256
STAGE_SHARES = {1: 2, 2: 3, 3: 3}  # of the raw map's channels


@dataclass(frozen=True)
class FeatureStore:
    """A file of float16 maps, each (S, S, C). Only the maps asked for are ever in memory."""

    path: Path
    shape: tuple[int, int, int]
    device: str

    def read(self, indices: Indices) -> Tensor:
        """The maps of the N photographs at `indices`, as (N, C, S, S) float32 on the store's device."""
        maps = np.memmap(self.path, np.float16, "r").reshape(-1, *self.shape)[indices]
        return torch.from_numpy(maps).to(self.device).float().permute(0, 3, 1, 2)

    def chunks(self, count: int) -> Iterator[Tensor]:
        """The first `count` maps, as (CHUNK, C, S, S) batches."""
        for start in range(0, count, CHUNK):
            yield self.read(np.arange(start, min(start + CHUNK, count)))


def store_features(
    photos: Sequence[Path], model: Model, tap: FeatureProjection, side: int, path: Path
) -> FeatureStore:
    """Write each photograph's raw feature map to a file, unless the file is already there.

    Args:
        photos: The image files.
        model: Has the backbone.
        tap: Makes the raw map from the backbone's outputs.
        side: Pixels a side that a photograph is resized to.
        path: The file.

    Raises:
        ValueError: A photograph cannot be read.
    """
    if not path.exists():
        with OutputFile(path) as output, output.draft.open("wb") as file:
            for maps in _backbone_maps(photos, model, tap.backbone, side, "features"):
                file.write(tap(maps).permute(0, 2, 3, 1).half().cpu().numpy().tobytes())
    return FeatureStore(path, (side // STRIDE, side // STRIDE, tap.channels), model.torch_device)


def fit_projection(
    photos: Sequence[Path], model: Model, stages: Sequence[int], channels: int, side: int
) -> FeatureProjection:
    """Fit a PCA to each stage, scaled so that the first quarter of its components has unit variance.

    Args:
        photos: The image files, of which at most 256 are used.
        model: Has the backbone.
        stages: The backbone's stages to use, counted from 1.
        channels: C, which the stages share.
        side: Pixels a side that a photograph is resized to.

    Raises:
        ValueError: A photograph cannot be read.
    """
    sample = photos[:: -(-len(photos) // STATISTICS_PHOTOS)]
    vectors: dict[int, list[Tensor]] = {stage: [] for stage in stages}
    for maps in _backbone_maps(sample, model, f"backbone-{max(stages)}", side, "statistics"):
        for stage in stages:
            cells = regrid(torch.as_tensor(maps[stage - 1]).permute(0, 2, 3, 1), stage)
            step = cells.shape[1] // 8
            vectors[stage].append(cells[:, ::step, ::step].permute(0, 3, 1, 2).clone())
    state = {}
    for stage in stages:
        share = STAGE_SHARES[stage] / sum(STAGE_SHARES[s] for s in stages)
        axes, mean, deviations = principal_axes(torch.cat(vectors[stage]), round(channels * share))
        weight = axes / deviations[: len(axes) // 4].square().mean().sqrt().clamp(min=1e-6)
        weight = weight.half().float()  # as the model file will hold it
        state[f"{stage}.weight"], state[f"{stage}.bias"] = weight, (-weight @ mean).half().float()
    return FeatureProjection.from_state(state)


def principal_axes(maps: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The (count, C) main axes of (N, C, H, W) maps' vectors, the mean, and the deviation along each axis.

    Each axis points along its longer tail, which is the side that a ReLU should keep.
    """
    vectors = maps.transpose(0, 1).flatten(1)
    mean = vectors.mean(1)
    axes = torch.linalg.eigh(vectors.cov()).eigenvectors.T.flip(0)[:count]
    scores = axes @ (vectors - mean[:, None])
    return torch.where(scores.pow(3).mean(1, keepdim=True) < 0, -axes, axes), mean, scores.std(1)


def square_photo(path: Path, side: int) -> Pixels:
    """The whole photograph, stretched to (side, side, 3) RGB."""
    picture = ArrayPicture(read_photo(path))
    return picture.crop(Box(0, 0, *picture.size), (side, side))


def _backbone_maps(photos: Sequence[Path], model: Model, name: str, side: int, task: str) -> Iterator[Arrays]:
    with tqdm(total=len(photos), desc=f"traca: {task}", unit="photo") as progress:
        for start in range(0, len(photos), CHUNK):
            crops = np.stack([square_photo(path, side) for path in photos[start : start + CHUNK]])
            yield model.network(name)(crops)
            progress.update(len(crops))
