"""Frames in, from files, folders, cameras, streams and arrays; overlays out."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from keepsight.features.picture import Frame
from keepsight.files import AnyPath
from keepsight.video.source import Source as Source
from keepsight.video.source import Video as Video
from keepsight.video.source import VideoFrame as VideoFrame

AnySource = Source | AnyPath | int | Iterable[Frame]
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")  # that can be written
DEFAULT_RATE = 30.0  # frames a second, for pictures that carry no times
DEFAULT_TIMEOUT = 10.0  # seconds of silence after which a stream counts as dead


def open_source(
    source: AnySource, *, fps: float | None = None, color: str = "rgb", timeout: float = DEFAULT_TIMEOUT
) -> Source:
    """A file, a folder of images, a camera (0 or "camera:0"), a URL, or any iterable of images.

    `fps` gives images their times, and `color` is the channel order of arrays.
    """
    if isinstance(source, Source):
        return source
    fps = DEFAULT_RATE if fps is None else fps
    for name, value in ("fps", fps), ("timeout", timeout):
        if not 0 < value <= 1e6:
            raise ValueError(f"{name} is {value}; expected a number above 0, up to a million")
    if isinstance(source, int):
        source = f"camera:{source}"
    if isinstance(source, str | os.PathLike):
        return _open_named(os.fspath(source), fps, timeout)

    from keepsight.video.images import ImageSequence, ImageStream

    if isinstance(source, np.ndarray) and (source.ndim < 3 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise ValueError(f"an array of shape {source.shape} is one image; expected frames x height x width")
    if isinstance(source, Sequence | np.ndarray):
        return ImageSequence(source, fps, color)
    if not isinstance(source, Iterable):
        raise ValueError(f"{source!r} is not a video; expected a path, a URL, a camera number or images")
    return ImageStream(source, fps, color)


def open_video(source: AnySource, *, fps: float | None = None, color: str = "rgb") -> Video:
    """`open_source` for callers that need to reach any frame."""
    video = open_source(source, fps=fps, color=color)
    if not isinstance(video, Video):
        video.close()
        raise ValueError(f"{video.name} can be read only once; expected a file or a folder of images")
    return video


def _open_named(name: str, fps: float, timeout: float) -> Source:
    path = Path(name).expanduser()
    if name and path.is_dir():
        from keepsight.video.images import ImageFolder

        return ImageFolder(path, fps)
    if path.is_file():
        from keepsight.video.file import VideoFile

        return VideoFile(path)
    if name and (path.exists() or re.match(r"camera:\d+$|[a-zA-Z][\w+.-]+://", name)):
        from keepsight.video.live import Stream

        return Stream(name, timeout)
    raise ValueError(
        f"there is no video at {name!r}; expected a file, a folder of images, a stream's URL or camera:0"
    )
