"""Give it a video and a box, and it follows that object."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keepsight.formats.keyframes import read_keyframes as read_keyframes
    from keepsight.formats.keyframes import write_keyframes as write_keyframes
    from keepsight.formats.tracks import Track as Track
    from keepsight.formats.tracks import read_track as read_track
    from keepsight.geometry import Box as Box
    from keepsight.geometry import RotatedBox as RotatedBox
    from keepsight.jobs.batch import batch as batch
    from keepsight.jobs.track import track as track
    from keepsight.mask import Mask as Mask
    from keepsight.outputs.exports import export as export
    from keepsight.outputs.exports import export_dataset as export_dataset
    from keepsight.outputs.exports import plot as plot
    from keepsight.outputs.measuring import measure as measure
    from keepsight.outputs.rendering import render as render
    from keepsight.result import Keyframe as Keyframe
    from keepsight.result import Result as Result
    from keepsight.result import TrackResult as TrackResult
    from keepsight.trackers import create as create
    from keepsight.trackers.base import Tracker as Tracker
    from keepsight.tracking.multi import MultiTracker as MultiTracker
    from keepsight.tracking.opencv import OpenCVTracker as OpenCVTracker
    from keepsight.tracking.review import doubtful_spans as doubtful_spans
    from keepsight.video import open_source as open_source
    from keepsight.video import open_video as open_video

__version__ = "0.1.0"

# Names load on first use, so that `keepsight --help` imports nothing heavy.
_HOMES = {
    "Box": "geometry",
    "Keyframe": "result",
    "Mask": "mask",
    "MultiTracker": "tracking.multi",
    "OpenCVTracker": "tracking.opencv",
    "Result": "result",
    "RotatedBox": "geometry",
    "Track": "formats.tracks",
    "TrackResult": "result",
    "Tracker": "trackers.base",
    "batch": "jobs.batch",
    "create": "trackers",
    "doubtful_spans": "tracking.review",
    "export": "outputs.exports",
    "export_dataset": "outputs.exports",
    "measure": "outputs.measuring",
    "open_source": "video",
    "open_video": "video",
    "plot": "outputs.exports",
    "read_keyframes": "formats.keyframes",
    "read_track": "formats.tracks",
    "render": "outputs.rendering",
    "track": "jobs.track",
    "write_keyframes": "formats.keyframes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keepsight' has no attribute {name!r}")
    return getattr(import_module(f"keepsight.{_HOMES[name]}"), name)
