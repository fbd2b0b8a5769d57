"""The ConvNetPart, the shape, and the fusion of the votes."""

import pickle

import numpy as np
import pytest
import torch

from keepsight.trackers.peaks import highest_cell
from keepsight.trackers.stp.convnet import ConvNetPart
from keepsight.trackers.stp.fusion import Fusion
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.shape import Segmentation
from keepsight.trackers.stp.zone import distances

SIZE = np.full(2, 5.0)


def hill(x, y, height=1.0):
    return height * np.exp(-(distances(21, np.array([x, y], float)) ** 2) / 3)


def test_the_convnet_learns_to_mark_its_target_and_not_a_rival():
    def scene(target, rival):
        return torch.tensor(np.dstack([hill(*target), hill(*rival)]))

    part = ConvNetPart(StpSettings(), 2, None, "cpu")
    part.first.append(part.sample(scene((10, 9), (5, 14)), np.array([10.0, 9.0])))
    part.train(60)
    votes = part.vote(scene((6, 13), (14, 7)))
    assert highest_cell(votes) == (6, 13)
    assert votes[13, 6] > 0.7 > 0.2 > votes[7, 14]


def test_the_closest_11_percent_of_frames_are_highly_confident_and_their_history_is_bounded():
    part, gaps = ConvNetPart(StpSettings(), 2, None, "cpu"), np.random.default_rng(0).random(3000).tolist()
    verdicts = np.array([part.highly_confident(gap) for gap in gaps[:1000]])
    size = len(pickle.dumps(part))
    verdicts = np.append(verdicts, [part.highly_confident(gap) for gap in gaps[1000:]])
    assert verdicts.mean() == pytest.approx(0.11, abs=0.02)
    assert np.array(gaps)[500:][verdicts[500:]].max() < 0.16
    assert len(pickle.dumps(part)) < size + 200


def test_fusion_is_the_papers_formula():
    parts, convnet = hill(8, 10) + hill(15, 4, 0.5), hill(9, 12, 0.8)
    settings = StpSettings(inertia=0, mask_growth=0, mask_decay=7)
    rows, columns = np.indices((21, 21))
    expected = (0.6 * parts + 0.4 * convnet) * np.exp(-np.hypot(rows - 10, columns - 10) / 7)
    fused = Fusion(settings).decide(parts, convnet, None, SIZE).maps["fused"]
    np.testing.assert_allclose(fused, expected, atol=1e-5)


@pytest.mark.parametrize(("pathways", "winner"), [("both", 7.3), ("convnet", 13.0)])
def test_the_mask_prefers_the_nearer_hill_without_dragging_its_top(pathways, winner):
    parts = hill(7.3, 10) + hill(18, 18, 1.2)
    verdict = Fusion(StpSettings(pathways=pathways)).decide(parts, hill(13, 10, 0.5), None, SIZE)
    np.testing.assert_allclose(verdict.peak, (winner, 10), atol=0.06)


def test_without_votes_the_target_stays_put():
    verdict = Fusion(StpSettings()).decide(hill(3, 3, -1), None, None, SIZE)
    assert (verdict.peak.tolist(), verdict.confidence) == ([10, 10], 0)


def test_the_shape_gives_the_box_of_the_blob_under_it_and_knows_when_it_is_unclear():
    chance = np.zeros((41, 41), np.float32)
    chance[17:26, 14:31] = chance[:4, :4] = 0.9
    center, size, trust = Segmentation(chance, chance).fit(np.full(2, 10.0), SIZE)
    np.testing.assert_allclose(center, (11, 10.5), atol=1e-3)
    np.testing.assert_allclose(size, (8.5, 4.5), rtol=0.11)
    assert trust == 1
    murky = 0.45 + chance / 5
    assert Segmentation(murky, murky).fit(np.full(2, 10.0), SIZE)[2] == 0
