"""Choosing the frames of a training set, and which of them are for validation."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from keepsight.formats.text import UNLABELLED
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import NO_BOX
from keepsight.spool import Spool
from keepsight.video.source import log
from keepsight.video.tracked import TrackedFrame

VALIDATION_SHARE = 0.2


class Instance(NamedTuple):
    """One target on one frame."""

    id: int
    label: str
    box: Box
    mask: Mask | None


class Sample(NamedTuple):
    """A frame on which every target is either labelled or known to be absent."""

    frame: int
    instances: list[Instance]

    @property
    def labels(self) -> set[str]:
        """The classes that it shows."""
        return {instance.label for instance in self.instances}


class Clip:
    """Takes one video's tracked frames in order, and keeps the samples among them.

    A detector learns whatever has no box as background. So a frame is left out if a target on it was lost, or
    has no row on it between two frames that have one. A frame on which the user marked it absent is kept.

    Args:
        spool: Where the samples wait. Many clips can share one.
        size: The frames' width and height.
        name: What the files' names begin with, if the set has other clips.
        every: Only one frame in this many is a sample, counting from the first.
        needs_masks: Whether a box without a mask leaves its frame out.
    """

    def __init__(
        self,
        spool: Spool[Sample],
        size: tuple[int, int],
        name: str = "",
        every: int = 1,
        needs_masks: bool = False,
    ) -> None:
        self.size, self.name = size, name
        self.labels: set[str] = set()  # of all targets, whether or not a sample shows them
        self.frames = range(0)  # those that were taken
        self.kept: set[int] = set()
        self._spool, self._every, self._needs_masks = spool, every, needs_masks
        self._latest: dict[int, int] = {}  # by id, its latest frame

    def add(self, frame: TrackedFrame) -> bool:
        """Take the next frame. Returns whether it is a sample so far; a later frame can still undo that."""
        for result in frame.results:
            self.labels.add(result.label)
            self.kept.difference_update(range(self._latest.get(result.id, frame.index) + 1, frame.index))
            self._latest[result.id] = frame.index
        self.frames = range(self.frames.start if self.frames else frame.index, frame.index + 1)
        if (frame.index - self.frames.start) % self._every or not frame.results:
            return False
        if not all(result.present or result.box == NO_BOX for result in frame.results):
            return False
        boxes = ((result, result.box.clipped(self.size)) for result in frame.results if result.present)
        instances = [Instance(r.id, r.label or UNLABELLED, box, r.mask) for r, box in boxes if box.area > 0]
        if self._needs_masks and not all(instance.mask for instance in instances):
            return False
        self._spool.append(self, Sample(frame.index, instances))
        self.kept.add(frame.index)
        return True

    def __iter__(self) -> Iterator[Sample]:
        return (sample for sample in self._spool.items(self) if sample.frame in self.kept)

    def stem(self, frame: int) -> str:
        """The name of a frame's files, without a suffix."""
        return f"{self.name}{'_' * bool(self.name)}frame_{frame:08d}"


def split_by_time(clip: Clip, share: float) -> set[int]:
    """The frames for validation: those in the last `share` of the frames of each class that they show.

    Neighbouring frames are near copies, so a random split would validate on what was trained. Going by class
    lets one that appears late be trained too. Frames with no box count as a class of their own.
    """
    totals, seen = Counter(name for sample in clip for name in sample.labels or {""}), Counter[str]()
    late = set()
    for sample in clip:
        seen.update(shown := sample.labels or {""})
        if all(seen[name] > max(1, (1 - share) * totals[name]) for name in shown):
            late.add(sample.frame)
    return late


def split_by_clip(clips: Sequence[Clip], share: float, insist: bool) -> list[Clip]:
    """The clips for validation: `share` of them, at least one, and never all.

    Each class keeps a clip to train on, unless no clip could then be chosen and the caller does `insist`.
    Clips that bring a new class to validation come first. The rest of the order depends only on the names.
    """
    labels = {clip: _shown(clip) for clip in clips}
    training = sorted(clips, key=lambda clip: hashlib.sha256(clip.name.encode()).digest())
    counts = Counter(name for names in labels.values() for name in names)
    chosen: list[Clip] = []
    validated: set[str] = set()
    for _ in range(min(max(1, round(share * len(clips))), len(clips) - 1)):
        spare = [clip for clip in training if all(counts[name] > 1 for name in labels[clip])]
        if not spare and (chosen or not insist):
            break
        best = max(spare or training, key=lambda clip: len(labels[clip] - validated))
        training.remove(best)
        chosen.append(best)
        counts.subtract(labels[best])
        validated |= labels[best]
    return chosen


def warn_of_untrained(clips: Sequence[Clip], validation: Collection[Clip]) -> None:
    """Log the classes that only validation clips show."""
    trained = {name for clip in clips if clip not in validation for name in _shown(clip)}
    if untrained := sorted({name for clip in validation for name in _shown(clip)} - trained):
        log.warning(f"only validation clips show {', '.join(untrained)}, so training never sees that")


def _shown(clip: Clip) -> set[str]:
    return {name for sample in clip for name in sample.labels}
