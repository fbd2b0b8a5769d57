"""Turning the aligner's and the network's measurements into a box."""

import math

from keepsight.geometry import Box
from keepsight.trackers.hybrid.aligner import Alignment
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.motion import Point
from keepsight.trackers.hybrid.settings import HybridSettings

SMALLEST_SIDE = 4.0  # pixels, unless the given box is smaller
LARGEST_SIDE = 1.5  # frames, unless the given box is larger
ROUGH_FIT = 0.65  # the residual up to which an alignment is a guide
HIDDEN_SIZE_RATE = 0.1
AGREEMENT, CLOSE_AGREEMENT = 0.85, 0.94  # IoUs of an aligned box with the network's


class BoxFilter:
    """Holds a box whose size changes slowly, as it places the search window and is learned from.

    A fast size would feed on its own errors. The reported box goes further towards each measurement.
    """

    def __init__(self, given: Box, frame_size: tuple[int, int], settings: HybridSettings) -> None:
        self._settings, self._frame_size = settings, frame_size
        self._network_lead = self._aligner_lead = 1.0, 1.0  # from the box's sides to the reported ones
        self._as_given = True  # only alignment has moved it
        self._given = self.box = given

    @property
    def reported(self) -> Box:
        sides = zip(self.box.size, self._network_lead, self._aligner_lead, strict=True)
        return Box.around(self.box.center, map(math.prod, sides))

    @property
    def size(self) -> float:
        """The geometric mean of the sides."""
        return math.sqrt(self.box.area)

    def move_to(self, center: Point) -> None:
        """Keep the size. The centre stays inside the frame."""
        inside = (min(max(place, 0), limit) for place, limit in zip(center, self._frame_size, strict=True))
        self.box = Box.around(inside, self.box.size)

    def move_towards(self, center: Point, share: float) -> None:
        x, y = (a + share * (b - a) for a, b in zip(self.box.center, center, strict=True))
        self.move_to((x, y))

    def follow_alignment(self, alignment: Alignment) -> None:
        """Take all of a close fit. Of a rough one take the position, and a zoom that both sides agree on."""
        box = alignment.box
        if alignment.residual >= self._settings.steady_residual:
            zoom = sorted((1, box.width / self.box.width, box.height / self.box.height))[1]
            box = Box.around(box.center, self.box.scaled(zoom**self._settings.zoom_rate).size)
        self._go_to(box, 1)
        self._aligner_lead = self._lead_to(alignment.box)

    def stands(self, alignment: Alignment, candidate: Candidate) -> bool:
        """Whether the aligned box beats the network's. The user's does while its pixels are steady."""
        steady = self._settings.steady_residual
        if self._as_given and alignment.residual < 2 * steady:
            return alignment.residual < steady or candidate.box.iou(self.box) > AGREEMENT
        return alignment.residual < steady and candidate.box.iou(self.box) > CLOSE_AGREEMENT

    def follow_candidate(self, candidate: Candidate) -> None:
        self._as_given = False
        self._go_to(candidate.box, self._settings.size_rate * candidate.score)
        self._network_lead, self._aligner_lead = self._lead_to(candidate.box), (1.0, 1.0)

    def follow_hidden(self, candidate: Candidate) -> None:
        """The candidate is mostly what hides the target, so its size counts for little."""
        self._go_to(candidate.box, HIDDEN_SIZE_RATE)

    def resize_towards(self, measured: Box, share: float) -> None:
        self._go_to(Box.around(self.box.center, measured.size), share)

    def _go_to(self, measured: Box, share: float) -> None:
        """Go to the measured centre, and `share` of the way to its size."""
        if not self._settings.lock_size:
            sides = zip(self.box.size, measured.size, self._given.size, self._frame_size, strict=True)
            size = (
                min(
                    max(now * (new / now) ** share, min(SMALLEST_SIDE, given)),
                    max(LARGEST_SIDE * frame, given),
                )
                for now, new, given, frame in sides
            )
            self.box = Box(0, 0, *size)
        self.move_to(measured.center)

    def _lead_to(self, measured: Box) -> tuple[float, float]:
        lead = 0 if self._settings.lock_size else self._settings.size_lead
        return (measured.width / self.box.width) ** lead, (measured.height / self.box.height) ** lead
