"""The multi-target protocol: a video's targets are tracked together, each from its first box to its last."""

from collections import Counter, defaultdict

import numpy as np

from keepsight.assignment import assign
from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import Run
from keepsight.evaluation.scores.statistics import Curves, Figures, Pair, Statistics, ratio
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.geometry import iou

RIGHT = 0.3  # IoU above which a box is on its target
MATCH = 0.5  # IoU from which CLEAR MOT can match a box to a target
CONTINUITY = 1000  # outweighs any gain in overlap, so a match stands for as long as it can


def statistics(pairs: list[Pair], dataset: Dataset) -> list[Statistics]:
    """Each run's counts. A switch is counted for the target whose id changed."""
    groups: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    repetitions = Counter[str]()
    for place, (sequence, _) in enumerate(pairs):
        groups[sequence.video, repetitions[sequence.name]].append(place)
        repetitions[sequence.name] += 1
    switches = np.zeros(len(pairs))
    for places in groups.values():
        switches[places] = _switches([pairs[place] for place in places])
    found = []
    for (sequence, run), count in zip(pairs, switches, strict=True):
        right = frame_overlaps(sequence, run, dataset)[sequence.visible] > RIGHT
        sums = {"frames": len(right), "right": right.sum(), "ends right": int(right[-1]), "switches": count}
        found.append({"sequences": 1, **sums})
    return found


def frame_overlaps(sequence: Sequence, run: Run, dataset: Dataset) -> Floats:
    """IoU in each frame; 0 where the target has no true box."""
    return iou(_boxes(sequence, run), sequence.boxes)


def figures(sums: Statistics, dataset: Dataset) -> Figures:
    """The frames of all targets are pooled."""
    return {
        "frames_right": ratio(sums["right"], sums["frames"]),
        "targets_right": ratio(sums["ends right"], sums["sequences"]),
        "id_switches": float(sums["switches"]),
    }


def curves(sums: Statistics, dataset: Dataset) -> Curves:
    """This protocol has none."""
    return {}


def _boxes(sequence: Sequence, run: Run) -> Floats:
    """The first frame is the truth, whatever a file holds there."""
    return np.concatenate([sequence.boxes[:1], run.boxes[1:]])


def _switches(pairs: list[Pair]) -> Floats:
    """CLEAR MOT's count for each target of one video: how often another track than the last one is on it."""
    truths: defaultdict[int, dict[int, Floats]] = defaultdict(dict)  # by frame and target
    claims: defaultdict[int, dict[int, Floats]] = defaultdict(dict)  # by frame and track
    for place, (sequence, run) in enumerate(pairs):
        boxes = _boxes(sequence, run)
        for frame in np.flatnonzero(sequence.visible).tolist():
            truths[sequence.start + frame][place] = sequence.boxes[frame]
        for frame in np.flatnonzero(run.present | run.starts).tolist():
            claims[sequence.start + frame][place] = boxes[frame]
    counts = np.zeros(len(pairs))
    latest: dict[int, int] = {}  # each target's track, however long ago
    previous: dict[int, int] = {}  # the same, on the frame before
    for frame in sorted(truths.keys() & claims.keys()):
        targets, tracks = list(truths[frame]), list(claims[frame])
        overlap = iou(np.array([*truths[frame].values()])[:, None], [*claims[frame].values()])
        kept = np.equal.outer([previous.get(target, -1) for target in targets], tracks)
        gain = np.where(overlap >= MATCH, overlap + CONTINUITY * kept, 0)
        previous = {targets[row]: tracks[column] for row, column in assign(gain)}
        for target, track in previous.items():
            counts[target] += latest.get(target, track) != track
        latest |= previous
    return counts
