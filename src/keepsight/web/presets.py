"""The browser interface's choice of tracker, preset and outlines, and how the command line spells it."""

import json
from typing import Any

from keepsight.trackers import DEFAULT_TRACKER, gives_masks, model_source, pending_download
from keepsight.tracking.spec import TrackerSpec

# A person reviews each result, so accuracy matters more here than the last of the speed.
STARTING_PRESETS = {DEFAULT_TRACKER: "accurate"}
_SHARED = {"model": None, "device": "cpu"}  # the options that serve every tracker, with their defaults


def starting_spec(name: str = DEFAULT_TRACKER, /, preset: str | None = None, **options: Any) -> TrackerSpec:
    """The spec of one of keepsight's trackers, with the browser interface's own default for the preset."""
    return TrackerSpec.of(name, preset=preset or STARTING_PRESETS.get(name, "default"), **_SHARED | options)


class TrackerChoice:
    """`spec` is the tracker in use. A wish for outlines outlasts a tracker that has no say in them.

    Raises:
        ValueError: `first` cannot be made.
    """

    def __init__(self, first: TrackerSpec) -> None:
        self._first = first
        self._use(first, bool(first.options.get("masks")))

    def choose(self, name: str | None, preset: str | None, masks: bool | None, download: bool) -> str | None:
        """Change what is not None. Another tracker starts with its own preset.

        Returns:
            None, or the name of a model that the tracker lacks. Without `download`, nothing has then changed.
        """
        wants_masks = self._wants_masks if masks is None else masks
        options = self._options_for(name) if name else dict(self.spec.options)
        if name and not download and (missing := pending_download(name, options["model"])):
            return missing
        name = name or self.spec.name
        options |= {"masks": wants_masks and _masks_optional(name)} | ({"preset": preset} if preset else {})
        self._use(starting_spec(name, **options), wants_masks)
        return None

    def report(self) -> dict[str, Any]:
        """The choice, and each preset of its tracker, with whether that `downloads` a pretrained network."""
        return {
            "tracker": self.spec.name,
            "preset": self.spec.options["preset"],
            "presets": self._presets,
            "masks": self.spec.makes_masks,
            "masks_optional": _masks_optional(self.spec.name),
        }

    def command_words(self) -> list[str]:
        """The options of `keepsight track` that choose the same tracker."""
        name, settings = self.spec.name, dict(self.spec.options)
        preset, model, device = settings.pop("preset"), settings.pop("model"), settings.pop("device")
        words = ["--tracker", name] + (["--preset", preset] if preset != "default" else [])
        words += ["--masks"] if settings.pop("masks", False) else []
        for setting, value in settings.items():
            words += ["--set", f"{setting}={value if isinstance(value, str) else json.dumps(value)}"]
        words += ["--model", str(model_source(name, model))] if model else []
        return words + (["--device", device] if device != "cpu" else [])

    def _use(self, spec: TrackerSpec, wants_masks: bool) -> None:
        found = spec().presets  # this also refuses bad options, before anything has changed
        self._presets = [
            {"name": name, "downloads": bool(getattr(found[name], "trunk", ""))} for name in found
        ]
        self.spec, self._wants_masks = spec, wants_masks

    def _options_for(self, name: str) -> dict[str, Any]:
        """A preset and settings belong to the first tracker. SAM 2 shares no model with the others."""
        first = self._first
        kept = {key: value for key, value in first.options.items() if name == first.name or key in _SHARED}
        return kept if (name == "sam2") == (first.name == "sam2") else kept | {"model": None}


def _masks_optional(name: str) -> bool:
    return gives_masks(name, True) != gives_masks(name, False)
