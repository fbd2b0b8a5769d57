import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import save_file
from scenes import stroll
from torch import nn

import keepsight
from keepsight.features.backbone import Backbone
from keepsight.features.model import EMBEDDED, Model
from keepsight.features.pretrained import IMAGENET_MEAN, IMAGENET_STD, load_pretrained

FRAMES, BOXES = stroll(3)


def test_the_two_engines_give_the_same_features():
    crop = np.ascontiguousarray(FRAMES[0][None, 40:168, 80:208])
    fast, exact = (Model(device=device).network("backbone-3")(crop) for device in ("cpu", "torch-cpu"))
    for a, b in zip(fast, exact, strict=True):
        assert np.linalg.norm(a - b.numpy()) < 0.15 * np.linalg.norm(a)


def test_int8_cannot_saturate_without_vnni():
    """There, x86 adds two products of an 8-bit activation and a weight in a signed 16-bit number."""
    largest = []
    for path in EMBEDDED.glob("*.onnx"):
        graph = onnx.load(path).graph
        tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        integer_nodes = [
            node for node in graph.node if node.op_type.startswith("QLinear") or "Integer" in node.op_type
        ]
        assert {node.op_type for node in integer_nodes} <= {"QLinearConv", "QLinearAdd"}
        largest += [
            np.abs(tensors[n.input[3]].astype(int)).max() for n in integer_nodes if n.op_type == "QLinearConv"
        ]
    assert len(largest) > 30
    assert 2 * 255 * max(largest) < 2**15


def test_a_vgg_from_a_folder_computes_what_its_layers_do(tmp_path):
    torch.manual_seed(0)
    layers, channels = [], 3
    for convolutions in (2, 2, 3, 3, 3):
        for _ in range(convolutions):
            layers += [nn.Conv2d(channels, 8, 3, padding=1), nn.ReLU()]
            nn.init.kaiming_normal_(layers[-2].weight)  # or the picture fades out before the last stage
            channels = 8
        layers.append(nn.MaxPool2d(2))
    save_file(
        {f"features.{k}": v for k, v in nn.Sequential(*layers).state_dict().items()},
        tmp_path / "model.safetensors",
    )
    pixels = torch.from_numpy(FRAMES[0][None].copy())
    normalised = ((pixels - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)).permute(0, 3, 1, 2)
    for ours, end in zip(Backbone(load_pretrained(str(tmp_path)))(pixels), (16, 23, 30), strict=True):
        theirs = nn.Sequential(*layers[:end])(normalised)
        assert theirs[..., 6:-6, 6:-6].std((2, 3)).max() > 0.01
        assert torch.allclose(ours[..., 6:-6, 6:-6], theirs[..., 6:-6, 6:-6], atol=1e-5)


@pytest.mark.parametrize("damaged", ["hybrid-small.onnx", "model.json"])
def test_a_truncated_model_file_is_named(tmp_path, damaged):
    folder = shutil.copytree(EMBEDDED, tmp_path / "model")
    os.truncate(folder / damaged, (folder / damaged).stat().st_size // 2)
    with pytest.raises(ValueError, match=f"{damaged} is missing or damaged"):
        keepsight.create(model=folder).init(FRAMES[0], BOXES[0])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"name": "csrt2"}, "csrt2"),
        ({"preset": "turbo"}, "turbo"),
        ({"color": "hsv"}, "hsv"),
        ({"device": "tpu"}, "tpu"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"threads": 0}, "threads"),
        ({"redetec": False}, "redetec"),
        ({"redetect": "no"}, "redetect"),
        ({"model": "nowhere"}, "nowhere"),
    ],
)
def test_a_wrong_option_is_named(options, named):
    with pytest.raises(ValueError, match=named):
        keepsight.create(**options)


@pytest.mark.parametrize(
    ("program", "unused"),
    [
        ("import keepsight.cli.main", "numpy"),
        (
            "import keepsight, numpy; t = keepsight.create(); f = numpy.zeros((90, 90));"
            "t.init(f, (9, 9, 20, 20)); t.update(f)",
            "torch av cv2 scipy keepsight.training",
        ),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(program, unused):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"], text=True
    )
    assert "keepsight" in listing.split()
    assert not set(unused.split()) & set(listing.split())
