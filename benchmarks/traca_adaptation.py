"""Whether choosing and fine-tuning an expert do their own jobs, on real targets, apart from tracking.

    python benchmarks/traca_adaptation.py OTB_FOLDER

Each auto-encoder is chosen or tuned on a target's first frame, and measured there and 50 frames later.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from keepsight.evaluation import load
from keepsight.features.model import Model
from keepsight.features.picture import ArrayPicture
from keepsight.geometry import Box
from keepsight.trackers.traca.adaptation import augment, fine_tune, orthogonality_loss, select_expert
from keepsight.trackers.traca.filters import FilterBank
from keepsight.trackers.traca.networks import STRIDE, AutoEncoder, load_networks
from keepsight.trackers.traca.settings import PRESETS

SETTINGS = PRESETS["default"]
LATER = 50  # frames


def explained(code: Tensor, by: Tensor) -> float:
    """The share of one (K, S, S) map's variance that a linear mix of another's channels gives."""
    target, source = (z.flatten(1).T.double() - z.mean((1, 2)) for z in (code, by))
    residual = target - source @ (torch.linalg.pinv(source) @ target)
    return float(1 - residual.square().sum() / target.square().sum())


def measure(network: AutoEncoder, chosen: AutoEncoder, views: Tensor, label: Tensor) -> list[float]:
    codes = [network(view) for view in views.split(1)]
    errors = [
        float(network.reconstruction_loss(z, x, False)) for z, x in zip(codes, views.split(1), strict=True)
    ]
    overlaps = [float(orthogonality_loss(z[-1], label, SETTINGS.regularisation)) for z in codes]
    return [*errors, *overlaps, explained(codes[1][-1][0], chosen(views[1:])[-1][0])]


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("otb", metavar="OTB_FOLDER")
    model, cells = Model(), SETTINGS.side // STRIDE
    networks = load_networks(model)
    label = torch.as_tensor(
        FilterBank(cells, SETTINGS.label_sigma * cells / SETTINGS.padding, SETTINGS).label
    )
    rows = defaultdict(list)
    for sequence in load(parser.parse_args(words).otb):
        first, later = (
            ArrayPicture(frame).crop(Box(*box).scaled(SETTINGS.padding), (SETTINGS.side,) * 2)
            for frame, box in islice(zip(sequence.frames, sequence.boxes, strict=True), 0, LATER + 1, LATER)
        )
        maps = networks.tap(model.network(networks.tap.backbone)(np.concatenate([augment(first), [later]])))
        samples, views = maps[:-1], maps[[0, -1]]
        chosen = networks.experts[select_expert(networks, first, views[:1], "context")]
        plain = replace(SETTINGS, orthogonality=0)
        groups = {
            "The other experts": [expert for expert in networks.experts if expert is not chosen],
            "The chosen expert": [chosen],
            "Fine-tuned without orthogonality": [fine_tune(chosen, samples, label, plain)],
            "Fine-tuned": [fine_tune(chosen, samples, label, SETTINGS)],
        }
        for name, group in groups.items():
            rows[name] += [measure(network, chosen, views, label) for network in group]
    print("| Auto-encoder | Error | Error later | Overlap | Overlap later | Shared with the chosen |")
    print("|---" * 6 + "|")
    for name, values in rows.items():
        print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in np.mean(values, axis=0)) + " |")


if __name__ == "__main__":
    main()
