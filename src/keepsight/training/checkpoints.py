"""Saved progress. A file's name carries a digest of all that it depends on, so none is wrongly reused."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from torch.optim import Optimizer

from keepsight.files import write_bytes
from keepsight.trackers.traca.networks import on_device


@dataclass(frozen=True)
class Checkpoint:
    """A file of named tensors."""

    path: Path

    def then(self, stage: str, *inputs: object) -> "Checkpoint":
        """The checkpoint of a stage that depends on this one and on `inputs`."""
        digest = hashlib.sha256(repr((self.path.name, inputs)).encode()).hexdigest()
        return Checkpoint(self.path.with_name(f"{stage}-{digest[:16]}.safetensors"))

    def load(self, device: str) -> dict[str, Tensor]:
        """What was saved, or nothing."""
        if not self.path.exists():
            return {}
        try:
            return {name: on_device(tensor, device) for name, tensor in load_file(self.path).items()}
        except SafetensorError as error:
            raise ValueError(f"the checkpoint {self.path} is damaged; delete it and run again") from error

    def save(self, tensors: Mapping[str, Tensor]) -> None:
        """Replace the file in one step."""
        write_bytes(self.path, save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}))


def optimizer_state(*optimizers: Optimizer) -> dict[str, Tensor]:
    """The optimisers' moments and step counts, under names that no network's weights have."""
    return {
        f"optimizer/{number}/{index}/{name}": tensor
        for number, optimizer in enumerate(optimizers)
        for index, moments in optimizer.state_dict()["state"].items()
        for name, tensor in moments.items()
    }


def load_optimizer_state(saved: Mapping[str, Tensor], *optimizers: Optimizer) -> None:
    """Undo `optimizer_state`. Other names in `saved` are passed over."""
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, Tensor]] = {}
        for key in (key for key in saved if key.startswith(f"optimizer/{number}/")):
            _, _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = saved[key].cpu()  # it moves those that belong on a GPU
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
