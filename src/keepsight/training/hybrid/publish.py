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
from keepsight.training.stem import group_stem_pixels

# For each view of a clip, the views that its first and its recent parts are cut from.
FIRST_VIEWS, RECENT_VIEWS = [3, 3, 0, 0, 0, 3], [1, 0, 0, 4, 3, 3]
HIDDEN_MAPS = ("tower", "fused", "coarse", "fine")
DEAD_VARIANCE = 1e-4  # of a channel before its batch normalisation


def publish(
    network: TrackingNetwork, name: str, folder: Path, clips: Iterable[tuple[Tensor, Tensor]]
) -> None:
    """Write `hybrid-NAME.safetensors` in float16, and the ONNX files that are made from it.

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
    searches, segments = zip(*_inputs(search, clips), strict=True)
    export(
        search,
        folder / f"hybrid-{name}.onnx",
        searches,
        ["maps", "embedding", "features", *HIDDEN_MAPS],
        free_axes={"pixels": [1, 2], "scored": [1], "kept": [1]},
        int8=lambda node: "/output/" not in node,
    )
    group_stem_pixels(folder / f"hybrid-{name}.onnx")
    export(
        build(folder, f"hybrid-{name}-mask"),
        folder / f"hybrid-{name}-mask.onnx",
        segments,
        ["logits"],
        free_axes={hidden: [1, 2] for hidden in HIDDEN_MAPS},
        int8=lambda node: True,
    )
    _export_updates(folder)


def _silence_dead_channels(network: nn.Module) -> None:
    """On the rare image where a dead channel varies, batch normalisation would amplify it a hundredfold."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d) and layer.running_var is not None:
            layer.weight.data[layer.running_var < DEAD_VARIANCE] = 0


def _inputs(search: nn.Module, clips: Iterable[tuple[Tensor, Tensor]]) -> Iterator[tuple[Inputs, Inputs]]:
    """For each view, the inputs of the search and those of the mask decoder."""
    kernel, cells = torch.zeros(1, FILTER_SIDE**2, EMBEDDING), torch.zeros(1, CELLS)
    for pixels, boxes in clips:
        with torch.no_grad():
            embedding = search(pixels, torch.zeros(1, 2 * PARTS, EMBEDDING), kernel)[1]
            cut = cut_parts(embedding, boxes)
            parts = torch.cat([cut[FIRST_VIEWS], cut[RECENT_VIEWS]], 1)
            hidden = dict(zip(HIDDEN_MAPS, search(pixels, parts, kernel, cells, cells)[3:], strict=True))
        shared = {"kernel": kernel.numpy(), "scored": cells.numpy(), "kept": cells.numpy()}
        for view in range(len(pixels)):
            yield _row(view, pixels=pixels, parts=parts) | shared, _row(view, **hidden, box=boxes)


def _row(view: int, **batches: Tensor) -> Inputs:
    return {name: batch[view, None].contiguous().numpy() for name, batch in batches.items()}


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
