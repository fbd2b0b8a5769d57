"""The settings of the default tracker's training."""

from dataclasses import dataclass

from keepsight.parallel import core_count
from keepsight.trackers.checks import check_settings, within


@dataclass(frozen=True)
class HybridTraining:
    """The defaults are those of fine-tuning. `FROM_SCRATCH` has what differs for a new network."""

    steps: int = within(200, 1, 10**7)
    batch_clips: int = within(2, 2, 1000)  # clips of six views in a step
    new_clips: int = within(2, 1, 1000)  # made for each step; the rest of a batch has been seen before
    kept_clips: int = within(100, 2, 10**5)  # the latest ones, which a batch is drawn from
    learning_rate: float = within(0.0004, 0, 1)  # Muon's; AdamW's are fixed shares of it
    freeze_batch_norm: bool = True  # keep the stored statistics: those of a few clips would ruin them
    video_share: float = within(0.5, 0, 1)  # of the clips, where there are both videos and photographs
    validation_share: float = within(0.15, 0, 0.5)  # of the photographs, and of the end of each track
    validation_clips: int = within(48, 2, 10_000)
    workers: int = within(0, 0, 256)  # processes that make clips; with 0, the training process does

    def __post_init__(self) -> None:
        check_settings(self)
        if self.kept_clips < self.batch_clips:
            raise ValueError(f"kept_clips is {self.kept_clips}; expected at least batch_clips")


FROM_SCRATCH = HybridTraining(
    steps=30_000,
    batch_clips=64,
    new_clips=36,
    kept_clips=4000,
    learning_rate=0.012,
    freeze_batch_norm=False,
    video_share=0.17,
    validation_share=0.02,
    validation_clips=256,
    workers=min(core_count() - 1, 32),
)
