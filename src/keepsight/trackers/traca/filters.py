"""One correlation filter for each channel: Sec. 3.3 and Eq. 7 to 9. Filters are kept as spectra.

The compressed maps are so small that NumPy is faster on them than PyTorch, on a CPU or a GPU.
"""

import math
from functools import cache
from typing import TypeVar

import numpy as np
from torch import Tensor

from keepsight.trackers.traca.fourier import Maps, Spectra, to_maps, to_spectra
from keepsight.trackers.traca.settings import TracaSettings

Shift = tuple[float, float]  # x and y, in cells from the middle
AnySpectra = TypeVar("AnySpectra", Spectra, Tensor)


def estimate_filters(spectra: AnySpectra, label: AnySpectra, regularisation: float) -> AnySpectra:
    """Eq. 3, with the conjugate in the numerator so that responses are not mirrored.

    Args:
        spectra: The (..., K, S, S / 2 + 1) Fourier transforms of the channels.
        label: The (S, S / 2 + 1) transform of the desired response.
        regularisation: The ridge regression's lambda.

    Returns:
        The filters, as spectra of the same shape as `spectra`.
    """
    conjugate = spectra.conj()
    filters: AnySpectra = conjugate * label * (1 / ((conjugate * spectra).real + regularisation))
    return filters


def windowed_spectra(codes: Maps, window: Maps) -> Spectra:
    """(..., K, S, S) maps -> (..., K, S, S / 2 + 1) spectra.

    The maps are first centred, multiplied by the (S, S) `window`, and scaled to an energy of 1 a channel.
    """
    windowed = (codes - codes.mean((-2, -1), keepdims=True)) * window
    norm = np.sqrt(np.square(windowed).sum((-3, -2, -1), keepdims=True))
    return to_spectra(windowed * (math.sqrt(codes.shape[-3]) / (norm + 1e-3)))


def padded(codes: Maps, cells: int) -> Maps:
    """(N, K, S, S) maps with `cells` more at each edge, filled with the mean that centring removes."""
    if not cells:
        return codes
    side = codes.shape[-1] + 2 * cells
    whole = np.empty((*codes.shape[:2], side, side), np.float32)
    whole[:] = codes.mean((2, 3), keepdims=True)
    whole[..., cells:-cells, cells:-cells] = codes
    return whole


def cosine_similarity(first: Spectra, second: Spectra) -> float:
    """The cosine, -1..1, between two sets of filters, each a (K, S, S / 2 + 1) spectrum."""
    norms = math.sqrt(np.vdot(first, first).real * np.vdot(second, second).real)
    return float(np.vdot(first, second).real) / (norms + 1e-6)


def blended(old: Spectra, new: Spectra, rate: float) -> Spectra:
    """Eq. 7: the filters `old`, moved the share `rate` of the way to `new`."""
    return old + (new - old) * np.float32(rate)


def size_change(filters: Spectra, current: Spectra) -> tuple[float, float]:
    """How the target that `current` was estimated on differs in size from the one that `filters` know.

    It is one Gauss-Newton step, which stretches `filters` towards `current`. A feature's receptive field does
    not stretch with the picture, so on real footage the step is only about a quarter of the true change.

    Returns:
        The logarithms of a factor on both sides, and of one that multiplies the width and divides the height.
    """
    known, seen = (each / (np.linalg.norm(each) + 1e-6) for each in map(to_maps, (filters, current)))
    derivative, positions = _derivative(filters.shape[1]), _positions(filters.shape[1])
    across, down = known @ derivative.T, derivative @ known
    wider, taller = -positions * across, -positions[:, None] * down
    # The last three terms take up a change of strength, and an error in the position.
    terms = np.stack([wider + taller, wider - taller, known, across, down]).reshape(5, -1)
    scale, aspect, *_ = np.linalg.solve(terms @ terms.T + 1e-6 * np.eye(5), terms @ seen.ravel()).tolist()
    return scale, aspect


@cache
def _positions(cells: int) -> Maps:
    """Each cell's signed distance from cell 0, on a periodic axis."""
    positions = np.fft.fftfreq(cells, 1 / cells).astype(np.float32)
    positions[cells // 2] = 0  # this cell is on neither side
    return positions


@cache
def _derivative(cells: int) -> Maps:
    """The matrix that differentiates a periodic signal."""
    waves = 2j * np.pi * np.fft.fftfreq(cells)[:, None] * np.fft.fft(np.eye(cells), axis=0)
    return np.fft.ifft(waves, axis=0).real.astype(np.float32)


class FilterBank:
    """Estimates and applies filters on S x S maps. A target that has not moved peaks at cell S / 2.

    Args:
        cells: S.
        sigma: The standard deviation of the desired response, in cells.
        settings: Gives the windows, the regularisation and the validation weight.
    """

    def __init__(self, cells: int, sigma: float, settings: TracaSettings) -> None:
        self.cells = cells
        self._settings = settings
        index = np.arange(cells)
        distances = (index[:, None] - index + cells // 2) % cells - cells // 2
        gaussians = np.exp(-(distances**2) / (2 * sigma**2))  # row i: a Gaussian around cell i
        self._gaussians = np.where(gaussians > 1e-9, gaussians, 0).astype(np.float32)  # subnormals are slow
        self.label = to_spectra(np.outer(self._gaussians[cells // 2], self._gaussians[cells // 2]))
        self._search_window = self._window(settings.search_window, (0.0, 0.0))
        self._frequencies = np.fft.rfftfreq(cells), np.fft.fftfreq(cells)[:, None]

    def estimate(self, code: Maps, shift: Shift = (0.0, 0.0)) -> Spectra:
        """(..., K, S, S) maps with the target `shift` off centre -> (..., K, S, S / 2 + 1) filters."""
        spectra = windowed_spectra(code, self._window(self._settings.learning_window, shift))
        phase = self._frequencies[0] * shift[0] + self._frequencies[1] * shift[1]
        translation = np.exp(-2j * np.pi * phase).astype(np.complex64)
        return estimate_filters(spectra, self.label * translation, self._settings.regularisation)

    def responses(self, filters: Spectra, codes: Maps, shift: Shift | None = None) -> Maps:
        """Eq. 4: the (N, K, S, S) responses of `filters` on (N, K, S, S) compressed maps.

        The maps are seen through the search window. If the target is known to lie about `shift` from the
        middle, they are seen through the learning window, centred there.
        """
        window = self._search_window if shift is None else self._window(self._settings.learning_window, shift)
        return to_maps(filters * windowed_spectra(codes, window))

    def integrate(self, responses: Maps) -> Maps:
        """Eq. 8 and 9: (N, K, S, S) -> (N, S, S). A channel weighs more, the more it is one clean peak."""
        rows, columns = np.divmod(responses.reshape(*responses.shape[:2], -1).argmax(2), self.cells)
        ideal = self._gaussians[rows, :, None] * self._gaussians[columns, None, :]
        log_scores = np.square(responses - ideal).mean((2, 3)) * -self._settings.validation
        if self._settings.weighted_mean:
            weights = np.exp(log_scores - log_scores.max(1, keepdims=True))
            weights /= weights.sum(1, keepdims=True)
        else:
            weights = np.exp(log_scores) / responses.shape[1]
        integrated: Maps = np.einsum("nk,nkij->nij", weights, responses)
        return integrated

    def _window(self, power: float, shift: Shift) -> Maps:
        angles = (np.arange(self.cells) - np.array(shift)[:, None]) * (np.pi / self.cells)
        across, down = (np.sin(angles) ** 2) ** power
        return (down[:, None] * across).astype(np.float32)  # type: ignore[no-any-return]
