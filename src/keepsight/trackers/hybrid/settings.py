"""The default tracker's settings. Scores run from 0 to 1; a clear view of the target scores about 0.75."""

from dataclasses import dataclass
from typing import Literal

from keepsight.trackers.checks import check_settings, within


@dataclass(frozen=True)
class HybridSettings:
    network: Literal["small", "large"] = "small"
    redetect: bool = True  # search the whole picture while the target is lost
    lock_size: bool = False  # keep the width and height that were given

    # Finding the target
    filter_share: float = within(0.5, 0, 1)  # the filter's share of a score; the rest is the parts'
    color_power: float = within(0.5, 0, 1)  # a place's rank is its score times its colour match to this power
    momentum: float = within(0.65, 0, 1)  # the share of the target's velocity by which the window leads it
    nearness: float = within(0.45, 0, 1)  # a rank falls by exp(-nearness x distance^2), in target sides

    # Moving the box: the share of each estimate that is taken in a frame
    size_pull: float = within(0.42, 0, 1)  # towards the first parts' size
    size_carry: float = within(0.25, 0, 1)  # towards the recent parts' size
    aspect_rate: float = within(0.7, 0, 1)  # how fast the shape changes, against the area

    # Aligning pixels: the change in the target's look, as a share of its contrast
    steady_below: float = within(0.12, 0, 1)  # alignment alone places the box
    rest_below: float = within(0.65, 0, 1)  # the network runs on every other frame

    # Learning
    parts_rate: float = within(0.05, 0, 1)  # a frame with the network
    filter_rate: float = within(0.09, 0, 1)  # a lesson
    color_rate: float = within(0.12, 0, 1)  # a lesson
    lesson_interval: int = within(8, 1, 1000)  # frames

    # Trust, as shares of the usual score
    lost_below: float = within(0.45, 0, 1)
    learn_above: float = within(0.65, 0, 1)
    found_above: float = within(0.7, 0, 1)
    palette_above: float = within(0.7, 0, 1)  # how alike in colour a lost target and a sighting must be, 0..1

    def __post_init__(self) -> None:
        check_settings(self)


PRESETS = {"default": HybridSettings(), "accurate": HybridSettings(network="large")}
