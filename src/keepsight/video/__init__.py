"""Decoding frames from files, folders, cameras, streams and arrays, and encoding them as video."""

import os
import re
from collections.abc import Iterable, Sequence
from math import isclose
from pathlib import Path

import numpy as np

from keepsight.features.picture import Frame
from keepsight.files import AnyPath, expand
from keepsight.video.source import Source as Source
from keepsight.video.source import Video as Video
from keepsight.video.source import VideoFrame as VideoFrame

AnySource = Source | AnyPath | int | Iterable[Frame]
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")  # that can be written
# By which videos are found in a folder. One that is named is opened whatever its suffix.
READABLE_SUFFIXES = (*VIDEO_SUFFIXES, ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # either byte order; classic and BigTIFF
DEFAULT_RATE = 30.0  # frames a second, for pictures that carry no times
DEFAULT_TIMEOUT = 10.0  # seconds of silence after which a stream counts as dead


def open_source(
    source: AnySource, *, fps: float | None = None, color: str = "rgb", timeout: float = DEFAULT_TIMEOUT
) -> Source:
    """Open anything that gives frames in order. Use the result in a `with` block, or close it.

    Args:
        source: A video file, a TIFF stack, a folder of images, a camera (0 or "camera:0"), a URL, "-" for
            standard input, or any iterable of images. A `Source` is returned as it is.
        fps: If given, frame n is timed at n / fps seconds. Otherwise a video keeps its own times, and
            images come 30 a second.
        color: The channel order of arrays, "rgb" or "bgr".
        timeout: Seconds of silence after which a stream counts as dead.

    Returns:
        A `Video` if any frame can be reached, and otherwise a `Source` that can be read once.

    Raises:
        ValueError: There is no such source, it cannot be decoded, or an argument is out of range.
    """
    for name, value in ("fps", fps), ("timeout", timeout):
        if value is not None and not 0 < value <= 1e6:
            raise ValueError(f"{name} is {value}; expected a number above 0, up to a million")
    if isinstance(source, Source):
        if fps is not None and not isclose(fps, source.rate):
            raise ValueError(
                f"fps is {fps:g}, but {source.name} is already open at {source.rate:g}; give fps to open it"
            )
        return source
    if isinstance(source, int):
        source = f"camera:{source}"
    if isinstance(source, str | os.PathLike):
        return _open_named(source, fps, timeout)

    from keepsight.video.images import ImageSequence, ImageStream

    if isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise ValueError(f"an array of shape {source.shape} is one image; expected frames x height x width")
    if isinstance(source, Sequence | np.ndarray):
        return ImageSequence(source, fps or DEFAULT_RATE, color)
    if not isinstance(source, Iterable):
        raise ValueError(f"{source!r} is not a video; expected a path, a URL, a camera number or images")
    return ImageStream(source, fps or DEFAULT_RATE, color)


def open_video(source: AnySource, *, fps: float | None = None, color: str = "rgb") -> Video:
    """Open a source in which any frame can be reached.

    Args:
        source: A video file, a TIFF stack, a folder of images, or a list or an array of images.
        fps: As for `open_source`.
        color: As for `open_source`.

    Raises:
        ValueError: As `open_source` does, and for a source that can be read only once.
    """
    video = open_source(source, fps=fps, color=color)
    if not isinstance(video, Video):
        video.close()
        raise ValueError(f"{video.name} can be read only once; expected a file or a folder of images")
    return video


def _open_named(source: AnyPath, fps: float | None, timeout: float) -> Source:
    name, path = os.fspath(source), expand(source)
    if name and source != "-" and (path.is_dir() or path.is_file()):
        return _open_stored(path, fps)
    is_address = source == "-" or re.match(r"camera:\d+$|[a-zA-Z][\w+.-]+://", name)
    if name and (is_address or path.exists()):
        from keepsight.video.live import Stream

        return Stream(name if is_address else str(path), timeout, fps)
    raise ValueError(
        f"there is no video at {name!r}; expected a file, a folder of images, a stream's URL or camera:0"
    )


def _open_stored(path: Path, fps: float | None) -> Video:
    if path.is_dir() or is_tiff(path):
        from keepsight.video.images import ImageFolder, TiffStack

        return (ImageFolder if path.is_dir() else TiffStack)(path, fps or DEFAULT_RATE)

    from keepsight.video.file import VideoFile

    return VideoFile(path, fps)


def is_tiff(path: Path) -> bool:
    """Whether the file begins as a TIFF does, whatever its name. False if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(4) in TIFF_SIGNATURES
    except OSError:
        return False
