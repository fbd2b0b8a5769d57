"""The templates that a tracker might hold on reaching each view, with the faults that real ones have."""

from typing import NamedTuple

import torch
from torch import Tensor

from keepsight.trackers.hybrid.networks.head import cut_parts
from keepsight.training.hybrid.clips import VIEWS, Views, perturbed
from keepsight.training.hybrid.photometric import Random
from keepsight.training.hybrid.scene import SCENE_VIEWS


class Templates(NamedTuple):
    """One template for each of N views."""

    parts: Tensor  # (N, 128, 64): the first and then the recent parts
    box_errors: Tensor  # (N, 4): how far the recent parts' box is off, as `perturbed` takes it
    is_current: Tensor  # (N,) bool: the recent parts show the target nearly as it is now
    is_negative: Tensor  # (N,) bool: the parts are another target's, so the right answer is "absent"


def sample_templates(embedding: Tensor, views: Views, random: Random) -> Templates:
    """Cut each view's template from the (N, 64, 16, 16) `embedding` of other views.

    First parts have a true box but often an old look. Recent parts have a new look but a loose box.
    """
    view = torch.arange(len(embedding), device=embedding.device)
    scene = view - view % SCENE_VIEWS
    other_scene = scene + torch.where(view % VIEWS < SCENE_VIEWS, SCENE_VIEWS, -SCENE_VIEWS)
    first = torch.where((view == scene) | (random.uniform() < 0.75), other_scene, scene)

    # The recent parts follow the target, are left from long ago, have slid off it, or are still the first.
    draw, coin = random.uniform() * ~views.recast, (random.uniform() < 0.5).long()
    stale, drifted, unchanged = (draw > 0.6) & (draw <= 0.78), (draw > 0.78) & (draw <= 0.88), draw > 0.88
    neighbour = scene + (view == scene) + (view == scene + 2) * coin
    recent = torch.where(stale, other_scene + coin, torch.where(unchanged, first, neighbour))
    shifts = random.normal(2) * torch.where(drifted, 0.65, 0.08)[:, None]
    # A tracker that misjudges the size does so in its window and in its recent parts alike.
    size_errors = views.size_errors * (0.3 + 0.7 * random.uniform(1)) + 0.08 * random.normal(2)
    box_errors = torch.cat([shifts, size_errors], 1) * ~unchanged[:, None]

    first_parts = cut_parts(embedding, views.boxes).index_select(0, first)
    recent_parts = cut_parts(embedding.index_select(0, recent), perturbed(views.boxes[recent], box_errors))
    # They are a running mean: they hold some of an older look, and are shorter than unit vectors.
    recent_parts = recent_parts.lerp(first_parts, 0.3 * random.uniform(1, 1) ** 2)
    parts = torch.cat([first_parts, recent_parts * (0.8 + 0.2 * random.uniform(1, 1))], 1)

    next_clip = view.roll(-VIEWS)
    is_negative = (random.uniform() < 0.08) & (views.identities != views.identities[next_clip])
    parts = parts.index_select(0, torch.where(is_negative, next_clip, view))
    return Templates(parts, box_errors, ~(stale | drifted), is_negative)
