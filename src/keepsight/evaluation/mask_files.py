"""A target's masks in files: DAVIS's indexed images, and the run lengths that stored results keep."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from keepsight.mask import Mask
from keepsight.video.image_files import opened_image

Target = frozenset[int]  # the values of an image's pixels that belong to it
EVERYTHING = frozenset(range(1, 256))


@dataclass(frozen=True)
class MaskImages:
    """One target's masks, from an image for each frame, which is decoded each time that they are read."""

    paths: tuple[Path, ...]
    target: Target

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Mask]:
        return map(self.read, self.paths)

    def read(self, path: Path) -> Mask:
        """The target's mask in one of the images."""
        table = [value in self.target for value in range(256)]
        return Mask.from_array(np.asarray(read_labels(path).point(table)))


def read_labels(path: Path) -> Image.Image:
    """With one value a pixel: a palette's index, or else a grey level."""
    with opened_image(path) as image:
        return image.convert("P" if image.mode == "P" else "L")


def masks_text(masks: Iterable[Mask | None]) -> str:
    """A line for each frame: the mask's run lengths in COCO's order, or nothing."""
    return "".join(",".join(map(str, mask.run_lengths() if mask else ())) + "\n" for mask in masks)


def read_masks(path: Path, frame_size: tuple[int, int]) -> list[Mask | None]:
    """The reverse of `masks_text`. Raises a ValueError that names a line which holds no mask of this size."""
    masks: list[Mask | None] = []
    try:
        for line in path.read_text("utf-8-sig").splitlines():
            masks.append(Mask.from_run_lengths(map(int, line.split(",")), frame_size) if line else None)
    except ValueError:
        width, height = frame_size
        raise ValueError(
            f"{path} line {len(masks) + 1} is not the run lengths of a mask of {width} x {height}"
        ) from None
    return masks
