"""The pretrained trunks, cut after their stride-16 stage, with batch normalisation folded in."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, relu

STRIDES = (4, 8, 16)  # input pixels a cell, for each stage's map
MID_GREY = 114.0  # subtracted from every pixel, so padding is grey
Weights = Mapping[str, Tensor]


class Backbone(nn.Module):
    """A frozen ResNet of basic blocks (`layer1` to `layer3`) or VGG (relu3_3, relu4_3, relu5_3).

    Args:
        weights: Named `STAGE.BLOCK.LAYER.weight`, as by `load_pretrained`. They determine the architecture.
        depth: How many stages to keep, from 1 to 3. Their strides are 4, 8 and 16 pixels.
    """

    def __init__(self, weights: Weights, depth: int = len(STRIDES)) -> None:
        super().__init__()
        self.stages = nn.ModuleList(_stage(weights, stage) for stage in range(depth))
        self.requires_grad_(False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """(N, H, W, 3) RGB in 0..255 -> one (N, C, H / stride, W / stride) map for each stage."""
        maps = [(pixels.float() - MID_GREY).permute(0, 3, 1, 2)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return tuple(maps[1:])


class _Stem(nn.Module):
    """A ResNet's first layers: (N, 3, H, W) -> (N, C, H / 4, W / 4)."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.conv = _conv(weights, f"{name}.stem", stride=2)

    def forward(self, x: Tensor) -> Tensor:
        return max_pool2d(relu(self.conv(x)), 3, 2, 1)


class _Residual(nn.Module):
    """A basic block: (N, C, H, W) -> the same, or (N, 2 C, H / 2, W / 2) if it has a shortcut."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        shrinks = f"{name}.shortcut.weight" in weights
        self.first = _conv(weights, f"{name}.first", stride=2 if shrinks else 1)
        self.second = _conv(weights, f"{name}.second")
        self.shortcut = _conv(weights, f"{name}.shortcut", stride=2) if shrinks else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return relu(self.second(relu(self.first(x))) + self.shortcut(x))


def _conv(weights: Weights, name: str, stride: int = 1) -> nn.Conv2d:
    weight = weights[f"{name}.weight"]
    outputs, inputs, side, _ = weight.shape
    conv = nn.Conv2d(inputs, outputs, side, stride, side // 2, device="meta")  # draws no random numbers
    conv.weight = nn.Parameter(weight.to(torch.float32, copy=True))
    conv.bias = nn.Parameter(weights[f"{name}.bias"].to(torch.float32, copy=True))
    return conv


def _stage(weights: Weights, stage: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for block in sorted({int(key.split(".")[1]) for key in weights if key.startswith(f"{stage}.")}):
        name = f"{stage}.{block}"
        if f"{name}.stem.weight" in weights:
            layers.append(_Stem(weights, name))
        elif f"{name}.first.weight" in weights:
            layers.append(_Residual(weights, name))
        elif f"{name}.plain.weight" in weights:
            layers += [_conv(weights, f"{name}.plain"), nn.ReLU()]
        else:
            layers += [nn.MaxPool2d(2), _conv(weights, f"{name}.pooled"), nn.ReLU()]
    return nn.Sequential(*layers)


def build(folder: Path, name: str) -> nn.Module:
    """The backbone of the model `folder`. `name` is `backbone-DEPTH`, where DEPTH counts its stages."""
    return Backbone(load_file(folder / "backbone.safetensors"), int(name.rpartition("-")[2]))
