"""Clips in which the target goes and comes back, made from annotated footage."""

from keepsight.evaluation.sequence import Sequence

FRAMES = 200
KINDS = "pan", "cut", "erase"
RECOVERY_FROM = 140  # the target is back by this frame in every clip


def is_clip(sequence: Sequence) -> bool:
    """Whether it has the name and the length of one of these clips."""
    return len(sequence) == FRAMES and sequence.name.endswith(tuple(f"-{kind}" for kind in KINDS))
