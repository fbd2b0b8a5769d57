"""The ConvNetPart, the shape, and the fusion of the votes."""

import pickle

import numpy as np
import pytest
import torch

from keepsight.trackers.peaks import highest_cell
from keepsight.trackers.stp.box import fit_box
from keepsight.trackers.stp.convnet import ConvNetPart
from keepsight.trackers.stp.fusion import FusedPeak, Fusion
from keepsight.trackers.stp.settings import StpSettings
from keepsight.trackers.stp.shape import Segmentation
from keepsight.trackers.stp.zone import distances

SIZE = np.full(2, 5.0)


def gaussian(x, y, height=1.0):
    return height * np.exp(-(distances(21, np.array([x, y], float)) ** 2) / 3)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_convnet_learns_to_mark_its_target_and_not_a_distractor(bfloat16):
    def scene(target, distractor):
        return torch.tensor(np.dstack([gaussian(*target), gaussian(*distractor)]))

    part, types = ConvNetPart(StpSettings(bfloat16=bfloat16), 2, None, "cpu"), []
    part.network.register_forward_hook(lambda _network, _inputs, output: types.append(output.dtype))
    part.first.append(part.sample(scene((10, 9), (5, 14)), np.array([10.0, 9.0])))
    part.train(60)
    votes = part.vote(scene((6, 13), (14, 7)))
    assert types == [torch.bfloat16 if bfloat16 else torch.float32] * 60 + [torch.float32]
    assert highest_cell(votes) == (6, 13)
    assert votes[13, 6] > 0.7 > 0.2 > votes[7, 14]


def test_the_closest_11_percent_of_frames_are_highly_confident_and_their_history_is_bounded():
    part, gaps = ConvNetPart(StpSettings(), 2, None, "cpu"), np.random.default_rng(0).random(3000).tolist()
    confident = np.array([part.highly_confident(gap) for gap in gaps[:1000]])
    size = len(pickle.dumps(part))
    confident = np.append(confident, [part.highly_confident(gap) for gap in gaps[1000:]])
    assert confident.mean() == pytest.approx(0.11, abs=0.02)
    assert np.array(gaps)[500:][confident[500:]].max() < 0.16
    assert len(pickle.dumps(part)) < size + 200


def test_fusion_is_the_papers_formula():
    parts, convnet = gaussian(8, 10) + gaussian(15, 4, 0.5), gaussian(9, 12, 0.8)
    settings = StpSettings(inertia=0, mask_growth=0, mask_decay=7)
    rows, columns = np.indices((21, 21))
    expected = (0.6 * parts + 0.4 * convnet) * np.exp(-np.hypot(rows - 10, columns - 10) / 7)
    fused = Fusion(settings).fuse(parts, convnet, None, SIZE).maps["fused"]
    np.testing.assert_allclose(fused, expected, atol=1e-5)


@pytest.mark.parametrize(("pathways", "winner"), [("both", 7.3), ("convnet", 13.0)])
def test_the_mask_prefers_the_nearer_peak_without_moving_it(pathways, winner):
    parts = gaussian(7.3, 10) + gaussian(18, 18, 1.2)
    estimate = Fusion(StpSettings(pathways=pathways)).fuse(parts, gaussian(13, 10, 0.5), None, SIZE)
    np.testing.assert_allclose(estimate.peak, (winner, 10), atol=0.06)


def test_without_votes_the_target_stays_put():
    estimate = Fusion(StpSettings()).fuse(gaussian(3, 3, -1), None, None, SIZE)
    assert (estimate.peak.tolist(), estimate.confidence) == ([10, 10], 0)


def test_the_shape_gives_the_box_of_the_blob_under_it_and_knows_when_it_is_unclear():
    probability = np.zeros((41, 41), np.float32)
    probability[17:26, 14:31] = probability[:4, :4] = 0.9
    center, size, extent, separation = Segmentation(probability, probability).fit(np.full(2, 10.0), SIZE)
    np.testing.assert_allclose(center, (11, 10.5), atol=1e-3)
    np.testing.assert_allclose(size, (8.5, 4.5), rtol=0.11)
    np.testing.assert_allclose(extent, (8.5, 4.5), atol=0.1)
    assert separation == 1
    faint = 0.45 + probability / 5
    assert Segmentation(faint, faint).fit(np.full(2, 10.0), SIZE).separation == 0


@pytest.mark.parametrize(("background", "growth"), [(0.0, [np.exp(0.05), 1]), (0.45, [1, 1])])
def test_only_a_clear_shape_widens_a_box_whose_parts_match_well(background, growth):
    probability = np.full((41, 41), background, np.float32)
    probability[17:24, 12:29] = 0.9  # wider than the box, and less tall
    estimate = FusedPeak(np.full(2, 10.0), response=1.0, confidence=1.0, maps={})
    np.testing.assert_allclose(
        fit_box(estimate, SIZE, None, Segmentation(probability, probability))[1], growth
    )
