"""Turning an image as its metadata says."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def oriented(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """The picture as it is shown, by the value of its TIFF or EXIF orientation tag."""
    turned = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    shown = turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    return np.ascontiguousarray(shown)
