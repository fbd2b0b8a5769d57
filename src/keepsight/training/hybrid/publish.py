"""Writing a trained head into a model folder, for both engines."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save

from keepsight.trackers.hybrid.appearance import SAMPLES
from keepsight.trackers.hybrid.head import Head, cut_parts
from keepsight.trackers.hybrid.network import build
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, FILTER_SIDE, PARTS
from keepsight.training.export import export
from keepsight.training.hybrid.clips import VIEWS, make_clip
from keepsight.training.hybrid.cutouts import PhotoLibrary

CALIBRATION_CLIPS = 40
FIRST_VIEWS, RECENT_VIEWS = [3, 3, 0, 0, 0, 3], [1, 0, 0, 4, 3, 3]


def publish(head: Head, library: PhotoLibrary, folder: Path, seed: int) -> None:
    state = head.cpu().state_dict()
    weights = {key: (t.half() if t.is_floating_point() else t).contiguous() for key, t in state.items()}
    (folder / "hybrid.safetensors").write_bytes(save(weights))

    search = build(folder, "hybrid-search").eval()
    kernel, parts = _zeros(VIEWS, FILTER_SIDE**2, EMBEDDING), _zeros(VIEWS, 2 * PARTS, EMBEDDING)
    samples = []
    for number in range(CALIBRATION_CLIPS):
        clip = make_clip(library, np.random.default_rng([seed, 2, number]))
        with torch.no_grad():
            embedding = search(clip.pixels, torch.from_numpy(parts), torch.from_numpy(kernel))[1]
            cut = cut_parts(embedding, clip.boxes)
        both = torch.cat([cut[FIRST_VIEWS], cut[RECENT_VIEWS]], 1).numpy()
        samples += [
            {"pixels": clip.pixels.numpy()[[v]], "parts": both[[v]], "kernel": kernel[:1]}
            for v in range(VIEWS)
        ]
    export(
        search,
        folder / "hybrid-search.onnx",
        samples,
        ["maps", "embedding", "features"],
        int8=lambda node: not node.startswith("/output"),
    )

    look = _zeros(1, EMBEDDING, CELLS, CELLS)
    inputs = {"parts": parts[:1], "embedding": look, "box": _zeros(1, 4), "rates": _zeros(1, 2)}
    export(build(folder, "hybrid-parts"), folder / "hybrid-parts.onnx", [inputs], ["new_parts"])
    inputs = {
        "kernel": kernel[:1],
        "samples": _zeros(1, EMBEDDING, CELLS**2, SAMPLES),
        "features": look,
        "slot": np.zeros((1, 1), np.int64),
        "centers": _zeros(1, 2, SAMPLES),
        "weights": _zeros(1, SAMPLES),
    }
    export(
        build(folder, "hybrid-filter"), folder / "hybrid-filter.onnx", [inputs], ["new_kernel", "new_samples"]
    )


def _zeros(*shape: int) -> np.ndarray[Any, Any]:
    return np.zeros(shape, np.float32)
