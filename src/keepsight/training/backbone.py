"""The pretrained backbone that TRACA and STP run on, for both engines."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import save_file

from keepsight.features.backbone import STRIDES, build
from keepsight.features.model import FORMAT_VERSION, MANIFEST
from keepsight.features.picture import ArrayPicture
from keepsight.features.pretrained import load_pretrained
from keepsight.files import write_text
from keepsight.geometry import Box
from keepsight.training.export import export
from keepsight.training.photos import read_photo

CALIBRATION_PHOTOS = 64
CALIBRATION_SIDE = 160


def write_backbone(name: str, photos: Sequence[Path], folder: Path) -> None:
    """Write the backbone `name` and the manifest into a model folder.

    `backbone-DEPTH.onnx` gives the maps of the first DEPTH stages, in int8 calibrated on `photos`.
    """
    weights = {key: tensor.half().contiguous() for key, tensor in load_pretrained(name).items()}
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "backbone.safetensors")
    pictures = (ArrayPicture(read_photo(p)) for p in photos[:: max(1, len(photos) // CALIBRATION_PHOTOS)])
    crops = [picture.crop(Box(0, 0, *picture.size), (CALIBRATION_SIDE,) * 2) for picture in pictures]
    samples = [{"pixels": np.stack(crops[start : start + 4])} for start in range(0, len(crops), 4)]
    for depth in range(1, len(STRIDES) + 1):
        network, outputs = f"backbone-{depth}", [f"stride{stride}" for stride in STRIDES[:depth]]
        free_axes = {"pixels": [0, 1, 2]} | {output: [0, 2, 3] for output in outputs}
        path = folder / f"{network}.onnx"
        export(build(folder, network), path, samples, outputs, free_axes=free_axes, int8=lambda _: True)
    manifest = {"format": FORMAT_VERSION, "backbone": Path(name).name if Path(name).is_dir() else name}
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
