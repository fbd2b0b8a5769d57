"""The networks that the tracker calls. What they remember passes in and out, so it stays on the device."""

from pathlib import Path

import torch
from torch import Tensor, nn

from keepsight.trackers.hybrid.architectures import FORMAT_1_NETWORK
from keepsight.trackers.hybrid.networks.encoder import FeatureMaps
from keepsight.trackers.hybrid.networks.filter import Correlation, FilterOptimizer, filter_features
from keepsight.trackers.hybrid.networks.format_1 import load_encoder_and_head
from keepsight.trackers.hybrid.networks.head import Head, cut_parts, pad_to_window
from keepsight.trackers.hybrid.networks.mask_decoder import MaskDecoder
from keepsight.trackers.hybrid.networks.network import load_network, normalize_exposure
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, HIDDEN_SCALES, PARTS


class Search(nn.Module):
    """Looks for the target in one search image."""

    def __init__(self, encoder: nn.Module, head: Head) -> None:
        super().__init__()
        self.encoder, self.head, self.correlate = encoder, head, Correlation()

    def forward(
        self,
        pixels: Tensor,
        parts: Tensor,
        kernel: Tensor,
        scored: Tensor | None = None,
        kept: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """Score the cells.

        Args:
            pixels: (N, S, S, 3) uint8 RGB: the window, or its middle 12 x 12 cells.
            parts: (N, 128, 64), the first and then the recent parts.
            kernel: (N, 25, 64), the online filter.
            scored: (N, K), of which only the shape counts: the head scores the middle K x K cells, and the
                maps mean nothing elsewhere. Without it, all the image's cells are scored.
            kept: (N, K) to get the hidden maps, or (N, 0) to get them empty, which costs nothing.

        Returns:
            maps: (N, 6, 16, 16). Channel 0 is the IoU score, 1 the filter's response, and 2-5 the box as
                cx, cy, w, h in window units.
            embedding: (N, 64, 16, 16), which parts are cut from.
            features: (N, 64, 16, 16), which the filter is fitted to.
            With `kept`, four hidden maps follow, which are `Segment`'s inputs over the scored cells.
        """
        fused, skips = self.encoder(normalize_exposure(pixels.float()).permute(0, 3, 1, 2))
        embedding = self.head.embed(fused)
        cells = fused.shape[-1]
        rim = 0 if scored is None else (cells - scored.shape[1]) // 2

        def middle(x: Tensor, scale: int = 1) -> Tensor:
            return x[:, :, rim * scale : (cells - rim) * scale, rim * scale : (cells - rim) * scale]

        (logit, box, _, _), tower = self.head(middle(embedding), middle(fused), parts)
        embedding, features = pad_to_window(embedding), pad_to_window(filter_features(embedding))
        response = self.correlate(kernel, features.reshape(-1, EMBEDDING, CELLS**2, 1))
        response = response.view(-1, 1, CELLS, CELLS).clamp(0, 1)
        outputs = [torch.cat([logit.sigmoid(), response, box], 1), embedding, features]
        if kept is not None:
            for x, scale, start in zip(
                (tower, fused, *skips), HIDDEN_SCALES, (0, rim, rim, rim), strict=True
            ):
                span = slice(start * scale, (start + kept.shape[1]) * scale)
                outputs.append(x.permute(0, 2, 3, 1)[:, span, span])
        return tuple(outputs)


class Segment(nn.Module):
    """Marks the target in any H x W cells of a search image."""

    def __init__(self, decoder: MaskDecoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self, tower: Tensor, fused: Tensor, coarse: Tensor, fine: Tensor, box: Tensor
    ) -> tuple[Tensor]:
        """Gives (N, 8H, 8W) logits, one for each window unit.

        The hidden maps have their channels last: `tower` and `fused` are (N, H, W, C), `coarse` is
        (N, 2H, 2W, C) and `fine` (N, 4H, 4W, C). `box` is (N, 4), a centre and a size from their corner.
        """
        tower, fused, coarse, fine = (x.permute(0, 3, 1, 2) for x in (tower, fused, coarse, fine))
        return (self.decoder(tower, FeatureMaps(fused, (coarse, fine)), box)[:, 0],)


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
    network = load_network(folder, part.removesuffix("-mask"))
    if part.endswith("-mask"):
        return Segment(network.mask_decoder)
    return Search(network.encoder, network.head)
