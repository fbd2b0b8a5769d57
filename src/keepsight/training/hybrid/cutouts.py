"""Objects, and parts of objects, cut from photographs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from scipy.ndimage import label
from torch import Tensor

from keepsight.geometry import Box
from keepsight.training.photos import read_photo

LONGEST_SIDE = 400  # pixels kept of a photograph
CACHED_PHOTOS = 3000


@dataclass(frozen=True)
class Cutout:
    """A shrunken photograph with the masks that say what to paste, and what the target is."""

    layers: Tensor  # (6, H, W) in 0..1: RGB; the object; the object with surroundings; the target
    outline: Tensor  # (N, 2): points of the target, in pixels from the picture's centre


class PhotoLibrary:
    def __init__(self, photos: Sequence[Path]) -> None:
        self._photos = photos
        self._classes: dict[str, list[int]] = defaultdict(list)
        for index, photo in enumerate(photos):
            self._classes[_class_of(photo)].append(index)
        self.load = lru_cache(CACHED_PHOTOS)(self._load)

    def any(self, rng: Generator) -> int:
        return int(rng.integers(len(self._photos)))

    def target(self, rng: Generator) -> int:
        """Upright objects, which are mostly people, are tracked more often than they are photographed."""
        while True:
            index = self.any(rng)
            box = object_box(self.load(index))
            if box.height > 1.3 * box.width or rng.random() < 0.45:
                return index

    def relative(self, index: int, rng: Generator) -> int | None:
        """Another photograph of the same WordNet class, if the names give one."""
        name = _class_of(self._photos[index])
        others = [other for other in self._classes[name] if other != index] if name else []
        return int(rng.choice(others)) if others else None

    def _load(self, index: int) -> Image.Image:
        """RGBA, with the object as alpha. Without a mask, the object is an ellipse in the middle."""
        path = self._photos[index]
        photo = Image.fromarray(read_photo(path))
        photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        mask_path = path.parents[1] / "masks" / f"{path.stem}.png"
        mask = Image.new("L", photo.size)
        if mask_path.exists():
            pieces, _ = label(
                np.asarray(Image.fromarray(read_photo(mask_path, "L")).resize(photo.size)) > 127
            )
            largest = 1 + np.bincount(pieces.ravel(), minlength=2)[1:].argmax()  # one object, not a group
            mask = Image.fromarray(np.uint8(255) * (pieces == largest))
        if np.count_nonzero(np.asarray(mask)) < 100:
            ImageDraw.Draw(mask).ellipse(Box(0, 0, *photo.size).scaled(0.6).corners, 255)
        photo.putalpha(mask)
        return photo


def _class_of(photo: Path) -> str:
    prefix = photo.stem.partition("_")[0]
    return prefix if prefix[:1] == "n" and prefix[1:].isdigit() else ""


def random_part(photo: Image.Image, rng: Generator) -> Box:
    """A piece of the object, often its top, where heads are; or else any piece of the picture."""
    whole = object_box(photo)
    rows, columns = np.nonzero(np.asarray(photo.getchannel("A"))[::2, ::2])
    side = max(16.0, float(np.sqrt(whole.area)) * rng.uniform(0.22, 0.62))
    size = side * np.exp(rng.normal(0, 0.2) * np.array([1, -1]))
    kind = rng.random()
    if kind < 0.15 or not rows.size:
        return Box.around(rng.uniform(0.25, 0.75, 2) * photo.size, size)
    if kind < 0.6:
        top = 2 * rows < whole.y + size[1] + 2
        if top.any():
            return Box.around((2 * np.median(columns[top]), whole.y + size[1] * rng.uniform(0.45, 0.7)), size)
    point = rng.integers(len(rows))
    return Box.around((2 * columns[point], 2 * rows[point]), size)


def object_box(photo: Image.Image) -> Box:
    left, top, right, bottom = photo.getchannel("A").getbbox() or (0, 0, *photo.size)
    return Box(left, top, right - left, bottom - top)


def cut_out(photo: Image.Image, side: float, part: Box | None = None) -> Cutout:
    """The photograph, resized so that its object (or `part`) has sides of about `side` pixels."""
    box = part or object_box(photo)
    scale = side / np.sqrt(box.area)
    size = max(4, round(photo.width * scale)), max(4, round(photo.height * scale))
    colors = photo.convert("RGB").resize(size, Image.Resampling.BILINEAR)
    mask = target = photo.getchannel("A").resize(size, Image.Resampling.BILINEAR)
    surroundings = Image.new("L", size)
    surroundings.paste(255, (2, 2, size[0] - 2, size[1] - 2))
    surroundings = surroundings.filter(ImageFilter.BoxBlur(2))
    if part:
        target = Image.new("L", size)
        ImageDraw.Draw(target).rounded_rectangle([edge * scale for edge in part.corners], side / 3, 255)
    planes = np.dstack(
        [np.asarray(p) for p in (colors, mask, ImageChops.lighter(surroundings, mask), target)]
    )
    layers = torch.from_numpy(planes).permute(2, 0, 1).contiguous().float() / 255
    layers[3] = torch.maximum(layers[3], layers[5])
    points = torch.nonzero(layers[5] >= 0.5 * layers[5].max()).flip(1)
    return Cutout(layers, points[:: 1 + len(points) // 200] + 0.5 - torch.tensor(size) / 2)
