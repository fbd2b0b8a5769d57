"""Figures on held-out photographs, which show whether the experts specialise and how much they differ."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import torch
from torch import Tensor

from keepsight.trackers.traca.networks import AutoEncoder
from keepsight.training.traca.features import Indices


@torch.no_grad()
def reconstruction_errors(
    base: AutoEncoder, experts: Sequence[AutoEncoder], maps: Tensor, chosen: Indices
) -> dict[str, float]:
    """Mean squared errors on (N, C, S, S) `maps`, each of which has its expert in `chosen`."""
    columns = [each.reconstruction_errors(each(maps), maps, multi_stage=False) for each in (*experts, base)]
    table = torch.stack(columns, 1).cpu().numpy()
    errors = {
        "base": table[:, -1],
        "chosen_expert": table[np.arange(len(table)), chosen],
        "random_expert": table[:, :-1],
    }
    return {name: round(float(values.mean()), 4) for name, values in errors.items()}


@torch.no_grad()
def expert_similarity(experts: Sequence[AutoEncoder], maps: Tensor) -> dict[str, float]:
    """How alike the experts' compressed maps of (N, C, S, S) `maps` are.

    Returns:
        `zero_outputs`, the share of outputs that a ReLU cuts off; near 0, an encoder is a linear map.
        With several experts also, as means over pairs: `channel_correlation`, between a channel and the
        other expert's closest one; and `shared_variance`, the share of a channel's variance that a linear
        mix of the other's explains. Reordering or mixing an expert's channels does not lower the last.
    """
    codes = torch.stack([expert(maps)[-1].transpose(0, 1).flatten(1) for expert in experts])
    figures = {"zero_outputs": float((codes == 0).float().mean())}
    if len(experts) > 1:
        table = codes.flatten(0, 1).double().corrcoef().nan_to_num().cpu().numpy()  # a dead channel gives 0
        blocks = table.reshape(*codes.shape[:2], *codes.shape[:2]).swapaxes(1, 2)
        pairs = [(blocks[a, b], blocks[b, b]) for a, b in permutations(range(len(experts)), 2)]
        figures["channel_correlation"] = float(np.mean([np.abs(cross).max(1) for cross, _ in pairs]))
        figures["shared_variance"] = float(
            np.mean([(cross @ np.linalg.pinv(own) * cross).sum(1) for cross, own in pairs])
        )
    return {name: round(value, 4) for name, value in figures.items()}
