"""Specs for the trackers that an experiment can name, with keys that say what their results depend on."""

import pkgutil
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import keepsight
from keepsight.evaluation.baselines import BASELINE_NAMES, Baseline
from keepsight.files import AnyPath, contents_digest
from keepsight.trackers import TRACKER_NAMES, model_source
from keepsight.tracking.spec import TrackerSpec

_PACKAGE = Path(keepsight.__file__).parent
_HARNESS = (
    "evaluation/running.py",
    "evaluation/regions.py",
    "geometry.py",
    "tracking/multi.py",
    "tracking/calls.py",
)
_BASELINES = "evaluation/baselines.py", "evaluation/nanotrack.py"
_TRACKING = "features/**/*.py", "trackers/**/*.py", "result.py", "mask*.py", "assignment.py"


def tracker_spec(
    name: str, *, label: str | None = None, nano: AnyPath | None = None, **options: Any
) -> TrackerSpec:
    """The spec of a tracker that is named as `keepsight eval --tracker` names it.

    Args:
        name: One of keepsight's trackers as `NAME` or `NAME:PRESET`, a baseline, or `module:Class` for any
            class or function that makes a tracker.
        label: Its name in the results. The default is `name`, without a module.
        nano: The folder of NanoTrack's ONNX files. The default is `$KEEPSIGHT_NANO`.
        **options: Those of `keepsight.create`. A baseline takes only `threads`, and a class takes its own.

    Raises:
        ValueError: If no such tracker can be made with these options.
    """
    if is_builtin(name):
        spec = _builtin(name, **options)
    elif name in BASELINE_NAMES:
        spec = _baseline(name, nano, **options)
    else:
        spec = _imported(name, options)
    return replace(spec, name=label or spec.name)


def is_builtin(name: str) -> bool:
    """Whether `name` is one of keepsight's own trackers, with or without a preset."""
    return name.partition(":")[0] in TRACKER_NAMES


def as_spec(tracker: Any, name: str | None = None) -> TrackerSpec:
    """From a spec, a name, a class or function that makes a tracker, or a tracker."""
    if isinstance(tracker, TrackerSpec):
        return replace(tracker, name=name or tracker.name)
    if isinstance(tracker, str):
        return tracker_spec(tracker, label=name)
    if not isinstance(tracker, type) and hasattr(tracker, "init") and hasattr(tracker, "update"):
        return TrackerSpec(name or str(getattr(tracker, "name", type(tracker).__name__)), lambda: tracker)
    if not callable(tracker):
        raise ValueError(
            f"{tracker!r:.80} is not a tracker; expected a name or an object with init and update"
        )
    spec = TrackerSpec.of(tracker)
    return replace(spec, name=name or spec.name)


def _builtin(label: str, /, **options: Any) -> TrackerSpec:
    name, _, preset = label.partition(":")
    if preset:
        options["preset"] = preset
    if options.get("model") is not None:
        options["model"] = model_source(name, options["model"])
    spec = TrackerSpec.of(name, **options)
    tracker = spec()
    model, source = tracker.model, _source_digest(*_HARNESS, *_TRACKING)
    key = name, tracker.settings, model.device, model.threads, model.digest(), source, np.__version__
    return replace(
        spec, name=label, key=repr(key), threads=model.threads, rebuild=partial(_builtin, name, **options)
    )


def _baseline(name: str, nano: AnyPath | None, /, threads: int = 1, **options: Any) -> TrackerSpec:
    if options:
        raise ValueError(f"{name} takes no settings, but was given {', '.join(options)}")
    files = Baseline(name, nano).files
    folder = files[0].parent if files else None
    source = _source_digest(*_HARNESS, *_BASELINES)
    key = name, import_module("cv2").__version__, threads, contents_digest(*files), source
    make, rebuild = partial(Baseline, name, folder, threads), partial(_baseline, name, folder, threads)
    return TrackerSpec(name, make, repr(key), threads, rebuild=rebuild)


def _imported(name: str, options: dict[str, Any]) -> TrackerSpec:
    expected = f"expected one of {', '.join(TRACKER_NAMES + BASELINE_NAMES)}, or your own as module:Class"
    module, _, attribute = name.partition(":")
    if not attribute:
        raise ValueError(f"unknown tracker {name!r}; {expected}")
    if module.endswith(".py"):
        raise ValueError(f"{module} is a file name; in its folder, use {Path(module).stem}:{attribute}")
    try:
        maker = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the tracker {name!r} ({error}); {expected}") from error
    if isinstance(maker, type) and not (hasattr(maker, "init") and hasattr(maker, "update")):
        raise ValueError(f"{name} is not a tracker; expected methods init(frame, box) and update(frame)")
    return as_spec(partial(maker, **options) if options else maker, attribute)


def _source_digest(*patterns: str) -> str:
    return contents_digest(*(path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern))))
