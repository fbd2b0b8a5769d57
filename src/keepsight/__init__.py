"""Give it a video and a box, and it follows that object."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keepsight.geometry import Box as Box
    from keepsight.result import Result as Result
    from keepsight.result import TrackResult as TrackResult
    from keepsight.trackers import create as create
    from keepsight.trackers.base import Tracker as Tracker

__version__ = "0.1.0"

# Names load on first use, so that `keepsight --help` imports nothing heavy.
_HOMES = {
    "Box": "geometry",
    "Result": "result",
    "TrackResult": "result",
    "Tracker": "trackers.base",
    "create": "trackers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keepsight' has no attribute {name!r}")
    return getattr(import_module(f"keepsight.{_HOMES[name]}"), name)
