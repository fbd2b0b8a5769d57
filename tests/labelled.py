"""Made-up training data: photographs and videos whose masks and boxes are known."""

import numpy as np
from PIL import Image, ImageDraw
from scenes import frame, ground, sprite

from keepsight.geometry import Box
from keepsight.video.writer import VideoWriter

SIZE = (160, 120)


def box_at(index, target=0):
    return Box(10 + 2 * index, 12 + 56 * target, 40, 30)


def picture_at(index, targets=1, seed=0):
    return frame(ground(seed, SIZE), *((sprite(seed + n), box_at(index, n)) for n in range(targets)))


def mask_at(index, targets=1):
    """A palette image, as DAVIS 2017 has."""
    mask = Image.new("P", SIZE)
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    for target in range(targets):
        left, top, right, bottom = box_at(index, target).corners
        ImageDraw.Draw(mask).rounded_rectangle((left, top, right - 1, bottom - 1), 8, 1 + target)
    return mask


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path)


def write_photos(folder, count):
    for n in range(count):
        save(picture_at(n, seed=n), folder / "images" / f"n{n // 2:08}_{n}.jpg")
        save(mask_at(n), folder / "masks" / f"n{n // 2:08}_{n}.png")
    return folder


def write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path) as writer:
        for picture in frames:
            writer.write(picture)
    return path


def write_boxes(path, boxes):
    rows = ["frame,x,y,width,height", *(",".join(map(str, (n, *box))) for n, box in enumerate(boxes))]
    path.write_text("\n".join(rows))


def write_boxed_video(path, count=10):
    write_video(path, map(picture_at, range(count)))
    write_boxes(path.with_suffix(".csv"), map(box_at, range(count)))
    return path
