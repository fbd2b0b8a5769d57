"""COCO's compressed run lengths, in which keepsight's own files keep masks."""

import numpy as np

from keepsight.mask import Mask
from keepsight.video.source import check_size

_FIRST = ord("0")  # the character for 0
_MORE, _NEGATIVE = 32, 16  # each character holds five bits, lowest first, and a flag that more follow
_LONGEST = 7  # characters in one number


def encode(mask: Mask) -> str:
    """What pycocotools calls `counts`. From the fourth on, a run is given relative to the one two before."""
    counts = np.array(mask.run_lengths(), np.int64)
    counts[3:] -= counts[1:-2].copy()
    shifted = counts[:, None] >> 5 * np.arange(_LONGEST)
    more = (shifted < -_NEGATIVE) | (shifted >= _NEGATIVE)
    used = np.arange(_LONGEST) <= more.sum(1, keepdims=True)
    return str(((shifted & 31) + _MORE * more + _FIRST)[used].astype(np.uint8).tobytes(), "ascii")


def decode(text: str, frame_size: tuple[int, int]) -> Mask:
    """The reverse of `encode`. Raises a ValueError if `text` is no mask of a frame of (width, height)."""
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - _FIRST
    if not len(codes) or codes.min() < 0 or codes.max() >= 2 * _MORE or codes[-1] >= _MORE:
        raise ValueError("a mask's run lengths are damaged")
    ends = np.flatnonzero(codes < _MORE) + 1
    lengths = np.diff(ends, prepend=0)
    starts = ends - lengths
    digits = np.where(codes & (_MORE | _NEGATIVE) == _NEGATIVE, codes - 32, codes & 31)
    counts = np.add.reduceat(digits << 5 * (np.arange(len(codes)) - starts.repeat(lengths)), starts)
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return Mask.from_run_lengths(counts.tolist(), check_size(frame_size, "a mask's frame"))
