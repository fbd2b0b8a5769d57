"""A model folder, and the networks in it. Weights load once and are shared by every tracker."""

import json
import re
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from keepsight.extras import require
from keepsight.features.engines import Arrays, Network, OnnxNetwork
from keepsight.files import contents_digest

EMBEDDED = Path(__file__).parents[1] / "models"
MANIFEST = "model.json"
FORMAT_VERSION = 2  # what training writes; every earlier format is read too
# A network `FAMILY-PART` is `FAMILY-PART.onnx`, exported from `build(folder, name)` in its family's module.
DEFINITIONS = {
    "backbone": "keepsight.features.backbone",
    "hybrid": "keepsight.trackers.hybrid.networks.runtime",
}
T = TypeVar("T")
_loading = threading.RLock()


@dataclass(frozen=True)
class Model:
    """Names a model folder and how to run it. It holds no weights, so it is cheap to copy and pickle.

    Raises:
        ValueError: The device or the thread count is not usable, or the folder's manifest is missing,
            damaged or of a later format.
    """

    location: Path | None = None  # None: the embedded model
    device: str = "cpu"  # "cpu": ONNX Runtime. "cuda", "cuda:N" or "torch-cpu": PyTorch
    threads: int = 1  # that one run of a network may use
    format: int = field(init=False)  # the version in the manifest
    revision: int = field(init=False)  # so that a folder trained again is loaded again

    def __post_init__(self) -> None:
        if not re.fullmatch(r"cpu|torch-cpu|cuda(:\d+)?", str(self.device)):
            raise ValueError(f"unknown device {self.device!r}; expected cpu, cuda, cuda:N or torch-cpu")
        if not isinstance(self.threads, int) or self.threads < 1:
            raise ValueError(f"threads is {self.threads!r}; expected a whole number from 1")
        if self.device != "cpu":
            _check_torch_device(self.device)
        with self.reading(MANIFEST) as path:
            version = json.loads(path.read_bytes())["format"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"{path} has format {version}; this keepsight reads 1 to {FORMAT_VERSION}")
        object.__setattr__(self, "format", version)
        object.__setattr__(self, "revision", max(file.stat().st_mtime_ns for file in self.folder.iterdir()))

    @property
    def folder(self) -> Path:
        """Where the model's files are."""
        return self.location or EMBEDDED

    @property
    def torch_device(self) -> str:
        """PyTorch's name for `device`: "cpu", "cuda" or "cuda:N"."""
        return self.device.removeprefix("torch-")

    def network(self, name: str) -> Network:
        """The network `name`, such as `backbone-3`, in this model's engine. It loads on first use.

        Raises:
            ValueError: Its file is missing or damaged.
        """
        return self.shared(_load_network, name)

    def shared(self, load: Callable[..., T], *arguments: Any) -> T:
        """`load(model, *arguments)`, computed once for all trackers that use this model."""
        with _loading:
            loaded: T = _cached(load, self, arguments)
        return loaded

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Give the path of the folder's file `name` to a block that reads it.

        Raises:
            ValueError: The block raised any error. The message names the file and the remedy.
        """
        try:
            yield self.folder / name
        except Exception as error:  # each reader has exception types of its own
            remedy = "run `keepsight train` again" if self.location else "reinstall keepsight"
            raise ValueError(
                f"the model file {self.folder / name} is missing or damaged: {remedy}"
            ) from error

    def digest(self) -> str:
        """A hash of the folder's weights and reports, which changes whenever they do."""
        files = sorted(p for p in self.folder.iterdir() if p.suffix in (".onnx", ".safetensors", ".json"))
        return contents_digest(*files)


class Request(NamedTuple):
    """A tracker yields this to have a network run, and is sent the outputs."""

    network: Network
    inputs: Arrays
    fetched: int = 0  # how many of the first outputs it wants as NumPy arrays; the rest stay on the device


Steps = Generator[Request, Arrays, T]


def run_together(jobs: Sequence[Steps[T]], pool: Executor | None = None) -> list[T]:
    """Run trackers' steps in lockstep, so that a GPU gets their requests as one batch.

    Args:
        jobs: Generators that yield a `Request`, and are sent its outputs. All are closed if one raises.
        pool: Threads on which ONNX Runtime may serve several requests at once.

    Returns:
        Each job's return value, in order.
    """
    results: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(jobs)))
    try:
        while replies:
            waiting: dict[tuple[Network, int], dict[int, Arrays]] = {}
            for index, reply in replies.items():
                try:
                    request = jobs[index].send(reply)
                    waiting.setdefault((request.network, request.fetched), {})[index] = request.inputs
                except StopIteration as finished:
                    results[index] = finished.value
            replies = {}
            for (network, fetched), calls in waiting.items():
                replies.update(zip(calls, network.each(list(calls.values()), pool, fetched), strict=True))
    finally:
        for job in jobs:  # after a failure, each gives back what it holds
            job.close()
    return [results[index] for index in range(len(jobs))]


@lru_cache(maxsize=32)
def _cached(load: Callable[..., Any], model: Model, arguments: tuple[Any, ...]) -> Any:
    return load(model, *arguments)


def _load_network(model: Model, name: str) -> Network:
    if model.device == "cpu":
        with model.reading(f"{name}.onnx") as path:
            return OnnxNetwork(path, model.threads)
    from keepsight.features.torch_engine import TorchNetwork

    family = name.partition("-")[0]
    definition = import_module(DEFINITIONS[family])
    weights = name.removesuffix("-mask") if model.format > 1 and family == "hybrid" else family
    with model.reading(f"{weights}.safetensors"):
        module = definition.build(model.folder, name)
    return TorchNetwork(module, model.torch_device)


def _check_torch_device(device: str) -> None:
    require("torch", "torch", f"device {device!r}")
    import torch

    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise ValueError(f"PyTorch finds no GPU {device!r} here; use device 'cpu'")
