"""The trackers, by name."""

import dataclasses
from importlib import import_module
from pathlib import Path
from typing import Any

from keepsight.extras import require
from keepsight.features.model import Model
from keepsight.files import AnyPath, resolve
from keepsight.trackers.base import Tracker
from keepsight.trackers.sam2.checkpoint import Checkpoint, cached_folder, checkpoint_source

DEFAULT_TRACKER = "hybrid"
_CLASSES = {"hybrid": "HybridTracker", "traca": "TracaTracker", "stp": "StpTracker", "sam2": "Sam2Tracker"}
TRACKER_NAMES = tuple(_CLASSES)


def create(
    name: str = DEFAULT_TRACKER,
    *,
    preset: str = "default",
    color: str = "rgb",
    threads: int = 1,
    device: str = "cpu",
    model: AnyPath | None = None,
    masks: bool = False,
    **settings: Any,
) -> Tracker[Any]:
    """Make a tracker, ready for `init`.

    Args:
        name: "hybrid"; "traca" or "stp" with the `torch` extra; or "sam2" with the `sam2` extra.
        preset: A named group of settings: "default", or "accurate" for `hybrid`, "paper" for `traca`
            and `stp`, and "fast" for `traca` and `sam2`.
        color: The channel order of array frames, "rgb" or "bgr".
        threads: How many threads the tracker's networks may use.
        device: "cpu", or with the `torch` extra "cuda", "cuda:N" or "torch-cpu".
        model: A folder from `keepsight train`, in place of the embedded model. For `sam2`, a Hugging Face
            name or a folder. A named model that is not cached is downloaded now, after a logged warning.
        masks: Whether results have the target's outline. `sam2`'s always do; `traca` and `stp` have none.
        **settings: Changes to the preset's settings, such as `redetect=False`.

    Raises:
        ValueError: A name or a value is unknown or out of range, or the model cannot be read or downloaded.
        ImportError: The tracker's extra is not installed.
    """
    _require(name)
    kind: type[Tracker[Any]] = getattr(import_module(f"{__name__}.{name}.tracker"), _CLASSES[name])
    if preset not in kind.presets:
        raise ValueError(f"{name} has no preset {preset!r}; expected one of {', '.join(kind.presets)}")
    known = [field.name for field in dataclasses.fields(kind.presets[preset])]
    if unknown := settings.keys() - set(known):
        raise ValueError(f"{name} has no setting {min(unknown)!r}; expected one of {', '.join(known)}")
    if not isinstance(masks, bool):
        raise ValueError(f"masks is {masks!r}; expected true or false")
    if "masks" in known:
        settings["masks"] = masks
    elif masks and not gives_masks(name):
        raise ValueError(f"{name} gives boxes only; for masks, use the tracker {DEFAULT_TRACKER} or sam2")
    chosen = dataclasses.replace(kind.presets[preset], **settings)  # checked before anything is downloaded
    source = model_source(name, model)
    if isinstance(source, str):
        return kind(chosen, Checkpoint(None, device, threads, hub_name=source), color)
    return kind(chosen, (Checkpoint if name == "sam2" else Model)(source, device, threads), color)


def gives_masks(name: str, masks: bool = False) -> bool:
    """Whether the results of `create(name, masks=masks)` have masks."""
    return name == "sam2" or (masks and name == DEFAULT_TRACKER)


def model_source(name: str, model: AnyPath | None) -> Path | str | None:
    """What `model` means to the tracker `name`, in a form that holds in any working folder.

    Returns:
        A folder's absolute path, a Hugging Face name as text, or None for the embedded model.
    """
    if name == "sam2":
        return checkpoint_source(model)
    return None if model is None else resolve(model)


def pending_download(name: str, model: AnyPath | None = None) -> str | None:
    """The Hugging Face name of the model that `create` would download, or None. It uses no network.

    Raises:
        ValueError: The tracker is unknown.
        ImportError: Its extra is not installed.
    """
    _require(name)
    source = model_source(name, model)
    return source if isinstance(source, str) and cached_folder(source) is None else None


def _require(name: str) -> None:
    if name not in _CLASSES:
        raise ValueError(f"unknown tracker {name!r}; expected one of {', '.join(_CLASSES)}")
    if name == "sam2":
        require("transformers", "sam2", "the sam2 tracker", oldest="5.17")
    if name != DEFAULT_TRACKER:
        require("torch", "sam2" if name == "sam2" else "torch", f"the {name} tracker")
