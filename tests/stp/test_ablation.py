"""The rows of benchmarks/stp_ablation.py are what the authors' slides describe."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scenes import follow, stroll

import keepsight
from keepsight.trackers.peaks import highest_cell
from keepsight.trackers.stp.fusion import uncertainty_mask
from keepsight.trackers.stp.proposals import Role

TABLES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "stp_ablation.py"))["TABLES"]
ROWS = {row.name: row.settings for title in ("pathways", "updates", "roles") for row in TABLES[title]}
PARTS_SHARES = {"FilterParts only": 1.0, "ConvNetPart only": 0.0}
FRAMES, BOXES = stroll(12)


def tracked(row):
    tracker = keepsight.create("stp", first_frames=4, review_every=3, warm_steps=4, **ROWS[row])
    follow(tracker, FRAMES[:8], BOXES[0])
    return tracker


@pytest.mark.parametrize("row", ROWS)
def test_a_box_of_fixed_size_follows_the_slides_formula_alone(row):
    tracker = tracked(row)
    settings, speed = tracker.settings, tracker._fusion._speed
    box = tracker.update(FRAMES[8]).box
    maps = tracker.insight().maps
    share = PARTS_SHARES.get(row, 0.6)
    votes = share * maps["FilterParts"].values
    if share < 1:
        votes += (1 - share) * maps["ConvNetPart"].values
    mask = uncertainty_mask(settings.cells, settings.mask_decay + settings.mask_growth * speed)
    fused = maps["fused"]
    np.testing.assert_allclose(fused.values, votes * mask, atol=1e-6)
    cell = (np.subtract(box.center, fused.region[:2]) / fused.region.size) * settings.cells - 0.5
    assert cell == pytest.approx(highest_cell(votes), abs=0.5)
    assert box.size == pytest.approx(BOXES[0].size)


@pytest.mark.parametrize("row", ["All roles", "One role"])
def test_every_voter_counts_the_same_with_one_role_or_three(row):
    society = tracked(row)._parts
    voters = [part for part in society.parts if part.role is not Role.CANDIDATE]
    assert (row == "All roles") == any(part.role is Role.RELIABLE for part in voters)
    mean = sum(part.weights.sum((0, 1)) for part in voters) / len(voters)
    np.testing.assert_allclose(society._kernel.sum((0, 1)), mean, atol=1e-5)


def test_a_weak_frame_does_not_stop_the_learning():
    tracker = tracked("Combined")
    noise = np.random.default_rng(0).integers(0, 256, FRAMES[0].shape, np.uint8)
    tracker.update(FRAMES[8])
    before = set(tracker._parts.parts)
    assert 0 < tracker.update(noise).confidence < 0.3  # the ninth frame has a review
    assert set(tracker._parts.parts) - before
