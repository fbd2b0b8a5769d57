import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from keepsight.assignment import assign


@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 1000), st.booleans())
def test_the_total_is_scipys_and_every_pair_gains(rows, columns, seed, ties):
    gains = np.random.default_rng(seed).normal(0.3, 1, (rows, columns)).round(0 if ties else 9)
    pairs = assign(gains)
    best = np.maximum(gains, 0)[linear_sum_assignment(np.maximum(gains, 0), maximize=True)].sum()
    assert sum(gains[pair] for pair in pairs) == pytest.approx(best)
    assert all(gains[pair] > 0 for pair in pairs)
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)
