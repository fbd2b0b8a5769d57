"""Training the context-aware network (Sec. 3.2), and the sheet of what it learned (Fig. 6)."""

import io
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import cross_entropy
from tqdm import trange

from keepsight.files import write_bytes
from keepsight.trackers.traca.networks import ContextNetwork
from keepsight.training.traca.features import square_photo
from keepsight.training.traca.settings import TracaTraining

SHEET_ROWS = 5
TILE = 128  # pixels
CAPTION = 20


def train_context(
    pooled: Tensor, groups: Tensor, settings: TracaTraining, random: np.random.Generator
) -> ContextNetwork:
    """Train the context network on Eq. 2, by stochastic gradient descent.

    Args:
        pooled: (N, 9 C), from `ContextNetwork.pool`.
        groups: (N,), the index of each photograph's expert.
        settings: Gives the network's size and the schedule.
        random: Draws the first weights and the batches.
    """
    state = {}
    for layer, (inputs, outputs) in enumerate(
        pairwise((pooled.shape[1], settings.context_width, settings.experts))
    ):
        state[f"{layer}.weight"] = pooled.new_tensor(random.normal(0, inputs**-0.5, (outputs, inputs)))
        state[f"{layer}.bias"] = pooled.new_zeros(outputs)
    network = ContextNetwork.from_state(state).requires_grad_()
    optimizer = torch.optim.SGD(network.parameters(), settings.context_rate, 0.9, weight_decay=5e-4)
    batches = math.ceil(len(groups) / settings.context_batch)
    for _ in trange(settings.context_epochs, desc="traca: context network", unit="epoch"):
        for batch in torch.as_tensor(random.permutation(len(groups))).tensor_split(batches):
            optimizer.zero_grad()
            cross_entropy(network(pooled[batch]), groups[batch]).backward()
            optimizer.step()
    return network


def write_sheet(photos: Sequence[Path], scores: Tensor, path: Path) -> None:
    """Write a JPEG to `path`, with a column for each expert of its top `photos` by (N, N_e) `scores`."""
    best = scores.log_softmax(1).topk(min(SHEET_ROWS, len(photos)), dim=0).indices.T.tolist()
    sheet = Image.new("RGB", (len(best) * (TILE + 4), CAPTION + len(best[0]) * TILE), "white")
    for expert, column in enumerate(best):
        left = expert * (TILE + 4) + 2
        ImageDraw.Draw(sheet).text((left, 4), f"expert {expert}", "black")
        for row, photo in enumerate(column):
            sheet.paste(Image.fromarray(square_photo(photos[photo], TILE)), (left, CAPTION + row * TILE))
    sheet.save(file := io.BytesIO(), "JPEG", quality=90)
    write_bytes(path, file.getvalue())
