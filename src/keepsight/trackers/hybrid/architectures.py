"""The sizes in which the tracking network comes. All give the same 16 x 16 cells over the same window."""

from typing import NamedTuple


class Architecture(NamedTuple):
    image_size: int  # pixels a side of the search image
    fused_channels: int
    tower_channels: int
    dilations: tuple[int, ...]  # of the tower's convolutions


ARCHITECTURES = {
    "small": Architecture(128, 96, 64, (1, 2, 1, 1)),
    "large": Architecture(256, 128, 96, (1, 2, 1, 2, 1, 1)),
}
# A model folder of format 1 has one network, `hybrid-search`, whose encoder is a frozen backbone.
FORMAT_1_NETWORK = "search"
FORMAT_1_ARCHITECTURE = Architecture(128, 128, 80, (1, 2, 1, 1))


def search_network(model_format: int, name: str) -> tuple[str, int]:
    """The network that a model folder has for the architecture `name`, and its search image's size."""
    if model_format == 1:
        return f"hybrid-{FORMAT_1_NETWORK}", FORMAT_1_ARCHITECTURE.image_size
    return f"hybrid-{name}", ARCHITECTURES[name].image_size
