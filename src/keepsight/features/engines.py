"""Running a network: what the two engines have in common, and ONNX Runtime on a CPU."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from keepsight.features.picture import Picture
from keepsight.geometry import Box

if TYPE_CHECKING:
    from concurrent.futures import Executor

Array = Any  # a NumPy array from ONNX Runtime, a tensor on its device from PyTorch
Arrays = Sequence[Array]


class Crop(NamedTuple):
    """Stands for `picture.crop(region, size)` among a network's inputs, so that the engine can cut it."""

    picture: Picture
    region: Box
    size: tuple[int, int]

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return 1, self.size[1], self.size[0], 3

    def on_host(self) -> NDArray[np.uint8]:
        return self.picture.crop(self.region, self.size)[None]


class Network(ABC):
    """A loaded network. Every input and output has the batch as its first axis."""

    @abstractmethod
    def __call__(self, *inputs: Array) -> Arrays:
        """Run the network on `inputs`, and return all of its outputs."""

    def each(self, calls: Sequence[Arrays], pool: "Executor | None" = None, fetched: int = 0) -> list[Arrays]:
        """The outputs for each of `calls`, which are one target's inputs each.

        Args:
            calls: Arrays and `Crop`s.
            pool: Threads on which ONNX Runtime may serve several calls at once.
            fetched: How many of the first outputs are wanted as NumPy arrays.
        """
        if pool and len(calls) > 1:
            return list(pool.map(lambda inputs: self(*inputs), calls))
        return [self(*inputs) for inputs in calls]

    def within(self, steps: Callable[..., Arrays]) -> "Network":
        """`steps(self, *inputs)` as a network of this engine. It gets arrays or tensors, and no `Crop`."""
        return _HostSteps(partial(steps, self))


class _HostSteps(Network):
    def __init__(self, steps: Callable[..., Arrays]) -> None:
        self._steps = steps

    def __call__(self, *inputs: Array) -> Arrays:
        return self._steps(*[x.on_host() if type(x) is Crop else x for x in inputs])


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
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> Arrays:
        outputs: Arrays = self._session.run(self._outputs, dict(zip(self._names, inputs, strict=True)))
        return outputs


def import_onnxruntime() -> Any:
    """The `onnxruntime` module, with its telemetry turned off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def on_host(array: Array) -> NDArray[Any]:
    """Either engine's output as a NumPy array."""
    return array if isinstance(array, np.ndarray) else np.asarray(array.cpu())


def library_of(array: Array) -> Any:
    """The `numpy` or the `torch` module, whichever works on `array`."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


class Table:
    """A constant array that either engine's arrays can be combined with."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values
        self._on_devices: dict[Any, Array] = {}

    def beside(self, array: Array) -> Array:
        """The values, of the same kind as `array` and on its device."""
        if isinstance(array, np.ndarray):
            return self._values
        if array.device not in self._on_devices:
            self._on_devices[array.device] = library_of(array).as_tensor(self._values, device=array.device)
        return self._on_devices[array.device]
