"""Finding image files, and reading them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile

from keepsight.files import IMAGE_SUFFIXES, natural_key
from keepsight.video import is_tiff
from keepsight.video.orientation import oriented
from keepsight.video.source import DamagedImageError, check_size

TIFF_SUFFIXES = (".tif", ".tiff")


def is_image(path: Path) -> bool:
    """Whether the name is that of an image, and is not hidden."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def image_files(folder: Path) -> list[Path]:
    """The folder's images that are not hidden, in natural order, so that img2 comes before img10."""
    images = filter(is_image, folder.iterdir())
    return sorted(filter(Path.is_file, images), key=lambda path: (natural_key(path.stem)[0], path.name))


def read_image(path: Path, upright: bool = True) -> NDArray[Any]:
    """Decode one image file.

    Args:
        path: The file.
        upright: Whether to turn it as its EXIF orientation says. A TIFF is always turned.

    Returns:
        (height, width, 3) RGB bytes. A deeper image keeps its type, and may be grey.

    Raises:
        DamagedImageError: The file cannot be read or decoded.
        ValueError: It is too large, or is a stack of several images.
    """
    if path.suffix.lower() in TIFF_SUFFIXES and is_tiff(path):
        return _read_tiff(path)
    with opened_image(path) as image:
        if image.format == "PNG" and image.tile[0][3] in ("RGB;16B", "RGBA;16B"):
            pixels = _read_deep_png(path)
        else:
            as_it_is = image.mode == "RGB" or image.getbands() in (("I",), ("F",))
            pixels = np.asarray(image if as_it_is else image.convert("RGB"))
        return oriented(pixels, image.getexif().get(ExifTags.Base.Orientation, 1)) if upright else pixels


@contextmanager
def opened_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    """The file in Pillow, in its own mode, as a mask needs. The block raises as `read_image` does."""
    try:
        with Image.open(path) as image:
            check_size(image.size, str(path))
            yield image
    except Image.DecompressionBombError:
        raise ValueError(f"{path} has more pixels than the limit; scale it down") from None
    except (OSError, SyntaxError) as error:  # Pillow raises the latter for a broken PNG
        raise DamagedImageError(f"{path} cannot be decoded ({error})") from error


def _read_tiff(path: Path) -> NDArray[Any]:
    from keepsight.video.tiff import TiffFrames

    with closing(TiffFrames(path, alone=True)) as frames:
        if frames.count > 1:
            raise ValueError(
                f"{path} is a stack of {frames.count} frames; track it on its own, not its folder"
            )
        return frames.read(0)


def _read_deep_png(path: Path) -> NDArray[Any]:
    """Pillow keeps only the top 8 bits of a colour, and a 12-bit camera hardly uses those."""
    import av

    try:
        return (
            av.CodecContext.create("png", "r")
            .decode(av.Packet(path.read_bytes()))[0]
            .to_ndarray(format="rgb48le")
        )
    except (av.FFmpegError, IndexError) as error:
        raise OSError(error) from error
