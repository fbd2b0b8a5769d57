"""ConvNetPart: a fully convolutional network, trained online to draw a disc at the target's centre."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, leaky_relu, mse_loss, normalize
from torch.optim.adam import adam

from keepsight.features.engines import on_host
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.zone import Map, Pair, distances

LEAK = 0.1  # a narrow layer of plain ReLUs can die in the first steps, when nearly every label is 0
INPUT_GAIN = 4.0  # on cells of unit length
DISC_EDGE = 2.0  # cells over which a label fades, so that it carries the centre's fraction of a cell
CROPS = 2  # of each frame in an epoch
DISTANCES_KEPT = 500  # frames
_cudnn_flags = threading.Lock()  # they belong to the whole process


class Sample(NamedTuple):
    """One frame's training example: the network's input, and the disc that it should draw."""

    inputs: Tensor  # (rows, columns, C)
    label: Tensor  # (cells, cells)


class DiscNet(nn.Module):
    """The ConvNetPart's network: 3 x 3 convolutions down to one channel.

    Args:
        widths: The channels of the input, and then of each hidden layer.
        trunk: A pretrained network, a copy of which goes in front and is trained too; or None.
        random: Draws the first weights.
    """

    def __init__(self, widths: tuple[int, ...], trunk: nn.Module | None, random: np.random.Generator) -> None:
        super().__init__()
        self.trunk = None if trunk is None else deepcopy(trunk).requires_grad_(True)
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for inputs, outputs in pairwise((*widths, 1)):
            sigma = math.sqrt(2 / (9 * inputs)) * (0.1 if outputs == 1 else 1)
            values = random.normal(0, sigma, (outputs, 3, 3, inputs))
            self.weights.append(torch.tensor(values, dtype=torch.float32).permute(0, 3, 1, 2))
            self.biases.append(torch.zeros(outputs, dtype=torch.float32))

    def forward(self, inputs: Tensor) -> Tensor:
        """(N, rows, columns, C) features, or pixels for the trunk -> (N, cells, cells)."""
        x = inputs.permute(0, 3, 1, 2) if self.trunk is None else normalize(self.trunk(inputs)[0], eps=1e-3)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = conv2d(leaky_relu(x, LEAK) if layer else x * INPUT_GAIN, weight, bias, padding=1)
        return x[:, 0]


class ConvNetPart:
    """The second pathway: a `DiscNet`, the frames that it trains on, and its optimiser.

    Args:
        settings: The tracker's settings.
        channels: C, the channels of the features or of the trunk's output.
        trunk: As for `DiscNet`.
        device: PyTorch's name for the device.

    Attributes:
        first: Samples from the first frames, and from the user's corrections.
        recent: Samples from the latest Highly Confident Frames.
    """

    @torch.inference_mode(False)
    def __init__(self, settings: StpSettings, channels: int, trunk: nn.Module | None, device: str) -> None:
        self.settings = settings
        self.first: deque[Sample] = deque(maxlen=settings.first_frames)
        self.recent: deque[Sample] = deque(maxlen=settings.recent_frames)
        self._distances: deque[float] = deque(maxlen=DISTANCES_KEPT)
        self._random = np.random.default_rng(settings.seed)
        self.network = DiscNet((channels, *settings.widths), trunk, self._random).to(device)
        # Adam's state. `torch.optim.Adam` would spend over a second on importing a compiler.
        self._means, self._squares = ([torch.zeros_like(p) for p in self.network.parameters()] for _ in "ms")
        self._steps = [p.new_zeros(()) for p in self._means]

    def vote(self, inputs: Tensor) -> Map:
        """The paper's map C, as (cells, cells), for one frame's `SearchFeatures.inputs`."""
        with torch.no_grad():
            return on_host(self.network(inputs[None])[0])

    def highly_confident(self, distance: float) -> bool:
        """Record the `distance` in cells between the pathways' peaks; true if it is among the lowest."""
        closer = sum(past < distance for past in self._distances)
        self._distances.append(distance)
        return closer <= self.settings.hcf_share * (len(self._distances) - 1)

    def sample(self, inputs: Tensor, center: Pair) -> Sample:
        """Label one frame's `SearchFeatures.inputs` with a disc at `center`, in cells."""
        inside = self.settings.disc_radius - distances(self.settings.cells, center)
        return Sample(inputs, torch.tensor(np.clip(0.5 + inside / DISC_EDGE, 0, 1), device=inputs.device))

    def update(self) -> None:
        """Train for `epochs` on the first frames and the recent ones."""
        crops = self.settings.epochs * CROPS * (len(self.first) + len(self.recent))
        self.train(math.ceil(crops / self.settings.batch))

    @torch.inference_mode(False)  # the caller may have turned gradients off
    def train(self, steps: int) -> None:
        """Take `steps` steps of Adam, each on a batch of randomly shifted crops of the samples."""
        samples = [*self.first, *self.recent]
        order: list[int] = []
        for _ in range(steps):
            while len(order) < self.settings.batch:
                order += self._random.permutation(len(samples)).tolist()
            crops = [self._shifted(samples[order.pop(0)]) for _ in range(self.settings.batch)]
            self._step(*map(torch.stack, zip(*crops, strict=True)))

    def _shifted(self, sample: Sample) -> Sample:
        cells, shift = self.settings.cells, self.settings.shift
        rows, columns = (slice(at, at + cells - shift) for at in self._random.integers(shift + 1, size=2))
        stride = len(sample.inputs) // cells
        window = tuple(slice(span.start * stride, span.stop * stride) for span in (rows, columns))
        return Sample(sample.inputs[window], sample.label[rows, columns])

    def _step(self, inputs: Tensor, labels: Tensor) -> None:
        parameters: list[Tensor] = list(self.network.parameters())
        with torch.enable_grad(), _deterministic_cudnn() if inputs.is_cuda else nullcontext():
            with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.settings.bfloat16):
                outputs = self.network(inputs)
            gradients = torch.autograd.grad(mse_loss(outputs.float(), labels), parameters)
        with torch.no_grad():
            adam(
                parameters,
                list(gradients),
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.settings.learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )


@contextmanager
def _deterministic_cudnn() -> Iterator[None]:
    """Left to itself, cuDNN adds up a gradient in a different order each time."""
    with _cudnn_flags, torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
        yield
