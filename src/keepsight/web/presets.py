"""The tracker in use, as both the library and the command line spell it."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keepsight.trackers import DEFAULT_TRACKER, create
from keepsight.trackers.base import Tracker

# A person reviews each result, so accuracy matters more here than the last of the speed.
STARTING_PRESETS = {DEFAULT_TRACKER: "accurate"}


def starting_preset(tracker: str) -> str:
    """The preset that the browser interface uses until the user chooses one."""
    return STARTING_PRESETS.get(tracker, "default")


@dataclass(frozen=True)
class Choice:
    """The arguments of `keepsight.create`. Equal choices track alike."""

    name: str = DEFAULT_TRACKER
    preset: str = starting_preset(DEFAULT_TRACKER)
    settings: tuple[tuple[str, Any], ...] = field(default=(), hash=False)  # a value may be a list
    model: Path | None = None
    device: str = "cpu"

    def create(self) -> Tracker[Any]:
        """A new tracker. Raises as `keepsight.create` does."""
        return create(
            self.name, preset=self.preset, model=self.model, device=self.device, **dict(self.settings)
        )

    def presets(self) -> list[dict[str, Any]]:
        """Each preset of this tracker: its `name`, and whether it `downloads` a pretrained network."""
        presets = self.create().presets
        return [{"name": name, "downloads": bool(getattr(presets[name], "trunk", ""))} for name in presets]

    def switched_to(self, name: str, preset: str | None = None) -> "Choice":
        """A preset and settings belong to one tracker; the model folder and the device serve all."""
        if name == self.name:
            return replace(self, preset=preset or self.preset)
        return replace(self, name=name, preset=preset or starting_preset(name), settings=())

    def words(self) -> list[str]:
        """The options of `keepsight track` that make the same choice."""
        words = ["--tracker", self.name]
        words += ["--preset", self.preset] if self.preset != "default" else []
        for name, value in self.settings:
            words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
        words += ["--model", str(self.model.absolute())] if self.model else []
        return words + (["--device", self.device] if self.device != "cpu" else [])
