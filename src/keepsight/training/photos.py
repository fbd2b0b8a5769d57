"""Finding and reading training photographs."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from keepsight.video.image_files import is_image
from keepsight.video.images import read_rgb

read_photo = read_rgb  # upright, as its masks are


def find_images(folder: Path) -> list[Path]:
    """The images under `folder`, or under its `images` subfolder if it has one, in a fixed order."""
    root = folder / "images" if (folder / "images").is_dir() else folder
    return sorted(filter(is_image, root.rglob("*")))


def find_photos(folder: Path) -> list[Path]:
    """As `find_images`, but a folder with no image raises a ValueError."""
    if not (photos := find_images(folder)):
        raise ValueError(f"found no images in {folder}; expected a folder of JPEG or PNG photographs")
    return photos


def photos_digest(photos: Sequence[Path]) -> str:
    """Changes with the photographs' names, order or contents, but not with where their folder is."""
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(os.fsencode(photo.name) + hashlib.sha256(photo.read_bytes()).digest())
    return digest.hexdigest()


def wordnet_id(photo: Path) -> int | None:
    """The class that a name such as `n01532829_1.jpg` gives, as ImageNet's names do."""
    found = re.match(r"n(\d{8})(?!\d)", photo.name)
    return int(found[1]) if found else None
