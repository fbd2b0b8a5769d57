"""Made-up scenes for testing the trackers themselves: textured sprites on textured ground."""

import numpy as np
from PIL import Image, ImageDraw

from keepsight.geometry import Box

SIZE = (320, 240)


def ground(seed, size=SIZE):
    """Muted clutter."""
    rng = np.random.default_rng([seed, 1])
    image = Image.fromarray(rng.integers(70, 170, (6, 8, 3), np.uint8)).resize(size)
    pen = ImageDraw.Draw(image)
    for _ in range(size[0] * size[1] // 1200):
        box = Box.around(rng.uniform(0, size), rng.uniform(4, 30, 2))
        shade = rng.integers(60, 170) + rng.integers(-25, 25, 3)
        (pen.ellipse if rng.random() < 0.5 else pen.rectangle)(box.corners, tuple(shade.tolist()))
    return image


def sprite(seed):
    """A rounded tile with a vivid pattern of its own."""
    rng = np.random.default_rng([seed, 2])
    palette = [tuple(color) for color in rng.choice([15, 120, 240], (3, 3)).tolist()]
    image = Image.new("RGB", (96, 96), palette[0])
    pen = ImageDraw.Draw(image)
    for index in range(9):
        box = Box.around(rng.uniform(10, 86, 2), rng.uniform(14, 40, 2))
        (pen.ellipse if index % 2 else pen.rectangle)(box.corners, palette[1 + index % 2], "black", 2)
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, 95, 95), 24, 255)
    image.putalpha(mask)
    return image


def disc(color):
    image = Image.new("RGBA", (96, 96))
    ImageDraw.Draw(image).ellipse((0, 0, 95, 95), color)
    return image


def frame(backdrop, *placed):
    """An RGB array with each (sprite, box) drawn to a fraction of a pixel."""
    image = backdrop.copy()
    for picture, box in placed:
        left, top = int(np.floor(box.x)), int(np.floor(box.y))
        across, down = picture.width / box.width, picture.height / box.height
        mapping = across / 4, 0, (left - box.x) * across, 0, down / 4, (top - box.y) * down
        size = 4 * (int(box.width) + 2), 4 * (int(box.height) + 2)
        patch = picture.transform(size, Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR).reduce(4)
        image.paste(patch, (left, top), patch)
    return np.asarray(image)


def stroll(count, seed=0):
    """The frames and true boxes of a sprite that wanders."""
    backdrop, target = ground(seed), sprite(seed)
    boxes = [Box(130 + 60 * np.sin(t / 25), 100 + 30 * np.sin(t / 11), 44, 36) for t in range(count)]
    return [frame(backdrop, (target, box)) for box in boxes], boxes


def follow(tracker, frames, box):
    """The results for every frame after the first."""
    tracker.init(frames[0], box)
    return [tracker.update(picture) for picture in frames[1:]]
