"""Adapting to the target on the first frame (Sec. 3.4.1). Shapes are named as in `networks`."""

import math
import zlib
from copy import deepcopy

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor, nn
from torch.fft import irfft2, rfft2

from keepsight.features.picture import Pixels
from keepsight.trackers.traca.filters import estimate_filters
from keepsight.trackers.traca.networks import AutoEncoder, TracaNetworks
from keepsight.trackers.traca.settings import TracaSettings

BLUR_VARIANCES = (0.5, 1.0, 1.5, 2.0)  # square pixels of the resized region


def augment(crop: Pixels) -> Pixels:
    """A (side, side, 3) crop -> (7, side, side, 3): itself, four blurred copies and two flipped ones."""
    blurred = [gaussian_filter(crop, math.sqrt(v), output=np.float32, axes=(0, 1)) for v in BLUR_VARIANCES]
    return np.stack([crop, *np.rint(blurred).astype(np.uint8), crop[:, ::-1], crop[::-1]])


def select_expert(networks: TracaNetworks, crop: Pixels, features: Tensor, selection: str) -> int:
    """The index of the expert that suits a target.

    Args:
        networks: The pre-trained networks.
        crop: The search area, as (side, side, 3) RGB.
        features: Its (1, C, S, S) raw features.
        selection: "context" asks the context network, "error" takes the least reconstruction error,
            and "random" hashes the crop.
    """
    if selection == "context":
        return int(networks.context(networks.context.pool(features)).argmax())
    if selection == "error":
        errors = [e.reconstruction_loss(e(features), features, multi_stage=False) for e in networks.experts]
        return int(torch.stack(errors).argmin())
    return zlib.crc32(crop.tobytes()) % len(networks.experts)  # arbitrary, yet repeatable


def orthogonality_loss(code: Tensor, label: Tensor, regularisation: float) -> Tensor:
    """Theta of Eq. 5: the mean squared cosine between the correlation filters of different channels.

    Args:
        code: (N, K, S, S) maps.
        label: The (S, S / 2 + 1) spectrum of the desired response.
        regularisation: The filters' lambda.
    """
    count, channels = code.shape[:2]
    spectra = estimate_filters(rfft2(code, norm="ortho"), label, regularisation)
    filters = irfft2(spectra, code.shape[2:], norm="ortho").flatten(2)
    products = filters @ filters.mT
    norms = products.diagonal(dim1=1, dim2=2) + 1e-5
    cosines: Tensor = products.square() / (norms[:, :, None] * norms[:, None, :])
    return cosines.triu(1).sum() / max(1, count * math.comb(channels, 2))


def adaptation_loss(expert: AutoEncoder, samples: Tensor, label: Tensor, settings: TracaSettings) -> Tensor:
    """Eq. 5: reconstruction plus orthogonality, for (N, C, S, S) `samples` and the spectrum `label`."""
    codes = expert(samples)
    loss = expert.reconstruction_loss(codes, samples, settings.multi_stage)
    for code in codes if settings.orthogonality else []:
        loss = loss + settings.orthogonality * orthogonality_loss(code, label, settings.regularisation)
    return loss


def fine_tune(expert: AutoEncoder, samples: Tensor, label: Tensor, settings: TracaSettings) -> AutoEncoder:
    """Minimise `adaptation_loss` by gradient descent, with the gradient's norm clipped to 1.

    Args:
        expert: The starting point, which is left unchanged.
        samples: The (7, C, S, S) raw features of the augmented crop.
        label: The (S, S / 2 + 1) spectrum of the desired response.
        settings: Gives the steps, the rate and the loss's weights.

    Returns:
        A tuned, frozen copy of `expert`.
    """
    with torch.inference_mode(False), torch.enable_grad():  # whatever mode the caller is in
        tuned, samples, label = deepcopy(expert).requires_grad_(), samples.clone(), label.clone()
        parameters = list(tuned.parameters())
        for _ in range(settings.tuning_steps):
            gradients = torch.autograd.grad(adaptation_loss(tuned, samples, label, settings), parameters)
            rate = settings.tuning_rate / torch.nn.utils.get_total_norm(gradients).clamp(min=1)
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter.detach().sub_(rate * gradient)
        return tuned.requires_grad_(False)


def foreground_ratios(code: Tensor, target_cells: tuple[float, float]) -> Tensor:
    """Eq. 6: the share of each channel's response that lies on the target, as (K,).

    Args:
        code: A (K, S, S) map with no negative values.
        target_cells: The width and height, in cells, of the target in its middle.
    """
    cells = code.shape[-1]
    distance = (torch.arange(cells, dtype=code.dtype, device=code.device) - cells // 2).abs()
    across, down = ((side / 2 + 0.5 - distance).clamp(0, 1) for side in target_cells)
    return (code * torch.outer(down, across)).sum((1, 2)) / (code.sum((1, 2)) + 1e-6)


def remove_background_channels(
    expert: AutoEncoder, features: Tensor, target_cells: tuple[float, float], count: int
) -> nn.Sequential:
    """Keep only the channels of the compressed map that respond most on the target.

    Args:
        expert: The fine-tuned auto-encoder.
        features: The first frame's (1, C, S, S) raw features.
        target_cells: The target's width and height, in cells.
        count: The most channels to keep, N_c.

    Returns:
        An encoder from (N, C, S, S) to (N, K, S, S).
    """
    code = expert(features)[-1][0]
    baseline = code.flatten(1).median(1).values[:, None, None]  # the biases keep each channel above zero
    ratios = foreground_ratios((code - baseline).abs(), target_cells)
    return expert.pruned_encoder(ratios.argsort(descending=True, stable=True)[:count])
