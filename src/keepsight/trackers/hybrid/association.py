"""Sharing out what several trackers saw in one frame, so that no two of them take the same object."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from keepsight.assignment import assign
from keepsight.geometry import Box

TOUCHING, COVERING, SAME_OBJECT = 0.1, 0.2, 0.4  # IoUs of two boxes
NESTED = 0.75  # the share of a box that lies inside another, from which the user meant it so


class Bid(NamedTuple):
    """A place that a tracker would take for its target."""

    box: Box
    gain: float  # above 0; higher for a better score, nearer to where the target was expected


class _Boxes:
    """Boxes with an owner each, which can be searched by place."""

    def __init__(self, owned: Iterable[tuple[int, Box]] = ()) -> None:
        self.owned = list(owned)
        x, y, width, height = np.array([box for _, box in self.owned]).reshape(-1, 4).T
        self._edges = np.array([x, y, -x - width, -y - height])

    def meeting(self, box: Box) -> list[int]:
        """The places in `owned` of the boxes that overlap `box`."""
        if not self.owned:
            return []
        x, y, width, height = box
        limits = np.array([x + width, y + height, -x, -y])[:, None]
        places: list[int] = np.logical_and.reduce(self._edges < limits).nonzero()[0].tolist()
        return places


class Neighbours:
    """What one tracker knows of the others' targets that are present, except the nested ones."""

    def __init__(self, first_box: Box) -> None:
        self.first_box = first_box  # names this target to the others, in a way that survives pickling
        self.nested: set[Box] = set()  # the first boxes of targets that it lies in, or that lie in it
        self.is_new = True  # it has not yet been in a group
        self.tell(_NONE, set())

    def tell(self, boxes: _Boxes, ignored: set[int]) -> None:
        """Where the group's targets are now, and the owners that are no neighbours."""
        self._boxes, self._ignored = boxes, ignored

    def forget(self) -> None:
        """This tracker is on its own."""
        self.tell(_NONE, set())

    def within(self, region: Box) -> list[Box]:
        """The neighbours' boxes that overlap `region`."""
        found = (self._boxes.owned[place] for place in self._boxes.meeting(region))
        return [box for owner, box in found if owner not in self._ignored]

    def touch(self, box: Box) -> bool:
        """Whether `box` has enough of a neighbour in it to spoil what is learned there."""
        return any(box.iou(other) > TOUCHING for other in self.within(box))

    def cover(self, *boxes: Box) -> bool:
        """Whether a neighbour overlaps any of `boxes` so far that the two may be confused."""
        return any(box.iou(other) > COVERING for box in boxes for other in self.within(box))


_NONE = _Boxes()


class Group:
    """The trackers that share one frame."""

    def __init__(self, members: Sequence[tuple[Neighbours, Box | None]], others: Sequence[Box] = ()) -> None:
        """Each member is a tracker's `Neighbours`, and its target's box unless that is lost.

        `others` are the boxes of targets whose place in this frame is settled already.
        """
        self._members, self._others = [member for member, _ in members], others
        for member, box in members:
            for other, other_box in members if member.is_new and box else ():
                if box and other_box and other is not member and _is_nested(box, other_box, other.is_new):
                    member.nested.add(other.first_box)
                    other.nested.add(member.first_box)
        places: dict[Box, list[int]] = {}
        for place, member in enumerate(self._members):
            member.is_new = False
            places.setdefault(member.first_box, []).append(place)
        self._ignored = [
            {place, *(other for name in member.nested for other in places.get(name, ()))}
            for place, member in enumerate(self._members)
        ]
        self._tell([box for _, box in members])

    def share_out(self, bids: Sequence[Sequence[Bid]]) -> list[int | None]:
        """Which of its bids each tracker wins, if any, for the largest total gain."""
        flat = [
            (tracker, place, bid)
            for tracker, own in enumerate(bids)
            for place, bid in enumerate(own)
            if not any(bid.box.iou(other) > SAME_OBJECT for other in self._others)
        ]
        flat.sort(key=lambda entry: -entry[2].gain)
        boxes = _Boxes((tracker, bid.box) for tracker, _, bid in flat)
        objects: dict[int, dict[int, int]] = {}  # by the best bid on each: every bidder's best bid on it
        for index, (tracker, _, bid) in enumerate(flat):
            same = (
                best
                for best in boxes.meeting(bid.box)
                if best in objects
                and flat[best][0] not in self._ignored[tracker]
                and bid.box.iou(flat[best][2].box) > SAME_OBJECT
            )
            objects.setdefault(next(same, index), {}).setdefault(tracker, index)
        rivals = sorted({tracker for bidders in objects.values() if len(bidders) > 1 for tracker in bidders})
        won = {tracker: place for tracker, place, _ in reversed(flat) if tracker not in rivals}
        offers = [bidders for bidders in objects.values() if not bidders.keys().isdisjoint(rivals)]
        gains = [
            [flat[each[tracker]][2].gain if tracker in each else 0 for each in offers] for tracker in rivals
        ]
        won.update({rivals[row]: flat[offers[column][rivals[row]]][1] for row, column in assign(gains)})
        self._tell([own[won[tracker]].box if tracker in won else None for tracker, own in enumerate(bids)])
        return [won.get(tracker) for tracker in range(len(bids))]

    def _tell(self, boxes: Sequence[Box | None]) -> None:
        present = _Boxes((owner, box) for owner, box in enumerate([*boxes, *self._others]) if box)
        for member, ignored in zip(self._members, self._ignored, strict=True):
            member.tell(present, ignored)


def _is_nested(given: Box, other: Box, is_other_given: bool) -> bool:
    """As a face is in a body. A tracked box that merely equals a given one has strayed onto its object."""
    overlap = given.iou(other)
    shared = overlap * (given.area + other.area) / (1 + overlap)
    return shared > NESTED * min(given.area, other.area) and (is_other_given or overlap < 0.7)
