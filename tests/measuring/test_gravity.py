"""From a video and one box to the acceleration of gravity."""

import csv

import numpy as np
import pytest
from throws import GRAVITY, film_throw

from keepsight.cli.main import main

LOST_AT_ONCE = pytest.mark.xfail(
    strict=True, reason="the tracker loses a tiny ball that starts as a faint streak"
)
THROWS = [  # a seed, the ball's pixels, the pixels in a metre, and the camera's frames a second
    (24, 24, 100, 30),
    (12, 12, 60, 30),
    (40, 40, 200, 30),
    (16, 16, 250, 60),
    (30, 30, 400, 120),
    (20, 20, 300, 30),
    (6, 20, 300, 30),
    (14, 14, 150, 30),
    pytest.param(8, 8, 100, 30, marks=LOST_AT_ONCE),
]


@pytest.mark.parametrize(("seed", "diameter", "pixels_per_metre", "rate"), THROWS)
def test_a_thrown_ball_gives_gravity_within_two_percent(seed, diameter, pixels_per_metre, rate, tmp_path):
    video, track, table = (str(tmp_path / name) for name in ("throw.mp4", "track.csv", "measured.csv"))
    box = film_throw(video, seed, diameter, pixels_per_metre, rate)
    assert main(["track", video, "--box", ",".join(str(round(value)) for value in box), "-o", track]) == 0
    slow_motion = [] if rate == 30 else ["--capture-fps", str(rate)]
    assert main(["measure", track, "--scale", f"{pixels_per_metre}px=1m", *slow_motion, "-o", table]) == 0
    with (tmp_path / "measured.csv").open(encoding="utf-8") as file:
        ax, ay = np.transpose(
            [[float(row[name] or "nan") for name in ("ax", "ay")] for row in csv.DictReader(file)]
        )
    error = np.hypot(ax, ay + GRAVITY) / GRAVITY
    assert np.mean(error < 0.02) >= 0.9, error.round(3)
    assert np.nanmean(ay) == pytest.approx(-GRAVITY, rel=0.02)
