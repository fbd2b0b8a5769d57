"""A clip drawn on the spot: a balloon drifts behind a mountain, out of sight, and rises again."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from keepsight.features.picture import Pixels
from keepsight.geometry import Box

SIZE = (640, 360)
FRAMES = 210
PAN = 160  # pixels that the camera moves
FINE = 3  # shapes are drawn this many times too large, for smooth edges
HIDDEN = 0.25  # a balloon that shows less than this counts as absent
Color = tuple[int, int, int]


def demo_clip() -> Iterator[tuple[Pixels, Box | None]]:
    """Each RGB frame, with the red balloon's true box, or None while it is hidden."""
    rng = np.random.default_rng(7)
    width, height = SIZE[0] + PAN, SIZE[1]
    backdrop = sky(width, height, rng)
    backdrop.alpha_composite(
        ridge_layer([0, 150, 330, 600, width], [270, 225, 265, 215, 260], (112, 138, 168), rng)
    )
    mountain = ridge_layer([0, 240, 370, 440, 550, width], [350, 305, 85, 105, 300, 340], (74, 104, 88), rng)
    target = _balloon((214, 48, 49), (253, 216, 90))
    others = _balloon((52, 110, 200), (235, 240, 245)), _balloon((60, 160, 110), (30, 70, 80))
    for index in range(FRAMES):
        t = index / (FRAMES - 1)
        scene = backdrop.copy()
        scene.alpha_composite(placed(others[0], Box(290 - 110 * t, 30 + 12 * t, 34, 48), scene.size))
        scene.alpha_composite(placed(others[1], Box(600 + 130 * t, 190 - 20 * t, 40, 56), scene.size))
        center = 110 + 560 * t, 110 + 105 * np.sin(np.pi * t) ** 2 + 5 * np.sin(17 * t)
        box = Box.around(center, np.array([44, 62]) * (1 + 0.45 * t))
        balloon = placed(target, box, scene.size)
        covered = np.average(np.asarray(mountain.getchannel("A")), weights=np.asarray(balloon)[..., 3]) / 255
        scene.alpha_composite(balloon)
        scene.alpha_composite(mountain)
        left = round(PAN * t)
        frame = np.asarray(scene.crop((left, 0, left + SIZE[0], height)).convert("RGB"))
        yield frame, box._replace(x=box.x - left) if 1 - covered > HIDDEN else None


def _mottle(width: int, height: int, grain: int, rng: Generator) -> np.ndarray:
    """(height, width, 1) noise at several scales, of about unit spread."""
    octaves = (
        rng.normal(0, 0.6**n, (2 + (height << n) // grain, 2 + (width << n) // grain)) for n in range(4)
    )
    layers = [np.asarray(Image.fromarray(o.astype(np.float32)).resize((width, height))) for o in octaves]
    mottle: np.ndarray = np.sum(layers, 0)[..., None]
    return mottle


def _opaque(colors: np.ndarray) -> Image.Image:
    return Image.fromarray(colors.clip(0, 255).astype(np.uint8)).convert("RGBA")


def sky(width: int, height: int, rng: Generator) -> Image.Image:
    """An opaque sky with clouds."""
    blue = np.linspace((104, 160, 222), (240, 228, 214), height)[:, None]
    clouds = (_mottle(width, height, 110, rng) * 0.45).clip(0, 0.85)
    return _opaque(blue + (255 - blue) * clouds)


def ridge_layer(xs: list[int], ys: list[int], color: Color, rng: Generator) -> Image.Image:
    """A transparent layer with land below the line through `xs` and `ys`."""
    width, height = xs[-1], SIZE[1]
    crest = np.interp(np.arange(width), xs, ys) + 5 * _mottle(width, 1, 40, rng).ravel()
    ridge = _opaque(color * (1 + 0.07 * _mottle(width, height, 30, rng)))
    below = (np.arange(height)[:, None] - crest).clip(0, 1)
    ridge.putalpha(Image.fromarray((255 * below).astype(np.uint8)))
    return ridge


def _balloon(first: Color, second: Color) -> Image.Image:
    width, height = 50 * FINE, 70 * FINE
    balloon = Image.new("RGBA", (width, height), (*first, 0))
    pen = ImageDraw.Draw(balloon)
    down = np.linspace(0, 1, 40)
    girth = np.sqrt(1 - (1 - 1.9 * down).clip(0) ** 2 * 0.999) * (
        1 - 0.75 * ((down - 0.5) / 0.5).clip(0) ** 1.7
    )
    for stripe, reach in enumerate((0.5, 0.41, 0.27, 0.1)):
        outline = [((0.5 + side * reach * girth) * width, down * 0.8 * height) for side in (-1, 1)]
        points = np.concatenate([np.transpose(outline[0]), np.transpose(outline[1])[::-1]])
        pen.polygon(points.ravel().tolist(), second if stripe % 2 else first)
    for side in (-1, 1):
        pen.line(
            [((0.5 + side * 0.12) * width, 0.8 * height), ((0.5 + side * 0.08) * width, height)], "black", 2
        )
    pen.rectangle((0.4 * width, 0.89 * height, 0.6 * width, height), (120, 80, 45))
    return balloon.filter(ImageFilter.BoxBlur(1))


def placed(sprite: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
    """A transparent layer with `sprite` over `box`, to a fraction of a pixel."""
    left, top = int(box.x), int(box.y)
    across, down = sprite.width / box.width, sprite.height / box.height
    mapping = across, 0, (left - box.x) * across, 0, down, (top - box.y) * down
    patch_size = int(box.width) + 2, int(box.height) + 2
    layer = Image.new("RGBA", size)
    layer.paste(
        sprite.transform(patch_size, Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR), (left, top)
    )
    return layer
