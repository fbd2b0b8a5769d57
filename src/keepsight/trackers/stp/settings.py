"""STP's settings and presets. Distances are in cells of the search zone; docs/stp.md gives the reasons."""

from dataclasses import dataclass
from typing import Literal

from keepsight.trackers.checks import check_settings, checked_list, within


@dataclass(frozen=True)
class StpSettings:
    """What `keepsight.create("stp", ...)` can change. The defaults are the `default` preset.

    Raises:
        ValueError: A value is outside its limits, or `cells` does not suit the other sizes.
    """

    # The slides' ablations
    pathways: Literal["both", "parts", "convnet"] = "both"
    updates: Literal["hcf", "all", "none"] = "hcf"  # the frames that the ConvNetPart goes on learning from
    roles: bool = True  # False: every new part votes at once, and none is removed for disagreeing

    # The search zone
    trunk: str = ""  # a Hugging Face name or a folder, trained end to end; "": the model's backbone, frozen
    cells: int = within(21, 9, 129)  # the zone's side; odd
    target_cells: float = within(5.0, 1, 64)  # the square root of the target's area
    channels: tuple[int, ...] = (16, 32, 64)  # principal components kept of each stage; 0: all channels

    # FilterParts
    part_sides: tuple[int, ...] = (1, 3, 5)  # odd, rising
    grid: int = within(2, 1, 8)  # between patches
    negatives: int = within(100, 1, 2000)  # patches outside the box in D
    ridge: float = within(0.5, 1e-3, 1e3)  # lambda, for patches of unit length
    admission: float = within(3.5, 0, 100)  # t_d: a part's own response over its largest outside the box
    near: float = within(1.5, 0, 100)  # a part agrees if its vote is this close to the final peak
    review_every: int = within(10, 1, 1000)  # U, frames
    promote_above: float = within(0.2, 0, 1)  # p+
    remove_at: float = within(0.1, 0, 1)  # p-
    budget: int = within(12, 1, 1000)  # N_max, reliable parts of each size
    gold_budget: int = within(200, 1, 1000)  # gold parts of each size
    reliable_share: float = within(
        0.5, 0, 1
    )  # the reliable parts' share of the vote; 0: every voter counts the same
    blur: float = within(0.5, 0, 10)  # the standard deviation of the Gaussian that smooths F

    # ConvNetPart
    widths: tuple[int, ...] = (16, 16, 8)  # channels before the last layer's one
    disc_radius: float = within(1.75, 0.5, 30)
    shift: int = within(4, 0, 64)  # the range of a training crop's random shift
    first_frames: int = within(20, 2, 1000)  # N: FilterParts tracks and labels these alone
    recent_frames: int = within(20, 1, 1000)  # the latest HCFs kept
    hcf_share: float = within(0.11, 0, 1)
    epochs: float = within(0.3, 0, 100)  # of each update, with two crops of each frame in an epoch
    warm_steps: int = within(2, 0, 100)  # of the optimiser, on each of the first frames
    batch: int = within(4, 1, 256)  # crops
    learning_rate: float = within(3e-3, 0, 0.1)
    bfloat16: bool = False  # train in mixed precision; faster for a trunk, if the processor has bfloat16
    seed: int = within(0, 0, 2**32)

    # Fusion
    parts_share: float = within(0.6, 0, 1)  # alpha
    mask_decay: float = within(4.0, 0.1, 1e3)  # M falls to 1 / e over this, for a target at rest
    mask_growth: float = within(6.0, 0, 100)  # added to that for each cell a frame of speed
    inertia: float = within(0.2, 0, 10)  # added under the mask, so that a faint peak must be near to win
    present_above: float = within(0.3, 0, 1)  # confidence

    # The box
    stretch: bool = True  # the parts' displacements refine its centre, width and height
    shape: bool = True  # segment the target; the shape then votes, and moves the box's edges
    color_vote: float = within(1.0, 0, 10)  # the weight of the colours' vote beside F and C
    lock_size: bool = False  # keep the width and height that were given

    def __post_init__(self) -> None:
        check_settings(self)
        if self.cells % 2 == 0 or self.cells < max(2 * self.target_cells, self.shift + 1):
            raise ValueError(
                f"cells is {self.cells}; expected an odd number over twice target_cells, and over shift"
            )
        for name, allowed, most in (
            ("channels", range(513), 1 if self.trunk else 3),
            ("part_sides", range(1, self.cells + 1, 2), 8),
            ("widths", range(1, 1025), 8),
        ):
            object.__setattr__(self, name, checked_list(name, getattr(self, name), allowed, most))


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
