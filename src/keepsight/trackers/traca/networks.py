"""TRACA's networks, as plain tensors: building one draws no random numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, conv2d, linear, relu

from keepsight.features.backbone import STRIDES
from keepsight.features.engines import Arrays
from keepsight.features.model import Model

WEIGHTS_FILE = "traca.safetensors"
STRIDE = 8  # input pixels a cell of every feature map
CONTEXT_GRID = 3  # cells a side in the context network's input


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor


def read_layers(tensors: Mapping[str, Tensor], prefix: str) -> dict[int, Layer]:
    """The layers stored as `PREFIX.NUMBER.weight` and `.bias`, in order."""
    numbers = {int(key.split(".")[-2]) for key in tensors if key.startswith(f"{prefix}.")}
    return {n: Layer(*(tensors[f"{prefix}.{n}.{part}"] for part in Layer._fields)) for n in sorted(numbers)}


def name_layers(layers: Mapping[int, Layer], prefix: str) -> dict[str, Tensor]:
    """The inverse of `read_layers`."""
    return {
        f"{prefix}.{number}.{part}": tensor
        for number, layer in layers.items()
        for part, tensor in zip(Layer._fields, layer, strict=True)
    }


@dataclass(frozen=True)
class Taps:
    """The raw feature map X: some of the backbone's stages, normalised and stacked on one grid."""

    projections: dict[int, Layer]  # by stage, from 1

    @property
    def network(self) -> str:
        return f"backbone-{max(self.projections)}"

    def __call__(self, maps: Arrays) -> Tensor:
        """The backbone's outputs -> (N, C, S, S)."""
        parts = []
        for stage, layer in self.projections.items():
            vectors = torch.as_tensor(maps[stage - 1], device=layer.weight.device).permute(0, 2, 3, 1)
            parts.append(regrid(linear(vectors, *layer), stage))
        return torch.cat(parts, 3).permute(0, 3, 1, 2)


def regrid(vectors: Tensor, stage: int) -> Tensor:
    """A stage's (N, H, H, C) map as (N, S, S, C)."""
    count, side, _, channels = vectors.shape
    if STRIDES[stage - 1] == STRIDE:
        return vectors
    blend = _regridding(side, STRIDES[stage - 1], vectors.device)
    return blend @ (blend @ vectors.reshape(count, side, -1)).view(count, -1, side, channels)


@lru_cache(maxsize=32)
def _regridding(side: int, stride: int, device: torch.device) -> Tensor:
    """The matrix that interpolates `side` cells of `stride` to cells of STRIDE. Cell 0 stays put."""
    step = STRIDE / stride
    cells = torch.arange(side, dtype=torch.float32, device=device)
    places = torch.arange(round(side / step), dtype=torch.float32, device=device) * step
    blend = relu(1 - (places[:, None] - cells).abs() / max(step, 1))
    return blend / blend.sum(1, keepdim=True)


@dataclass(frozen=True)
class AutoEncoder:
    """Sec. 3.1. Each encoding layer halves the channels, and `decoder[i]` undoes `encoder[i]`."""

    encoder: tuple[Layer, ...]  # f_1 ... f_Nl
    decoder: tuple[Layer, ...]  # g_1 ... g_Nl

    @classmethod
    def read(cls, tensors: Mapping[str, Tensor], prefix: str) -> "AutoEncoder":
        return cls(*(tuple(read_layers(tensors, f"{prefix}.{n}").values()) for n in ("encoder", "decoder")))

    def named(self, prefix: str) -> dict[str, Tensor]:
        encoder = name_layers(dict(enumerate(self.encoder)), f"{prefix}.encoder")
        return encoder | name_layers(dict(enumerate(self.decoder)), f"{prefix}.decoder")

    def parameters(self) -> list[Tensor]:
        return [tensor for layer in self.encoder + self.decoder for tensor in layer]

    def trainable_copy(self) -> "AutoEncoder":
        copies = {name: tensor.detach().clone().requires_grad_() for name, tensor in self.named("x").items()}
        return AutoEncoder.read(copies, "x")

    def codes(self, features: Tensor) -> list[Tensor]:
        """The map after each encoding layer; the last is the compressed map Z."""
        return list(encode(self.encoder, features))

    def decode(self, code: Tensor, depth: int) -> Tensor:
        """The second half of the partial auto-encoder AE_depth. X is signed, so g_1 has no ReLU."""
        for layer in reversed(self.decoder[1:depth]):
            code = relu(conv2d(code, *layer, padding=1))
        return conv2d(code, *self.decoder[0], padding=1)

    def distance(self, codes: Sequence[Tensor], target: Tensor, multi_stage: bool = True) -> Tensor:
        """Eq. 1, as a mean over elements: how far each partial auto-encoder's output is from `target`."""
        depths = range(1, len(codes) + 1) if multi_stage else [len(codes)]
        return torch.stack([(self.decode(codes[d - 1], d) - target).square().mean() for d in depths]).sum()


def encode(encoder: Sequence[Layer], features: Tensor) -> Iterator[Tensor]:
    for layer in encoder:
        features = conv2d(features, *layer, padding=1).relu_()
        yield features


class ContextNetwork(NamedTuple):
    """Sec. 3.2. The frozen backbone and a coarse pooling stand in for conv1 to fc4."""

    fc5: Layer
    fc6: Layer

    @staticmethod
    def summary(features: Tensor) -> Tensor:
        """The frozen part: (N, C, S, S) raw features -> (N, 9 C)."""
        return adaptive_avg_pool2d(features, CONTEXT_GRID).flatten(1)

    def scores(self, summaries: Tensor) -> Tensor:
        """(N, N_e) logits."""
        return linear(relu(linear(summaries, *self.fc5)), *self.fc6)


@dataclass(frozen=True)
class TracaWeights:
    """Everything that pre-training gives."""

    taps: Taps
    experts: tuple[AutoEncoder, ...]
    context: ContextNetwork

    @classmethod
    def read(cls, tensors: Mapping[str, Tensor]) -> "TracaWeights":
        context = ContextNetwork(*read_layers(tensors, "context").values())
        experts = tuple(AutoEncoder.read(tensors, f"expert{d}") for d in range(len(context.fc6.bias)))
        return cls(Taps(read_layers(tensors, "tap")), experts, context)

    def named(self) -> dict[str, Tensor]:
        tensors = name_layers(self.taps.projections, "tap")
        for index, expert in enumerate(self.experts):
            tensors |= expert.named(f"expert{index}")
        return tensors | name_layers(dict(enumerate(self.context)), "context")


def load_weights(model: Model) -> TracaWeights:
    with model.reading(WEIGHTS_FILE) as path, torch.inference_mode(False):
        stored = load_file(path)
        return TracaWeights.read({name: on_device(stored[name], model.torch_device) for name in stored})


def on_device(tensor: Tensor, device: str) -> Tensor:
    """A stored tensor as a float32 copy, in the layout that convolutions are fastest in."""
    layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
    return tensor.to(device, torch.float32, copy=True, memory_format=layout)
