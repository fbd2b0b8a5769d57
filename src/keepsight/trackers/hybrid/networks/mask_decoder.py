"""Marking what shows of the target in and around a box."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle, relu

from keepsight.trackers.hybrid.networks.encoder import FeatureMaps
from keepsight.trackers.hybrid.networks.layers import ConvNorm, upsample
from keepsight.trackers.hybrid.window import STRIDE

CHANNELS = (64, 40, 24)  # at 16, 32 and 64 cells a side


class MaskDecoder(nn.Module):
    def __init__(self, input_channels: Sequence[int]) -> None:
        """`input_channels`: those of the tower's and the fused map together, then of the two skips."""
        super().__init__()
        self.skips = nn.ModuleList(
            ConvNorm(inputs, channels, activated=False)
            for inputs, channels in zip(input_channels, CHANNELS, strict=True)
        )
        self.box_encoders = nn.ModuleList(nn.Conv2d(3, channels, 1, bias=False) for channels in CHANNELS)
        self.convs = nn.ModuleList(
            nn.Sequential(*(ConvNorm(channels, channels, 3) for _ in range(depth)))
            for channels, depth in zip(CHANNELS, (2, 1, 1), strict=True)
        )
        self.narrow = nn.ModuleList(ConvNorm(a, b, activated=False) for a, b in pairwise(CHANNELS))
        self.output = nn.Conv2d(CHANNELS[-1], 4, 3, padding=1)

    def forward(self, tower: Tensor, maps: FeatureMaps, box: Tensor) -> Tensor:
        """(N, 1, 8H, 8W) logits for maps of H x W cells, which may be any part of the window.

        `box` is (N, 4): a centre and a size, in window units from the maps' top-left corner.
        """
        x = torch.cat([tower, maps.fused], 1)
        for level, skip in enumerate((x, *maps.skips)):
            y = self.skips[level](skip) + self.box_encoders[level](_box_map(box, skip, STRIDE >> level))
            x = self.convs[level](relu(y + upsample(self.narrow[level - 1](x)) if level else y))
        return pixel_shuffle(self.output(x), 2)


def _box_map(box: Tensor, cells: Tensor, stride: int) -> Tensor:
    """(N, 3, H, W): how far inside the box each of the cells lies across and down, and whether it does."""

    def distance(axis: int) -> Tensor:
        line = (torch.arange(cells.shape[3 - axis], device=box.device) + 0.5) * stride
        return ((line - box[:, axis, None]).abs() / box[:, 2 + axis, None] * 2).clamp(max=2)

    across, down = distance(0), distance(1)
    across, down = torch.broadcast_tensors(across[:, None, :], down[:, :, None])
    inside = torch.sigmoid(8 * (1 - torch.maximum(across, down)))
    return torch.stack([1 - across, 1 - down, inside], -1).permute(0, 3, 1, 2)
