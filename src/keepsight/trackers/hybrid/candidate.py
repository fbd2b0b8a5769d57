"""A place that may be the target."""

from typing import NamedTuple

from keepsight.geometry import Box
from keepsight.trackers.hybrid.appearance import SearchFeatures


class Candidate(NamedTuple):
    box: Box
    score: float  # 0..1: an estimate of the box's IoU with the target
    features: SearchFeatures  # of the window in which it was found
    prior: float = 1.0  # 0..1: how well it fits the target's motion
    is_blob: bool = False  # the network knew it poorly, and the box is that of the target's colours


def candidates_in(seen: SearchFeatures) -> list[Candidate]:
    """The places that parts, filter, colours and distance favour together, best first."""
    return [
        Candidate(seen.window.to_frame(Box(x - width / 2, y - height / 2, width, height)), score, seen)
        for x, y, width, height, score in seen.peaks.tolist()
    ]
