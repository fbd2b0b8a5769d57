"""The networks that the tracker calls. What they remember passes in and out, so it stays on the device."""

from pathlib import Path

import torch
from torch import Tensor, nn

from keepsight.trackers.hybrid.architectures import FORMAT_1_NETWORK
from keepsight.trackers.hybrid.networks.filter import Correlation, FilterOptimizer, filter_features
from keepsight.trackers.hybrid.networks.format_1 import load_encoder_and_head
from keepsight.trackers.hybrid.networks.head import Head, cut_parts, pad_to_window
from keepsight.trackers.hybrid.networks.network import load_network, normalize_exposure
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, PARTS


class Search(nn.Module):
    """Looks for the target in one search image."""

    def __init__(self, encoder: nn.Module, head: Head) -> None:
        super().__init__()
        self.encoder, self.head, self.correlate = encoder, head, Correlation()

    def forward(
        self, pixels: Tensor, parts: Tensor, kernel: Tensor, scored: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Score the cells.

        Args:
            pixels: (N, S, S, 3) uint8 RGB: the window, or its middle 12 x 12 cells.
            parts: (N, 128, 64), the first and then the recent parts.
            kernel: (N, 25, 64), the online filter.
            scored: (N, K), of which only the shape counts: the head scores the middle K x K cells, and the
                maps mean nothing elsewhere. Without it, all the image's cells are scored.

        Returns:
            maps: (N, 11, 16, 16). Channel 0 is the IoU score, 1 the filter's response, 2-5 and 6-9 the
                box and the carried box as cx, cy, w, h in window units, and 10 the size uncertainty.
            embedding: (N, 64, 16, 16), which parts are cut from.
            features: (N, 64, 16, 16), which the filter is fitted to.
        """
        fused = self.encoder(normalize_exposure(pixels.float()).permute(0, 3, 1, 2)).fused
        embedding = self.head.embed(fused)
        cells = fused.shape[-1]
        rim = 0 if scored is None else (cells - scored.shape[1]) // 2
        middle = (x[:, :, rim : cells - rim, rim : cells - rim] for x in (embedding, fused))
        (logit, box, carried_box, log_uncertainty), _ = self.head(*middle, parts)
        embedding, features = pad_to_window(embedding), pad_to_window(filter_features(embedding))
        response = self.correlate(kernel, features.reshape(-1, EMBEDDING, CELLS**2, 1))
        response = response.view(-1, 1, CELLS, CELLS).clamp(0, 1)
        maps = torch.cat([logit.sigmoid(), response, box, carried_box, log_uncertainty.exp()], 1)
        return maps, embedding, features


class PartsUpdate(nn.Module):
    """Moves the first and the recent parts towards the target's look in one search image."""

    def forward(self, parts: Tensor, embedding: Tensor, box: Tensor, rates: Tensor) -> tuple[Tensor]:
        """`box` (N, 4) is a centre and a size in window units; `rates` (N, 2) has one for each group."""
        old, new = parts.view(-1, 2, PARTS, EMBEDDING), cut_parts(embedding, box)[:, None]
        return ((old + (new - old) * rates[..., None, None]).view(-1, 2 * PARTS, EMBEDDING),)


def build(folder: Path, name: str) -> nn.Module:
    """The definition of the file `NAME.onnx` in a model folder."""
    part = name.removeprefix("hybrid-")
    if part == "parts":
        return PartsUpdate()
    if part == "filter":
        return FilterOptimizer()
    if part == FORMAT_1_NETWORK:
        return Search(*load_encoder_and_head(folder))
    network = load_network(folder, part)
    return Search(network.encoder, network.head)
