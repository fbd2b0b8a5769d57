"""Made-up clips: one target, seen in two scenes that stand for moments far apart in a video.

Each scene has its own pose, light and background, and three views that differ as nearby frames do.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate, normalize

from keepsight.geometry import Box
from keepsight.trackers.hybrid.window import CROP, TARGET, window_size
from keepsight.training.hybrid.cutouts import Cutout, PhotoLibrary, cut_out, object_box, random_part

SCENE_VIEWS = 3  # the first shows the target plainly, and so can give a tracker its parts
VIEWS = 2 * SCENE_VIEWS
OBJECT, SURROUNDINGS, TARGET_MASK = 3, 4, 5  # a cutout's layers


@dataclass(frozen=True)
class Clip:
    pixels: Tensor  # (VIEWS, CROP, CROP, 3) uint8
    boxes: Tensor  # (VIEWS, 4): centre x, centre y, width, height in crop pixels, hidden parts included
    visible: Tensor  # (VIEWS,): the share of the target that shows
    size_errors: Tensor  # (VIEWS, 2): log of the width and height that the window assumed, over the true ones
    recast: bool  # the second scene shows another object of the same class: an extreme change of view


def make_clip(library: PhotoLibrary, rng: Generator) -> Clip:
    resolution = int(rng.choice([CROP, 96, 72, 48], p=[0.55, 0.17, 0.18, 0.1]))  # small targets are soft
    side = 1.25 * TARGET * resolution / CROP
    index = library.target(rng)
    photo = library.load(index)
    part = random_part(photo, rng) if rng.random() < 0.38 else None
    targets = [cut_out(photo, side, part)] * 2
    relative = library.relative(index, rng)
    other = library.load(library.any(rng) if relative is None else relative)
    rival = cut_out(other, side, random_part(other, rng) if part else None)
    recast = relative is not None and part is None and rng.random() < 0.18
    if recast:
        targets[1], rival = rival, cut_out(library.load(library.any(rng)), side)
    elif rng.random() < 0.35:
        rival = _repainted(targets[0], rng)
    if not recast and rng.random() < 0.35:
        targets[1] = _turned(targets[0], side, rng)
    occluder = cut_out(library.load(library.any(rng)), side)

    lively = part is None and rng.random() < 0.2  # it tumbles, or folds like a book
    pose = _random_linear(rng, turn=0.1, stretch=0.45 if lively else 0.25)
    change = _random_linear(rng, *((1.2, 0.22) if lively else (0.2, 0.11)))
    change[:, 0] *= -1 if rng.random() < 0.2 else 1
    scenery = _scenery(library, resolution, rng)
    scenes = []
    for target, linear in zip(targets, (pose, change @ pose), strict=True):
        scenes.append(
            _Scene(rng, resolution, lively).film(scenery, target, linear, rival, occluder, part is not None)
        )
        scenery = _scenery(library, resolution, rng) if rng.random() < 0.6 else scenery
    pixels, boxes, visible, size_errors = (torch.cat(column) for column in zip(*scenes, strict=True))

    # People draw boxes loosely or tightly, but keep to one habit through a video.
    habit = torch.from_numpy(rng.normal(0, [0.04, 0.04, 0.085, 0.085])).float()
    boxes = torch.cat([boxes[:, :2] + habit[:2] * boxes[:, 2:], boxes[:, 2:] * habit[2:].exp()], 1)
    if rng.random() < 0.15:
        pixels = pixels.mean(1, keepdim=True).expand(-1, 3, -1, -1)
    pixels = pixels * rng.uniform(0.35, 1) + rng.uniform(0, 0.2) if rng.random() < 0.35 else pixels
    noise = torch.from_numpy(rng.random((VIEWS, 1, resolution, resolution), np.float32) - 0.5)
    pixels = pixels + noise * rng.exponential(0.02)
    if resolution != CROP:
        pixels = interpolate(pixels, (CROP, CROP), mode="bilinear")
    return Clip(
        (pixels.clamp(0, 1) * 255).byte().permute(0, 2, 3, 1).contiguous(),
        boxes,
        visible,
        size_errors - habit[2:],
        recast,
    )


class _Scene:
    """Three views, built up layer by layer. Places are in crop pixels from the crop's centre."""

    def __init__(self, rng: Generator, resolution: int, lively: bool) -> None:
        self._agility = 3.5 if lively else 1.0
        self._rng = rng
        self._resolution = resolution
        line = (torch.arange(resolution) + 0.5) * (CROP / resolution) - CROP / 2
        self._places = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1).repeat(SCENE_VIEWS, 1, 1, 1)

    def film(
        self, scenery: Tensor, target: Cutout, pose: Tensor, rival: Cutout, occluder: Cutout, is_part: bool
    ) -> tuple[Tensor, ...]:
        rng = self._rng
        centers = self._normal([[6], [13], [18]], (SCENE_VIEWS, 2)).clamp(-42, 42)
        if rng.random() < 0.25:  # the frame's edge, beyond which a crop repeats its last pixels
            axis, sign = int(rng.integers(2)), rng.choice([-1, 1])
            edge = (sign * centers[:, axis] + rng.uniform(18, 50))[:, None, None]
            self._places[..., axis] = sign * torch.minimum(sign * self._places[..., axis], edge)
        drift = centers + self._normal(rng.choice([4, 14, 24]), (SCENE_VIEWS, 2))
        grid = (self._places - drift[:, None, None]) / (0.7 * CROP)
        image = grid_sample(scenery.expand(SCENE_VIEWS, -1, -1, -1), grid, "bilinear", "reflection", False)

        natural = rng.random() < (0.65 if is_part else 0.33)
        rival_in_front = natural or rng.random() < 0.3
        size_errors = self._normal([[0.06], [0.19], [0.19]], (SCENE_VIEWS, 1)) + self._normal(
            [[0.04], [0.14], [0.14]], (SCENE_VIEWS, 2)
        )
        layer = self._place(target, pose, centers, size_errors, rng.choice([0.3, 1.2, 2.6]))
        boxes = _bounds(layer[:, TARGET_MASK]) * (CROP / self._resolution)
        shown = torch.tensor([1.0, 1.0, float(rng.random() > 0.35)])[:, None, None, None]
        alpha = layer[:, [SURROUNDINGS if natural else OBJECT]] * shown
        stack = [(self._lit(layer[:, :3], 0.5), alpha)]
        if rng.random() < 0.6:
            beside = centers + self._ring(TARGET * 0.9, TARGET * 1.7)
            layer_of_rival = self._place(rival, pose, beside, self._normal(0.15, (SCENE_VIEWS, 2)), 1.0)
            covers = layer_of_rival[:, [TARGET_MASK if is_part and rival_in_front else OBJECT]]
            stack.insert(rival_in_front, (layer_of_rival[:, :3], covers))
        if rng.random() < 0.45:
            over = centers + self._ring(TARGET * 0.15, TARGET * 0.8)
            cover = self._place(
                occluder, _random_linear(rng, 1, 0.35), over, self._normal(0.25, (SCENE_VIEWS, 2)), 0
            )
            if rng.random() < 0.35:  # a wall or a book, with a straight edge
                outwards = normalize(over - centers + self._normal(3, (1, 2)))
                depth = ((self._places - centers[:, None, None]) * outwards[:, None, None]).sum(-1)
                cover[:, OBJECT] = (depth - self._normal(0.25 * TARGET, (SCENE_VIEWS, 1, 1))).clamp(0, 1)
                cover[:, :3] = image.flip(2, 3).roll(int(rng.integers(3)), 1)
            cover[0] = 0
            stack.append((cover[:, :3], cover[:, [OBJECT]]))

        showing = torch.zeros_like(alpha)
        for colors, opacity in stack:
            image = torch.lerp(image, colors, opacity)
            showing = layer[:, [TARGET_MASK]] * shown if opacity is alpha else showing * (1 - opacity)
        visible = showing.sum((1, 2, 3)) / layer[:, TARGET_MASK].sum((1, 2)).clamp(min=1)
        image = self._lit(image, 1.0)
        if rng.random() < 0.15:  # the lights go down
            image = image ** rng.uniform(1, 2) * rng.uniform(0.25, 0.8)
        return self._shaken(image), boxes, visible, size_errors

    def _place(
        self, cutout: Cutout, pose: Tensor, centers: Tensor, size_errors: Tensor, bend: float
    ) -> Tensor:
        """The cutout's layers as a search window would show them, had it misjudged the log size."""
        inverses, origins = [], []
        for error in size_errors.exp():
            linear = _random_linear(self._rng, 0.06 * self._agility, 0.025 * self._agility) @ pose
            low, high = torch.aminmax(cutout.outline @ linear.T, dim=0)
            zoom = CROP / torch.tensor(window_size(*((high - low + 2) * error).tolist()))
            inverses.append(torch.linalg.inv(zoom[:, None] * linear).T)
            origins.append((high + low) / 2 * zoom)
        places = self._places + (torch.stack(origins) - centers)[:, None, None]
        if bend:
            knots = self._normal(bend, (1, 2, 11, 11)) + self._normal(0.55 * bend, (SCENE_VIEWS, 2, 11, 11))
            places += interpolate(knots, self._resolution, mode="bilinear").permute(0, 2, 3, 1)
        to_grid = torch.stack(inverses) * 2 / torch.tensor(cutout.layers.shape[:0:-1])
        grid = (places.flatten(1, 2) @ to_grid).view_as(places)
        return grid_sample(cutout.layers.expand(SCENE_VIEWS, -1, -1, -1), grid, align_corners=False)

    def _lit(self, colors: Tensor, strength: float) -> Tensor:
        """Another light for the scene, a little different in each view, with shadows."""
        strength *= self._rng.choice([0.4, 1.0, 1.8])
        gain = self._normal(0.18, (1, 1, 1, 1)) + self._normal(0.05, (1, 3, 1, 1))
        gain = gain + self._normal(0.14, (1, 1, 7, 7)) + self._normal(0.06, (SCENE_VIEWS, 1, 7, 7))
        haze = strength * self._rng.normal(0, 0.06)
        light = interpolate((strength * gain).exp() * (1 - haze), self._resolution, mode="bilinear")
        return torch.clamp(colors * light + haze, 0, 1)

    def _shaken(self, image: Tensor) -> Tensor:
        for view in np.flatnonzero(self._rng.random(SCENE_VIEWS) < [0.06, 0.22, 0.22]):
            path = np.linspace(-1, 1, 7)[:, None] * self._rng.normal(0, 2.5 * self._resolution / CROP, 2)
            image[view] = torch.stack(
                [image[view].roll(s, (1, 2)) for s in path.round().astype(int).tolist()]
            ).mean(0)
        return image

    def _ring(self, nearest: float, farthest: float) -> Tensor:
        angle = self._rng.uniform(0, 2 * np.pi) + self._rng.normal(0, 0.9, SCENE_VIEWS)
        radius = self._rng.uniform(nearest, farthest, (SCENE_VIEWS, 1))
        return torch.from_numpy(np.stack([np.cos(angle), np.sin(angle)], 1) * radius).float()

    def _normal(self, spread: float | list[list[float]] | list[list[int]], shape: tuple[int, ...]) -> Tensor:
        return torch.from_numpy(self._rng.normal(0, spread, shape)).float()


