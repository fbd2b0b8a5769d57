"""A tracker as the lab sees it: a name, a way to make one, and what its results depend on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import keepsight
from keepsight.evaluation.peers import PEER_NAMES, Peer
from keepsight.files import AnyPath, contents_digest
from keepsight.trackers import TRACKER_NAMES, create

_PACKAGE = Path(keepsight.__file__).parent
_HARNESS = "evaluation/running.py", "evaluation/regions.py", "evaluation/peers.py", "geometry.py"
_TRACKING = "features/**/*.py", "trackers/**/*.py", "result.py"


@dataclass(frozen=True)
class Entry:
    name: str
    make: Callable[[], Any]  # gives something with `init` and `update`
    key: str | None = None  # changes whenever its results could; without one, they are never reused
    threads: int = 1
    portable: bool = True  # `make` can be sent to another process
    rebuild: "Callable[[], Entry] | None" = None

    def is_current(self) -> bool:
        """Whether `key` describes the code and weights that are on this machine now."""
        return self.rebuild is None or self.rebuild().key == self.key


def entry(name: str, *, label: str | None = None, nano: AnyPath | None = None, **options: Any) -> Entry:
    """One of ours, as `NAME` or `NAME:PRESET` with the options of `keepsight.create`, or a peer."""
    label = label or name
    if name in PEER_NAMES:
        if options:
            raise ValueError(f"{name} takes no settings, but was given {', '.join(options)}")
        peer = Peer(name, nano)
        folder = peer.files[0].parent if peer.files else None
        key = name, peer.version, contents_digest(*peer.files), _source_digest(*_HARNESS)
        return Entry(label, partial(Peer, name, folder), repr(key), rebuild=partial(entry, name, nano=folder))
    name, _, preset = name.partition(":")
    if name not in TRACKER_NAMES:
        raise ValueError(f"unknown tracker {name!r}; expected one of {', '.join(TRACKER_NAMES + PEER_NAMES)}")
    if preset:
        options["preset"] = preset
    if options.get("model") is not None:
        options["model"] = Path(options["model"]).resolve()
    make = partial(create, name, **options)
    tracker = make()
    model, source = tracker.model, _source_digest(*_HARNESS, *_TRACKING)
    parts = name, tracker.settings, model.device, model.threads, model.digest(), source, np.__version__
    return Entry(label, make, repr(parts), model.threads, rebuild=partial(entry, name, **options))


def as_entry(tracker: Any, name: str | None = None) -> Entry:
    """From an Entry, a name, a class or function that makes a tracker, or a tracker."""
    if isinstance(tracker, Entry):
        return replace(tracker, name=name or tracker.name)
    if isinstance(tracker, str):
        return entry(tracker, label=name)
    maker = getattr(tracker, "func", tracker)
    name = name or str(getattr(maker, "name", None) or getattr(maker, "__name__", type(tracker).__name__))
    if not isinstance(tracker, type) and hasattr(tracker, "init") and hasattr(tracker, "update"):
        return Entry(name, lambda: tracker, portable=False)
    if not callable(tracker):
        raise ValueError(
            f"{tracker!r:.80} is not a tracker; expected a name or an object with init and update"
        )
    return Entry(name, tracker, portable=_importable(maker))


def _importable(maker: Any) -> bool:
    """Whether a new process finds it by name; one from a script or a notebook stays in this process."""
    return getattr(maker, "__module__", None) != "__main__" and "<" not in getattr(maker, "__qualname__", "")


def _source_digest(*patterns: str) -> str:
    return contents_digest(*(path for pattern in patterns for path in sorted(_PACKAGE.glob(pattern))))
