"""Fourier transforms of small square maps. At this size, two matrix products take half the time of an FFT."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Maps = NDArray[np.float32]
Spectra = NDArray[np.complex64]


def to_spectra(maps: Maps) -> Spectra:
    """(..., S, S) -> (..., S, S / 2 + 1), as `numpy.fft.rfft2` gives it."""
    across, down = _forward_matrices(maps.shape[-1])
    return down @ (maps.astype(np.float32, copy=False) @ across).view(np.complex64)


def to_maps(spectra: Spectra) -> Maps:
    """The inverse of `to_spectra`."""
    across, down = _inverse_matrices(spectra.shape[-2])
    return (down @ spectra.astype(np.complex64, copy=False)).view(np.float32) @ across


@cache
def _forward_matrices(cells: int) -> tuple[Maps, Spectra]:
    """For the rows, with real and imaginary parts side by side, and for the columns."""
    identity = np.eye(cells)
    return np.fft.rfft(identity).view(float).astype(np.float32), np.fft.fft(identity).astype(np.complex64)


@cache
def _inverse_matrices(cells: int) -> tuple[Maps, Spectra]:
    parts = np.eye(2 * (cells // 2 + 1)).view(complex)
    return np.fft.irfft(parts, cells).astype(np.float32), np.fft.ifft(np.eye(cells)).astype(np.complex64)
