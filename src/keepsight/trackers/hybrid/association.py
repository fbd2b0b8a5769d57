"""Sharing out what several trackers saw in one frame, so that no two of them take the same object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keepsight.assignment import assign
from keepsight.geometry import Box, iou

TOUCHING, COVERING, SAME_OBJECT = 0.1, 0.2, 0.4  # IoUs of two boxes
NESTED = 0.75  # the share of a box that lies inside another, from which the user meant it so


class Bid(NamedTuple):
    """A place that a tracker would take for its target."""

    box: Box
    gain: float  # above 0; higher for a better score, nearer to where the target was expected


class Neighbours:
    """What one tracker knows of the others' targets."""

    def __init__(self, first_box: Box) -> None:
        self.first_box = first_box  # names this target to the others, in a way that survives pickling
        self.nested: set[Box] = set()  # the first boxes of targets that it lies in, or that lie in it
        self.is_new = True  # it has not yet been in a group
        self.boxes: list[Box] = []  # of the other targets that are present, except the nested ones

    def touch(self, box: Box) -> bool:
        """Whether `box` has enough of a neighbour in it to spoil what is learned there."""
        return bool(self.boxes) and bool(iou(box, self.boxes).max() > TOUCHING)

    def cover(self, *boxes: Box) -> bool:
        """Whether a neighbour overlaps any of `boxes` so far that the two may be confused."""
        return bool(self.boxes) and bool(iou(np.array(boxes)[:, None], self.boxes).max() > COVERING)


class Group:
    """The trackers that share one frame."""

    def __init__(self, members: Sequence[tuple[Neighbours, Box | None]]) -> None:
        """Each member is a tracker's `Neighbours`, and its target's box unless that is lost."""
        self._members = [member for member, _ in members]
        for member, box in members:
            for other, other_box in members if member.is_new and box else ():
                if box and other_box and other is not member and _is_nested(box, other_box, other.is_new):
                    member.nested.add(other.first_box)
                    other.nested.add(member.first_box)
        for member in self._members:
            member.is_new = False
        self._rivals = np.array(
            [[a is not b and b.first_box not in a.nested for b in self._members] for a in self._members]
        )
        self._tell([box for _, box in members])

    def share_out(self, bids: Sequence[Sequence[Bid]]) -> list[int | None]:
        """Which of its bids each tracker wins, if any, for the largest total gain."""
        flat = [(tracker, place, bid) for tracker, own in enumerate(bids) for place, bid in enumerate(own)]
        flat.sort(key=lambda entry: -entry[2].gain)
        owners = np.array([tracker for tracker, _, _ in flat], np.intp)
        boxes = np.array([bid.box for _, _, bid in flat]).reshape(-1, 4)
        same = (iou(boxes[:, None], boxes) > SAME_OBJECT) & self._rivals[owners[:, None], owners]
        objects = np.zeros(len(flat), bool)  # the best bid on each
        gains, places = np.zeros((len(bids), len(flat))), {}
        for index, (tracker, place, bid) in enumerate(flat):
            column = int(next(iter(np.flatnonzero(same[index] & objects)), index))
            objects[column] = True
            if not gains[tracker, column]:
                gains[tracker, column], places[tracker, column] = bid.gain, place
        pairs = {tracker: places[tracker, column] for tracker, column in assign(gains)}
        self._tell(
            [own[pairs[tracker]].box if tracker in pairs else None for tracker, own in enumerate(bids)]
        )
        return [pairs.get(tracker) for tracker in range(len(bids))]

    def _tell(self, boxes: Sequence[Box | None]) -> None:
        for member, rivals in zip(self._members, self._rivals.tolist(), strict=True):
            member.boxes = [box for box, is_rival in zip(boxes, rivals, strict=True) if box and is_rival]


def _is_nested(given: Box, other: Box, is_other_given: bool) -> bool:
    """As a face is in a body. A tracked box that merely equals a given one has strayed onto its object."""
    overlap = float(iou(given, other))
    shared = overlap * (given.area + other.area) / (1 + overlap)
    return shared > NESTED * min(given.area, other.area) and (is_other_given or overlap < 0.7)
