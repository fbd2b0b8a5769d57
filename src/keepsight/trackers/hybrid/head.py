"""The trained layers: they match a target's parts against a crop, and turn the votes into boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, normalize, relu

from keepsight.features.backbone import MID_GREY
from keepsight.trackers.hybrid.window import CELLS, CROP, EMBEDDING, PART_GRID, PARTS, STRIDE, TARGET

PART_STEP = 0.2  # box sides from one part to the next
FUSED, WIDTH = 128, 80  # channels
OUTPUTS = 10


class Estimates(NamedTuple):
    """For each cell, as (N, channels, CELLS, CELLS). A box is a centre and a size in crop pixels."""

    logit: Tensor  # of the overlap with the target
    box: Tensor  # the target, as the first parts' box framed it: no drift, but coarse once its look changes
    carried_box: Tensor  # the recent parts' box, carried along: precise, but it keeps their errors
    log_doubt: Tensor  # the expected error of `box`'s log size


def _layer(inputs: int, outputs: int, side: int, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, side, 1, dilation * (side // 2), dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Head(nn.Module):
    def __init__(self, channels: Sequence[int]) -> None:
        """`channels`: those of the backbone's three maps."""
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(channels[0], FUSED, 2, 2, bias=False), nn.BatchNorm2d(FUSED))
        self.middle = _layer(channels[1], FUSED, 1)
        self.deep = _layer(channels[2], FUSED, 1)
        self.embedding = _layer(FUSED, EMBEDDING, 1)
        self.appearance = _layer(FUSED, WIDTH, 1)
        self.votes = _layer(2 * PARTS, WIDTH, 1)
        self.tower = nn.ModuleList(_layer(WIDTH, WIDTH, 3, dilation) for dilation in (1, 2, 1, 1))
        self.output = nn.Conv2d(WIDTH, OUTPUTS, 1)

    def describe(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The backbone's maps -> a unit vector for each cell, and what the cell looks like to the tower."""
        deep = interpolate(self.deep(maps[2]), scale_factor=2.0, mode="bilinear")
        fused = relu(self.fine(maps[0]) + self.middle(maps[1]) + deep)
        return normalize(self.embedding(fused), dim=1), self.appearance(fused)

    def locate(self, embedding: Tensor, appearance: Tensor, parts: Tensor) -> Estimates:
        """`parts`: (N, 2 x PARTS, EMBEDDING), the first and then the recent ones."""
        votes = (parts @ embedding.flatten(2)).view(-1, 2 * PARTS, CELLS, CELLS)
        if self.training:
            votes = votes.contiguous(memory_format=torch.channels_last)
        x = relu(self.votes(votes) + appearance)
        for first, second in zip(self.tower[::2], self.tower[1::2], strict=True):
            x = relu(x + second(relu(first(x))))
        logit, box, carried, doubt = self.output(x).float().split([1, 4, 4, 1], 1)
        return Estimates(logit, _decoded(box), _decoded(carried), doubt - 2)


def cut_parts(embedding: Tensor, boxes: Tensor) -> Tensor:
    """(N, PARTS, EMBEDDING): a grid of unit vectors over each (centre, size) box."""
    line = (torch.arange(PART_GRID, device=boxes.device) - (PART_GRID - 1) / 2) * PART_STEP
    points = boxes[:, :2, None] + line * boxes[:, 2:, None]
    cells = ((points - 0.5) / STRIDE).clamp(0, CELLS - 1)
    # Bilinear sampling as a matrix product, which is several times faster than `grid_sample`.
    across, down = (
        (1 - (cells[..., None] - torch.arange(CELLS, device=boxes.device)).abs()).clamp(min=0).unbind(1)
    )
    with torch.autocast(boxes.device.type, enabled=False):
        weights = (down[:, :, None, :, None] * across[:, None, :, None, :]).flatten(3).flatten(1, 2)
        return normalize(weights @ embedding.float().flatten(2).transpose(1, 2), dim=2)


def expose(pixels: Tensor) -> Tensor:
    """Brighten dark crops and stretch flat ones: (N, H, W, 3) in 0..255, in and out."""
    values = pixels.float().flatten(1)
    mean = values.mean(1, keepdim=True)
    centered = values - mean
    gain = (40 / (centered.abs().mean(1, keepdim=True) + 1)).clamp(1, 3)
    return (centered * gain + (mean + MID_GREY) / 2).clamp(0, 255).view(-1, CROP, CROP, 3)


def cell_centers(device: torch.device) -> Tensor:
    """(2, CELLS, CELLS): x and y in crop pixels."""
    line = torch.arange(CELLS, device=device) * STRIDE + 0.5
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))


def _decoded(box: Tensor) -> Tensor:
    return torch.cat([cell_centers(box.device) + box[:, :2] * STRIDE, (box[:, 2:] / 4).exp() * TARGET], 1)
