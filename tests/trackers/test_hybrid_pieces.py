"""The default tracker's mathematics, against direct references."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scenes import frame, ground, sprite
from torch.nn.functional import conv2d, pad

from keepsight.features.picture import as_picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.anchor import Anchor
from keepsight.trackers.hybrid.networks.filter import Correlation, FilterOptimizer
from keepsight.trackers.hybrid.window import CELLS, EMBEDDING, FILTER_SIDE, STRIDE

seeds = st.integers(0, 1000)


def noise(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@given(seeds)
def test_correlation_is_a_cyclic_convolution_layer(seed):
    kernel, samples = noise(seed, 1, FILTER_SIDE**2, 3), noise(seed + 1, 1, 3, CELLS**2, 2)
    maps = samples[0].permute(2, 0, 1).reshape(2, 3, CELLS, CELLS)
    expected = conv2d(
        pad(maps, [FILTER_SIDE // 2] * 4, "circular"), kernel.mT.reshape(1, 3, FILTER_SIDE, FILTER_SIDE)
    )
    assert torch.allclose(Correlation()(kernel, samples)[0].T, expected.flatten(1), atol=1e-4)


@given(seeds)
def test_the_transposed_correlation_is_the_gradient(seed):
    kernel, samples = noise(seed, 1, FILTER_SIDE**2, 3).requires_grad_(), noise(seed + 1, 1, 3, CELLS**2, 2)
    errors = noise(seed + 2, 1, CELLS**2, 2)
    (Correlation()(kernel, samples) * errors).sum().backward()
    assert torch.allclose(Correlation().transposed(errors, samples), kernel.grad, atol=1e-3)


@given(st.integers(-4, 4), st.integers(-4, 4))
def test_the_filter_finds_a_known_shift(across, down):
    features = noise(0, 1, EMBEDDING, CELLS, CELLS) / 8
    centers = torch.tensor([[[9.0], [6.0]]]) * STRIDE + 0.5
    blank = torch.zeros(1, FILTER_SIDE**2, EMBEDDING), torch.zeros(1, EMBEDDING, CELLS**2, 1)
    kernel, _ = FilterOptimizer()(*blank, features, torch.tensor([[0]]), centers, torch.ones(1, 1))
    response = Correlation()(kernel, features.roll((down, across), (2, 3)).flatten(2)[..., None])
    assert divmod(int(response.argmax()), CELLS) == (6 + down, 9 + across)


@given(st.floats(-0.7, 0.7), st.floats(-0.7, 0.7))
def test_an_anchor_measures_a_small_shift(across, down):
    box = Box(100, 80, 48, 40)
    moved = box._replace(x=box.x + across, y=box.y + down)
    before, after, other = (
        as_picture(frame(ground(0), (sprite(s), b))) for s, b in ((1, box), (1, moved), (2, box))
    )
    assert Anchor(before, box).align(after, box).box.center == pytest.approx(moved.center, abs=0.25)
    assert Anchor(before, box).align(after, box).change < 0.2
    assert Anchor(before, box).align(other, box).change > 0.5
