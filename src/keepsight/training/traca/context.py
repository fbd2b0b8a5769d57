"""Training the context-aware network (Sec. 3.2), and the sheet of what it learned (Fig. 6)."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn.functional import cross_entropy
from tqdm import trange

from keepsight.files import write_bytes
from keepsight.trackers.traca.networks import ContextNetwork, Layer
from keepsight.training.traca.features import square_photo
from keepsight.training.traca.settings import TracaTraining

SHEET_ROWS = 5
TILE = 128  # pixels
CAPTION = 20


def train_context(
    summaries: Tensor, groups: Tensor, settings: TracaTraining, random: np.random.Generator
) -> ContextNetwork:
    """Eq. 2, by stochastic gradient descent on fc5 and fc6."""

    def layer(outputs: int, inputs: int) -> Layer:
        weight = summaries.new_tensor(random.normal(0, inputs**-0.5, (outputs, inputs)))
        return Layer(weight.requires_grad_(), summaries.new_zeros(outputs).requires_grad_())

    width = settings.context_width
    network = ContextNetwork(layer(width, summaries.shape[1]), layer(settings.experts, width))
    optimiser = torch.optim.SGD([*network.fc5, *network.fc6], settings.context_rate, 0.9, weight_decay=5e-4)
    batches = math.ceil(len(groups) / settings.context_batch)
    for _ in trange(settings.context_epochs, desc="traca: context network", unit="epoch"):
        for batch in torch.as_tensor(random.permutation(len(groups))).tensor_split(batches):
            optimiser.zero_grad()
            cross_entropy(network.scores(summaries[batch]), groups[batch]).backward()
            optimiser.step()
    return network


def write_sheet(photos: Sequence[Path], scores: Tensor, path: Path) -> None:
    """A column for each expert, of the photographs that (N, N_e) `scores` give to it most surely."""
    best = scores.log_softmax(1).topk(min(SHEET_ROWS, len(photos)), dim=0).indices.T.tolist()
    sheet = Image.new("RGB", (len(best) * (TILE + 4), CAPTION + len(best[0]) * TILE), "white")
    for expert, column in enumerate(best):
        left = expert * (TILE + 4) + 2
        ImageDraw.Draw(sheet).text((left, 4), f"expert {expert}", "black")
        for row, photo in enumerate(column):
            sheet.paste(Image.fromarray(square_photo(photos[photo], TILE)), (left, CAPTION + row * TILE))
    sheet.save(file := io.BytesIO(), "JPEG", quality=90)
    write_bytes(path, file.getvalue())
