"""STP's settings and presets. Distances are in cells of the search zone; docs/stp.md gives the reasons."""

import math
from dataclasses import dataclass, fields
from typing import Any

CHOICES = {"pathways": ("both", "parts", "convnet"), "updates": ("hcf", "all", "none")}
SHARES = ("remove_at", "promote_above", "reliable_share", "hcf_share", "parts_share", "present_above")
MAY_BE_ZERO = (*SHARES, "channels", "warm_steps", "seed", "mask_growth", "inertia", "color_vote")


@dataclass(frozen=True)
class StpSettings:
    # The slides' ablations
    pathways: str = "both"  # or "parts", "convnet"
    updates: str = "hcf"  # the frames that the ConvNetPart goes on learning from; or "all", "none"
    roles: bool = True  # False: every new part votes at once, and none is removed for disagreeing

    # The search zone
    trunk: str = ""  # a Hugging Face name or a folder, trained end to end; "": the model's backbone, frozen
    cells: int = 21  # the zone's side; odd
    target_cells: float = 5.0  # the square root of the target's area
    channels: tuple[int, ...] = (16, 32, 64)  # principal components kept of each stage; 0: all channels

    # FilterParts
    part_sides: tuple[int, ...] = (1, 3, 5)  # odd, rising
    grid: int = 2  # between patches
    negatives: int = 100  # patches outside the box in D
    ridge: float = 0.5  # lambda, for patches of unit length
    admission: float = 3.5  # t_d: a part's own response over its largest outside the box
    near: float = 1.5  # a part agrees if its vote is this close to the final peak
    review_every: int = 10  # U, frames
    promote_above: float = 0.2  # p+
    remove_at: float = 0.1  # p-
    budget: int = 12  # N_max, reliable parts of each size
    gold_budget: int = 200  # gold parts of each size
    reliable_share: float = 0.5  # of the vote; 0: every voter counts the same
    blur: float = 0.5  # the standard deviation of the Gaussian that smooths F

    # ConvNetPart
    widths: tuple[int, ...] = (16, 16, 8)  # channels before the last layer's one
    disc_radius: float = 1.75
    shift: int = 4  # the range of a training crop's random shift
    first_frames: int = 20  # N: FilterParts tracks and labels these alone
    recent_frames: int = 20  # the latest HCFs kept
    hcf_share: float = 0.11
    epochs: float = 0.3  # of each update, with two crops of each frame in an epoch
    warm_steps: int = 2  # of the optimiser, on each of the first frames
    batch: int = 4  # crops
    learning_rate: float = 3e-3
    seed: int = 0

    # Fusion
    parts_share: float = 0.6  # alpha
    mask_decay: float = 4.0  # the distance over which M falls to 1 / e, for a target at rest
    mask_growth: float = 6.0  # added to that for each cell a frame of recent speed
    inertia: float = 0.2  # added to every score under the mask, so that a faint peak must be near to win
    present_above: float = 0.3  # confidence

    # The box
    stretch: bool = True  # the parts' displacements refine its centre, width and height
    shape: bool = True  # segment the target; the shape then votes, and moves the box's edges
    color_vote: float = 1.0  # the weight of the colours' vote beside F and C
    lock_size: bool = False  # keep the width and height that were given

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, list):
                object.__setattr__(self, field.name, value := tuple(value))
            if expected := _unmet(field.name, value, field.default):
                raise ValueError(f"the stp setting {field.name} is {value!r}; expected {expected}")
        if self.cells < max(9, 2 * self.target_cells, self.shift + 1, *self.part_sides):
            raise ValueError(
                f"the stp setting cells is {self.cells}; expected at least 9, "
                "twice target_cells, the largest of part_sides, and more than shift"
            )
        if len(self.channels) > (stages := 1 if self.trunk else 3):
            raise ValueError(f"the stp setting channels is {self.channels}; expected at most {stages}")


def _unmet(name: str, value: Any, default: Any) -> str | None:
    """What a setting should have been, if `value` will not do."""
    if name in CHOICES:
        return None if value in CHOICES[name] else f"one of {', '.join(CHOICES[name])}"
    if isinstance(default, bool | str):
        return None if type(value) is type(default) else "text" if name == "trunk" else "true or false"
    if isinstance(default, tuple):
        if not isinstance(value, tuple) or not value:
            return f"a list such as {list(default)}"
        return next(filter(None, (_unmet(name, item, default[0]) for item in value)), None)
    if isinstance(value, bool) or not isinstance(value, int | type(default)) or not math.isfinite(value):
        return "a whole number" if isinstance(default, int) else "a number"
    if name in SHARES:
        return None if 0 <= value <= 1 else "a share from 0 to 1"
    if name in ("cells", "part_sides") and value % 2 == 0:
        return "an odd number"
    if name in MAY_BE_ZERO:
        return None if value >= 0 else "0 or more"
    return None if value > 0 else "more than 0"


PRESETS = {
    "default": StpSettings(),
    "paper": StpSettings(
        trunk="timm/vgg16.tv_in1k",
        cells=57,
        target_cells=14.0,
        channels=(0,),
        part_sides=(3, 7, 11),
        negatives=400,
        admission=1.4,
        near=3.0,
        budget=200,
        reliable_share=0.0,
        blur=1.0,
        widths=(128, 64, 32),
        disc_radius=3.0,
        shift=8,
        epochs=10.0,
        warm_steps=0,
        learning_rate=1e-5,
        mask_decay=30.0,
        mask_growth=0.0,
        inertia=0.0,
        stretch=False,
        shape=False,
    ),
}
