"""TRACA's networks. In shapes, N is the batch, S the cells a side, and C and K the raw and kept channels.

A network is built empty, on PyTorch's meta device, so that building one draws no random numbers.
`with_weights` then fills it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Self, TypeVar, cast

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, relu

from keepsight.features.backbone import STRIDES
from keepsight.features.engines import Array, Arrays, Network
from keepsight.features.model import Model

WEIGHTS_FILE = "traca.safetensors"
STRIDE = 8  # input pixels a cell of every feature map
CONTEXT_GRID = 3  # cells a side in the context network's input
State = Mapping[str, Tensor]
Module = TypeVar("Module", bound=nn.Module)


class FeatureProjection(nn.ModuleDict):
    """Makes the raw feature map X: some of the backbone's stages, projected and stacked on one grid.

    Args:
        sizes: For each stage, counted from 1, its channels before and after the projection.
    """

    def __init__(self, sizes: Mapping[int, tuple[int, int]]) -> None:
        super().__init__({str(stage): nn.Linear(*sizes[stage], device="meta") for stage in sorted(sizes)})
        self.backbone = f"backbone-{max(sizes)}"  # the name of the network whose outputs it takes
        self.channels = sum(outputs for _, outputs in sizes.values())  # C

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The projection whose `state_dict` is `state`."""
        shapes = _weight_shapes(state)
        return with_weights(cls({stage: (shape[1], shape[0]) for stage, shape in shapes.items()}), state)

    def forward(self, maps: Arrays) -> Tensor:
        """The backbone's (N, channels, H, H) map for each stage, from either engine -> (N, C, S, S)."""
        parts = []
        for stage, layer in self.items():
            vectors = torch.as_tensor(maps[int(stage) - 1], device=cast(Tensor, layer.weight).device)
            parts.append(regrid(layer(vectors.permute(0, 2, 3, 1)), int(stage)))
        return torch.cat(parts, 3).permute(0, 3, 1, 2)


def regrid(vectors: Tensor, stage: int) -> Tensor:
    """Resample the (N, H, H, channels) map of `stage`, counted from 1, to (N, S, S, channels)."""
    count, side, _, channels = vectors.shape
    if STRIDES[stage - 1] == STRIDE:
        return vectors
    matrix = _interpolation_matrix(side, STRIDES[stage - 1], vectors.device)
    return matrix @ (matrix @ vectors.reshape(count, side, -1)).view(count, -1, side, channels)


@lru_cache(maxsize=32)
def _interpolation_matrix(side: int, stride: int, device: torch.device) -> Tensor:
    """Interpolates `side` cells of `stride` to cells of STRIDE. Cell 0 stays in place."""
    step = STRIDE / stride
    cells = torch.arange(side, dtype=torch.float32, device=device)
    positions = torch.arange(round(side / step), dtype=torch.float32, device=device) * step
    weights = relu(1 - (positions[:, None] - cells).abs() / max(step, 1))
    return weights / weights.sum(1, keepdim=True)


class AutoEncoder(nn.Module):
    """The base auto-encoder or an expert (Sec. 3.1): 3 x 3 convolutions that keep the map's size.

    Args:
        widths: The channels of the raw map, and then those after each encoding layer.

    Attributes:
        encoder: The paper's f_1 ... f_Nl.
        decoder: Its g_1 ... g_Nl. `decoder[i]` undoes `encoder[i]`.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(_convolution(wide, narrow) for wide, narrow in pairwise(widths))
        self.decoder = nn.ModuleList(_convolution(narrow, wide) for wide, narrow in pairwise(widths))

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The auto-encoder whose `state_dict` is `state`."""
        shapes = _weight_shapes(substate(state, "encoder"))
        return with_weights(cls([shapes[0][1], *(shape[0] for shape in shapes.values())]), state)

    def forward(self, features: Tensor) -> list[Tensor]:
        """(N, C, S, S) -> each encoding layer's (N, width, S, S) code. The last is the compressed map Z."""
        codes = [features]
        for layer in self.encoder:
            codes.append(layer(codes[-1]).relu_())
        return codes[1:]

    def decode(self, code: Tensor, depth: int) -> Tensor:
        """The code of encoding layer `depth`, from 1 -> (N, C, S, S). X is signed, so g_1 has no ReLU."""
        for index in range(depth - 1, 0, -1):
            code = relu(self.decoder[index](code))
        return cast(Tensor, self.decoder[0](code))

    def reconstruction_loss(self, codes: Sequence[Tensor], target: Tensor, multi_stage: bool) -> Tensor:
        """Eq. 1: the mean of `reconstruction_errors` over the batch."""
        return self.reconstruction_errors(codes, target, multi_stage).mean()

    def reconstruction_errors(self, codes: Sequence[Tensor], target: Tensor, multi_stage: bool) -> Tensor:
        """The (N,) mean squared errors between decoded `codes` and the (N, C, S, S) `target`.

        With `multi_stage` each is the sum of the errors from every depth, and otherwise the deepest one's.
        """
        depths = range(1, len(codes) + 1) if multi_stage else [len(codes)]
        errors = [(self.decode(codes[d - 1], d) - target).square().mean((1, 2, 3)) for d in depths]
        return torch.stack(errors).sum(0)

    def pruned_encoder(self, kept: Tensor) -> nn.Sequential:
        """A network from (N, C, S, S) to (N, K, S, S) that computes only the K channels `kept` of Z."""
        *layers, last = self.encoder
        state = {name: tensor[kept] for name, tensor in last.state_dict().items()}
        state["weight"] = state["weight"].contiguous(memory_format=torch.channels_last)
        layers.append(with_weights(_convolution(state["weight"].shape[1], len(kept)), state))
        return nn.Sequential(*(module for layer in layers for module in (layer, nn.ReLU(inplace=True))))


