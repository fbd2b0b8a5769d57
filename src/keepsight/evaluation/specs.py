"""A tracker as the lab sees it: a name, a way to make one, and what its results depend on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import keepsight
from keepsight.evaluation.baselines import BASELINE_NAMES, Baseline
from keepsight.files import AnyPath, contents_digest
from keepsight.trackers import TRACKER_NAMES, create

_PACKAGE = Path(keepsight.__file__).parent
_HARNESS = "evaluation/running.py", "evaluation/regions.py", "evaluation/baselines.py", "geometry.py"
_TRACKING = "features/**/*.py", "trackers/**/*.py", "result.py"


@dataclass(frozen=True)
class TrackerSpec:
    name: str
    make: Callable[[], Any]  # gives something with `init` and `update`
    key: str | None = None  # changes whenever its results could; without one, they are never reused
    threads: int = 1
    portable: bool = True  # `make` can be sent to another process
    rebuild: "Callable[[], TrackerSpec] | None" = None

    def is_current(self) -> bool:
        """Whether `key` describes the code and weights that are on this machine now."""
        return self.rebuild is None or self.rebuild().key == self.key


def tracker_spec(
    name: str, *, label: str | None = None, nano: AnyPath | None = None, **options: Any
) -> TrackerSpec:
    """One of ours, as `NAME` or `NAME:PRESET` with the options of `keepsight.create`, or a baseline."""
    label = label or name
    if name in BASELINE_NAMES:
        if options:
            raise ValueError(f"{name} takes no settings, but was given {', '.join(options)}")
        baseline = Baseline(name, nano)
        folder = baseline.files[0].parent if baseline.files else None
        key = name, baseline.version, contents_digest(*baseline.files), _source_digest(*_HARNESS)
        return TrackerSpec(
            label,
            partial(Baseline, name, folder),
            repr(key),
            rebuild=partial(tracker_spec, name, nano=folder),
        )
    name, _, preset = name.partition(":")
    if name not in TRACKER_NAMES:
        raise ValueError(
            f"unknown tracker {name!r}; expected one of {', '.join(TRACKER_NAMES + BASELINE_NAMES)}"
        )
    if preset:
        options["preset"] = preset
    if options.get("model") is not None:
        options["model"] = Path(options["model"]).resolve()
    make = partial(create, name, **options)
    tracker = make()
    model, source = tracker.model, _source_digest(*_HARNESS, *_TRACKING)
    parts = name, tracker.settings, model.device, model.threads, model.digest(), source, np.__version__
    return TrackerSpec(
        label, make, repr(parts), model.threads, rebuild=partial(tracker_spec, name, **options)
    )


def as_spec(tracker: Any, name: str | None = None) -> TrackerSpec:
    """From an TrackerSpec, a name, a class or function that makes a tracker, or a tracker."""
    if isinstance(tracker, TrackerSpec):
        return replace(tracker, name=name or tracker.name)
    if isinstance(tracker, str):
        return tracker_spec(tracker, label=name)
    maker = getattr(tracker, "func", tracker)
    name = name or str(getattr(maker, "name", None) or getattr(maker, "__name__", type(tracker).__name__))
    if not isinstance(tracker, type) and hasattr(tracker, "init") and hasattr(tracker, "update"):
        return TrackerSpec(name, lambda: tracker, portable=False)
    if not callable(tracker):
        raise ValueError(
            f"{tracker!r:.80} is not a tracker; expected a name or an object with init and update"
        )
    return TrackerSpec(name, tracker, portable=_importable(maker))


def _importable(maker: Any) -> bool:
    """Whether a new process finds it by name; one from a script or a notebook stays in this process."""
    return getattr(maker, "__module__", None) != "__main__" and "<" not in getattr(maker, "__qualname__", "")


def _source_digest(*patterns: str) -> str:
    return contents_digest(*(path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern))))
