"""What the tracker knows of its one target, which its steps share."""

from dataclasses import dataclass

from keepsight.features.picture import Picture
from keepsight.geometry import Box
from keepsight.trackers.hybrid.association import Neighbours
from keepsight.trackers.hybrid.box import BoxFilter
from keepsight.trackers.hybrid.candidate import Candidate
from keepsight.trackers.hybrid.motion import MotionModel
from keepsight.trackers.hybrid.presence import Presence
from keepsight.trackers.hybrid.target_model import TargetModel


@dataclass
class Track:
    target: TargetModel  # what it looks like
    motion: MotionModel  # how it moves
    neighbours: Neighbours  # what else is tracked
    filter: BoxFilter  # where it is
    presence: Presence  # whether it is there
    last_clear: Box  # where it was last tracked without doubt

    def with_prior(self, candidate: Candidate) -> Candidate:
        """The candidate, with how well it fits the target's motion."""
        prior = self.motion.prior(candidate.box, self.filter.size, self.presence.frames_lost)
        return candidate._replace(prior=prior)

    def is_plausible(self, picture: Picture, candidate: Candidate) -> bool:
        """It must score well enough. Unless it plainly goes on from the track, it must be no stranger."""
        presence = self.presence
        if candidate.is_blob:
            return True
        if not presence.is_enough(candidate):
            return False
        return presence.is_continued_by(candidate) or not self.is_stranger(picture, candidate)

    def is_stranger(self, picture: Picture, candidate: Candidate) -> bool:
        """Whether it lacks the target's colours, or stood there already while the target was elsewhere."""
        has_colors = self.target.has_colors(picture, candidate, self.presence.frames_lost)
        is_break = self.presence.frames_lost > 0 or not candidate.box.iou(self.filter.box)
        return not has_colors or (is_break and self.target.snapshot.shows(picture, candidate.box))
