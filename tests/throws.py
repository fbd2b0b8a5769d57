"""A ball thrown under a known gravity, filmed with an open shutter and a noisy sensor."""

import numpy as np
from PIL import Image, ImageFilter
from scenes import disc, frame, ground

from keepsight.geometry import Box
from keepsight.video.writer import VideoWriter

GRAVITY = 9.81
SIZE = (480, 360)
SHUTTER = 0.5  # of a frame
EXPOSURES = 7  # in each frame
NOISE = 5.0  # grey levels
COLORS = (235, 120, 30), (210, 235, 60), (240, 240, 240), (200, 30, 40), (30, 60, 200)


def film_throw(path, seed, diameter, pixels_per_metre, rate):
    """Write the video, at 30 frames a second whatever the camera's `rate`, and return the first box."""
    rng = np.random.default_rng(seed)
    gravity, margin = GRAVITY * pixels_per_metre, diameter + 15
    flight = 2 * np.sqrt(2 * (SIZE[1] - 2 * margin) / gravity)
    across = rng.uniform(0.5, 1) * (SIZE[0] - 2 * margin) / flight * rng.choice([-1, 1])

    def box(time):
        time -= flight / 2
        return Box.around((SIZE[0] / 2 + across * time, margin + gravity * time**2 / 2), (diameter, diameter))

    backdrop, ball = ground(seed, SIZE), disc(COLORS[seed % len(COLORS)])
    with VideoWriter(path) as writer:
        for index in range(int(flight * rate) + 1):
            times = (index + np.linspace(-SHUTTER / 2, SHUTTER / 2, EXPOSURES)) / rate
            light = sum(frame(backdrop, (ball, box(time))).astype(np.uint16) for time in times) // EXPOSURES
            soft = np.asarray(Image.fromarray(light.astype(np.uint8)).filter(ImageFilter.GaussianBlur(0.7)))
            writer.write(
                (soft + NOISE * rng.standard_normal(soft.shape, np.float32)).clip(0, 255).astype(np.uint8)
            )
    return box(0)
