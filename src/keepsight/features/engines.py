"""The two ways to run a network: ONNX Runtime on a CPU, and PyTorch on any of its devices."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from torch import nn

Array = Any  # a NumPy array from ONNX Runtime, a tensor on its device from PyTorch
Arrays = Sequence[Array]


class Network(ABC):
    """A loaded network. Every input and output has the batch as its first axis."""

    @abstractmethod
    def __call__(self, *inputs: Array) -> Arrays:
        """Run the network on `inputs`, and return all of its outputs."""

    def each(self, calls: Sequence[Arrays], pool: "Executor | None" = None) -> list[Arrays]:
        """The outputs for each of `calls`, one target's inputs each, on the threads of `pool` if given."""
        map_calls = pool.map if pool and len(calls) > 1 else map
        return list(map_calls(lambda inputs: self(*inputs), calls))


class OnnxNetwork(Network):
    """A network in ONNX Runtime, on the CPU. It takes and returns NumPy arrays.

    Args:
        path: The `.onnx` file.
        threads: How many threads one call may use.
    """

    def __init__(self, path: Path, threads: int) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._names = [node.name for node in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> Arrays:
        outputs: Arrays = self._session.run(None, dict(zip(self._names, inputs, strict=True)))
        return outputs


class TorchNetwork(Network):
    """A network in PyTorch, without gradients. It takes arrays or tensors, and returns tensors on its device.

    Args:
        module: The network, which is frozen and moved in place.
        device: PyTorch's name for the device.
    """

    def __init__(self, module: "nn.Module", device: str) -> None:
        self._module = module.eval().requires_grad_(False).to(device)
        self._device = device

    def __call__(self, *inputs: Array) -> Arrays:
        import torch

        with torch.no_grad():
            outputs: Arrays = self._module(*(torch.as_tensor(x, device=self._device) for x in inputs))
        return outputs

    def each(self, calls: Sequence[Arrays], pool: "Executor | None" = None) -> list[Arrays]:
        """Calls with inputs of the same shapes run as one batch."""
        import torch

        if len(calls) == 1 or len({tuple(tuple(x.shape) for x in inputs) for inputs in calls}) > 1:
            return super().each(calls)
        columns = zip(*calls, strict=True)
        batch = (torch.cat([torch.as_tensor(x, device=self._device) for x in column]) for column in columns)
        return list(zip(*(output.chunk(len(calls)) for output in self(*batch)), strict=True))


def import_onnxruntime() -> Any:
    """The `onnxruntime` module, with its telemetry turned off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def on_host(array: Array) -> NDArray[Any]:
    """Either engine's output as a NumPy array."""
    return array if isinstance(array, np.ndarray) else np.asarray(array.cpu())
