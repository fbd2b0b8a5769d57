"""The default tracker's settings. Scores run from 0 to 1; a clear view of the target scores about 0.75."""

from dataclasses import dataclass
from typing import Literal

from keepsight.trackers.checks import check_settings, within


@dataclass(frozen=True)
class HybridSettings:
    """Rates are for each frame on which the network runs, unless they say otherwise."""

    network: Literal["small", "large"] = "small"
    redetect: bool = True  # search the whole picture while the target is lost
    masks: bool = False  # give each present result the target's mask
    lock_size: bool = False  # keep the width and height that were given

    # Alignment. A residual is the change in the target's pixels, as a share of their contrast.
    steady_residual: float = within(0.12, 0, 1)  # below it, alignment alone places the box
    skip_residual: float = within(0.72, 0, 1)  # below it, the frame after a network pass needs none
    mask_skip_residual: float = within(1.0, 0, 1)  # with `masks`, the lower of the two counts
    max_skipped: int = within(12, 0, 1000)  # frames in a row without the network

    # Choosing a place
    filter_share: float = within(0.87, 0, 1)  # the filter's share of a score; the rest is the parts'
    color_power: float = within(0.5, 0, 1)  # a place's rank is its score times its colour match to this power
    blobs: bool = True  # outline the target by its colours where the network knows it poorly
    distance_penalty: float = within(0.45, 0, 10)  # a rank falls by exp(-this x distance^2), in target sides

    # The size, as shares of the way to a measurement
    size_rate: float = within(0.65, 0, 1)  # to the network's, times its score
    size_lead: float = within(0.6, 0, 1)  # of the rest of that way, for the reported box alone
    zoom_rate: float = within(0.8, 0, 1)  # to the aligner's, as far as width and height change alike
    mask_share: float = within(0.5, 0, 1)  # to the mask's bounds, for the reported box alone
    tighten: bool = False  # decode masks for that purpose even if `masks` is off

    # Learning
    cutout: bool = True  # also learn a given box on another background
    parts_rate: float = within(0.07, 0, 1)
    update_interval: int = within(14, 1, 1000)  # most frames between updates of the filter and the colours
    filter_rate: float = within(0.16, 0, 1)  # an update
    color_rate: float = within(0.12, 0, 1)  # an update

    # The state, from the score as a share of the target's typical score
    lost_threshold: float = within(0.45, 0, 1)  # lost below it
    uncertain_threshold: float = within(0.7, 0, 1)  # uncertain below it
    found_threshold: float = within(0.72, 0, 1)  # needed elsewhere, or long after a loss
    jump_threshold: float = within(0.92, 0, 1)  # needed elsewhere just after a loss
    jump_margin: float = within(0.3, 0, 1)  # the score by which a place elsewhere must beat the nearby one
    color_threshold: float = within(0.7, 0, 1)  # the similarity of colours needed after a break in the track

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def skip_limit(self) -> float:
        """The residual from which the network runs. An outline changes sooner than its box does."""
        return min(self.skip_residual, self.mask_skip_residual) if self.masks else self.skip_residual

    @property
    def decodes_masks(self) -> bool:
        """Whether the mask decoder runs."""
        return self.masks or self.tighten


PRESETS = {
    "default": HybridSettings(),
    "accurate": HybridSettings(
        network="large", tighten=True, mask_skip_residual=0.3, parts_rate=0.12, filter_share=0.84
    ),
}
