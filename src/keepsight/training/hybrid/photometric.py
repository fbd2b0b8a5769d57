"""Augmentation that runs on the training device, anew each time that a clip is used."""

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

from keepsight.trackers.hybrid.window import CROP
from keepsight.training.hybrid.clips import VIEWS, Views
from keepsight.training.hybrid.scene import SCENE_VIEWS


class Random:
    """Random tensors with a row for each of `count` views. The global generators are left alone."""

    def __init__(self, count: int, device: torch.device, rng: Generator) -> None:
        self._count, self._device = count, device
        self._generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))

    def uniform(self, *shape: int, per: int = 1) -> Tensor:
        """(count, *shape) from 0 to 1, the same for each run of `per` views."""
        values = torch.rand((self._count // per, *shape), generator=self._generator, device=self._device)
        return values.repeat_interleave(per, 0)

    def normal(self, *shape: int, per: int = 1) -> Tensor:
        """(count, *shape) standard normal values, the same for each run of `per` views."""
        values = torch.randn((self._count // per, *shape), generator=self._generator, device=self._device)
        return values.repeat_interleave(per, 0)


def augmented(views: Views, random: Random) -> Views:
    """Half of the clips mirrored, and all of them in another light."""
    flip = random.uniform(per=VIEWS) < 0.5
    pixels, masks, boxes = views.pixels.clone(), views.masks.clone(), views.boxes.clone()
    pixels[flip], masks[flip], boxes[flip, 0] = (
        pixels[flip].flip(2),
        masks[flip].flip(2),
        CROP - boxes[flip, 0],
    )
    colors = _recorded(_relit(pixels.permute(0, 3, 1, 2).contiguous() / 255, random), random)
    pixels = (colors * 255).round().byte().permute(0, 2, 3, 1).contiguous()
    return views._replace(pixels=pixels, masks=masks, boxes=boxes)


def _relit(colors: Tensor, random: Random) -> Tensor:
    """(N, 3, S, S) in 0..1: another light for each scene, with shadows that move from view to view."""

    def normal(*shape: int) -> Tensor:
        return random.normal(*shape, per=SCENE_VIEWS)

    strength = 0.2 + 1.6 * random.uniform(1, 1, 1, per=SCENE_VIEWS) ** 2
    shadows = 0.14 * normal(1, 7, 7) + 0.06 * random.normal(1, 7, 7)
    log_gain = strength * (0.18 * normal(1, 1, 1) + 0.05 * normal(3, 1, 1) + shadows)
    haze = strength * 0.06 * normal(1, 1, 1)
    light = interpolate(log_gain.exp() * (1 - haze), colors.shape[-1], mode="bilinear")
    return torch.addcmul(haze, colors, light).clamp(0, 1)


def _recorded(colors: Tensor, random: Random) -> Tensor:
    """(N, 3, S, S) in 0..1, as a poor camera gives it: dark, grey, flat or noisy."""

    def per_scene() -> Tensor:
        return random.uniform(1, 1, 1, per=SCENE_VIEWS)

    def per_clip() -> Tensor:
        return random.uniform(1, 1, 1, per=VIEWS)

    dark = per_scene() < 0.12
    colors = colors ** (1 + dark * per_scene())
    grey = (per_clip() < 0.13) | (per_scene() < 0.03)  # the latter is a camera that switches to infrared
    fading = torch.where(grey, 1.0, 0.15 * random.normal(1, 1, 1, per=VIEWS))
    colors = colors.lerp(colors.mean(1, keepdim=True), fading)
    flat = (per_clip() < 0.3) * per_clip()
    contrast = (1 - 0.65 * flat) * (1 - dark * (0.2 + 0.55 * per_scene()))
    noise = interpolate(random.normal(1, CROP, CROP), colors.shape[-1], mode="bilinear")
    noise_level = -0.008 * (per_clip() + 1e-4).log()
    return torch.addcmul(noise * noise_level + 0.2 * flat, colors, contrast).clamp(0, 1)
