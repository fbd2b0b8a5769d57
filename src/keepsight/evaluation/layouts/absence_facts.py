"""What all of the clips that `write_absence_clips` makes have in common."""

from keepsight.evaluation.sequence import Sequence

FRAMES = 200
KINDS = "pan", "cut", "erase"  # a clip is named SEQUENCE-KIND
RECOVERY_FROM = 140  # the view has come to rest, with the target back, before this frame


def is_clip(sequence: Sequence) -> bool:
    """Whether it has the name and the length of one of these clips."""
    return len(sequence) == FRAMES and sequence.name.endswith(tuple(f"-{kind}" for kind in KINDS))
