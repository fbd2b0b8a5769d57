"""The edits that a user can make, as functions from keyframes to keyframes.

Only marking a stretch makes a frame absent, and only deleting a target removes its last box.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from keepsight.geometry import Box
from keepsight.result import Keyframe
from keepsight.video.source import Video
from keepsight.web.absence import absent_stretches, best_tracked_box, frames_text, sides_without_box

Keyframes = tuple[Keyframe, ...]


@dataclass(frozen=True)
class Edit:
    """All the keyframes after an edit, with words for the user."""

    keyframes: Keyframes
    description: str  # in the past tense, such as "deleted “car”"
    note: str = ""  # whole sentences on what else it changed
    target: int | None = None
    frame: int = 0  # tracking starts near it
    merges: bool = False  # with the edit before it, if that merges too and has the same target


class TargetEditor:
    """Makes edits to one target. It changes nothing itself: each method returns an `Edit`.

    Args:
        keyframes: Those of all targets, in frame order.
        target: An id; None starts a new target.
        video: What the keyframes belong to.

    A method raises a ValueError, worded for the user, if the edit would lose something that was not meant.
    """

    def __init__(self, keyframes: Iterable[Keyframe], target: int | None, video: Video) -> None:
        every = list(keyframes)
        self._id = 1 + max((keyframe.id for keyframe in every), default=-1) if target is None else target
        self._own = [keyframe for keyframe in every if keyframe.id == self._id]
        self._others = [keyframe for keyframe in every if keyframe.id != self._id]
        self._label = self._own[0].label if self._own else ""
        self._name = f"“{self._label or f'Target {self._id}'}”"
        self._video, self._frames = video, len(video)

    def place(self, frame: int, box: Box) -> Edit:
        """Give `frame` a box. In an absent stretch, the target is back from there on.

        On a stretch's first frame, the stretch starts one frame later instead.
        """
        self._video.check_index(frame)
        own, note = self._with(self._own, range(frame, frame + 1), {frame: box}), ""
        if stretch := self._stretch_at(frame):
            left = range(stretch.start, frame) or stretch[1:]
            own = self._with(own, stretch, {frame: box} | _marks(left))
            note = f"{self._name} is now absent on {frames_text(left)}." if left else ""
        return self._edit(own, f"set the box of {self._name} on frame {frame}", note, frame)

    def mark_absent(self, stretch: range, values: NDArray[np.float64]) -> Edit:
        """Make `stretch` absent, and no other frame.

        A side of it that would be left without a box keeps one of its tracked boxes as a keyframe.

        Args:
            stretch: The frames to mark.
            values: The target's (frames, 6) rows, as tracked so far.

        Raises:
            NoBoxYetError: Such a side has no tracked box.
        """
        self._check_exists()
        for frame in stretch[0], stretch[-1]:
            self._video.check_index(frame)
        before, after = self._stretch_at(stretch.start - 1), self._stretch_at(stretch.stop)
        joined = range((before or stretch).start, (after or stretch).stop)
        sides = sides_without_box(self._own, joined, self._frames)
        kept = dict(best_tracked_box(values, side, self._video.size) for side in sides)
        own = self._with(self._own, joined, _marks(joined) | kept)
        if not any(keyframe.box for keyframe in own):
            raise ValueError(
                f"{self._name} would be absent on every frame. Delete it with the cross in its row"
            )
        replaced = sum(keyframe.box is not None and keyframe.frame in stretch for keyframe in self._own)
        notes = [f"That replaced {replaced} of its boxes."] if replaced else []
        notes += [
            f"To keep tracking {frames_text(side)}, the box on frame {frame} is now a keyframe."
            for side, frame in zip(sides, kept, strict=True)
        ]
        description = f"marked {self._name} absent on {frames_text(stretch)}"
        return self._edit(own, description, " ".join(notes), stretch.start)

    def remove(self, frame: int) -> Edit:
        """Remove the keyframe on `frame`, or the whole absent stretch that it lies in."""
        self._check_exists()
        stretch = self._stretch_at(frame)
        own = self._with(self._own, stretch or range(frame, frame + 1), {})
        if own == self._own:
            raise ValueError(f"{self._name} has no keyframe on frame {frame}")
        if not any(keyframe.box for keyframe in own):
            has = "no box" if stretch else "only this box"
            raise ValueError(
                f"{self._name} has {has}. Draw another first, or delete it with the cross in its row"
            )
        if stretch:
            return self._edit(
                own, f"removed the absence of {self._name} on {frames_text(stretch)}", "", frame
            )
        if any(frame in absent for absent in absent_stretches(own, self._frames)):
            raise ValueError(
                "the frames around this keyframe have no other box to be tracked from. "
                "Draw another among them first, or mark them absent"
            )
        return self._edit(own, f"removed the keyframe of {self._name} on frame {frame}", "", frame)

    def delete(self) -> Edit:
        """Remove the target with all its keyframes."""
        self._check_exists()
        return self._edit([], f"deleted {self._name}")

    def rename(self, label: str) -> Edit:
        """Set the label. Each letter typed is saved, and they are undone together."""
        self._check_exists()
        label = " ".join(label.split())  # a pasted name may hold tabs
        own = [replace(keyframe, label=label) for keyframe in self._own]
        description = (
            f"named target {self._id} “{label}”" if label else f"cleared the name of target {self._id}"
        )
        return replace(self._edit(own, description), merges=True)

    def split_off(self, before: Keyframes, placing: Edit) -> Edit:
        """Take back `placing`, which was made to `before`, and give its box to a new target.

        Edits made since then stay.
        """
        frame, after = placing.frame, placing.keyframes
        old, new = ({(k.frame, k.box) for k in state if k.id == self._id} for state in (before, after))
        now = {(keyframe.frame, keyframe.box) for keyframe in self._own}
        box = dict(new).get(frame)
        restored = dict(old - new) | dict(now - (new - old))
        if box is None or not new - old <= now or not any(restored.values()):
            raise ValueError("that box has been changed since. Press N, and draw the new target")
        keyframes = [*self._others, *self._with([], range(0), restored)]
        edit = TargetEditor(keyframes, None, self._video).place(frame, box)
        return replace(edit, description=f"moved the box on frame {frame} from {self._name} to a new target")

    def _check_exists(self) -> None:
        if not self._own:
            raise ValueError("that target has been deleted")

    def _stretch_at(self, frame: int) -> range | None:
        return next((found for found in absent_stretches(self._own, self._frames) if frame in found), None)

    def _with(self, own: list[Keyframe], cleared: range, boxes: dict[int, Box | None]) -> list[Keyframe]:
        """`own` without its keyframes in `cleared`, and with `boxes` by frame."""
        added = [Keyframe(frame, box, self._id, self._label) for frame, box in boxes.items()]
        return sorted([k for k in own if k.frame not in cleared] + added, key=lambda keyframe: keyframe.frame)

    def _edit(self, own: list[Keyframe], description: str, note: str = "", frame: int = 0) -> Edit:
        return Edit((*self._others, *own), description, note, self._id, frame)


def imported(keyframes: Keyframes, found: Sequence[Keyframe], name: str) -> Edit:
    """Add the targets that were `found` in the file `name`. One whose id is taken gets a new id."""
    if not any(keyframe.box for keyframe in found):
        raise ValueError(f"{name} holds no boxes")
    taken, theirs = {keyframe.id for keyframe in keyframes}, {keyframe.id for keyframe in found}
    moved = {old: new for new, old in enumerate(sorted(taken & theirs), max(taken | theirs) + 1)}
    added = [replace(keyframe, id=moved.get(keyframe.id, keyframe.id)) for keyframe in found]
    counts = [
        f"{len(each):,} {noun}{'s' * (len(each) > 1)}"
        for each, noun in [(theirs, "target"), (added, "keyframe")]
    ]
    note = "Those whose numbers were taken have new ones." if moved else ""
    description = f"imported {' with '.join(counts)} from {name}"
    return Edit((*keyframes, *added), description, note, added[0].id, added[0].frame)


def _marks(stretch: range) -> dict[int, Box | None]:
    return dict.fromkeys([*stretch[:1], *stretch[-1:]])
