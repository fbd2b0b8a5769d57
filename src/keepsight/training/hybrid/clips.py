"""Training clips: one target in two scenes, which stand for moments far apart in a video.

The target is an object in a photograph, a part of one, an object in a real video, or a drawn shape.
Light, colour and noise are added later, on the training device: see `photometric`.
"""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from keepsight.trackers.hybrid.window import CROP, TARGET
from keepsight.training.hybrid import sprites
from keepsight.training.hybrid.canvas import Canvas, Placement, motion_blurred
from keepsight.training.hybrid.library import Library
from keepsight.training.hybrid.samples import Sample, Track
from keepsight.training.hybrid.scene import SCENE_VIEWS, SCENERY, Scene, Style, View
from keepsight.training.hybrid.sprites import Matrix, Sprite, as_tensor, random_linear, resized

VIEWS = 2 * SCENE_VIEWS
SHAPE_SHARE = 0.06  # of the clips
PHOTO_PARTS = 0.35  # the share of a photograph's clips that follow a part of its object
VIDEO_PARTS = 0.15  # the same for a video, where there are no photographs to take parts from
NEARBY = 6  # frames: the largest gap between two views of a scene
SCENES_APART = 60  # samples: the largest gap between the two scenes of a real video
ANY_VIDEO = -1  # the identity of every object in a video, since two videos may show the same one
Kind = Literal["object", "part", "video", "shape"]


class Views(NamedTuple):
    """N labelled views: those of one clip, or of several clips one after another."""

    pixels: Tensor  # (N, S, S, 3) uint8, RGB
    masks: Tensor  # (N, CROP, CROP) uint8: what shows of the target, from 0 to 255
    boxes: Tensor  # (N, 4): centre x, centre y, width, height in crop pixels, hidden parts included
    visible: Tensor  # (N,): the share of the target that shows
    size_errors: Tensor  # (N, 2): log of the width and height that the window assumed, over the true ones
    mask_weights: Tensor  # (N,): how far the mask is to be trusted; 0 where there is none
    recast: Tensor  # (N,) bool: the second scene shows another object of the class, as an extreme change
    identities: Tensor  # (N,) int64: views with different numbers are sure to show different targets

    @classmethod
    def joined(cls, clips: Sequence["Views"]) -> "Views":
        """The views of all the clips, in order."""
        return cls(*(torch.cat(column) for column in zip(*clips, strict=True)))

    def to(self, device: str) -> "Views":
        """A copy on `device`."""
        return Views(*(tensor.to(device, copy=True) for tensor in self))


@dataclass(frozen=True)
class ClipMaker(torch.utils.data.Dataset[Views]):
    """An endless series of clips. Clip number n depends only on n and on these fields."""

    library: Library
    image_size: int  # S, in pixels
    video_share: float  # of the clips, where the library has photographs too
    seed: tuple[int, ...]

    def __getitem__(self, number: int) -> Views:
        return _Clip(self, np.random.default_rng([*self.seed, number])).render()


