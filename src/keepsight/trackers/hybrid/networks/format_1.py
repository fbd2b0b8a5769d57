"""Reading a model folder of format 1, whose network is today's head over a frozen ResNet or VGG."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import interpolate, relu

from keepsight.features import backbone
from keepsight.trackers.hybrid.architectures import FORMAT_1_ARCHITECTURE
from keepsight.trackers.hybrid.networks.encoder import FeatureMaps
from keepsight.trackers.hybrid.networks.head import Head
from keepsight.trackers.hybrid.networks.layers import ConvNorm
from keepsight.trackers.hybrid.networks.network import as_float32


class BackboneEncoder(nn.Module):
    """Sums a backbone's three maps into one of 16 x 16 cells."""

    def __init__(self, input_channels: Sequence[int], channels: int) -> None:
        super().__init__()
        self.trunk: nn.Module
        self.fine = ConvNorm(input_channels[0], channels, 2, 2, activated=False)
        self.middle = ConvNorm(input_channels[1], channels, activated=False)
        self.deep = ConvNorm(input_channels[2], channels, activated=False)

    def forward(self, pixels: Tensor) -> FeatureMaps:
        """`pixels`: (N, 3, 128, 128) RGB in 0..255."""
        fine, middle, deep = self.trunk(pixels.permute(0, 2, 3, 1))
        deep = interpolate(self.deep(deep), scale_factor=2.0, mode="bilinear")
        return FeatureMaps(relu(self.fine(fine) + self.middle(middle) + deep), ())


def load_encoder_and_head(folder: Path) -> tuple[nn.Module, Head]:
    """The folder's `hybrid.safetensors`, on its backbone."""
    stored = as_float32(load_file(folder / "hybrid.safetensors"))
    state = {_renamed(key): tensor for key, tensor in stored.items()}
    _, fused, tower, dilations = FORMAT_1_ARCHITECTURE
    with torch.device("meta"):  # draws no random numbers
        channels = [state[f"{layer}.conv.weight"].shape[1] for layer in ("fine", "middle", "deep")]
        encoder, head = BackboneEncoder(channels, fused), Head(fused, tower, dilations)
    for module in encoder, head:
        module.load_state_dict({key: state[key] for key in module.state_dict()}, assign=True)
    encoder.trunk = backbone.build(folder, "backbone-3")
    return encoder, head


def _renamed(key: str) -> str:
    """Format 1 numbers each convolution 0 and its batch normalisation 1."""
    return re.sub(r"\.([01])(?=\.\D+$)", lambda match: (".conv", ".bn")[int(match[1])], key)
