"""A scene: three views of one target that differ as nearby frames do. Lengths are in crop pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

from keepsight.trackers.hybrid.window import CROP, TARGET
from keepsight.training.hybrid.canvas import Canvas, Placement, Vector, box_radius, inside, motion_blurred
from keepsight.training.hybrid.sprites import Matrix, Sprite, as_tensor, polar, random_linear, resized

SCENE_VIEWS = 3  # the first shows the target plainly, and so can give a tracker its template
SCENERY = 2.0  # the side of a scene's background, in crops
# Standard deviations for each view: the target's offset from the middle, and the window's log size errors.
OFFSETS = (6, 13.5, 20)
SIZE_ERRORS = (0.06, 0.2, 0.25)
ASPECT_ERRORS = (0.04, 0.14, 0.14)


@dataclass(frozen=True)
class Style:
    """How a clip's target moves and is labelled."""

    natural_share: float  # of the scenes that show it in its own surroundings, and not cut out
    bend: float  # the standard deviation of its non-rigid warp
    agility: float  # a factor on its change of pose from view to view
    trim: float  # 0..1: how far its box leaves out limbs and tails


class View(NamedTuple):
    """One search window, with its labels."""

    colors: Tensor  # (3, S, S) in 0..1
    mask: Tensor  # (S, S) in 0..1: what shows of the target
    box: Vector  # (4,): its centre and size, hidden parts included
    visible: float  # the share of it that shows
    size_error: Vector  # (2,): log of the width and height that the window assumed, over the true ones


