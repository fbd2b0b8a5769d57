"""The society: who is admitted, who votes, and how roles change."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from scipy.signal import correlate

from keepsight.trackers.stp.features import SearchFeatures
from keepsight.trackers.stp.parts import FilterParts
from keepsight.trackers.stp.proposals import Part, Role, propose
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.zone import SearchZone

CELLS, CHANNELS = 21, 48
SETTINGS = StpSettings(cells=CELLS)
MIDDLE, SIZE = np.full(2, 10.0), np.full(2, 6.0)


def noise(seed, *shape):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape), dtype=torch.float32)


FEATURES = noise(0, CELLS, CELLS, CHANNELS) / CHANNELS**0.5


def part(x, y, side=3):
    """One that matches `FEATURES` at its own offset from the middle."""
    left, top = 10 + x - side // 2, 10 + y - side // 2
    return Part(FEATURES[top : top + side, left : left + side].clone(), (x, y), np.array([x, y]) / SIZE)


def society(*candidates, **changes):
    parts = FilterParts(replace(SETTINGS, **changes), [part(0, 0)])
    parts.review(candidates)
    return parts


def review_after(parts, agreeing, candidates=()):
    """Ten frames, in `agreeing` of which the final peak is where the parts put it."""
    for frame in range(10):
        parts.monitor(FEATURES, MIDDLE + (0 if frame < agreeing else 3), SIZE)
    parts.review(candidates)


def shifted_response(voter, features):
    wide = np.pad(features.numpy(), ((8, 8), (8, 8), (0, 0)))
    response = sum(correlate(wide[..., c], voter.weights[..., c].numpy(), "same") for c in range(CHANNELS))
    x, y = voter.offset
    return response[8 + y : 8 + y + CELLS, 8 + x : 8 + x + CELLS]


@pytest.mark.parametrize(
    ("reliable_share", "weights"), [(0.0, [1 / 5] * 5), (0.5, [1 / 6, 1 / 6, 1 / 6, 1 / 4, 1 / 4])]
)
def test_the_vote_is_the_mean_of_the_voters_shifted_maps(reliable_share, weights):
    parts = society(part(-4, 1, 5), part(2, 0, 1), reliable_share=reliable_share, blur=0.8)
    review_after(parts, 10, [part(3, -2, 1), part(-1, 3, 5)])
    review_after(parts, 10, [part(1, 1)])
    assert [p.role.value for p in parts.parts] == ["gold"] * 3 + ["reliable"] * 2 + ["candidate"]
    features = noise(1, CELLS, CELLS, CHANNELS)
    mean = sum(w * shifted_response(p, features) for w, p in zip(weights, parts.parts[:5], strict=True))
    blurred = gaussian_filter(mean, 0.8, mode="constant") / gaussian_filter(
        mean * 0 + 1, 0.8, mode="constant"
    )
    np.testing.assert_allclose(parts.vote(features), blurred, atol=1e-3)


@pytest.mark.parametrize(
    ("history", "role"),
    [
        ([3], Role.RELIABLE),
        ([2], Role.CANDIDATE),
        ([1], None),
        ([2, 3], Role.RELIABLE),
        ([10, 3], Role.GOLD),
        ([10, 2], Role.RELIABLE),
        ([10, 1], None),
        ([3, 3, 0, 0], Role.GOLD),
    ],
)
def test_a_role_follows_from_the_frames_of_agreement(history, role):
    candidate = part(2, -1)
    parts = society(candidate)
    for agreeing in history:
        review_after(parts, agreeing)
    assert (candidate.role if candidate in parts.parts else None) is role
    assert parts.parts[0].role is Role.GOLD


def test_with_one_role_a_part_votes_at_once_and_is_never_removed():
    parts = society(part(2, -1), roles=False)
    assert parts.vote(FEATURES)[10, 10] != society(part(2, -1)).vote(FEATURES)[10, 10]
    review_after(parts, 0)
    assert len(parts.parts) == 2


def test_past_the_budget_the_parts_most_like_older_ones_go():
    first, like_gold, like_first, other, small = (
        part(3, 3),
        part(0, 0),
        part(3, 3),
        part(-3, 0),
        part(0, 0, 1),
    )
    parts = society(first, like_gold, like_first, other, small, budget=2)
    review_after(parts, 10)
    assert parts.parts[1:] == [first, other, small]


@pytest.mark.parametrize("roles", [True, False])
def test_every_role_is_bounded_and_new_parts_still_get_to_vote(roles):
    parts = society(budget=3, gold_budget=4, roles=roles)
    for _ in range(12):
        review_after(parts, 10, [part(2, 2), part(-2, 2)])
    review_after(parts, 10, [novel := part(-3, -3)])
    review_after(parts, 10)
    assert sorted(p.role.value for p in parts.parts) == ["gold"] * 4 + ["reliable"] * 3
    assert novel in parts.parts


def proposed(features, **changes):
    colors = np.zeros((4 * CELLS - 3, 4 * CELLS - 3, 3), np.uint8)
    view = SearchFeatures(SearchZone(MIDDLE, np.ones(2), CELLS), colors, features, features)
    return propose(view, SIZE, replace(SETTINGS, admission=1.4, **changes))


def test_each_grid_point_gets_the_smallest_part_that_no_background_fools():
    features = FEATURES.clone()
    features[2, 4] = features[10, 12]  # the cell at offset (2, 0) has a twin outside the box
    features[15:18, 1:4] = features[7:10, 7:10]  # and so has the whole 3 x 3 patch at (-2, -2)
    sides = {(x, y): 1 for x in (-2, 0, 2) for y in (-2, 0, 2)} | {(2, 0): 3, (-2, -2): 5}
    parts = proposed(features)
    assert sorted((p.offset, p.side) for p in parts) == sorted(sides.items())


def test_new_parts_vote_about_1_for_a_target_that_moved():
    votes = FilterParts(replace(SETTINGS, blur=0.1), proposed(FEATURES)).vote(FEATURES.roll((-3, 2), (0, 1)))
    assert np.unravel_index(votes.argmax(), votes.shape) == (7, 12)
    assert votes.max() == pytest.approx(1, abs=0.05)
