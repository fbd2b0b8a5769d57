"""The online filter, as in DiMP (Bhat et al., 2019): it learns to tell the target from its surroundings."""

import torch
from torch import Tensor, nn

from keepsight.trackers.hybrid.networks.head import cell_centers
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, FILTER_SIDE

LABEL_SPREAD = 7.0  # window units
BACKGROUND = 0.05  # where the label is lower, a negative response is no error
TARGET_EMPHASIS = 2.0
RIDGE = 0.1
STEPS = 2  # of conjugate gradients, for each update


class Correlation(nn.Module):
    """Cyclic correlation as one matrix product and one gather, which both engines run fast.

    Samples are (N, C, CELLS x CELLS, M), kernels (N, taps, C), and responses (N, CELLS x CELLS, M).
    """

    sources: Tensor
    targets: Tensor

    def __init__(self) -> None:
        super().__init__()
        cells = torch.arange(CELLS**2).view(CELLS, CELLS)
        reach = range(-(FILTER_SIDE // 2), FILTER_SIDE // 2 + 1)
        shifted = torch.stack([cells.roll((-down, -across), (0, 1)) for down in reach for across in reach])
        tap_starts = torch.arange(FILTER_SIDE**2)[:, None] * CELLS**2
        self.register_buffer("sources", shifted.flatten(1) + tap_starts, persistent=False)
        self.register_buffer("targets", shifted.flatten(1).flip(0), persistent=False)

    def forward(self, kernel: Tensor, samples: Tensor) -> Tensor:
        taps = (kernel @ samples.flatten(2)).view(-1, FILTER_SIDE**2 * CELLS**2, samples.shape[-1])
        shifted = taps[:, self.sources].flatten(2)
        return (torch.ones_like(kernel[:, None, :, 0]) @ shifted).view(-1, CELLS**2, samples.shape[-1])

    def transposed(self, errors: Tensor, samples: Tensor) -> Tensor:
        """The gradient of `forward` with respect to the kernel."""
        shifted = errors.index_select(1, self.targets.flatten())  # its gradient is deterministic
        return shifted.view(-1, FILTER_SIDE**2, CELLS**2 * errors.shape[-1]) @ samples.flatten(2).transpose(
            1, 2
        )


class FilterOptimizer(nn.Module):
    """Stores one sample, and moves the kernel towards the best fit of all the stored ones."""

    def __init__(self) -> None:
        super().__init__()
        self.correlate = Correlation()

    def forward(
        self,
        kernel: Tensor,
        samples: Tensor,
        features: Tensor,
        slot: Tensor,
        centers: Tensor,
        weights: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Gives the new kernel (N, 25, 64) and the new samples (N, 64, 256, M).

        `features` (N, 64, 16, 16) go to `slot` (N, 1). `centers` (N, 2, M) and `weights` (N, M) are the
        samples', the new one's included.
        """
        samples = samples.scatter(
            3, slot[:, None, None].expand(-1, EMBEDDING, CELLS**2, 1), features.flatten(2)[..., None]
        )
        return self.fit(kernel, samples, gaussian_labels(centers), weights, STEPS), samples

    def fit(self, kernel: Tensor, samples: Tensor, labels: Tensor, weights: Tensor, steps: int) -> Tensor:
        """The kernel after `steps` of conjugate gradients on the hinged squared error. It is differentiable.

        `samples` is (N, 64, 256, M), `labels` (N, 256, M) and `weights` (N, M).
        """
        emphasis = weights[:, None] * (1 + TARGET_EMPHASIS * labels)
        responses = self.correlate(kernel, samples)
        direction = last_norm = None
        for _ in range(steps):
            active = emphasis * ((labels > BACKGROUND) | (responses > 0))
            gradient = self.correlate.transposed(active * (responses - labels), samples) + RIDGE * kernel
            norm = _dot(gradient, gradient) + 1e-8
            direction = (
                gradient
                if direction is None or last_norm is None
                else gradient + direction * (norm / last_norm).clamp(max=1)
            )
            change = self.correlate(direction, samples)
            curvature = _dot(active * change, change) + RIDGE * _dot(direction, direction)
            step = _dot(gradient, direction) / (curvature + 1e-8)
            kernel, responses, last_norm = kernel - step * direction, responses - step * change, norm
        return kernel


def filter_features(embedding: Tensor) -> Tensor:
    """What the filter sees of an (N, 64, 16, 16) embedding: each cell less the image's mean."""
    return embedding - embedding.mean((2, 3), keepdim=True)


def gaussian_labels(centers: Tensor) -> Tensor:
    """The response wanted of each cell, (N, 256, M), for targets at `centers` (N, 2, M) in window units."""
    offsets = cell_centers(centers.device).flatten(1)[..., None] - centers[:, :, None]
    return torch.exp((offsets * offsets).sum(1) / (-2 * LABEL_SPREAD**2))


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((1, 2), keepdim=True)
