"""Telling where one shot ends and another begins."""

import numpy as np

from keepsight.features.picture import Picture
from keepsight.geometry import Box

CELLS = 16, 12  # across and down: so coarse that ordinary movement changes little
CHANGE = 0.5  # of the pictures' contrast; unrelated pictures differ by about 1.1
LEAST_CHANGE = 3.0  # grey levels, so that noise on a blank picture is no cut


def is_cut(before: Picture, after: Picture) -> bool:
    """Whether two frames in a row show different scenes. A whip pan or a flash counts too."""
    one, other = (picture.brightness(Box(0, 0, *picture.size), CELLS) for picture in (before, after))
    return bool(np.abs(one - other).mean() > CHANGE * (one.std() + other.std()) / 2 + LEAST_CHANGE)
