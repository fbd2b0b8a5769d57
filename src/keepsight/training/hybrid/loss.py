"""What the network is asked to do with a batch of clips: find the target, outline it, and suit the filter."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from keepsight.trackers.hybrid.networks.encoder import FeatureMaps
from keepsight.trackers.hybrid.networks.filter import (
    BACKGROUND,
    FilterOptimizer,
    filter_features,
    gaussian_labels,
)
from keepsight.trackers.hybrid.networks.head import Estimates, cell_centers
from keepsight.trackers.hybrid.networks.network import TrackingNetwork, normalize_exposure
from keepsight.trackers.hybrid.window import EMBEDDING, FILTER_SIDE, STRIDE
from keepsight.training.hybrid.clips import VIEWS, Views, perturbed
from keepsight.training.hybrid.photometric import Random, augmented
from keepsight.training.hybrid.scene import SCENE_VIEWS
from keepsight.training.hybrid.templates import Templates, sample_templates

HIDDEN = 0.25  # a target that shows less than this counts as absent
FILTER_VIEWS = SCENE_VIEWS + 1  # of a clip that the filter is fitted to; it is scored on the others
FILTER_STEPS = 5
MISSED = 0.3  # the IoU under which the target counts as missed


class Mean(NamedTuple):
    """A weighted mean, kept as two sums so that batches can be pooled."""

    total: Tensor
    weight: Tensor

    @classmethod
    def of(cls, values: Tensor, weights: Tensor | None = None) -> "Mean":
        """Of `values`, with `weights` of the same shape, or all equal."""
        weights = torch.ones_like(values) if weights is None else weights
        return cls((values * weights).sum(), weights.sum())

    @classmethod
    def pooled(cls, means: Sequence["Mean"]) -> "Mean":
        """Of all the values behind `means`."""
        return cls(*(torch.stack(sums).sum() for sums in zip(*means, strict=True)))

    @property
    def value(self) -> Tensor:
        """The mean, which falls to 0 as the weights' sum falls below 1."""
        return self.total / self.weight.clamp(min=1)


def tracking_loss(network: TrackingNetwork, views: Views, rng: Generator) -> tuple[Tensor, dict[str, Mean]]:
    """Augment whole clips, and search each view with a template cut from other views.

    Returns:
        The loss, and figures to report: `loss`, the `iou` of the best-scoring box, the share of targets
        `missed`, the `filter_error`, and the `mask_iou` if any view has a mask.
    """
    random = Random(len(views.boxes), views.boxes.device, rng)
    views = augmented(views, random)
    maps = network.encoder(normalize_exposure(views.pixels.float()).permute(0, 3, 1, 2))
    embedding = network.head.embed(maps.fused)
    templates = sample_templates(embedding, views, random)
    estimates, tower = network.head(embedding, maps.fused, templates.parts)
    present = (views.visible > HIDDEN) & ~templates.is_negative

    head_loss, ious = _head_loss(estimates, templates, views, present)
    mask_loss, mask_figures = _mask_loss(network, tower, maps, views, present, random)
    filter_errors = filter_error(embedding, views, random)
    loss = head_loss + 2 * mask_loss + filter_errors.mean()
    return loss, mask_figures | {
        "loss": Mean.of(loss.detach().expand(len(ious))),
        "iou": Mean.of(ious, present),
        "missed": Mean.of(ious < MISSED, present),
        "filter_error": Mean.of(filter_errors.detach()),
    }


def filter_error(embedding: Tensor, views: Views, random: Random) -> Tensor:
    """Fit the tracker's online filter to some views of each clip, and score it on the rest, as DiMP does.

    Args:
        embedding: (N, 64, 16, 16), for the N `views` of N / 6 clips.

    Returns:
        (N / 6, 2): the summed squared error of the response, for each unseen view.
    """

    def by_clip(values: Tensor) -> Tensor:
        """(N, ...) -> (N / 6, ..., 6)."""
        return torch.unflatten(values, 0, (-1, VIEWS)).movedim(1, -1)

    split = [FILTER_VIEWS, VIEWS - FILTER_VIEWS]
    seen, unseen = by_clip(filter_features(embedding).flatten(2)).split(split, -1)
    labels = gaussian_labels(by_clip(views.boxes[:, :2])) * by_clip(views.visible > HIDDEN)[:, None]
    seen_labels, unseen_labels = labels.split(split, -1)
    weights = seen.new_ones(len(seen), FILTER_VIEWS)
    weights[:, -1] = 2 * (random.uniform()[::VIEWS] < 0.6)  # often, it has seen nothing of the second scene
    optimizer = FilterOptimizer().to(embedding.device)
    kernel = seen.new_zeros(len(seen), FILTER_SIDE**2, EMBEDDING)
    kernel = optimizer.fit(kernel, seen.contiguous(), seen_labels, normalize(weights, p=1), FILTER_STEPS)
    responses = optimizer.correlate(kernel, unseen)
    hinged = torch.where(unseen_labels > BACKGROUND, responses, responses.clamp(min=0))
    return torch.square(hinged - unseen_labels).sum(1)


