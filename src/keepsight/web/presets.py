"""The browser interface's choice of tracker and preset, and how the command line spells it."""

import json
from pathlib import Path
from typing import Any

from keepsight.trackers import DEFAULT_TRACKER
from keepsight.tracking.spec import TrackerSpec

# A person reviews each result, so accuracy matters more here than the last of the speed.
STARTING_PRESETS = {DEFAULT_TRACKER: "accurate"}
_SHARED = {"model": None, "device": "cpu"}  # the options that serve every tracker, with their defaults


def starting_spec(name: str = DEFAULT_TRACKER, /, preset: str | None = None, **options: Any) -> TrackerSpec:
    """The spec of one of keepsight's trackers, with the browser interface's own default for the preset."""
    return TrackerSpec.of(name, preset=preset or STARTING_PRESETS.get(name, "default"), **_SHARED | options)


def switched(spec: TrackerSpec, name: str, preset: str | None = None) -> TrackerSpec:
    """`spec` with another tracker or preset. A preset and settings belong to one tracker."""
    kept = {key: value for key, value in spec.options.items() if name == spec.name or key in _SHARED}
    return starting_spec(name, **kept | ({"preset": preset} if preset else {}))


def presets(spec: TrackerSpec) -> list[dict[str, Any]]:
    """Each preset of this tracker: its `name`, and whether it `downloads` a pretrained network."""
    found = spec().presets
    return [{"name": name, "downloads": bool(getattr(found[name], "trunk", ""))} for name in found]


def command_words(spec: TrackerSpec) -> list[str]:
    """The options of `keepsight track` that choose the same tracker."""
    settings = dict(spec.options)
    preset, model, device = settings.pop("preset"), settings.pop("model"), settings.pop("device")
    words = ["--tracker", spec.name] + (["--preset", preset] if preset != "default" else [])
    for name, value in settings.items():
        words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    words += ["--model", str(Path(model).absolute())] if model else []
    return words + (["--device", device] if device != "cpu" else [])
