"""From a search image to feature maps: MobileNetV4-Conv-Small (Qin et al., 2024) and a feature pyramid."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import relu

from keepsight.features.backbone import MID_GREY
from keepsight.trackers.hybrid.networks.layers import ConvNorm, upsample
from keepsight.trackers.hybrid.window import CELLS

PIXEL_STD = 58.0  # grey levels
TRUNK_CHANNELS = (32, 32, 64, 96, 128)  # at strides 2, 4, 8, 16 and 32
# Each bottleneck's first and middle depthwise kernel (0 for none), and its expanded channels.
STRIDE_16_BLOCKS = ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384))
STRIDE_32_BLOCKS = ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512))


class FeatureMaps(NamedTuple):
    fused: Tensor  # (N, C, 16, 16): all depths of the trunk together
    skips: tuple[Tensor, ...]  # the trunk's maps of 32 x 32 and 64 x 64 cells, for the mask decoder


class InvertedBottleneck(nn.Module):
    """MobileNetV4's block. One that changes the number of channels also halves the map."""

    def __init__(self, inputs: int, outputs: int, first: int, middle: int, expanded: int) -> None:
        super().__init__()
        self.residual = inputs == outputs
        stride = 1 if self.residual else 2
        self.dw_start = (
            ConvNorm(inputs, inputs, first, groups=inputs, activated=False) if first else nn.Identity()
        )
        self.pw_exp = ConvNorm(inputs, expanded)
        self.dw_mid = ConvNorm(expanded, expanded, middle, stride, expanded) if middle else nn.Identity()
        self.pw_proj = ConvNorm(expanded, outputs, activated=False)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + y if self.residual else y


class Trunk(nn.Module):
    """MobileNetV4-Conv-Small without its classifier. Layers have timm's names."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = ConvNorm(3, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(ConvNorm(32, 32, 3, 2), ConvNorm(32, 32)),
                nn.Sequential(ConvNorm(32, 96, 3, 2), ConvNorm(96, 64)),
                _stage(64, 96, STRIDE_16_BLOCKS),
                _stage(96, 128, STRIDE_32_BLOCKS),
            ]
        )

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(N, 3, S, S) RGB in 0..255 -> five maps, of S / 2 to S / 32 cells a side."""
        maps = [self.stem((pixels - MID_GREY) / PIXEL_STD)]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return maps

    def load_timm(self, weights: Mapping[str, Tensor]) -> None:
        """Take the state of timm's `mobilenetv4_conv_small`. Raises KeyError for another network's."""

        def timm_name(name: str) -> str:
            stem = name.replace("stem.conv.", "conv_stem.").replace("stem.bn.", "bn1.")
            return stem if stem in weights else name.replace(".bn.", ".bn1.")

        self.load_state_dict({name: weights[timm_name(name)] for name in self.state_dict()})


class Encoder(nn.Module):
    """Sums the trunk's maps into one of 16 x 16 cells, whatever the size of the search image."""

    def __init__(self, image_size: int, channels: int) -> None:
        super().__init__()
        self.level = level = round(math.log2(image_size / CELLS)) - 1  # the trunk's map of 16 x 16 cells
        self.skip_channels = TRUNK_CHANNELS[level - 1], TRUNK_CHANNELS[level - 2]
        self.trunk = Trunk()
        self.fine = ConvNorm(TRUNK_CHANNELS[level - 1], channels, 2, 2, activated=False)
        self.lateral = nn.ModuleList(ConvNorm(c, channels, activated=False) for c in TRUNK_CHANNELS[level:])
        self.mix = nn.Sequential(
            ConvNorm(channels, channels, 3, groups=channels), ConvNorm(channels, channels)
        )

    def forward(self, pixels: Tensor) -> FeatureMaps:
        """`pixels`: (N, 3, S, S) RGB in 0..255."""
        maps = self.trunk(pixels)
        *finer, fused = (lateral(x) for lateral, x in zip(self.lateral, maps[self.level :], strict=True))
        for x in reversed(finer):
            fused = x + upsample(fused)
        fused = relu(fused + self.fine(maps[self.level - 1]))
        return FeatureMaps(fused + self.mix(fused), (maps[self.level - 1], maps[self.level - 2]))


def _stage(inputs: int, outputs: int, blocks: tuple[tuple[int, int, int], ...]) -> nn.Sequential:
    return nn.Sequential(
        *(InvertedBottleneck(outputs if i else inputs, outputs, *block) for i, block in enumerate(blocks))
    )
