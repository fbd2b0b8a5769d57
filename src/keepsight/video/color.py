"""From YUV to RGB, by the matrix that a video names. The codes are those of ITU-T H.273, as in FFmpeg."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

BT709, BT601, YCGCO, BT2020, BT2020_CONSTANT_LUMINANCE = 1, 5, 8, 9, 10
SWSCALE_MATRICES = (BT709, 2, 4, BT601, 6, 7, BT2020)  # FFmpeg's scaler refuses any other; 2 is untagged
KNOWN_MATRICES = (*SWSCALE_MATRICES, YCGCO, BT2020_CONSTANT_LUMINANCE)
# Red's and blue's share of luma. As FFmpeg does, we read an untagged video as BT.601.
LUMA_SHARES = {BT709: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), BT2020: (0.2627, 0.0593)}
BT601_SHARES = (0.299, 0.114)


@cache
def yuv_to_rgb(colorspace: int, full_range: bool, bits: int = 8) -> NDArray[np.float32]:
    """The 3 x 4 matrix that takes (Y, U, V, 1) to RGB in 0..255.

    Constant luminance has no such matrix, and gets the one that gives `from_constant_luminance` its input.
    """
    if colorspace == YCGCO:
        matrix = np.array([[1.0, -1, 1], [1, 1, 0], [1, -1, -1]])
    elif colorspace == BT2020_CONSTANT_LUMINANCE:
        matrix = np.eye(3)
    else:
        red, blue = LUMA_SHARES.get(colorspace, BT601_SHARES)
        green = 1 - red - blue
        by_u, by_v = 2 * (1 - blue), 2 * (1 - red)
        matrix = np.array([[1, 0, by_v], [1, -by_u * blue / green, -by_v * red / green], [1, by_u, 0]])
    unit = 2 ** (bits - 8)
    steps = np.array([219] * 3 if colorspace == YCGCO else [219, 224, 224]) * unit
    matrix *= 255 / (2**bits - 1) if full_range else 255 / steps
    zero = np.array([0 if full_range else 16, 128, 128]) * unit
    return np.column_stack([matrix, -matrix @ zero]).astype(np.float32)


def from_constant_luminance(yuv: NDArray[np.float32]) -> NDArray[np.float32]:
    """(N, 3) RGB in 0..255, from Y in 0..255 and U and V about 0 (ITU-R BT.2020, table 4)."""
    luma, u, v = yuv.T / 255
    red = luma + v * np.where(v > 0, 0.9936, 1.7184)
    blue = luma + u * np.where(u > 0, 1.5816, 1.9404)
    red_share, blue_share = LUMA_SHARES[BT2020]
    green_light = _to_light(luma) - red_share * _to_light(red) - blue_share * _to_light(blue)
    green = _to_signal(green_light / (1 - red_share - blue_share))
    return (255 * np.column_stack([red, green, blue])).astype(np.float32)


def _to_light(signal: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.where(signal < 0.081, signal / 4.5, ((signal.clip(0) + 0.099) / 1.099) ** (1 / 0.45))


def _to_signal(light: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.where(light < 0.018, 4.5 * light, 1.099 * light.clip(0) ** 0.45 - 0.099)
