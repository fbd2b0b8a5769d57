"""Matching a target's parts against a search image, and turning the matches into scores and boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, relu

from keepsight.trackers.hybrid.networks.layers import ConvNorm
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, PART_GRID, PARTS, STRIDE, TARGET

PART_STEP = 0.2  # box sides from one part to the next


class Estimates(NamedTuple):
    """What each cell says of the target. A box is a centre x, y and a width, height in window units."""

    logit: Tensor  # (N, 1, 16, 16): of the box's IoU with the target
    box: Tensor  # (N, 4, 16, 16): framed as the first parts' box was; no drift, but coarse after a change
    carried_box: Tensor  # (N, 4, 16, 16): the recent parts' box, carried along; precise, but keeps its errors
    log_uncertainty: Tensor  # (N, 1, 16, 16): the log of the expected error in `box`'s log size


class Head(nn.Module):
    def __init__(self, fused_channels: int, channels: int, dilations: Sequence[int]) -> None:
        """The tower has a 3 x 3 convolution of `channels` for each of `dilations`, in residual pairs."""
        super().__init__()
        self.embedding = ConvNorm(fused_channels, EMBEDDING, activated=False)
        self.appearance = ConvNorm(fused_channels, channels, activated=False)
        self.votes = ConvNorm(2 * PARTS, channels, activated=False)
        self.tower = nn.ModuleList(
            ConvNorm(channels, channels, 3, dilation=dilation, activated=index % 2 == 0)
            for index, dilation in enumerate(dilations)
        )
        self.output = nn.Conv2d(channels, 10, 1)

    def embed(self, fused: Tensor) -> Tensor:
        """(N, C, 16, 16) -> (N, 64, 16, 16): a unit vector for each cell."""
        return normalize(self.embedding(fused).float(), dim=1)

    def forward(self, embedding: Tensor, fused: Tensor, parts: Tensor) -> tuple[Estimates, Tensor]:
        """`parts` is (N, 128, 64): 64 first parts, then 64 recent ones. Also gives the tower's last map."""
        votes = (parts @ embedding.flatten(2)).view(-1, 2 * PARTS, *embedding.shape[2:])
        if self.training:
            votes = votes.contiguous(memory_format=torch.channels_last)
        x = relu(self.votes(votes) + self.appearance(fused))
        for first, second in zip(self.tower[::2], self.tower[1::2], strict=True):
            x = relu(x + second(first(x)))
        with torch.autocast(x.device.type, enabled=False):
            outputs = pad_to_window(self.output(x.float()))
        logit, box, carried_box, uncertainty = outputs.split([1, 4, 4, 1], 1)
        return Estimates(logit, _decoded(box), _decoded(carried_box), uncertainty - 2), x


def cut_parts(embedding: Tensor, boxes: Tensor) -> Tensor:
    """(N, 64, 16, 16) and (N, 4) centres and sizes -> (N, 64, 64): a grid of unit vectors over each box."""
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


def pad_to_window(cells: Tensor) -> Tensor:
    """(N, C, K, K) -> (N, C, 16, 16), for a search image that shows only the window's middle K x K cells."""
    return pad(cells, [(CELLS - cells.shape[-1]) // 2] * 4)


def cell_centers(device: torch.device) -> Tensor:
    """(2, 16, 16): each cell's x and y in window units."""
    line = torch.arange(CELLS, device=device) * STRIDE + 0.5
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))


def _decoded(box: Tensor) -> Tensor:
    return torch.cat([cell_centers(box.device) + box[:, :2] * STRIDE, (box[:, 2:] / 4).exp() * TARGET], 1)
