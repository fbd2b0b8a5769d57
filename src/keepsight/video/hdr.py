"""Tone mapping: HDR video (ITU-R BT.2100) as the BT.709 pictures that trackers and screens expect.

The curve is fixed, so that a pixel's colour does not depend on the crop or the frame that it is in.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from keepsight.features.picture import Pixels

PQ, HLG = 16, 18  # transfer characteristics, by ITU-T H.273
REFERENCE_WHITE = 203  # cd/m², the brightness of white paper in HDR (ITU-R BT.2408)
HLG_PEAK = 1000  # cd/m², of the reference display
KNEE = 0.5  # share of reference white up to which light is left as it is
DISPLAY_GAMMA = 2.4  # ITU-R BT.1886
# The (x, y) chromaticities of red, green and blue, by H.273's code: BT.709, BT.2020 and Display P3.
PRIMARIES = {
    1: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
WHITE_POINT = (0.3127, 0.3290)  # D65

Floats = NDArray[np.float64]


def tone_mapped(signal: Pixels, transfer: int, primaries: int) -> Pixels:
    """(height, width, 3) RGB, from the same in the `transfer` PQ or HLG. Unknown primaries are BT.2020's.

    Footage uses few of all possible colours, so each is worked out when it is first seen, and then looked up.
    """
    height, width = signal.shape[:2]
    known = _known_colors(transfer, primaries)
    keys = np.frombuffer(Image.fromarray(signal).tobytes("raw", "RGBX"), "<u4") & 0xFFFFFF
    shown = known.take(keys)
    if not shown.all():
        new = np.unique(keys[shown == 0]).astype("<u4")
        mapped = np.full((len(new), 4), 255, np.uint8)
        mapped[:, :3] = (
            255 * _to_sdr(new.view(np.uint8).reshape(-1, 4)[:, :3] / 255, transfer, primaries) + 0.5
        )
        known[new] = mapped.view("<u4")[:, 0]
        shown = known.take(keys)
    return np.array(Image.frombytes("RGB", (width, height), shown.data, "raw", "RGBX"))


@lru_cache(maxsize=2)
def _known_colors(transfer: int, primaries: int) -> NDArray[np.uint32]:
    """For each 24-bit colour, the bytes R, G, B and 255, or zero until it is known. It takes up to 64 MB."""
    return np.zeros(2**24, "<u4")


def _to_sdr(signal: Floats, transfer: int, primaries: int) -> Floats:
    """(N, 3) in 0..1, both ways."""
    to_xyz = _rgb_to_xyz(primaries if primaries in PRIMARIES else 9)
    light = _pq_light(signal) if transfer == PQ else _hlg_light(signal, to_xyz[1])
    light = (light / REFERENCE_WHITE @ np.linalg.solve(_rgb_to_xyz(1), to_xyz).T).clip(0)
    return _compress_highlights(light) ** (1 / DISPLAY_GAMMA)


def _pq_light(signal: Floats) -> Floats:
    """In cd/m² (BT.2100, table 4)."""
    power = signal ** (32 / 2523)
    ratio = (power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)
    return np.asarray(10_000 * ratio ** (8192 / 1305))


def _hlg_light(signal: Floats, luminance_weights: Floats) -> Floats:
    """In cd/m² (BT.2100, table 5)."""
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return np.asarray(HLG_PEAK * (scene @ luminance_weights)[..., None] ** 0.2 * scene)


def _compress_highlights(light: Floats) -> Floats:
    """Reinhard's curve above the knee, with one gain for all three channels so that hues stay."""
    brightest = light.max(-1, keepdims=True).clip(KNEE)
    excess = (brightest - KNEE) / (1 - KNEE)
    return np.asarray(light * (KNEE + (1 - KNEE) * excess / (1 + excess)) / brightest)


@cache
def _rgb_to_xyz(primaries: int) -> Floats:
    red, green, blue, white = ([x / y, 1, (1 - x - y) / y] for x, y in (*PRIMARIES[primaries], WHITE_POINT))
    columns = np.column_stack([red, green, blue])
    return np.asarray(columns * np.linalg.solve(columns, white))
