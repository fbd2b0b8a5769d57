"""Saved progress. A file's name carries a digest of all that it depends on, so none is wrongly reused."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from keepsight.files import atomic
from keepsight.trackers.traca.networks import on_device


@dataclass(frozen=True)
class Checkpoint:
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
        with atomic(self.path) as draft:
            draft.write_bytes(save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}))
