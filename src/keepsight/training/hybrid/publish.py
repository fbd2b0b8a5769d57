"""Writing a trained tracking network into a model folder, for both engines."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from keepsight.trackers.hybrid.appearance import SAMPLES
from keepsight.trackers.hybrid.networks.head import cut_parts
from keepsight.trackers.hybrid.networks.network import TrackingNetwork
from keepsight.trackers.hybrid.networks.runtime import build
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, FILTER_SIDE, PARTS
from keepsight.training.export import Inputs, export

# For each view of a clip, the views that its first and its recent parts are cut from.
FIRST_VIEWS, RECENT_VIEWS = [3, 3, 0, 0, 0, 3], [1, 0, 0, 4, 3, 3]
DEAD_VARIANCE = 1e-4  # of a channel before its batch normalisation


def publish(
    network: TrackingNetwork, name: str, folder: Path, clips: Iterable[tuple[Tensor, Tensor]]
) -> None:
    """Write `hybrid-NAME.safetensors` in float16, `hybrid-NAME.onnx` in int8, and the two weightless files.

    Args:
        network: What to write. It is left as it is.
        name: "small" or "large".
        folder: The model folder, which exists.
        clips: What the int8 ranges are calibrated on. Each has six views of one target: their pixels as
            (6, S, S, 3) uint8 at the network's image size, and their boxes as (6, 4) in window units.
    """
    network = deepcopy(network)
    _silence_dead_channels(network)
    state = {key: t.half() if t.is_floating_point() else t for key, t in network.state_dict().items()}
    weights = save({key: tensor.cpu().contiguous() for key, tensor in state.items()})
    (folder / f"hybrid-{name}.safetensors").write_bytes(weights)
    search = build(folder, f"hybrid-{name}").eval()
    export(
        search,
        folder / f"hybrid-{name}.onnx",
        list(_search_inputs(search, clips)),
        ["maps", "embedding", "features"],
        free_axes={"pixels": [1, 2], "scored": [1]},
        int8=lambda node: "/output/" not in node,
    )
    _export_updates(folder)


def _silence_dead_channels(network: nn.Module) -> None:
    """On the rare image where a dead channel varies, batch normalisation would amplify it a hundredfold."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d) and layer.running_var is not None:
            layer.weight.data[layer.running_var < DEAD_VARIANCE] = 0


def _search_inputs(search: nn.Module, clips: Iterable[tuple[Tensor, Tensor]]) -> Iterator[Inputs]:
    kernel = _zeros(1, FILTER_SIDE**2, EMBEDDING)
    for pixels, boxes in clips:
        with torch.no_grad():
            embedding = search(pixels, torch.zeros(1, 2 * PARTS, EMBEDDING), torch.from_numpy(kernel))[1]
            cut = cut_parts(embedding, boxes)
        for image, parts in zip(pixels, torch.cat([cut[FIRST_VIEWS], cut[RECENT_VIEWS]], 1), strict=True):
            yield {
                "pixels": image[None].contiguous().numpy(),
                "parts": parts[None].numpy(),
                "kernel": kernel,
                "scored": _zeros(1, CELLS),
            }


def _export_updates(folder: Path) -> None:
    cells = _zeros(1, EMBEDDING, CELLS, CELLS)
    inputs = {
        "parts": _zeros(1, 2 * PARTS, EMBEDDING),
        "embedding": cells,
        "box": _zeros(1, 4),
        "rates": _zeros(1, 2),
    }
    export(build(folder, "hybrid-parts"), folder / "hybrid-parts.onnx", [inputs], ["new_parts"])
    inputs = {
        "kernel": _zeros(1, FILTER_SIDE**2, EMBEDDING),
        "samples": _zeros(1, EMBEDDING, CELLS**2, SAMPLES),
        "features": cells,
        "slot": np.zeros((1, 1), np.int64),
        "centers": _zeros(1, 2, SAMPLES),
        "weights": _zeros(1, SAMPLES),
    }
    export(
        build(folder, "hybrid-filter"), folder / "hybrid-filter.onnx", [inputs], ["new_kernel", "new_samples"]
    )


def _zeros(*shape: int) -> np.ndarray[Any, Any]:
    return np.zeros(shape, np.float32)
