"""The tracking network: an encoder, a matching head and a mask decoder."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from keepsight.features.backbone import MID_GREY
from keepsight.trackers.hybrid.architectures import ARCHITECTURES, Architecture
from keepsight.trackers.hybrid.networks.encoder import Encoder
from keepsight.trackers.hybrid.networks.head import Head
from keepsight.trackers.hybrid.networks.mask_decoder import MaskDecoder

CONTRAST = 40.0  # grey levels: the mean deviation that a flat search image is stretched towards
MOST_GAIN = 3.0


class TrackingNetwork(nn.Module):
    """All that is trained. For `pixels` of (N, 3, S, S) RGB in 0..255, with S the architecture's size:

    maps = network.encoder(normalize_exposure(pixels))
    embedding = network.head.embed(maps.fused)                     # (N, 64, 16, 16)
    estimates, tower = network.head(embedding, maps.fused, parts)  # parts: two of `cut_parts`, joined
    mask_logits = network.mask_decoder(tower, maps, box)           # (N, 1, 128, 128)
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        image_size, fused, tower, dilations = self.architecture = architecture
        self.encoder = Encoder(image_size, fused)
        self.head = Head(fused, tower, dilations)
        self.mask_decoder = MaskDecoder((tower + fused, *self.encoder.skip_channels))


def normalize_exposure(pixels: Tensor) -> Tensor:
    """Brighten dark images and stretch flat ones: (N, ...) floats in 0..255, in and out."""
    mean = pixels.mean((1, 2, 3), keepdim=True)
    centered = pixels - mean
    gain = (CONTRAST / (centered.abs().mean((1, 2, 3), keepdim=True) + 1)).clamp(1, MOST_GAIN)
    return (centered * gain + (mean + MID_GREY) / 2).clamp(0, 255)


def load_network(folder: Path, name: str) -> TrackingNetwork:
    """The network `name` ("small" or "large") of a model folder, in float32 and in evaluation mode."""
    with torch.device("meta"):  # draws no random numbers
        network = TrackingNetwork(ARCHITECTURES[name])
    network.load_state_dict(as_float32(load_file(folder / f"hybrid-{name}.safetensors")), assign=True)
    return network.eval()


def as_float32(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Stored weights, which are float16, in the type that they are run in."""
    return {key: tensor.float() if tensor.is_floating_point() else tensor for key, tensor in state.items()}
