"""From a frame to the features of the search zone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from keepsight.features.backbone import Backbone
from keepsight.features.engines import Network
from keepsight.features.model import Model, Request, Steps
from keepsight.features.picture import Picture, Pixels
from keepsight.features.pretrained import load_pretrained
from keepsight.features.torch_engine import TorchNetwork
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.zone import SearchZone, resampling

STAGE_WEIGHTS = (1.0, 1.0, 1.5)  # of the stride-4, 8 and 16 features in a cell's vector
POINTS = 4  # colour samples a cell, along each axis


class SearchFeatures(NamedTuple):
    """What both pathways and the shape model see of the search zone in one frame."""

    zone: SearchZone
    colors: Pixels  # (points, points, 3), from the first cell's centre to the last one's
    features: Tensor  # (cells, cells, C), each cell of unit length
    inputs: Tensor  # for the ConvNetPart: the features, or the pixels if it has a trunk of its own


class FeatureExtractor:
    """Stacks a backbone's stages on one grid, each cut to its principal components in the first frame.

    Args:
        settings: The tracker's settings.
        model: Has the backbone, and says where it runs.
    """

    def __init__(self, settings: StpSettings, model: Model) -> None:
        self._settings = settings
        self._model = model
        self._projections: list[tuple[Tensor, Tensor | None]] = []  # each stage's mean, and its basis

    def extract(self, picture: Picture, zone: SearchZone) -> Steps[SearchFeatures]:
        """Crop `zone` from `picture` and compute its features. The first call fixes the components."""
        # A VGG cell covers whole pixels; a ResNet cell is centred on one.
        stride, overhang = (4, 4) if self._settings.trunk else (8, 1)
        side = (zone.cells - 1) * stride + overhang
        pixels = picture.crop(zone.region(side / stride), (side, side))
        outputs = yield Request(self._network(), (pixels[None],))
        maps = [torch.as_tensor(output[0], device=self._model.torch_device) for output in outputs]
        if not self._projections:
            self._projections = list(map(_projection, maps, self._settings.channels))
        features = self._stack_stages(maps)
        inputs = torch.as_tensor(pixels, device=features.device) if self._settings.trunk else features
        points = slice(overhang // 2, side - (overhang - 1) // 2, stride // POINTS)
        return SearchFeatures(zone, pixels[points, points], features, inputs)

    def _network(self) -> Network:
        if self._settings.trunk:
            return self._model.shared(_trunk_network, self._settings.trunk)
        return self._model.network(f"backbone-{len(self._settings.channels)}")

    def _stack_stages(self, maps: Sequence[Tensor]) -> Tensor:
        weights = STAGE_WEIGHTS[: len(maps)]
        stages = []
        for stage, (mean, basis), weight in zip(maps, self._projections, weights, strict=True):
            vectors = stage.flatten(1).T - mean if basis is None else stage.flatten(1).T @ basis - mean
            grid = _regrid(vectors.reshape(*stage.shape[1:], -1), self._settings.cells)
            stages.append(normalize(grid, dim=-1, eps=1e-3) * (weight / math.hypot(*weights)))
        return torch.cat(stages, -1)


def load_trunk(model: Model, name: str) -> Backbone:
    """The pretrained network `name`, on the device of `model`, up to its stride-4 map (relu3_3 in VGG-16).

    Raises:
        ValueError: `load_pretrained` cannot load `name`.
    """
    return Backbone(load_pretrained(name), depth=1).to(model.torch_device)


def _trunk_network(model: Model, name: str) -> Network:
    return TorchNetwork(model.shared(load_trunk, name), model.torch_device)


def _projection(stage: Tensor, channels: int) -> tuple[Tensor, Tensor | None]:
    vectors = stage.flatten(1).T.double()
    mean = vectors.mean(0)
    if not channels:
        return mean.float(), None
    basis = torch.linalg.eigh(vectors.T.cov()).eigenvectors[:, -channels:]
    return (mean @ basis).float(), basis.float().contiguous()


def _regrid(grid: Tensor, cells: int) -> Tensor:
    """(points, points, C) -> (cells, cells, C)."""
    points = len(grid)
    if points == cells:
        return grid
    weights = torch.tensor(resampling(points, cells), device=grid.device)
    return weights @ (weights @ grid.flatten(1)).view(cells, points, -1)