class Scene:
    """Draws what the three views have in common, and then renders them."""

    def __init__(self, scenery: Tensor, pose: Matrix, style: Style, rng: Generator) -> None:
        """`scenery` is (3, SCENERY x S, SCENERY x S), for views of S pixels a side."""
        self._scenery, self._pose, self._style, self._rng = scenery, pose, style, rng
        self._side = round(scenery.shape[-1] / SCENERY)
        self.natural = rng.random() < style.natural_share
        self._fills_window = self.natural and rng.random() < 0.5
        self._warp = rng.normal(0, style.bend, (2, 9, 9))
        self._log_gain = rng.normal(0, 0.1) + rng.normal(0, 0.03, (3, 1, 1))
        self._camera_shake = rng.choice([4, 14, 24])
        self._distractor_angles = rng.uniform(0, 2 * np.pi, rng.choice(3, p=[0.35, 0.45, 0.2]))
        self._occluder_angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.45 else None
        self._occluder_is_wall = rng.random() < 0.35
        self._frame_edge = (int(rng.integers(4)), rng.uniform(18, 50)) if rng.random() < 0.2 else None

    def render(self, targets: Sequence[Sprite], distractor: Sprite, occluder: Sprite) -> list[View]:
        """One view of each of the SCENE_VIEWS `targets`."""
        return [self._view(number, target, distractor, occluder) for number, target in enumerate(targets)]

    def _view(self, number: int, target: Sprite, distractor: Sprite, occluder: Sprite) -> View:
        rng, agility = self._rng, self._style.agility
        center = CROP / 2 + rng.normal(0, OFFSETS[number], 2).clip(-46, 46)
        size_error = rng.normal(0, SIZE_ERRORS[number]) + rng.normal(0, ASPECT_ERRORS[number], 2)
        pose = random_linear(rng, 0.06 * agility, 0.025 * agility) @ self._pose
        canvas = self._background(center)
        layers, mask, box = self._target(
            canvas, target, Placement.of(target.outline, pose, center, size_error)
        )
        if number and not self.natural and rng.random() < 0.14:  # it moves fast against the background
            layers = motion_blurred(layers, 5.2 * canvas.zoom, rng)
        in_front = self.natural | (rng.random(len(self._distractor_angles)) < 0.3)

        self._add_distractors(canvas, distractor, self._distractor_angles[~in_front], center, size_error)
        if number < SCENE_VIEWS - 1 or rng.random() > 0.3:
            canvas.cover(layers[:3], layers[3])
            canvas.mask += mask
        self._add_distractors(canvas, distractor, self._distractor_angles[in_front], center, size_error)
        if number and self._occluder_angle is not None:
            self._occlude(canvas, occluder, center, polar(self._occluder_angle + rng.normal(0, 0.9)))
        if self._frame_edge:
            (is_far, axis), gap = divmod(self._frame_edge[0], 2), self._frame_edge[1]
            canvas.end_frame(axis, *((0, center[axis] + gap) if is_far else (center[axis] - gap, CROP)))
        visible = float(canvas.mask.sum() / mask.sum().clamp(min=1))
        return View(canvas.colors, canvas.mask, box, visible, size_error)

    def _background(self, center: Vector) -> Canvas:
        """The scenery, which moves with the target and a little on its own."""
        zoom, slack = self._side / CROP, self._scenery.shape[-1] - self._side
        offset = (center - CROP / 2 + self._rng.normal(0, self._camera_shake, 2)) * zoom
        left, top = (slack / 2 - offset).clip(0, slack).astype(int)
        return Canvas(self._scenery[:, top : top + self._side, left : left + self._side], zoom)

    def _target(self, canvas: Canvas, target: Sprite, placement: Placement) -> tuple[Tensor, Tensor, Vector]:
        """Its (4, S, S) colours and opacity, its (S, S) mask, and its box."""
        knots = as_tensor(self._warp + self._rng.normal(0, 0.55 * self._style.bend, self._warp.shape))
        warp = resized(interpolate(knots[None], 18, mode="bicubic")[0], (self._side, self._side))
        sources = placement.sources(canvas.places + warp.permute(1, 2, 0))
        layers, within = target.sampled(sources), inside(target, sources)
        cut_out = layers[3] * within
        if target.has_mask:
            mask, box = cut_out, _bounds(cut_out, canvas.zoom, self._style.trim, placement.box)
        else:
            mask, box = (box_radius(canvas.places, placement.box) < 1).float(), placement.box
        opacity = torch.ones_like(within) if self._fills_window else within if self.natural else cut_out
        colors = (layers[:3] * as_tensor(np.exp(self._log_gain))).clamp(max=1)
        return torch.cat([colors, canvas.feathered(opacity.maximum(mask))[None]]), mask, box

    def _add_distractors(
        self, canvas: Canvas, distractor: Sprite, angles: Vector, center: Vector, size_error: Vector
    ) -> None:
        rng = self._rng
        for angle in angles:
            place = center + polar(angle + rng.normal(0, 0.7)) * TARGET * rng.uniform(0.8, 1.8)
            pose = random_linear(rng, 0.1 * self._style.agility, 0.05) @ self._pose
            own_error = size_error + rng.normal(0, 0.12, 2)
            canvas.paste(distractor, Placement.of(distractor.outline, pose, place, own_error))

    def _occlude(self, canvas: Canvas, occluder: Sprite, center: Vector, outwards: Vector) -> None:
        rng = self._rng
        if self._occluder_is_wall:
            depth = (canvas.places - as_tensor(center)) @ as_tensor(outwards) - rng.normal(0, 0.28 * TARGET)
            canvas.cover(resized(occluder.background(), (self._side, self._side)), depth.clamp(0, 1))
        else:
            place = center + outwards * TARGET * rng.uniform(0.15, 0.8)
            pose, size_error = random_linear(rng, 1, 0.35), rng.normal(0, 0.25, 2)
            canvas.paste(occluder, Placement.of(occluder.outline, pose, place, size_error))


def _bounds(mask: Tensor, zoom: float, trim: float, whole: Vector) -> Vector:
    """A mask's centre and size, to a fraction of a pixel. Where the window cuts it off, `whole` counts."""
    box = whole.copy()
    for axis in (0, 1):
        mass = mask.sum(axis).numpy()
        if mass.any() and not mass[0] and not mass[-1]:
            filled = ((mass / mass.max() - 0.04 * trim) / (0.02 + 0.18 * trim)).clip(0, 1)
            low = (1 - np.maximum.accumulate(filled)).sum() / zoom
            high = np.maximum.accumulate(filled[::-1]).sum() / zoom
            box[axis], box[axis + 2] = (low + high) / 2, max(high - low, 2)
    return box
