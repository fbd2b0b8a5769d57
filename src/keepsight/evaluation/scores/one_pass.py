"""The one-pass protocol of OTB, UAV123, LaSOT and GOT-10k."""

import numpy as np

from keepsight.evaluation.regions import Floats, has_area
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics, ratio
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.geometry import iou

OVERLAPS = np.arange(21) / 20
PIXELS = np.arange(51.0)
SIZES = np.arange(51) / 100  # centre error in units of the true width and height
AT_20 = 20  # the place of 20 px in PIXELS, and of 0.20 in SIZES


def statistics(pairs: list[Pair], dataset: Dataset) -> list[Statistics]:
    """Each run's curves, and its counts of frames."""
    return [_statistics(sequence, run, dataset) for sequence, run in pairs]


def frame_overlaps(sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
    """IoU in each frame; 0 where the target is absent. GOT-10k clips both boxes to the image."""
    boxes, truth = _boxes(sequence, run, dataset), sequence.boxes
    if dataset.layout == "got10k":
        boxes, truth = (_clipped(each, sequence.frame_size()) for each in (boxes, truth))
    return iou(boxes, truth)


def figures(sums: Statistics, dataset: Dataset) -> Figures:
    """OTB's figures, which are means over sequences, and GOT-10k's, which pool the frames."""
    count = sums["sequences"]
    return {
        "auc": ratio(sums["success"].mean(), count),
        "precision": ratio(sums["precision"][AT_20], count),
        "normalised_precision": ratio(sums["normalised"][AT_20], count),
        "normalised_precision_mean": ratio(sums["normalised"].mean(), count),
        "ao": ratio(sums["overlap"], sums["pooled"]),
        "sr": ratio(sums["above half"], sums["pooled"]),
        "sr75": ratio(sums["above three quarters"], sums["pooled"]),
        "present": ratio(sums["present"], sums["updates"]),
        "present_without_overlap": ratio(sums["astray"], sums["updates"]),
    }


def curves(sums: Statistics, dataset: Dataset) -> Curves:
    """The share of frames that pass each threshold of overlap and of centre error."""
    axes = {"success": OVERLAPS, "precision": PIXELS, "normalised": SIZES}
    return {name: (x, sums[name] / sums["sequences"]) for name, x in axes.items()}


def _statistics(sequence: Sequence, run: Run, dataset: Dataset) -> Statistics:
    visible, present = sequence.visible, run.present[1:]
    overlap = frame_overlaps(sequence, run, dataset)
    boxes, truth = _boxes(sequence, run, dataset)[visible], sequence.boxes[visible]
    offset = boxes[:, :2] - truth[:, :2] + (boxes[:, 2:] - truth[:, 2:]) / 2
    pooled = overlap[1:][visible[1:]]
    counted = len(sequence) if dataset.layout == "lasot" else len(truth)  # its absent frames are misses
    sums = {
        "sequences": 1,
        "success": (overlap[visible, None] > OVERLAPS).sum(0) / counted,
        "precision": (np.hypot(*offset.T)[:, None] <= PIXELS).sum(0) / counted,
        "normalised": (np.hypot(*(offset / truth[:, 2:]).T)[:, None] <= SIZES).sum(0) / counted,
        "pooled": len(pooled),
        "overlap": pooled.sum(),
        "above half": (pooled > 0.5).sum(),
        "above three quarters": (pooled > 0.75).sum(),
        "updates": len(present),
        "present": present.sum(),
        "astray": (present & (overlap[1:] <= 0)).sum(),
    }
    # With the first box alone, as in GOT-10k's test split, there is nothing to score.
    return sums if len(pooled) else {key: value * 0 for key, value in sums.items()}


def _boxes(sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
    """The first frame is the truth, whatever a file holds there. On LaSOT, a box stands until the next."""
    boxes = np.concatenate([sequence.boxes[:1], run.boxes[1:]])
    if dataset.layout != "lasot":
        return boxes
    return boxes[np.maximum.accumulate(np.arange(len(boxes)) * has_area(boxes))]


def _clipped(boxes: Floats, size: tuple[int, int]) -> Floats:
    near, far = boxes[:, :2].clip(0, size), (boxes[:, :2] + boxes[:, 2:]).clip(0, size)
    return np.hstack([near, far - near])
