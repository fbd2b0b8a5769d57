"""The settings of TRACA's pre-training."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from keepsight.trackers.checks import check_settings, checked_list, within

OPTIONAL_STEPS = ("patch", "initial_bias", "sparsity", "expert_start", "joint_epochs", "joint_rate")


@dataclass(frozen=True)
class TracaTraining:
    """The defaults made the embedded model. A value outside its limits raises a ValueError."""

    stages: tuple[int, ...] = (1, 2, 3)  # the backbone's tapped stages, of strides 4, 8 and 16
    channels: int = within(128, 16, 1024)  # c_1, shared among the stages; fewer if they have fewer
    side: int = within(128, 64, 512, multiple=16)  # pixels that a photograph is resized to
    held_out: float = within(0.1, 0.01, 0.5)  # the share of photographs kept for testing

    depth: int = within(2, 1, 3)  # N_l
    batch: int = within(10, 1, 1000)  # m
    patch: int = within(0, 0, 64)  # cells a side of the random part of a map that a step sees; 0: all of it
    corruption: Literal["channels", "dropout"] = "channels"  # zero whole channels, or single values
    corrupted: float = within(0.1, 0, 0.9)  # the share that is zeroed
    exchanged: float = within(0.1, 0, 1)  # the share of feature vectors that change places
    multi_stage: bool = True  # Eq. 1; False: the full auto-encoder's distance alone
    initial_bias: float = within(2.0, 0, 10)  # standard deviations by which a new ReLU's input is raised
    sparsity: float = within(0.0, 0, 100)  # the weight of the loss that keeps the ReLUs from being linear
    base_epochs: int = within(10, 1, 1000)
    base_rate: float = within(5e-4, 0, 1)  # Adam's first learning rate

    experts: int = within(10, 1, 100)  # N_e
    grouping: Literal["clusters", "labels"] = "clusters"  # labels: by the WordNet id that begins a name
    expert_start: Literal["base", "cluster"] = "base"  # or anew, from a PCA of its own cluster
    expert_epochs: int = within(30, 0, 1000)
    expert_rate: float = within(3e-4, 0, 1)

    context_width: int = within(512, 1, 8192)  # fc5's outputs
    context_batch: int = within(100, 1, 10_000)  # m'
    context_epochs: int = within(40, 1, 1000)
    context_rate: float = within(0.01, 0, 1)

    joint_epochs: int = within(0, 0, 1000)  # of training the experts and the context network together
    joint_rate: float = within(3e-4, 0, 1)

    def __post_init__(self) -> None:
        check_settings(self)
        given = [self.stages] if isinstance(self.stages, int) else self.stages
        object.__setattr__(self, "stages", tuple(sorted(set(checked_list("stages", given, range(1, 4), 3)))))

    def recipe(self) -> dict[str, Any]:
        """What a model folder records. Optional steps appear only if changed, so that 0.1's records match."""
        settings, defaults = asdict(self), asdict(TracaTraining())
        unused = {name for name in OPTIONAL_STEPS if settings[name] == defaults[name]}
        return {name: value for name, value in settings.items() if name not in unused}
