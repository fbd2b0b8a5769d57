"""DAVIS's annotations: a folder with one indexed PNG for each frame."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from keepsight.formats.text import Write
from keepsight.outputs.pictures import save_picture
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

DAVIS_FILES = tuple("[0-9]" * digits + ".png" for digits in range(5, 9))
LARGEST_ID = 253  # 0 is the background, and 255 marks pixels that are not scored
# PASCAL VOC's colours: an index's bits are dealt to red, green and blue in turn, from the highest place down.
PALETTE = bytes(
    sum((index >> 3 * place + channel & 1) << 7 - place for place in range(3))
    for index in range(256)
    for channel in range(3)
)


@contextmanager
def davis_writer(folder: Path, source: Source) -> Iterator[Write]:
    """A pixel's index is its target's id plus 1."""

    def write(frame: TrackedFrame) -> None:
        indices = np.zeros(source.size[::-1], np.uint8)
        for result in frame.results:
            if result.id > LARGEST_ID:
                raise ValueError(
                    f"a target has the id {result.id}; DAVIS's pictures hold ids up to {LARGEST_ID}"
                )
            if result.present and not result.mask:
                raise ValueError(
                    f"target {result.id} has no mask on frame {frame.index}; track it with --masks"
                )
            if result.present and result.mask:
                left, top, right, bottom = result.mask.bounds
                indices[top:bottom, left:right][result.mask.patch()] = result.id + 1
        image = Image.fromarray(indices)
        image.putpalette(PALETTE)
        save_picture(image, folder / f"{frame.index:05d}.png", compress_type=zlib.Z_RLE)

    yield write
