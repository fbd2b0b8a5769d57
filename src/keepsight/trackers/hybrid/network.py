"""The tracker's three networks. What they remember passes in and out, so it stays on the device."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from keepsight.features import backbone
from keepsight.trackers.hybrid.filter import Correlation, FilterLesson
from keepsight.trackers.hybrid.head import Head, cut_parts, expose
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, PARTS


class Search(nn.Module):
    """Looks for the target in one crop."""

    def __init__(self, trunk: nn.Module, head: Head) -> None:
        super().__init__()
        self.trunk, self.head, self.correlate = trunk, head, Correlation()

    def forward(self, pixels: Tensor, parts: Tensor, kernel: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gives (N, 11, CELLS, CELLS): two scores, two boxes and a doubt; then what can be learned."""
        embedding, appearance = self.head.describe(self.trunk(expose(pixels)))
        logit, box, carried_box, log_doubt = self.head.locate(embedding, appearance, parts)
        features = embedding - embedding.mean((2, 3), keepdim=True)
        response = self.correlate(kernel, features.view(-1, EMBEDDING, CELLS**2, 1)).view(-1, 1, CELLS, CELLS)
        maps = torch.cat([logit.sigmoid(), response.clamp(0, 1), box, carried_box, log_doubt.exp()], 1)
        return maps, embedding, features


class PartsLesson(nn.Module):
    """Moves the first and the recent parts towards the target's look in one crop."""

    def forward(self, parts: Tensor, embedding: Tensor, box: Tensor, rates: Tensor) -> tuple[Tensor]:
        """`box` (N, 4) is a centre and a size in crop pixels; `rates` is (N, 2)."""
        old, new = parts.view(-1, 2, PARTS, EMBEDDING), cut_parts(embedding, box)[:, None]
        return ((old + (new - old) * rates[..., None, None]).view(-1, 2 * PARTS, EMBEDDING),)


def build(folder: Path, name: str) -> nn.Module:
    if name == "hybrid-parts":
        return PartsLesson()
    if name == "hybrid-filter":
        return FilterLesson()
    weights = {
        key: tensor.float() if tensor.is_floating_point() else tensor
        for key, tensor in load_file(folder / "hybrid.safetensors").items()
    }
    with torch.device("meta"):  # draws no random numbers
        head = Head([weights[f"{layer}.0.weight"].shape[1] for layer in ("fine", "middle", "deep")])
    head.load_state_dict(weights, assign=True)
    return Search(backbone.build(folder, "backbone-3"), head)
