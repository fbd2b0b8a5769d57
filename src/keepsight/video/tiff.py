"""The frames of a TIFF file: plain pages, or an ImageJ or OME stack."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffPageSeries

from keepsight.extras import require
from keepsight.video import forks
from keepsight.video.orientation import oriented
from keepsight.video.source import DamagedImageError, check_size

# What tifffile decodes without the imagecodecs package, and what Pillow decodes
TIFFFILE_CODECS = (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA)
PILLOW_CODECS = tuple(
    COMPRESSION[name]
    for name in ("LZW", "PACKBITS", "JPEG", "OJPEG", "ZSTD", "CCITTRLE", "CCITT_T4", "CCITT_T6")
)
PLAIN_COLORS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)


class TiffFrames:
    """Several threads may read at once. After a close or a fork, it opens the file again.

    Args:
        path: The file.
        alone: Whether to ignore the other files of an OME series to which it belongs.

    Attributes:
        count: How many frames there are. Up to three channels on separate pages make one frame.
        left_out: How many pages have another size than the first, and are not marked as thumbnails.
        is_cut_short: Whether the file ends before its last page.

    Raises:
        ValueError: The file is damaged, is too large, or has more axes than one for time.
        MissingExtraError: Its compression needs the `tiff` extra.
    """

    def __init__(self, path: Path, alone: bool = False) -> None:
        self._path, self._alone, self._lock = path, alone, threading.Lock()
        self._file: _OpenTiff | None = _OpenTiff(path, alone)
        self.count, self.left_out = len(self._file.planes), self._file.left_out
        self.is_cut_short = self._file.is_cut_short
        forks.watch(self)

    def read(self, index: int) -> NDArray[Any]:
        """One frame, upright: RGB if it has 8 bits, and else grey or RGB in its own type."""
        with self._lock:
            self._file = self._file or _OpenTiff(self._path, self._alone)
            planes = [self._file.read(plane) for plane in self._file.planes[index].tolist()]
        if len(planes) > 1:
            channels = [plane[..., 0] for plane in planes]
            return np.dstack([*channels, np.full_like(channels[0], channels[0].min())][:3])
        pixels = planes[0][..., :3] if planes[0].shape[2] >= 3 else planes[0][..., :1]
        return pixels.repeat(3, 2) if pixels.shape[2] == 1 and pixels.dtype == np.uint8 else pixels

    def close(self) -> None:
        """Close the file. A later read opens it again."""
        with self._lock:
            if self._file is not None:
                self._file.resources.close()
            self._file = None

    def after_fork(self) -> None:
        """Let go of the parent's file."""
        self._file, self._lock = None, threading.Lock()


class _OpenTiff:
    """`planes` is (frames, channels), and numbers the pages that make each frame."""

    def __init__(self, path: Path, alone: bool) -> None:
        self._path = path
        with ExitStack() as stack:
            try:
                self._tiff = stack.enter_context(TiffFile(path))
                if alone and len(self._tiff.pages) == 1:
                    self._tiff.is_ome = False
                main, *others = self._tiff.series
                self.is_cut_short = _ends_early(self._tiff)
            except Exception as error:  # a parser of damaged bytes may raise anything
                raise DamagedImageError(f"{path} cannot be read as a TIFF file ({error})") from error
            self._first = first = main.keyframe
            check_size((first.imagewidth, first.imagelength), str(path))
            others = [series for series in others if not series.keyframe.is_reduced]
            alike = [series for series in others if series.keyframe.shape == first.shape]
            self.left_out = sum(len(series) for series in others if series.keyframe.shape != first.shape)
            self._arrange(main, alike)
            self._pillow = stack.enter_context(Image.open(path)) if self._needs_pillow() else None
            self.resources = stack.pop_all()

    def read(self, plane: int) -> NDArray[Any]:
        """(height, width, samples), upright."""
        first = self._first
        try:
            if self._pillow is not None:
                self._pillow.seek(self._pages[plane].index)
                is_deep_grey = first.bitspersample > 8 and first.samplesperpixel == 1
                return np.atleast_3d(
                    np.asarray(self._pillow if is_deep_grey else self._pillow.convert("RGB"))
                )
            if self._data_offset is None:
                pixels = self._pages[plane].asarray(maxworkers=1)
            else:
                dtype, offset = (
                    self._tiff.byteorder + self._type_code,
                    self._data_offset + plane * first.nbytes,
                )
                pixels = self._tiff.filehandle.read_array(dtype, first.size, offset)
            pixels = pixels.reshape(first.shape)
        except Exception as error:
            raise DamagedImageError(f"page {plane} of {self._path} cannot be decoded ({error})") from error
        pixels = np.moveaxis(pixels, 0, -1) if first.axes == "SYX" else np.atleast_3d(pixels)
        if first.photometric == PHOTOMETRIC.MINISWHITE:
            pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
        return oriented(pixels, first.tags.valueof("Orientation", 1))

    def _arrange(self, main: TiffPageSeries, alike: list[TiffPageSeries]) -> None:
        self._pages: Sequence[Any] = main
        self._type_code = main.dtype.char
        self._data_offset = None if main.is_multifile else main.dataoffset  # ImageJ may list only one page
        count = main.size // self._first.size
        axes = [
            (name, n) for name, n in zip(main.axes, main.shape, strict=True) if name not in "YXS" and n > 1
        ]
        if alike and main.kind == "ome" and count > 1:
            axes = [("R", 1 + len(alike)), *axes]
        elif alike:  # pages that were written one at a time
            pages = (page for series in (main, *alike) for page in series if page is not None)
            self._pages, self._data_offset = sorted(pages, key=lambda page: page.index), None
            axes = [("I", len(self._pages))]
        elif prod(n for _, n in axes) != count:
            axes = [("I", count)]
        self.planes = _frames_by_channels(axes, self._path)

    def _needs_pillow(self) -> bool:
        """Pillow has more codecs and colour models than tifffile alone, but keeps only 8 bits of a colour."""
        first = self._first
        bits, codec = first.bitspersample, first.compression
        is_simple = codec in TIFFFILE_CODECS and first.predictor in (1, 2) and bits in (8, 16, 32, 64)
        if not is_simple and find_spec("imagecodecs") is None:
            fits_pillow = bits <= 8 or (first.samplesperpixel == 1 and bits <= 32)
            if not fits_pillow or codec not in TIFFFILE_CODECS + PILLOW_CODECS:
                require("imagecodecs", "tiff", f"the compression of {self._path}")
            return True
        return bits < 8 or first.photometric not in PLAIN_COLORS


def _frames_by_channels(axes: list[tuple[str, int]], path: Path) -> NDArray[np.intp]:
    planes = np.arange(prod(n for _, n in axes)).reshape([n for _, n in axes])
    channel = next((place for place, (name, n) in enumerate(axes) if name == "C" and n <= 3), None)
    planes = planes[..., None] if channel is None else np.moveaxis(planes, channel, -1)
    if planes.ndim > 2:
        sizes = " x ".join(f"{TIFF.AXES_NAMES.get(name, name)} {n}" for name, n in axes)
        raise ValueError(
            f"{path} has the axes {sizes}; expected one axis of frames, with up to 3 channels, "
            "so save one slice or a projection of it"
        )
    return planes.reshape(-1, planes.shape[-1])


def _ends_early(tiff: TiffFile) -> bool:
    """Each page points to the next, and the last holds zero."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))
