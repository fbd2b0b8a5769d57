"""The settings of the SAM 2 tracker."""

from dataclasses import dataclass

from keepsight.trackers.checks import check_settings, within


@dataclass(frozen=True)
class Sam2Settings:
    """What `keepsight.create("sam2", ...)` can change. The defaults are the `default` preset.

    Raises:
        ValueError: A value is outside its limits.
    """

    image_size: int = within(
        0, 0, 2048, multiple=32
    )  # pixels a side that a frame is resized to; 0: as trained
    corrections: int = within(2, 1, 16)  # how many of the latest are remembered, beside the first box
    bfloat16: bool = False  # compute in it, not in float32, on a GPU that has it

    def __post_init__(self) -> None:
        check_settings(self)


PRESETS = {"default": Sam2Settings(), "fast": Sam2Settings(image_size=512)}
