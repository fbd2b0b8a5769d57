import numpy as np
import pytest
import torch

from keepsight.features.engines import OnnxNetwork
from keepsight.trackers.hybrid.networks.layers import ConvNorm
from keepsight.training.export import export
from keepsight.training.stem import group_stem_pixels


@pytest.mark.parametrize("size", [(12, 8), (7, 20)])
def test_grouping_the_stems_pixels_changes_no_output(size, tmp_path):
    path, pixels = tmp_path / "stem.onnx", np.random.default_rng(0).normal(size=(1, 3, *size)).astype("f4")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        stem = ConvNorm(3, 8, 3, 2)
    stem.bn.bias.data = torch.linspace(-0.5, 0.5, 8)
    export(stem, path, [{"pixels": pixels}], ["map"], int8=lambda node: True)
    before, original = OnnxNetwork(path, 1)(pixels)[0], path.read_bytes()
    group_stem_pixels(path)
    assert path.read_bytes() != original
    assert len(np.unique(before)) > 20
    assert np.array_equal(OnnxNetwork(path, 1)(pixels)[0], before)