def _random_linear(rng: Generator, turn: float, stretch: float) -> Tensor:
    angle, (wide, shear) = rng.normal(0, turn), rng.normal(0, [stretch, stretch / 2])
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return torch.from_numpy(rotation @ [[np.exp(wide), shear], [0, np.exp(-wide)]]).float()


def _scenery(library: PhotoLibrary, resolution: int, rng: Generator) -> Tensor:
    """(1, 3, H, W): a photograph with bystanders pasted on it, so that being pasted marks no target."""
    side = int(1.4 * resolution)
    backdrop = library.load(library.any(rng)).convert("RGB")
    piece = Box(0, 0, *backdrop.size)
    if rng.random() < 0.15:  # plain, like sky or water
        piece = Box(0, 0, *(rng.uniform(0.02, 0.3) * np.array(piece.size)))
    scenery = backdrop.resize((side, side), Image.Resampling.BILINEAR, piece.corners)
    if rng.random() < 0.3:  # busy, like a crowd
        tile = scenery.reduce(2)
        for corner in np.ndindex(2, 2):
            scenery.paste(tile, (corner[0] * tile.width, corner[1] * tile.height))
            tile = library.load(library.any(rng)).convert("RGB").resize(tile.size, Image.Resampling.BOX)
    for _ in range(rng.integers(5)):
        photo = library.load(library.any(rng))
        box = object_box(photo)
        scale = TARGET * resolution / CROP * rng.uniform(0.6, 1.6) / np.sqrt(box.area)
        size = 1 + int(box.width * scale), 1 + int(box.height * scale)
        bystander = photo.resize(size, Image.Resampling.BILINEAR, box.corners)
        scenery.paste(bystander, tuple(rng.integers(0, int(0.8 * side), 2).tolist()), bystander)
    return torch.from_numpy(np.array(scenery)).permute(2, 0, 1)[None].contiguous().float() / 255


