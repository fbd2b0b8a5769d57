"""Whatever the keyframes, an edit changes which frames are absent only as the user asked."""

import numpy as np
import pytest
from footage import picture
from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight import Box, Keyframe
from keepsight.tracking.spans import spans
from keepsight.video import open_video
from keepsight.web.absence import CANDIDATES, NoBoxYetError, absent_stretches, best_tracked_box
from keepsight.web.edits import TargetEditor
from keepsight.web.rows import CONFIDENCE, KIND, LOST, PRESENT

FRAMES = 14
BOX = Box(10, 30, 20, 16)
OTHER = Keyframe(3, BOX, 1)
VIDEO = open_video([picture(0)] * FRAMES)
frames = st.integers(0, FRAMES - 1)
stored = st.dictionaries(frames, st.sampled_from([BOX, None]), min_size=1, max_size=6).map(
    lambda boxes: [Keyframe(frame, boxes[frame]) for frame in sorted(boxes)]
)
many = settings(max_examples=300)


def tracked(count=FRAMES):
    return np.tile([*BOX, 0.9, PRESENT], (count, 1))


def absent(keyframes):
    """Target 0's absent frames, by the spans that `keepsight track` itself uses."""
    own = [keyframe for keyframe in keyframes if keyframe.id == 0]
    empty = [range(span.start, span.stop) for span in spans(own, FRAMES) if not (span.before or span.after)]
    return {keyframe.frame for keyframe in own if not keyframe.box}.union(*empty)


def editor(keyframes):
    return TargetEditor([*keyframes, OTHER], 0, VIDEO)


@many
@given(stored)
def test_the_stretches_shown_are_those_that_tracking_leaves_absent(keyframes):
    assert [frame for found in absent_stretches(keyframes, FRAMES) for frame in found] == sorted(
        absent(keyframes)
    )


@many
@given(stored, frames, frames)
def test_marking_adds_exactly_the_stretch(keyframes, one, other):
    stretch = range(min(one, other), max(one, other) + 1)
    wanted = absent(keyframes) | set(stretch)
    if len(wanted) == FRAMES:
        with pytest.raises(ValueError, match="absent on every frame"):
            editor(keyframes).mark_absent(stretch, tracked())
        return
    edited = editor(keyframes).mark_absent(stretch, tracked()).keyframes
    assert absent(edited) == wanted
    assert {OTHER, *(k for k in keyframes if k.box and k.frame not in stretch)} <= set(edited)


@many
@given(stored, frames)
def test_a_box_ends_the_stretch_that_it_is_in_or_trims_its_first_frame(keyframes, frame):
    before = absent(keyframes)
    freed = {frame}
    while frame in before and frame - 1 in before and max(freed) + 1 in before:
        freed.add(max(freed) + 1)
    assert absent(editor(keyframes).place(frame, BOX).keyframes) == before - freed


@many
@given(stored, frames)
def test_removing_never_makes_a_frame_absent_or_deletes_the_target(keyframes, frame):
    rest = [keyframe for keyframe in keyframes if keyframe.frame != frame]
    before = absent(keyframes)
    if frame in before:
        is_safe = any(keyframe.box for keyframe in keyframes)
    else:
        is_safe = rest not in ([], keyframes) and absent(rest) == before
    if not is_safe:
        with pytest.raises(ValueError, match=r"Draw another|no keyframe"):
            editor(keyframes).remove(frame)
        return
    stretch = next((found for found in absent_stretches(keyframes, FRAMES) if frame in found), ())
    assert absent(editor(keyframes).remove(frame).keyframes) == before - set(stretch)


def test_the_box_kept_beside_a_stretch_is_the_most_confident_of_the_nearest_usable_ones():
    values = tracked(100)
    values[:5, KIND] = LOST
    values[[2, 8, 12, 10 + CANDIDATES], CONFIDENCE] = 1, 1, 0.95, 1
    values[8, 0] = 500  # outside the picture
    assert best_tracked_box(values, range(100), VIDEO.size) == (12, BOX)
    with pytest.raises(NoBoxYetError, match="not found on frames 0 to 4"):
        best_tracked_box(values, range(4, -1, -1), VIDEO.size)
