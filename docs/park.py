"""Draws park.mp4, the clip of jobs.md: a skater rolls by, and a ball bounces under Earth's gravity.

python docs/park.py [FILE]
"""

import sys
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from keepsight.demo import SIZE, placed, ridge_layer, sky
from keepsight.geometry import Box
from keepsight.video.writer import VideoWriter

FRAMES, RATE = 84, 30
METRE = 80  # pixels
GRAVITY = 9.81 * METRE
RESTITUTION = 0.8
GROUND, POLE = 320, 610  # the y of the path, and the x of the two-metre pole
BALL = 22  # pixels
FINE = 4  # shapes are drawn this many times too large, for smooth edges
SKIN, HAIR, INK = (226, 168, 128), (74, 44, 30), (38, 34, 40)


class Pen:
    """Draws smooth shapes on a transparent picture."""

    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGBA", (width * FINE, height * FINE))
        self._draw = ImageDraw.Draw(self.image)

    def oval(self, x: float, y: float, across: float, down: float, color: tuple) -> None:
        self._draw.ellipse([FINE * edge for edge in (x - across, y - down, x + across, y + down)], color)

    def block(self, left: float, top: float, right: float, bottom: float, color: tuple) -> None:
        self._draw.rectangle([FINE * left, FINE * top, FINE * right - 1, FINE * bottom - 1], color)

    def stroke(self, points: list[tuple[float, float]], width: float, color: tuple) -> None:
        self._draw.line([(FINE * x, FINE * y) for x, y in points], color, round(FINE * width))
        for x, y in points:
            self.oval(x, y, width / 2, width / 2, color)

    def finished(self) -> Image.Image:
        return self.image.reduce(FINE)


def backdrop() -> Image.Image:
    rng, width = np.random.default_rng(3), SIZE[0]
    scene = sky(*SIZE, rng)
    scene.alpha_composite(ridge_layer([0, 170, 380, width], [215, 170, 220, 185], (150, 174, 196), rng))
    scene.alpha_composite(ridge_layer([0, 260, 470, width], [245, 262, 238, 250], (132, 172, 112), rng))
    pen = Pen(*SIZE)
    for x, foot, size in (95, 268, 30), (300, 274, 22), (345, 270, 34), (505, 262, 26):
        pen.stroke([(x, foot), (x, foot - size)], size / 6, (104, 80, 60))
        for across, up in rng.normal(0, size / 3.6, (16, 2)):
            green = tuple(int(part * (1 + up / size / 3)) for part in (78, 132, 84))
            pen.oval(x + across, foot - 1.5 * size - up, size / 2.3, size / 2.3, green)
    pen.block(0, GROUND - 14, width, SIZE[1], (196, 190, 180))
    pen.block(0, GROUND - 16, width, GROUND - 13, (226, 222, 214))
    for x in range(20, width + 40, METRE):
        pen.stroke([(x, GROUND - 12), (x + (x - width / 2) / 7, SIZE[1])], 0.8, (168, 162, 152))
    for band in range(4):
        bottom = GROUND - band * METRE / 2
        pen.block(
            POLE - 3, bottom - METRE / 2, POLE + 3, bottom, (250, 250, 250) if band % 2 else (208, 44, 44)
        )
    scene.alpha_composite(pen.finished())
    return scene


def skater(time: float) -> Image.Image:
    """100 x 150 pixels, with the head in the middle of the top."""
    pen, sway, shirt, jeans = Pen(100, 150), 6 * np.sin(4 * time), (244, 190, 48), (52, 78, 134)
    for x in 29, 71:
        pen.oval(x, 145, 4.5, 4.5, INK)
    pen.stroke([(12, 135), (19, 139), (81, 139), (88, 135)], 3.5, (24, 150, 150))
    pen.stroke([(45, 88), (40, 110), (31, 131)], 11, jeans)
    pen.stroke([(54, 88), (67, 107), (66, 131)], 11, jeans)
    for x in 28, 64:
        pen.stroke([(x, 134), (x + 9, 134)], 6, (246, 246, 246))
    for side in -1, 1:
        elbow = 50 + 25 * side, 64 - side * sway / 2
        pen.stroke([elbow, (50 + 42 * side, 66 - side * sway * 1.5)], 6.5, SKIN)
        pen.stroke([(50 + 9 * side, 53), elbow], 9.5, shirt)
    pen.stroke([(50, 58), (49, 80)], 26, shirt)
    pen.stroke([(50, 38), (50, 46)], 8, SKIN)
    pen.oval(50, 19, 18, 17, HAIR)
    pen.oval(50, 25, 15.5, 17, SKIN)
    for x, y in (39, 11), (47, 8), (56, 8), (62, 12):
        pen.oval(x, y, 6.5, 5.5, HAIR)
    for x in 45, 57:
        pen.oval(x, 23, 3.4, 3.2, (255, 255, 255))
        pen.oval(x + 0.9, 23, 1.8, 2, INK)
        pen.stroke([(x - 3, 18), (x + 3, 17.6)], 1.1, HAIR)
    pen.stroke([(51.5, 26), (52.5, 29.5), (50.5, 30)], 1, (186, 124, 92))
    pen.stroke([(45, 33), (48, 35.4), (51, 36), (54, 35.4), (57, 33)], 1.6, (160, 56, 56))
    return pen.image.reduce(2)


def ball(time: float) -> Image.Image:
    pen, seam = Pen(BALL, BALL), (110, 44, 20)
    pen.oval(11, 11, 11, 11, (222, 96, 28))
    pen.oval(9.5, 9.5, 8.5, 8.5, (242, 124, 40))
    for turn in 3 * time, 3 * time + np.pi / 2:
        across, down = 10.3 * np.cos(turn), 10.3 * np.sin(turn)
        pen.stroke([(11 - across, 11 - down), (11 + across, 11 + down)], 1, seam)
    return pen.image.reduce(2)


def ball_box(time: float) -> Box:
    """It is at the top of its flight at time 0, 3.4 m up."""
    speed = np.sqrt(2 * GRAVITY * (3.4 * METRE - BALL / 2))
    flown = time + speed / GRAVITY
    while flown > 2 * speed / GRAVITY:
        flown, speed = flown - 2 * speed / GRAVITY, RESTITUTION * speed
    height = BALL / 2 + speed * flown - GRAVITY * flown**2 / 2
    return Box.around((40 + 1.75 * METRE * time, GROUND - height), (BALL, BALL))


def frames() -> Iterator[np.ndarray]:
    still = backdrop()
    for time in np.arange(FRAMES) / RATE:
        scene = still.copy()
        rolling = Box(130 + 120 * time + 14 * np.sin(2.2 * time), GROUND - 142, 100, 150)
        scene.alpha_composite(placed(skater(time), rolling, SIZE))
        scene.alpha_composite(placed(ball(time), ball_box(time), SIZE))
        yield np.asarray(scene.convert("RGB"))


if __name__ == "__main__":
    with VideoWriter(sys.argv[1] if sys.argv[1:] else "park.mp4", RATE) as writer:
        for frame in frames():
            writer.write(frame)
