"""Training the experts and the context network together, which the paper names as its future work."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from keepsight.trackers.traca.networks import AutoEncoder, ContextNetwork
from keepsight.training.traca.autoencoders import corrupted, random_patches, training_losses
from keepsight.training.traca.settings import TracaTraining

BALANCE = 0.1  # the weight of the loss that keeps every expert in use


class Mixture(nn.Module):
    """The experts, with the context network as their gate (Jacobs et al., 1991)."""

    def __init__(self, experts: Sequence[AutoEncoder], context: ContextNetwork) -> None:
        super().__init__()
        self.experts, self.context = tuple(experts), context
        for index, expert in enumerate(self.experts):
            self.add_module(f"expert{index}", expert)


def mixture_loss(
    mixture: Mixture, features: Tensor, settings: TracaTraining, random: np.random.Generator
) -> Tensor:
    """The loss that the context network's choice of expert can expect on (N, C, S, S) `features`.

    An expert thus learns from the photographs that it is chosen for, and the context network learns to
    choose the expert with the least loss, whatever the photograph's cluster was.
    """
    patches = random_patches(features, settings.patch, random)
    noisy = corrupted(patches, settings, random)
    losses = torch.stack([training_losses(each, noisy, patches, settings) for each in mixture.experts], 1)
    shares = mixture.context(mixture.context.pool(features)).softmax(1)
    expected = (shares * losses).sum(1).mean() / losses.detach().mean()
    usage = shares.mean(0)
    imbalance = torch.special.xlogy(usage, usage + 1e-9).sum() + math.log(len(usage))
    loss: Tensor = expected + BALANCE * imbalance
    return loss
