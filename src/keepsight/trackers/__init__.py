"""The trackers, by name."""

import dataclasses
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from keepsight.extras import require
from keepsight.features.model import Model
from keepsight.trackers.base import Tracker

DEFAULT_TRACKER = "hybrid"
_CLASSES = {"hybrid": "HybridTracker", "traca": "TracaTracker", "stp": "StpTracker"}
TRACKER_NAMES = tuple(_CLASSES)


def create(
    name: str = DEFAULT_TRACKER,
    *,
    preset: str = "default",
    color: str = "rgb",
    threads: int = 1,
    device: str = "cpu",
    model: str | PathLike[str] | None = None,
    **settings: Any,
) -> Tracker[Any]:
    """Make a tracker, ready for `init`.

    Args:
        name: "hybrid", or "traca" or "stp" with the `torch` extra.
        preset: A named group of settings: "default", "accurate" for `hybrid`, or "paper" for the others.
        color: The channel order of array frames, "rgb" or "bgr".
        threads: How many threads the tracker's networks may use.
        device: "cpu", or with the `torch` extra "cuda", "cuda:N" or "torch-cpu".
        model: A folder from `keepsight train`, in place of the embedded model.
        **settings: Changes to the preset's settings, such as `redetect=False`.

    Raises:
        ValueError: A name or a value is unknown or out of range, or the model folder cannot be read.
    """
    if name not in _CLASSES:
        raise ValueError(f"unknown tracker {name!r}; expected one of {', '.join(_CLASSES)}")
    if name != DEFAULT_TRACKER:
        require("torch", "torch", f"the {name} tracker")
    kind: type[Tracker[Any]] = getattr(import_module(f"{__name__}.{name}.tracker"), _CLASSES[name])
    if preset not in kind.presets:
        raise ValueError(f"{name} has no preset {preset!r}; expected one of {', '.join(kind.presets)}")
    known = [field.name for field in dataclasses.fields(kind.presets[preset])]
    if unknown := settings.keys() - set(known):
        raise ValueError(f"{name} has no setting {min(unknown)!r}; expected one of {', '.join(known)}")
    location = None if model is None else Path(model).resolve()
    return kind(
        dataclasses.replace(kind.presets[preset], **settings), Model(location, device, threads), color
    )
