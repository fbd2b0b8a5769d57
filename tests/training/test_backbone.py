import numpy as np
import pytest
import torch
from labelled import picture_at, write_photos
from pretrained import write_resnet

from keepsight.features.backbone import MID_GREY
from keepsight.features.model import Model
from keepsight.features.pretrained import IMAGENET_MEAN, IMAGENET_STD
from keepsight.training.backbone import write_backbone
from keepsight.training.photos import find_photos


def test_a_written_backbone_computes_the_resnets_maps_on_both_engines(tmp_path):
    resnet = write_resnet(tmp_path / "my-resnet")
    write_backbone(str(tmp_path / "my-resnet"), find_photos(write_photos(tmp_path, 4)), tmp_path / "model")
    pixels = np.pad(picture_at(3, seed=9), [(4, 4), (0, 0), (0, 0)], "edge")[None]
    padded = np.pad(pixels, [(0, 0), (3, 3), (3, 3), (0, 0)], constant_values=MID_GREY)
    normalised = (torch.from_numpy(padded) - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    expected = resnet(normalised.permute(0, 3, 1, 2))
    for device, tolerance in ("torch-cpu", 0.01), ("cpu", 0.1):
        for depth in 1, 2, 3:
            maps = Model(tmp_path / "model", device).network(f"backbone-{depth}")(pixels)
            for ours, theirs in zip(maps, expected[:depth], strict=True):
                assert (torch.as_tensor(ours) - theirs).norm() < tolerance * theirs.norm()


def test_a_folder_without_weights_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"expected .* a folder with model\.safetensors"):
        write_backbone(str(tmp_path), [], tmp_path / "model")
