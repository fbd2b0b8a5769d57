"""TRACA's tracking settings. docs/traca.md gives the reason for each difference between the presets."""

from dataclasses import dataclass
from typing import Literal

from keepsight.trackers.checks import check_settings, within


@dataclass(frozen=True)
class TracaSettings:
    """What `keepsight.create("traca", ...)` can change. The defaults are the `default` preset.

    Raises:
        ValueError: A value is outside its limits.
    """

    side: int = within(128, 64, 512, multiple=16)  # pixels a side that the search area is resized to
    padding: float = within(3.0, 1.5, 8)  # the search area's side over the target's
    stretch: float = within(0.6, 0, 1)  # 1: the search area has the target's shape; 0: it is square
    margin: float = within(0.125, 0, 0.25)  # the share of the side left out at each edge during calm tracking

    selection: Literal["context", "error", "random"] = "context"  # how the expert is chosen
    tuning_steps: int = within(8, 0, 1000)  # of gradient descent, on the first frame
    tuning_rate: float = within(0.025, 0, 10)
    orthogonality: float = within(30.0, 0, 1e4)  # lambda_Theta, against means over elements and pairs
    multi_stage: bool = True  # False: fine-tune on the full auto-encoder's distance alone
    channels: int = within(25, 1, 1024)  # N_c

    search_window: float = within(0.5, 0, 16)  # a power of the Hann window: under 1 is flatter
    learning_window: float = within(3.5, 0, 16)  # the same; over 1 keeps background out of the filters
    label_sigma: float = within(0.08, 0.01, 1)  # sigma_y over the target's side
    regularisation: float = within(2.0, 1e-6, 1e3)  # lambda, against a mean spectral energy of 1
    learning_rate: float = within(0.02, 0, 1)  # gamma
    validation: float = within(800.0, 0, 1e5)  # lambda_s
    weighted_mean: bool = True  # divide Eq. 9 by the sum of the scores, not by N_c
    peak: Literal["mass", "interpolated"] = "interpolated"  # how the peak is located between cells
    refine_peak: bool = True  # after a move of over half a cell, read the peak again with the window on it
    crop_again: bool = False  # learn from a new crop at the new box, not from the one searched

    # "peak" and "likeness" compare three crops, by their responses or filters; "gradient" needs only one
    scale_by: Literal["peak", "likeness", "gradient"] = "gradient"
    scale_step: float = within(1.02, 1, 2)  # between those crops, or the largest change; 1 locks the size
    scale_rate: float = within(2.4, 0, 10)  # for "gradient": the gain on a measured growth
    aspect_rate: float = within(0.2, 0, 10)  # the same for the width over the height; 0 keeps that ratio
    scale_interval: int = within(1, 1, 1000)  # frames

    redetect: bool = True  # after an occlusion, also search where it began
    occlusion_drop: float = within(0.7, 0, 1)  # lambda_re
    redetect_frames: int = within(50, 1, 100_000)  # N_re
    redetect_after: int = within(50, 0, 100_000)  # frames before an occlusion can be declared
    redetect_interval: int = within(4, 1, 1000)  # frames
    occluded_learning: float = within(0.1, 0, 1)  # gamma's factor while re-detecting
    present_above: float = within(0.5, 0, 1)  # the least confidence that counts as present

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def margin_pixels(self) -> int:
        """`margin` in the resized area, rounded down to whole cells of the backbone's coarsest map."""
        return int(self.margin * self.side) // 16 * 16


PRESETS = {
    "default": TracaSettings(),
    "fast": TracaSettings(side=112, padding=2.8, margin=0.15),
    "paper": TracaSettings(
        side=224,
        padding=2.5,
        stretch=1.0,
        margin=0.0,
        tuning_steps=10,
        search_window=1.0,
        learning_window=1.0,
        label_sigma=0.05,
        regularisation=1.0,
        learning_rate=0.025,
        validation=50.0,
        weighted_mean=False,
        peak="mass",
        refine_peak=False,
        crop_again=True,
        scale_step=1.015,
        scale_by="peak",
        occlusion_drop=0.7,
        redetect_interval=1,
    ),
}