def _head_loss(
    estimates: Estimates, templates: Templates, views: Views, present: Tensor
) -> tuple[Tensor, Tensor]:
    """The loss on scores and boxes, and the (N,) IoU of each view's best-scoring box."""
    logit, box, carried_box, log_uncertainty = estimates
    truth, present = views.boxes[..., None, None], present[:, None, None]
    distance = (cell_centers(truth.device) - truth[:, :2]).norm(dim=1) / STRIDE  # cells
    near = torch.exp(-(distance**2) / 2.5) * (distance < 2.5) * present

    box_loss = Mean.of(_box_error(box, truth), near).value
    carried_error = _box_error(carried_box, perturbed(views.boxes, templates.box_errors)[..., None, None])
    carried_loss = Mean.of(carried_error, near * templates.is_current[:, None, None]).value
    size_error, log_scale = (box[:, 2:] / truth[:, 2:]).log().abs().mean(1).detach(), log_uncertainty[:, 0]
    uncertainty_loss = Mean.of(log_scale + size_error / log_scale.clamp(min=-6).exp(), near).value  # Laplace

    # Any cell within 0.75 of the centre has the full score, so confidence does not hang on the grid.
    ious = _iou(box, truth).detach()
    plateau = ((1.6 - distance) / 0.85).clamp(0, 1) * present
    scores = plateau * ious * (0.5 + 0.5 * views.visible)[:, None, None]
    score_loss = binary_cross_entropy_with_logits(logit[:, 0], scores, reduction="sum") / len(logit)
    ranks = logit.flatten(1).log_softmax(1)
    rank_loss = -(ranks * normalize(plateau.flatten(1), p=1)).sum(1).mean()

    loss = 3 * box_loss + 3 * carried_loss + 0.3 * uncertainty_loss + 0.4 * score_loss + 0.5 * rank_loss
    return loss, ious.flatten(1).gather(1, ranks.argmax(1, keepdim=True))[:, 0]


def _mask_loss(
    network: TrackingNetwork, tower: Tensor, maps: FeatureMaps, views: Views, present: Tensor, random: Random
) -> tuple[Tensor, dict[str, Mean]]:
    """Soft IoU and cross-entropy, given a loose box. The decoder is costly, so it sees every other view."""
    weights = views.mask_weights * present
    chosen = 2 * weights[::2].nonzero()[:, 0]
    boxes = perturbed(views.boxes, 0.11 * random.normal(4) * random.uniform(1))
    if not len(chosen):
        return tower.new_zeros(()), {}
    maps = FeatureMaps(maps.fused[chosen], tuple(skip[chosen] for skip in maps.skips))
    logits = network.mask_decoder(tower[chosen], maps, boxes[chosen]).flatten(1)
    masks, probabilities = views.masks[chosen].flatten(1) / 255, logits.sigmoid()
    shared = (probabilities * masks).sum(1)
    ious = (shared + 1) / ((probabilities + masks).sum(1) - shared + 1)
    errors = 1 - ious + 10 * binary_cross_entropy_with_logits(logits, masks, reduction="none").mean(1)
    return Mean.of(errors, weights[chosen]).value, {"mask_iou": Mean.of(ious.detach(), weights[chosen])}


def _box_error(box: Tensor, truth: Tensor) -> Tensor:
    """(N, 4, ...) centres and sizes -> (N, ...)."""
    offsets = ((box[:, :2] - truth[:, :2]) / truth[:, 2:]).abs() + (box[:, 2:] / truth[:, 2:]).log().abs() / 2
    return 1 - _iou(box, truth) + offsets.sum(1)


def _iou(a: Tensor, b: Tensor) -> Tensor:
    """(N, 4, ...) centres and sizes -> (N, ...). It is differentiable, which `geometry.iou` is not."""
    high = torch.minimum(a[:, :2] + a[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2)
    low = torch.maximum(a[:, :2] - a[:, 2:] / 2, b[:, :2] - b[:, 2:] / 2)
    sides = (high - low).clamp(min=0)
    shared = sides[:, 0] * sides[:, 1]
    return shared / (a[:, 2] * a[:, 3] + b[:, 2] * b[:, 3] - shared)
