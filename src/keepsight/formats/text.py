"""What the text formats share."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from keepsight.files import natural_key
from keepsight.geometry import Box
from keepsight.mask_contours import Points
from keepsight.result import TrackResult
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

Write = Callable[[TrackedFrame], None]
DECIMALS = 2  # of a pixel
UNLABELLED = "object"  # for tools that need a class


@contextmanager
def open_text(path: Path | None) -> Iterator[Callable[[str], None]]:
    """Writes UTF-8 at once, to standard output if there is no path. A full disk leaves no piece half done."""
    if path is None:
        yield _to_standard_output
        return
    with path.open("wb", buffering=0) as file:
        finished = 0

        def write(text: str) -> None:
            nonlocal finished
            rest = data = text.encode()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError as error:
                with suppress(OSError):  # a pipe cannot be truncated
                    file.truncate(finished)
                raise OSError(error.errno, error.strerror, str(path)) from None
            finished += len(data)

        yield write


def _to_standard_output(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def rounded(result: TrackResult) -> Box:
    """A user's own box keeps every digit."""
    return result.box if result.keyframe else Box(*(round(value, DECIMALS) for value in result.box))


def number(value: float, decimals: int | None = None) -> str:
    """The shortest text that reads back as `value`."""
    return repr(float(value if decimals is None else round(value, decimals)) + 0.0).removesuffix(".0")


def visible_part(result: TrackResult, source: Source) -> Box | None:
    """The box inside the frame, for labelling tools; None if the target is lost or wholly outside."""
    box = result.box.clipped(source.size)
    return box if result.present and box.area > 0 else None


def class_names(labels: Iterable[str]) -> list[str]:
    """The classes in order of name, so that their numbers do not depend on which target appears first."""
    return sorted({label or UNLABELLED for label in labels}, key=natural_key)


def in_stored_pixels(box: Box, source: Source) -> Box:
    """For tools that ignore the shape of a video's pixels."""
    return Box(*(value / stretch for value, stretch in zip(box, source.stretch * 2, strict=True)))


def in_cvat_pixels(box: Box, source: Source) -> Box:
    """CVAT applies a video's rotation, but neither its mirroring nor the shape of its pixels."""
    (x, y, width, height), (flip_x, flip_y) = box, source.mirrored
    x = max(source.size[0] - x - width, 0.0) if flip_x else x
    y = max(source.size[1] - y - height, 0.0) if flip_y else y
    return in_stored_pixels(Box(x, y, width, height), source)


def points_in_cvat_pixels(points: Points, source: Source) -> Points:
    """`in_cvat_pixels` for (N, 2) points."""
    return np.where(source.mirrored, source.size - points, points) / source.stretch


def box_from_cvat_pixels(box: Box, source: Source | None, mirrors: bool = True) -> Box:
    """The reverse of `in_cvat_pixels`; or without `mirrors`, of `in_stored_pixels`."""
    if source is None:
        return box
    x, y, width, height = (value * stretch for value, stretch in zip(box, source.stretch * 2, strict=True))
    x = source.size[0] - x - width if mirrors and source.mirrored[0] else x
    y = source.size[1] - y - height if mirrors and source.mirrored[1] else y
    return Box(x, y, width, height)


def points_from_cvat_pixels(points: Points, source: Source) -> Points:
    """The reverse of `points_in_cvat_pixels`."""
    shown = points * source.stretch
    return np.where(source.mirrored, source.size - shown, shown)