def _repainted(cutout: Cutout, rng: Generator) -> Cutout:
    """A twin in other colours and shades, as a rival player is."""
    layers = cutout.layers.clone()
    colors = layers[rng.permutation(3).tolist()]
    shades = torch.from_numpy(
        rng.uniform(-1, 1, (1, 3, 1, 1)) * 0.25 + rng.uniform(-1, 1, (1, 1, 5, 5)) * 0.45
    )
    layers[:3] = (colors + interpolate(shades.float(), colors.shape[1:], mode="bilinear")[0]).clamp(0, 1)
    return Cutout(layers, cutout.outline)


def _turned(cutout: Cutout, side: float, rng: Generator) -> Cutout:
    """The same outline with another face on one side of it, as when an object turns round."""
    layers = cutout.layers.clone()
    size = torch.tensor(layers.shape[:0:-1])
    center = cutout.outline.mean(0)
    places = torch.stack(
        torch.meshgrid(*(torch.arange(n) + 0.5 - n / 2 for n in size.tolist()), indexing="xy"), -1
    )
    grid = ((places - center) @ _random_linear(rng, turn=2, stretch=0.2) * 0.6 + center) * 2 / size
    other_face = grid_sample(layers[None, :3], grid[None], padding_mode="border", align_corners=False)[0]
    across = (places - center) @ normalize(torch.from_numpy(rng.normal(size=2)).float(), dim=0) / side
    layers[:3] = layers[:3].lerp(
        other_face, (6 * (across - rng.uniform(-0.3, 0.1))).clamp(0, 1) * layers[TARGET_MASK]
    )
    return Cutout(layers, cutout.outline)


def _bounds(masks: Tensor) -> Tensor:
    """(N, 4) centres and sizes, to a fraction of a pixel, leaving out thin limbs and tails."""
    edges = []
    for axis in (1, 2):
        mass = masks.sum(axis)
        filled = ((mass / mass.amax(1, keepdim=True).clamp(min=1e-3) - 0.04) / 0.2).clamp(0, 1)
        low = (1 - filled.cummax(1).values).sum(1)
        edges.append(torch.stack([low, filled.flip(1).cummax(1).values.sum(1)]))
    low, high = torch.stack(edges, -1)
    return torch.cat([(low + high) / 2, (high - low).clamp(min=2)], 1)
