"""The tracker in use, as both the library and the command line spell it."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keepsight.trackers import DEFAULT_TRACKER, create
from keepsight.trackers.base import Tracker


@dataclass(frozen=True)
class Choice:
    name: str = DEFAULT_TRACKER
    preset: str = "default"
    settings: tuple[tuple[str, Any], ...] = field(default=(), hash=False)  # a value may be a list
    model: Path | None = None
    device: str = "cpu"

    def create(self) -> Tracker[Any]:
        return create(
            self.name, preset=self.preset, model=self.model, device=self.device, **dict(self.settings)
        )

    def switched_to(self, name: str) -> "Choice":
        """A preset and settings belong to one tracker; the model folder and the device serve all."""
        return self if name == self.name else replace(self, name=name, preset="default", settings=())

    def words(self) -> list[str]:
        words = ["--tracker", self.name]
        words += ["--preset", self.preset] if self.preset != "default" else []
        for name, value in self.settings:
            words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
        words += ["--model", str(self.model.absolute())] if self.model else []
        return words + (["--device", self.device] if self.device != "cpu" else [])
