"""The default tracker's settings. Scores run from 0 to 1; a clear view of the target scores about 0.75."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HybridSettings:
    redetect: bool = True  # search the whole picture while the target is lost
    lock_size: bool = False  # keep the width and height that were given

    # Finding the target
    filter_share: float = 0.5  # the correlation filter's share of a score; the rest is the parts'
    color_power: float = 0.5  # a place's rank is its score times its colour match to this power
    momentum: float = 0.5  # the share of the target's velocity by which the window leads it
    nearness: float = 0.4  # one target side from the window's centre, a rank falls by exp(-nearness)

    # Moving the box: the share of each estimate that is taken in a frame
    center_pull: float = 0.7  # towards the first parts' centre, from the recent parts'
    size_pull: float = 0.15  # towards the first parts' size
    size_carry: float = 0.15  # towards the recent parts' size
    aspect_rate: float = 0.6  # how fast the shape changes, against the area

    # Aligning pixels: the change in the target's look, as a share of its contrast
    steady_below: float = 0.12  # alignment alone places the box
    rest_below: float = 0.3  # the network runs on every other frame

    # Learning
    parts_rate: float = 0.04  # a frame
    filter_rate: float = 0.06  # a lesson
    color_rate: float = 0.1  # a lesson
    lesson_interval: int = 5  # frames

    # Trust, as shares of the usual score
    lost_below: float = 0.45
    learn_above: float = 0.65
    found_above: float = 0.7
    palette_above: float = 0.7  # how alike in colour a lost target and a sighting must be, 0..1

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            default = getattr(HybridSettings, name)
            if isinstance(default, bool):
                valid, form = isinstance(value, bool), "true or false"
            elif isinstance(default, int):
                valid, form = isinstance(value, int) and value >= 1, "a whole number from 1"
            else:
                valid, form = isinstance(value, int | float) and 0 <= value <= 1, "a number from 0 to 1"
            if not valid:
                raise ValueError(f"the setting {name} is {value!r}; expected {form}")


PRESETS = {"default": HybridSettings()}