class _Clip:
    """Draws a clip's kind and cast, and then renders it."""

    def __init__(self, maker: ClipMaker, rng: Generator) -> None:
        self._library, self._side, self._rng = maker.library, maker.image_size, rng
        self._sprite_size = 1.4 * TARGET * self._side / CROP
        self._kind, self._track = self._choose(maker.video_share)
        self._relative = self._library.relative(self._track, rng)
        is_relative_masked = self._relative is not None and self._relative.samples[0].mask is not None
        self._recast = self._kind == "object" and is_relative_masked and rng.random() < 0.1

    def render(self) -> Views:
        rng, kind = self._rng, self._kind
        targets = self._targets()
        distractor = self._distractor(targets[0])
        style = self._style(targets[0])
        plain = rng.random() < (0.6 if kind == "shape" else 0.13)
        scenery = self._scenery(plain)
        views: list[View] = []
        mask_weights: list[float] = []
        for first, pose in zip((0, SCENE_VIEWS), self._poses(style.agility), strict=True):
            if first and rng.random() < 0.55:
                scenery = self._scenery(plain and rng.random() < 0.7)
            scene = Scene(scenery, pose, style, rng)
            views += scene.render(targets[first : first + SCENE_VIEWS], distractor, self._bystander())
            mask_weights += [self._mask_weight(targets[0], scene.natural)] * SCENE_VIEWS
        colors, masks, boxes, visible, size_errors = zip(*views, strict=True)

        # People draw boxes loosely or tightly, but keep to one habit through a video.
        habit = as_tensor(
            rng.normal(0, [0.04, 0.04, 0.085, 0.085]) * rng.choice([0.3, 1, 1.5], p=[0.35, 0.5, 0.15])
        )
        return Views(
            _degraded(colors, rng),
            _as_bytes(adaptive_avg_pool2d(torch.stack(masks), CROP)),
            perturbed(as_tensor(boxes), habit[None]),
            as_tensor(visible),
            as_tensor(size_errors) - habit[2:],
            as_tensor(mask_weights),
            torch.full((VIEWS,), self._recast),
            torch.full((VIEWS,), self._identity()),
        )

    def _choose(self, video_share: float) -> tuple[Kind, Track]:
        """Videos take their share from the photographs' objects and parts, or all of it if there are none."""
        rng, library = self._rng, self._library
        if rng.random() < SHAPE_SHARE:
            return "shape", library.choose(rng, video=False)
        track = library.choose(rng, video=rng.random() < video_share / (1 - SHAPE_SHARE))
        if track.video is not None:
            return "video" if library.photos or rng.random() > VIDEO_PARTS else "part", track
        is_part = track.samples[0].mask is None or rng.random() < PHOTO_PARTS
        return "part" if is_part else "object", track

    def _identity(self) -> int:
        if self._kind == "shape":
            return int(self._rng.integers(2**62))
        return ANY_VIDEO if self._track.video is not None else zlib.crc32(self._track.samples[0].colors)

    def _targets(self) -> list[Sprite]:
        """The sprite that each view shows."""
        if self._kind == "video":
            return [sample.sprite(self._sprite_size) for sample in _frames(self._track.samples, self._rng)]
        first = later = self._of_kind(self._track)
        if self._recast and self._relative:
            later = self._of_kind(self._relative)
        elif self._rng.random() < 0.35:
            later = sprites.turned(first, self._rng)
        return [first] * SCENE_VIEWS + [later] * SCENE_VIEWS

    def _distractor(self, target: Sprite) -> Sprite:
        """Something like the target that is surely not the target."""
        if self._recast:
            return self._bystander()
        other = self._relative or self._library.other_photo(self._track, self._rng)
        if other is None or self._rng.random() < 0.3:
            return sprites.repainted(target, self._rng)
        return self._of_kind(other)

    def _of_kind(self, track: Track) -> Sprite:
        if self._kind == "shape":
            return self._shape()
        if self._kind == "part":
            return sprites.random_part(self._sprite(track, 2), self._rng)
        return self._sprite(track)

    def _sprite(self, track: Track, detail: float = 1) -> Sprite:
        return track.samples[self._rng.integers(len(track.samples))].sprite(detail * self._sprite_size)

    def _shape(self) -> Sprite:
        return sprites.random_shape(self._backdrop(), self._sprite_size, self._rng)

    def _bystander(self) -> Sprite:
        photo = self._library.other_photo(self._track, self._rng)
        return self._sprite(photo) if photo else self._shape()

    def _backdrop(self, detail: float = 1) -> Tensor:
        """(3, H, W): a picture that does not show the target."""
        if photo := self._library.other_photo(self._track, self._rng):
            return self._sprite(photo, detail).layers[:3]
        track = self._library.choose(self._rng, video=True)
        return self._sprite(self._track if track.video == self._track.video else track, detail).background()

    def _scenery(self, plain: bool) -> Tensor:
        """A backdrop with bystanders pasted on it, so that being pasted marks no target."""
        rng, side = self._rng, round(SCENERY * self._side)
        if not plain and rng.random() < 0.4:  # busy, like a crowd
            tiles = [resized(self._backdrop(), (side // 2, side // 2)) for _ in range(4)]
            backdrop = torch.cat([torch.cat(tiles[:2], 2), torch.cat(tiles[2:], 2)], 1)
        else:
            backdrop = self._backdrop(2)
        if plain:  # like sky, water or a laboratory dish
            rows, columns = 1 + (rng.uniform(0.02, 0.3, 2) * backdrop.shape[1:]).astype(int)
            backdrop = backdrop[:, :rows, :columns]
        canvas = Canvas(resized(backdrop, (side, side)), self._side / CROP)
        for _ in range(rng.integers(2 if plain else 5)):
            bystander, place = self._bystander(), CROP * (SCENERY / 2 + rng.uniform(-0.75, 0.75, 2))
            pose, size_error = random_linear(rng, 0.2, 0.1), rng.normal(0, 0.3, 1)
            canvas.paste(bystander, Placement.of(bystander.outline, pose, place, size_error))
        return canvas.colors

    def _style(self, target: Sprite) -> Style:
        rng, kind = self._rng, self._kind
        natural_share, bends = {
            "object": (0.35, [0.3, 1.2, 2.6]),
            "part": (0.65, [0.6]),
            "video": (0.7 if target.has_mask else 1, [0.25]),  # a box cannot be cut out
            "shape": (0, [0.0, 1.0]),
        }[kind]
        tumbles = rng.random() < (0.08 if kind == "video" else 0.22)
        trim = rng.choice([0, 0.5, 1], p=[0.5, 0.25, 0.25])
        return Style(natural_share, rng.choice(bends), 3.5 if tumbles else 1, trim)

    def _poses(self, agility: float) -> tuple[Matrix, Matrix]:
        """The target's pose in each scene. A real video has changes of its own."""
        if agility > 1:
            spreads = (0.6, 0.4), (1.5, 0.25)
        else:
            spreads = ((0.05, 0.08), (0.08, 0.05)) if self._kind == "video" else ((0.1, 0.2), (0.2, 0.12))
        pose, change = (random_linear(self._rng, *spread) for spread in spreads)
        change[:, 0] *= -1 if self._rng.random() < 0.2 else 1
        return pose, change @ pose

    def _mask_weight(self, target: Sprite, natural: bool) -> float:
        """A cut-out is too easy to find the edge of, and the masks of videos are often coarse."""
        if not (target.has_mask and self._library.has_masks):
            return 0
        return (0.4 if self._kind == "video" else 1) * (1 if natural or self._kind == "shape" else 0.4)


def perturbed(boxes: Tensor, errors: Tensor) -> Tensor:
    """(N, 4) centres and sizes, moved by (N, 4) `errors`: shifts in box sides, and changes of log size."""
    return torch.cat([boxes[:, :2] + errors[:, :2] * boxes[:, 2:], boxes[:, 2:] * errors[:, 2:].exp()], 1)


def _frames(samples: Sequence[Sample], rng: Generator) -> list[Sample]:
    """Two runs of nearby frames, forwards or backwards. Where the next is not nearby, a frame repeats."""
    samples = samples[:: rng.choice([-1, 1])]
    first = int(rng.integers(len(samples)))
    second = int(rng.integers(max(0, first - SCENES_APART), min(len(samples), first + SCENES_APART)))
    chosen = []
    for place in first, second:
        for _ in range(SCENE_VIEWS):
            chosen.append(samples[place])
            place += place + 1 < len(samples) and abs(samples[place + 1].frame - chosen[-1].frame) <= NEARBY
    return chosen


def _degraded(views: Sequence[Tensor], rng: Generator) -> Tensor:
    """(3, S, S) views as (N, S, S, 3) uint8. Small targets are soft, cameras shake, video is compressed."""
    side = views[0].shape[-1]
    resolution = min(side, rng.choice([256, 192, 128, 96, 64, 44], p=[0.33, 0.15, 0.2, 0.14, 0.12, 0.06]))
    quality = int(rng.integers(25, 85)) if rng.random() < 0.4 else None
    degraded = []
    for number, view in enumerate(views):
        if resolution < side:
            view = interpolate(view[None], int(resolution), mode="bilinear", antialias=True)[0]
        if rng.random() < (0.2 if number % SCENE_VIEWS else 0.05):
            view = motion_blurred(view, 0.02 * resolution, rng)
        image = Image.fromarray(_as_bytes(view).permute(1, 2, 0).numpy())
        if quality:
            image.save(file := io.BytesIO(), "JPEG", quality=quality)
            image = Image.open(file)
        degraded.append(np.asarray(image.resize((side, side), Image.Resampling.BILINEAR)))
    return torch.from_numpy(np.stack(degraded))


def _as_bytes(values: Tensor) -> Tensor:
    return (values * 255 + 0.5).clamp_(0, 255).byte()
