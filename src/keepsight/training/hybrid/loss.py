"""What the head is asked to do with a batch of made-up clips."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from keepsight.trackers.hybrid.head import Head, cell_centers, cut_parts
from keepsight.trackers.hybrid.window import STRIDE
from keepsight.training.hybrid.clips import SCENE_VIEWS, VIEWS

HIDDEN = 0.25  # a target that shows less than this counts as absent


class Batch(NamedTuple):
    """The views of several clips, one clip after another."""

    maps: list[Tensor]
    boxes: Tensor
    visible: Tensor
    size_errors: Tensor
    recast: Tensor


class Memory(NamedTuple):
    """What a tracker might hold on reaching each view."""

    parts: Tensor
    slip: Tensor  # (N, 4): how far the recent parts' box is off, in sides and log sides
    carriable: Tensor  # the recent parts show the target nearly as it is now
    stranger: Tensor  # the parts are another clip's


def head_loss(head: Head, batch: Batch, rng: Generator) -> tuple[Tensor, dict[str, float]]:
    """Every view is searched with parts cut from other views. Also gives figures for the progress bar."""
    embedding, appearance = head.describe(batch.maps)
    memory = _remember(embedding, batch, rng)
    logit, box, carried_box, log_doubt = head.locate(embedding, appearance, memory.parts)
    truth = batch.boxes[..., None, None]
    present = ((batch.visible > HIDDEN) & ~memory.stranger)[:, None, None]

    distance = (cell_centers(truth.device) - truth[:, :2]).norm(dim=1) / STRIDE  # cells
    near = torch.exp(-(distance**2) / 2.5) * (distance < 2.5) * present
    size_error = (box[:, 2:] / truth[:, 2:]).log().abs().mean(1).detach()
    doubt_loss = _mean(log_doubt[:, 0] + size_error / log_doubt[:, 0].exp(), near)
    box_loss = _mean(_box_error(box, truth), near)
    carried_error = _box_error(carried_box, _slipped(batch.boxes, memory.slip)[..., None, None])
    carried_loss = _mean(carried_error, near * memory.carriable[:, None, None])

    # Any cell within 0.75 of the centre has the full score, so confidence does not hang on the grid.
    overlap = _overlap(box, truth).detach()
    plateau = ((1.6 - distance) / 0.85).clamp(0, 1) * present
    scores = plateau * overlap * (0.5 + 0.5 * batch.visible)[:, None, None]
    score_loss = binary_cross_entropy_with_logits(logit[:, 0], scores, reduction="sum") / len(logit)
    ranks = logit.flatten(1).log_softmax(1)
    rank_loss = -(ranks * normalize(plateau.flatten(1), p=1)).sum(1).mean()

    found = overlap.flatten(1).gather(1, ranks.argmax(1, keepdim=True))[present.flatten()]
    figures = {"overlap": float(found.mean()), "missed": float((found < 0.3).float().mean())}
    return 3 * box_loss + 3 * carried_loss + 0.3 * doubt_loss + 0.4 * score_loss + 0.5 * rank_loss, figures


def _remember(embedding: Tensor, batch: Batch, rng: Generator) -> Memory:
    """First parts have a true box but often an old look; recent parts have a new look but a loose box."""
    count, recast = len(embedding), batch.recast.cpu().numpy()
    view = np.arange(count)
    scene = view - view % SCENE_VIEWS
    other_scene = scene + np.where(view % VIEWS < SCENE_VIEWS, SCENE_VIEWS, -SCENE_VIEWS)
    first = np.where((view == scene) | (rng.random(count) < 0.75), other_scene, scene)
    neighbour = scene + (view == scene) + (view == scene + 2) * rng.integers(2, size=count)
    # The recent parts follow the target, are left from long ago, have slid off it, or are still the first.
    kinds = np.where(recast, 0, rng.choice(4, count, p=[0.6, 0.18, 0.1, 0.12]))
    following, stale, strayed, fresh = kinds == np.arange(4)[:, None]
    recent = np.select([stale, fresh], [other_scene + rng.integers(2, size=count), first], neighbour)

    def tensor(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(embedding.device)

    shift = rng.normal(0, np.where(strayed, 0.65, 0.08)[:, None], (count, 2))
    # A tracker that misjudges the size does so in its window and in its recent parts alike.
    shared = batch.size_errors * tensor(rng.uniform(0.3, 1, (count, 1)))
    slip = torch.cat([tensor(shift), shared + tensor(rng.normal(0, 0.08, (count, 2)))], 1).float()
    slip *= tensor(~fresh)[:, None]
    first_parts = cut_parts(embedding, batch.boxes)[first]
    recent_parts = cut_parts(embedding[recent], _slipped(batch.boxes[recent], slip))
    # They are a running mean, and so are shorter than unit vectors when the look changes.
    parts = torch.cat([first_parts, recent_parts * tensor(rng.uniform(0.8, 1, (count, 1, 1))).float()], 1)
    stranger = rng.random(count) < 0.06
    parts = parts[np.where(stranger, (view + VIEWS) % count, view)]
    return Memory(parts, slip, tensor(following | fresh), tensor(stranger))


def _slipped(boxes: Tensor, slip: Tensor) -> Tensor:
    return torch.cat([boxes[:, :2] + slip[:, :2] * boxes[:, 2:], boxes[:, 2:] * slip[:, 2:].exp()], 1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _box_error(box: Tensor, truth: Tensor) -> Tensor:
    offsets = ((box[:, :2] - truth[:, :2]) / truth[:, 2:]).abs() + (box[:, 2:] / truth[:, 2:]).log().abs() / 2
    return 1 - _overlap(box, truth) + offsets.sum(1)


def _overlap(a: Tensor, b: Tensor) -> Tensor:
    high = torch.minimum(a[:, :2] + a[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2)
    low = torch.maximum(a[:, :2] - a[:, 2:] / 2, b[:, :2] - b[:, 2:] / 2)
    sides = (high - low).clamp(min=0)
    shared = sides[:, 0] * sides[:, 1]
    return shared / (a[:, 2] * a[:, 3] + b[:, 2] * b[:, 3] - shared)
