"""TRACA's equations against slow, direct evaluations."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from keepsight.trackers.peaks import center_of_mass, highest_cell, interpolated_peak
from keepsight.trackers.traca.adaptation import (
    adaptation_loss,
    augment,
    fine_tune,
    foreground_ratios,
    orthogonality_loss,
    remove_background_channels,
)
from keepsight.trackers.traca.filters import FilterBank, estimate_filters, size_change
from keepsight.trackers.traca.fourier import to_maps, to_spectra
from keepsight.trackers.traca.networks import AutoEncoder, regrid
from keepsight.trackers.traca.settings import PRESETS

PAPER = PRESETS["paper"]
seeds = st.integers(0, 2**32 - 1)


def noise(seed, *shape):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape), dtype=torch.float32)


def gaussian(cells, x, y, sigma):
    rows, columns = np.indices((cells, cells))
    across, down = ((offset + cells / 2) % cells - cells / 2 for offset in (columns - x, rows - y))
    return np.exp(-(across**2 + down**2) / (2 * sigma**2))


def ridge_filter(channel, label, regularisation):
    """The w for which convolving `channel` with w is closest to `label`, from the circulant matrix."""
    shifts = itertools.product(*map(range, channel.shape))
    matrix = np.stack([np.roll(channel, shift, (0, 1)).ravel() for shift in shifts], axis=1).astype(float)
    return np.linalg.solve(
        matrix.T @ matrix + regularisation * np.eye(channel.size), matrix.T @ label.ravel()
    )


def small_autoencoder():
    sizes = {"encoder.0": (6, 12), "encoder.1": (3, 6), "decoder.0": (12, 6), "decoder.1": (6, 3)}
    state = {}
    for seed, (name, (outputs, inputs)) in enumerate(sizes.items(), 1):
        state[f"{name}.weight"] = 0.15 * noise(seed, outputs, inputs, 3, 3)
        state[f"{name}.bias"] = 0.1 * noise(seed, outputs) + 0.3
    return AutoEncoder.from_state(state)


def convolve(maps, layer):
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1)))
    return np.array(
        [
            correlate(padded, w.numpy(), "valid")[0] + float(b)
            for w, b in zip(*layer.parameters(), strict=True)
        ]
    )


@pytest.mark.parametrize("cells", [8, 14, 28, 64])
def test_the_matrix_transforms_equal_the_fft(cells):
    maps = noise(cells, 2, 3, cells, cells).numpy()
    np.testing.assert_allclose(to_spectra(maps), np.fft.rfft2(maps), atol=1e-3)
    np.testing.assert_allclose(to_maps(np.fft.rfft2(maps)), maps, atol=1e-5)


@given(seeds, st.floats(0.01, 10))
def test_the_filter_is_a_circulant_ridge_regression(seed, regularisation):
    channels, label = noise(seed, 2, 6, 6), gaussian(6, 3, 3, 0.8)
    spectra = estimate_filters(
        torch.fft.rfft2(channels), torch.fft.rfft2(torch.tensor(label)), regularisation
    )
    for channel, found in zip(channels, torch.fft.irfft2(spectra), strict=True):
        assert found.ravel() == pytest.approx(ridge_filter(channel.numpy(), label, regularisation), abs=1e-4)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("move", [(3, 0), (-3, 0), (0, 2), (0, -2), (3, 2)])
def test_the_response_peaks_where_the_target_went(preset, move):
    bank, code = FilterBank(16, 0.6, PRESETS[preset]), noise(0, 8, 16, 16).numpy()
    moved = np.roll(code, (move[1], move[0]), (1, 2))
    response = bank.integrate(bank.responses(bank.estimate(code), moved[None]))[0]
    assert highest_cell(response) == (8 + move[0], 8 + move[1])


@given(seeds, st.integers(-4, 4), st.integers(-4, 4))
def test_learning_off_centre_equals_learning_from_a_centred_crop(seed, x, y):
    bank, code = FilterBank(16, 0.6, PRESETS["default"]), noise(seed, 4, 16, 16).numpy()
    torch.testing.assert_close(bank.estimate(np.roll(code, (y, x), (1, 2)), (x, y)), bank.estimate(code))


@pytest.mark.parametrize("weighted_mean", [False, True])
def test_validation_scores_weigh_the_channels(weighted_mean):
    responses = np.array([gaussian(12, 3, 7, 0.7) + k * 0.1 * noise(k, 12, 12).numpy() for k in range(4)])
    errors = [np.mean((r - gaussian(12, *highest_cell(r), 0.7)) ** 2) for r in responses]
    scores = np.exp(-50 * np.array(errors))
    expected = np.tensordot(scores, responses, 1) / (scores.sum() if weighted_mean else 4)
    bank = FilterBank(12, 0.7, replace(PAPER, weighted_mean=weighted_mean))
    assert bank.integrate(responses[None].astype(np.float32))[0] == pytest.approx(expected, abs=1e-5)


@given(st.floats(-0.04, 0.04), st.floats(-0.04, 0.04), st.floats(0.1, 10))
def test_a_stretch_of_the_filters_is_measured_whatever_their_strength(scale, aspect, strength):
    def filters(width, height):
        y, x = (np.indices((16, 16)) + 8) % 16 - 8
        blobs = [np.exp(-((x / width - a) ** 2 + (y / height - b) ** 2) / 3) for a, b in [(2, 1), (-1, 2)]]
        return np.fft.rfft2(blobs)

    stretched = strength * filters(np.exp(scale + aspect), np.exp(scale - aspect))
    assert size_change(filters(1, 1), stretched) == pytest.approx((scale, aspect), abs=0.004)


@given(st.floats(3, 12), st.floats(3, 12))
def test_peaks_are_found_between_cells(x, y):
    response = gaussian(16, x, y, 0.9)
    position, height = interpolated_peak(response)
    assert position == pytest.approx((x, y), abs=0.02)
    assert height == pytest.approx(1, abs=0.03)
    assert center_of_mass(response, highest_cell(response)) == pytest.approx((x, y), abs=0.05)


def test_the_adaptation_loss_equals_a_direct_evaluation():
    network, samples, label = small_autoencoder(), noise(5, 2, 12, 6, 6), gaussian(6, 3, 3, 0.8)
    (f1, f2), (g1, g2) = network.encoder, network.decoder
    distances, overlaps = [], []
    for sample in samples.numpy():
        first = convolve(sample, f1).clip(0)
        second = convolve(first, f2).clip(0)
        for code, output in (
            (first, convolve(first, g1)),
            (second, convolve(convolve(second, g2).clip(0), g1)),
        ):
            distances.append(np.mean((sample - output) ** 2))
            filters = [ridge_filter(channel / 6, label, 1.0) * 6 for channel in code]  # a unitary transform
            pairs = itertools.permutations(filters, 2)
            overlaps.append(np.mean([(u @ v) ** 2 / (u @ u) / (v @ v) for u, v in pairs]))
    settings, spectrum = replace(PAPER, orthogonality=7), torch.fft.rfft2(torch.tensor(label).float())
    assert network.reconstruction_loss(network(samples), samples, True) == pytest.approx(
        sum(distances) / 2, rel=1e-4
    )
    assert network.reconstruction_loss(network(samples), samples, False) == pytest.approx(
        np.mean(distances[1::2])
    )
    expected = (sum(distances) + 7 * sum(overlaps)) / 2
    assert adaptation_loss(network, samples, spectrum, settings) == pytest.approx(expected, rel=1e-4)


def test_fine_tuning_makes_filters_more_orthogonal_and_leaves_the_expert_alone():
    expert, samples = small_autoencoder(), noise(5, 7, 12, 8, 8)
    label = torch.as_tensor(FilterBank(8, 0.6, PAPER).label)
    tuned, plain = (
        fine_tune(expert, samples, label, replace(PAPER, tuning_rate=0.1, orthogonality=w)) for w in (10, 0)
    )
    overlap = [orthogonality_loss(network(samples)[-1], label, 1.0) for network in (tuned, plain)]
    errors = [network.reconstruction_loss(network(samples), samples, True) for network in (plain, expert)]
    assert overlap[0] < 0.5 * overlap[1]
    assert errors[0] < errors[1]
    assert all(map(torch.equal, expert.parameters(), small_autoencoder().parameters()))


def test_the_channels_that_respond_inside_the_box_are_kept():
    code = torch.zeros(1, 3, 8, 8)
    code[0, 0, 0, 0] = code[0, 1, 4, 2] = code[0, 2, 4, 4] = code[0, 2, 2, 4] = 1  # out, in, half in
    assert foreground_ratios(code[0], (5, 3)).tolist() == pytest.approx([0, 1, 0.5], abs=1e-5)
    identity = {
        "weight": torch.nn.functional.pad(torch.eye(3)[..., None, None], (1, 1, 1, 1)),
        "bias": torch.ones(3),
    }
    state = {f"{half}.0.{name}": identity[name] for half in ("encoder", "decoder") for name in identity}
    encoder = remove_background_channels(AutoEncoder.from_state(state), code, (5, 3), 2)
    torch.testing.assert_close(encoder(code), code[:, [1, 2]] + 1)


def test_the_seven_samples():
    crop = np.zeros((21, 21, 3), np.uint8)
    crop[:, 8, 0] = crop[0, 0, 1] = 255
    samples = augment(crop)
    profiles = samples[1:5, 10, :, 0] / 255
    assert profiles @ (np.arange(21) - 8) ** 2 == pytest.approx([0.5, 1, 1.5, 2], abs=0.1)
    assert np.array_equal(samples[[0, 5, 6]], [crop, np.fliplr(crop), np.flipud(crop)])


@pytest.mark.parametrize(("stage", "stride"), [(1, 4), (2, 8), (3, 16)])
def test_every_stage_lands_on_the_same_grid(stage, stride):
    pixels = torch.arange(0.0, 64, stride)
    places = regrid(torch.stack(torch.meshgrid(pixels, pixels, indexing="ij"), -1)[None], stage)[0]
    assert places[1:-1, 3].tolist() == [[8 * row, 24] for row in range(1, 7)]
