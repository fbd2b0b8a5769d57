"""Names of files: what they mean, how they sort, and whether their contents have changed."""

import hashlib
import os
import re
from itertools import count
from pathlib import Path

AnyPath = str | os.PathLike[str]
# The files that count as frames in a folder of images
IMAGE_SUFFIXES = (".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


def expand(path: AnyPath) -> Path:
    """`path` with a leading `~` replaced by the home folder. An unknown `~name` stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on an unknown name)


def resolve(path: AnyPath) -> Path:
    """The absolute place that `path` means, after `~`, links and `..`, whether or not it exists."""
    return Path(os.path.realpath(expand(path)))


def free_name(path: Path) -> Path:
    """`path` if nothing is there, or else the first such of NAME-2.SUFFIX, NAME-3.SUFFIX and so on."""
    names = (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def natural_key(name: AnyPath) -> tuple[list[int | str], str]:
    """A sort key that puts `img2` before `img10`, whatever the letter case."""
    text = os.fspath(name)
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def contents_digest(*paths: Path) -> str:
    """Changes with the files' contents or order, but not with their names."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
