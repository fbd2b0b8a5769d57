"""FilterParts' linear algebra against the textbook forms."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate as reference_correlate

from keepsight.trackers.peaks import parabolic_peak
from keepsight.trackers.stp.affine import PartMatches, fit_affine, nearby_peaks
from keepsight.trackers.stp.classifiers import balanced, correlate, one_against_all, patches, responses

generators = st.integers(0, 10_000).map(np.random.default_rng)
odd = st.sampled_from([1, 3, 5, 9])
problems = st.tuples(generators, st.integers(2, 12), st.integers(1, 40), st.floats(0.01, 10))


@given(problems)
def test_the_dual_solution_is_the_primal_one(problem):
    rng, n, k, ridge = problem
    data = rng.normal(size=(n, k))
    primal = np.linalg.solve(data.T @ data + ridge * np.eye(k), data.T).T
    np.testing.assert_allclose(one_against_all(torch.tensor(data), n - 1, ridge), primal[:-1], atol=1e-9)


@given(problems)
def test_rescaling_gives_the_weighted_ridge_regression(problem):
    rng, n, k, ridge = problem
    data = rng.normal(size=(n, k))
    rescaled = balanced(one_against_all(torch.tensor(data), n - 1, ridge), torch.tensor(data))
    for theta, label in zip(rescaled, np.eye(n)[:-1], strict=True):
        weights = np.diag(np.where(label, n, 1))
        explicit = np.linalg.solve(data.T @ weights @ data + ridge * np.eye(k), data.T @ weights @ label)
        np.testing.assert_allclose(theta, explicit, atol=1e-8)


@given(generators, odd, odd)
def test_correlation_matches_scipy(rng, height, width):
    features, kernel = rng.normal(size=(7, 8, 3)), rng.normal(size=(height, width, 3))
    expected = sum(reference_correlate(features[..., c], kernel[..., c], "same") for c in range(3))
    np.testing.assert_allclose(correlate(torch.tensor(features), torch.tensor(kernel)), expected, atol=1e-9)


@given(generators, odd)
def test_a_response_is_the_product_with_the_patch_there(rng, side):
    features, filters = (
        torch.tensor(rng.normal(size=(6, 7, 2))),
        torch.tensor(rng.normal(size=(3, side, side, 2))),
    )
    cells = rng.integers(0, (7, 6), (5, 2))
    products = filters.flatten(1) @ patches(features, cells, side).flatten(1).T
    np.testing.assert_allclose(responses(features, filters)[:, cells[:, 1], cells[:, 0]], products, atol=1e-9)


@given(generators)
def test_each_part_is_found_at_the_peak_beside_its_place(rng):
    tops = rng.uniform(3, 6, (4, 2))
    rows, columns = np.indices((12, 12))
    maps = np.stack([np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4) for x, y in tops])
    expected = [parabolic_peak(each, np.rint(top).astype(int)) for each, top in zip(maps, tops, strict=True)]
    maps[:, 11, 11] = 5
    np.testing.assert_allclose(nearby_peaks(maps, tops + rng.uniform(-0.9, 0.9, (4, 2)))[0], expected)


@given(st.floats(0.8, 1.2), st.floats(0.8, 1.2), st.floats(-0.4, 0.4))
def test_stretch_reads_width_and_height_through_a_turn(across, down, angle):
    places = np.indices((3, 3)).reshape(2, -1).T * 2.0 - 2
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    found = places * (across, down) @ turn + (0.3, -0.2)
    shift, factors = fit_affine(PartMatches(places, found, np.full(9, 100.0)))
    np.testing.assert_allclose([*shift, *factors], [0.3, -0.2, across, down], atol=0.002)


def test_one_stray_part_barely_changes_the_stretch():
    places = np.indices((3, 3)).reshape(2, -1).T * 2.0 - 2
    found = places.copy()
    found[0, 0] -= 2  # plain least squares would widen the box by 17%
    assert abs(fit_affine(PartMatches(places, found, np.ones(9)))[1] - 1).max() < 0.06
