"""Absent stretches, and the keyframes that spell them.

A span with no box at either end is absent, so a stretch is stored as an absent keyframe on its first frame
and one on its last. The frames beside it stay tracked only if they have a box of their own.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.result import Keyframe
from keepsight.web.rows import CONFIDENCE, KIND, PRESENT, UNTRACKED

CANDIDATES = 30  # tracked boxes nearest to a stretch, of which the most confident is kept


class NoBoxYetError(Exception):
    """The frames on one side of a stretch have no box to be tracked from. The message is for the user."""


def absent_stretches(keyframes: Sequence[Keyframe], frames: int) -> list[range]:
    """The frames on which one target's `keyframes`, in frame order, make it absent in a video of `frames`."""
    stretches = []
    for has_box, group in groupby(keyframes, lambda keyframe: keyframe.box is not None):
        if not has_box:
            marks = list(group)
            start = 0 if marks[0] is keyframes[0] else marks[0].frame
            stretches.append(range(start, frames if marks[-1] is keyframes[-1] else marks[-1].frame + 1))
    return stretches


def sides_without_box(keyframes: Sequence[Keyframe], stretch: range, frames: int) -> list[range]:
    """The spans beside `stretch` that no box among one target's `keyframes` reaches, nearest frame first."""
    before = [Keyframe(-1, None), *(keyframe for keyframe in keyframes if keyframe.frame < stretch.start)][-1]
    after = next(
        (keyframe for keyframe in keyframes if keyframe.frame >= stretch.stop), Keyframe(frames, None)
    )
    sides = (range(stretch.start - 1, before.frame, -1), before), (range(stretch.stop, after.frame), after)
    return [side for side, end in sides if side and end.box is None]


def best_tracked_box(values: NDArray[np.float64], side: range, size: tuple[int, int]) -> tuple[int, Box]:
    """A frame of `side` and its tracked box, from which the side can be tracked on its own.

    The box right beside an absence is often half covered, so the most confident of the nearest is taken.

    Args:
        values: The target's (frames, 6) rows.
        side: The frames to choose from, the one nearest to the stretch first.
        size: The picture's width and height. A box wholly outside it cannot start a tracker.

    Raises:
        NoBoxYetError: The tracking has not got there, or it found the target on none of the frames.
    """
    found: list[tuple[int, Box]] = []
    for frame in side:
        if values[frame, KIND] == UNTRACKED:
            raise NoBoxYetError(f"Waiting for the tracking to reach frame {frame}.")
        box = Box(*(round(value, 1) for value in values[frame, :4].tolist()))
        if values[frame, KIND] == PRESENT and min(box.clipped(size).size) >= 1:
            found.append((frame, box))
        if len(found) == CANDIDATES:
            break
    if not found:
        raise NoBoxYetError(
            f"The target was not found on {frames_text(side)}. Drag a box around it there, "
            "or go to where its absence really ends and press A."
        )
    return max(found, key=lambda candidate: values[candidate[0], CONFIDENCE])


def frames_text(frames: range) -> str:
    """Such as "frame 3" or "frames 3 to 8"."""
    first, last = sorted((frames[0], frames[-1]))
    return f"frame {first}" if first == last else f"frames {first} to {last}"