class Encoder(Network):
    """One target's pruned encoder. As a `Network`, it starts on a GPU for all targets before any waits."""

    def __init__(self, layers: nn.Module) -> None:
        self.layers = layers

    def __call__(self, *inputs: Array) -> Arrays:
        """(N, C, S, S) raw features -> one (N, K, S, S) compressed map."""
        return (self.layers(*inputs),)


class ContextNetwork(nn.ModuleList):
    """Chooses an expert (Sec. 3.2). It is the paper's fc5 and fc6; `pool` stands in for conv1 to fc4.

    Args:
        inputs: The length of a pooled map, 9 C.
        width: The outputs of fc5.
        experts: The outputs of fc6, N_e.
    """

    def __init__(self, inputs: int, width: int, experts: int) -> None:
        super().__init__([nn.Linear(inputs, width, device="meta"), nn.Linear(width, experts, device="meta")])

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The network whose `state_dict` is `state`."""
        (width, inputs), (experts, _) = _weight_shapes(state).values()
        return with_weights(cls(inputs, width, experts), state)

    @staticmethod
    def pool(features: Tensor) -> Tensor:
        """(N, C, S, S) raw features -> (N, 9 C). It has no weights, so training computes it once."""
        return adaptive_avg_pool2d(features, CONTEXT_GRID).flatten(1)

    def forward(self, pooled: Tensor) -> Tensor:
        """(N, 9 C) -> (N, N_e) logits."""
        fc5, fc6 = self
        return cast(Tensor, fc6(relu(fc5(pooled))))


class TracaNetworks(nn.Module):
    """Everything that pre-training gives. Its `state_dict` is the content of `traca.safetensors`.

    Attributes:
        tap: Makes the raw feature map from the backbone's outputs.
        experts: The auto-encoders, stored as `expert0`, `expert1` and so on.
        context: Chooses among them.
    """

    def __init__(self, tap: FeatureProjection, experts: Iterable[AutoEncoder], context: ContextNetwork):
        super().__init__()
        self.tap, self.experts, self.context = tap, tuple(experts), context
        for index, expert in enumerate(self.experts):
            self.add_module(f"expert{index}", expert)


def load_networks(model: Model) -> TracaNetworks:
    """TRACA's networks from a model folder, frozen and on the model's device.

    Raises:
        ValueError: `traca.safetensors` is missing or damaged.
    """
    with model.reading(WEIGHTS_FILE) as path, torch.inference_mode(False):
        state = {name: on_device(tensor, model.torch_device) for name, tensor in load_file(path).items()}
        context = substate(state, "context")
        experts = (substate(state, f"expert{index}") for index in range(len(context["1.bias"])))
        return TracaNetworks(
            FeatureProjection.from_state(substate(state, "tap")),
            map(AutoEncoder.from_state, experts),
            ContextNetwork.from_state(context),
        )


def with_weights(module: Module, state: State) -> Module:
    """`module`, frozen, with the tensors of `state` as its parameters. They are not copied."""
    module.requires_grad_(False).load_state_dict(state, assign=True)
    return module


def substate(state: State, child: str) -> dict[str, Tensor]:
    """The `state_dict` of the submodule named `child`."""
    prefix = f"{child}."
    return {name.removeprefix(prefix): tensor for name, tensor in state.items() if name.startswith(prefix)}


def on_device(tensor: Tensor, device: str) -> Tensor:
    """A float32 copy of `tensor` on `device`, in the memory layout that convolutions are fastest in."""
    layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
    return tensor.to(device, torch.float32, copy=True, memory_format=layout)


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, device="meta")


def _weight_shapes(state: State) -> dict[int, torch.Size]:
    """The shape of each numbered layer's weight, in order."""
    numbers = sorted({int(name.partition(".")[0]) for name in state})
    return {number: state[f"{number}.weight"].shape for number in numbers}
