"""Mask images, as data sets and labelling tools write them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from keepsight.video.image_files import opened_image

VOID = 255  # the palette index that DAVIS and Pascal VOC give to unlabelled pixels
WHITE = 250  # a grey mask that reaches this level is one object, perhaps with soft edges
SMALLEST_OBJECT = 16  # pixels


def read_objects(path: Path, size: tuple[int, int]) -> dict[int, NDArray[np.bool_]]:
    """The objects that a mask image marks.

    Args:
        path: A PNG in which black, or transparency, is the background.
        size: The width and height of the picture that it belongs to. A mask may be a scaled copy.

    Returns:
        A (height, width) array for each object, by a number that stays the same from frame to frame.

    Raises:
        ValueError: If the file cannot be read, or has another shape than the picture.
    """
    with opened_image(path) as file:  # in its own mode, since a palette's indices are the objects
        image = ImageOps.exif_transpose(file)
    if abs(image.width * size[1] / (image.height * size[0]) - 1) > 0.02:
        raise ValueError(
            f"the mask {path} is {image.width} x {image.height}, but its picture is {size[0]} x {size[1]}"
        )
    ids = _object_ids(image.resize(size, Image.Resampling.NEAREST))
    found, areas = np.unique(ids[ids > 0], return_counts=True)
    return {int(number): ids == number for number in found[areas >= SMALLEST_OBJECT]}


def _object_ids(image: Image.Image) -> NDArray[np.int32]:
    """(height, width): each pixel's object, or 0."""
    if image.getbands() == ("I",):
        return np.asarray(image, np.int32)
    if image.mode == "P" and (image.getpalette() or [])[:3] == [0, 0, 0]:
        indices = np.asarray(image, np.int32)
        return np.where(indices == VOID, 0, indices) if (indices % VOID).any() else indices
    red, green, blue, alpha = np.asarray(image.convert("RGBA"), np.int32).transpose(2, 0, 1)
    if alpha.min() < 128:
        return np.asarray(alpha >= 128, np.int32)
    if (red != green).any() or (red != blue).any():
        return np.asarray(red << 16 | green << 8 | blue, np.int32)
    return np.asarray(red >= 128 if red.max() >= WHITE else red, np.int32)
