"""The default tracker's mathematics, against direct references."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import disc, frame, ground, sprite
from torch.nn.functional import conv2d, pad

from keepsight.features.picture import as_picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.aligner import TemplateAligner
from keepsight.trackers.hybrid.motion import MotionModel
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
def test_the_aligner_measures_a_small_shift(across, down):
    box = Box(100, 80, 48, 40)
    moved = box._replace(x=box.x + across, y=box.y + down)
    before, after, other = (
        as_picture(frame(ground(0), (sprite(s), b))) for s, b in ((1, box), (1, moved), (2, box))
    )
    assert TemplateAligner(before, box).align(after, box).box.center == pytest.approx(moved.center, abs=0.25)
    assert TemplateAligner(before, box).align(after, box).residual < 0.2
    assert TemplateAligner(before, box).align(other, box).residual > 0.5


def test_a_blob_that_has_gone_does_not_align():
    plain, box = Image.new("RGB", (80, 60), "navy"), Box(30, 20, 10, 10)
    aligner = TemplateAligner(as_picture(frame(plain, (disc("white"), box))), box)
    assert aligner.align(as_picture(plain), box).residual > 1


@given(st.floats(-50, 50), st.floats(-9, 9), st.integers(1, 4))
def test_the_motion_model_predicts_free_flight_across_dropped_frames(speed, gravity, gap):
    def at(time):
        return speed * time, gravity * time**2

    motion = MotionModel(at(0), (640, 480))
    for time in range(1, 8):
        motion.advance(0.04)
        motion.update(at(time))
    motion.advance(0.04 * gap)
    assert motion.predicted == pytest.approx(at(7 + gap), abs=2)


def predicted_after(path, unseen_frames):
    motion = MotionModel(path[0], (640, 480))
    for place in path[1:]:
        motion.advance(None)
        motion.update(place)
    for _ in range(unseen_frames):
        motion.advance(None)
    return motion.predicted


@given(st.floats(-3, 3), st.floats(1, 2))
def test_a_hidden_target_keeps_a_straight_course_but_stays_in_the_frame(across, down):
    path = [(320 + across * time, 50 + down * time) for time in range(40)]
    assert predicted_after(path, 40) == pytest.approx((320 + across * 79, 50 + down * 79), abs=2)
    assert predicted_after([(x, y + 350) for x, y in path], 60)[1] == 480


def test_a_hidden_target_that_went_to_and_fro_is_expected_nearby():
    path = [(320 + 40 * np.sin(time / 5), 100) for time in range(95)]
    assert predicted_after(path, 60) == pytest.approx((320, 100), abs=80)  # at its speed, it could go 480


@given(st.floats(5, 9))
def test_a_flight_is_predicted_again_straight_after_a_bounce(gravity):
    def at(time):
        return 20 * time, gravity * (time if time <= 8 else time - 16) ** 2

    assert predicted_after([at(time) for time in range(10)], 1) == pytest.approx(at(10), abs=3)


@given(seeds)
def test_the_motion_model_does_not_chase_jitter(seed):
    motion = MotionModel((0, 0), (640, 480))
    for place in np.random.default_rng(seed).normal(0, 3, (60, 2)).tolist():
        motion.advance(None)
        motion.update(place)
    assert motion.error < 10  # the step itself is 6 px, and extrapolating each one would give over 10
