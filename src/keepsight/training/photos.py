"""A folder of training photographs, with object masks beside them if it has any."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from keepsight.features.picture import Pixels

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}


def find_photos(folder: Path) -> list[Path]:
    """The images under `folder`, or under its `images` subfolder if it has one, in a fixed order."""
    root = folder / "images" if (folder / "images").is_dir() else folder
    photos = sorted(p for p in root.rglob("[!.]*") if p.suffix.lower() in IMAGE_SUFFIXES)
    if not photos:
        raise ValueError(f"found no images in {folder}; expected a folder of JPEG or PNG photographs")
    return photos


def photos_digest(photos: Sequence[Path]) -> str:
    """Changes with the photographs' names, order or contents, but not with where their folder is."""
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(os.fsencode(photo.name) + hashlib.sha256(photo.read_bytes()).digest())
    return digest.hexdigest()


def read_photo(path: Path, mode: str = "RGB") -> Pixels:
    try:
        with Image.open(path) as image:
            return np.asarray(ImageOps.exif_transpose(image).convert(mode))
    except OSError as error:
        raise ValueError(f"cannot read the image {path}; repair or remove it") from error
