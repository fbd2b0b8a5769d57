"""One correlation filter for each channel: Sec. 3.3 and Eq. 7 to 9. Filters are kept as spectra."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.fft import irfft2, rfft2

from keepsight.trackers.traca.settings import TracaSettings


def estimate_filters(spectra: Tensor, label: Tensor, regularisation: float) -> Tensor:
    """Eq. 3, with the conjugate in the numerator so that responses are not mirrored.

    Args:
        spectra: The (..., K, S, S / 2 + 1) Fourier transforms of the channels.
        label: The (S, S / 2 + 1) transform of the desired response.
        regularisation: The ridge regression's lambda.

    Returns:
        The filters, as spectra of the same shape as `spectra`.
    """
    conjugate = spectra.conj()
    return conjugate * (label / ((conjugate * spectra).real + regularisation))


def windowed_spectra(codes: Tensor, window: Tensor) -> Tensor:
    """(..., K, S, S) maps -> (..., K, S, S / 2 + 1) spectra.

    The maps are first centred, multiplied by the (S, S) `window`, and scaled to an energy of 1 a channel.
    """
    windowed = (codes - codes.mean((-2, -1), keepdim=True)) * window
    norm = torch.linalg.vector_norm(windowed, dim=(-3, -2, -1), keepdim=True)
    spectra: Tensor = rfft2(windowed * (math.sqrt(codes.shape[-3]) / (norm + 1e-3)))
    return spectra


def cosine_similarity(first: Tensor, second: Tensor) -> float:
    """The cosine, -1..1, between two sets of filters, each a (K, S, S / 2 + 1) spectrum."""
    a, b = torch.view_as_real(first).flatten(), torch.view_as_real(second).flatten()
    return float(a @ b / ((a @ a * (b @ b)).sqrt() + 1e-6))


class FilterBank:
    """Estimates and applies filters on S x S maps. A target that has not moved peaks at cell S / 2.

    Args:
        cells: S.
        sigma: The standard deviation of the desired response, in cells.
        settings: Gives the windows, the regularisation and the validation weight.
        device: PyTorch's name for the device.
    """

    def __init__(self, cells: int, sigma: float, settings: TracaSettings, device: str) -> None:
        self.cells = cells
        self._settings = settings
        self._device = device
        index = torch.arange(cells, dtype=torch.float32, device=device)
        distances = (index[:, None] - index + cells // 2) % cells - cells // 2
        self._gaussians = torch.exp(-distances.square() / (2 * sigma**2))  # row i: a Gaussian around cell i
        self.label = rfft2(torch.outer(self._gaussians[cells // 2], self._gaussians[cells // 2]))
        self._search_window = self._window(settings.search_window, (0.0, 0.0))

    def estimate(self, code: Tensor, shift: tuple[float, float] = (0.0, 0.0)) -> Tensor:
        """A (K, S, S) map with the target `shift` = (x, y) cells off centre -> (K, S, S / 2 + 1) filters."""
        spectra = windowed_spectra(code, self._window(self._settings.learning_window, shift))
        phase = np.fft.fftfreq(self.cells)[:, None] * shift[1] + np.fft.rfftfreq(self.cells) * shift[0]
        translation = torch.as_tensor(np.exp(-2j * np.pi * phase).astype(np.complex64), device=self._device)
        return estimate_filters(spectra, self.label * translation, self._settings.regularisation)

    def responses(self, filters: Tensor, codes: Tensor, shift: tuple[float, float] | None = None) -> Tensor:
        """Eq. 4: the (N, K, S, S) responses of `filters` on (N, K, S, S) compressed maps.

        The maps are seen through the search window. If the target is known to lie about `shift` = (x, y)
        cells from the middle, they are seen through the learning window, centred there.
        """
        window = self._search_window if shift is None else self._window(self._settings.learning_window, shift)
        responses: Tensor = irfft2(filters * windowed_spectra(codes, window), codes.shape[2:])
        return responses

    def integrate(self, responses: Tensor) -> Tensor:
        """Eq. 8 and 9: (N, K, S, S) -> (N, S, S). A channel weighs more, the more it is one clean peak."""
        peaks = responses.flatten(2).argmax(2)
        ideal = self._gaussians[peaks // self.cells, :, None] * self._gaussians[peaks % self.cells, None, :]
        log_scores = (responses - ideal).square_().mean((2, 3)) * -self._settings.validation
        weights = log_scores.softmax(1) if self._settings.weighted_mean else log_scores.exp() / peaks.shape[1]
        return (weights[..., None, None] * responses).sum(1)

    def _window(self, power: float, shift: tuple[float, float]) -> Tensor:
        angles = (np.arange(self.cells) - np.array(shift)[:, None]) * (np.pi / self.cells)
        across, down = (np.sin(angles) ** 2) ** power
        return torch.as_tensor(np.outer(down, across).astype(np.float32), device=self._device)
