"""Other people's trackers behind keepsight's interface, for comparison."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from keepsight.evaluation.nanotrack import NanoTrack
from keepsight.extras import require
from keepsight.files import AnyPath, resolve
from keepsight.geometry import Box
from keepsight.result import Result


class NanoVersion(NamedTuple):
    """One release of NanoTrack. It has a score but no flag of its own for a lost target."""

    folder: str  # in its authors' repository
    files: tuple[str, str]  # backbone and head
    present_above: float  # the score; docs/evaluation.md says how each was chosen


NANOS = {
    "nano": NanoVersion("nanotrackv2", ("nanotrack_backbone_sim.onnx", "nanotrack_head_sim.onnx"), 0.985),
    "nano3": NanoVersion("nanotrackv3", ("nanotrack_backbone.onnx", "nanotrack_head.onnx"), 0.99),
}
EARLIER_NANO_PRESENT_ABOVE = 0.95  # before 5.1, OpenCV gives the same frames lower scores
BASELINE_NAMES = "csrt", "kcf", *NANOS
_OPENCV_CLASSES = {"csrt": "TrackerCSRT", "kcf": "TrackerKCF", "nano": "TrackerNano"}


class Baseline:
    """OpenCV's CSRT, KCF or Nano, or NanoTrack v3 on ONNX Runtime. Takes BGR frames, as OpenCV does.

    Args:
        name: `csrt`, `kcf`, `nano` or `nano3`.
        nano: The folder of NanoTrack's ONNX files. The default is `$KEEPSIGHT_NANO`.
        threads: For `nano3`'s networks. OpenCV has one limit for the whole process.

    Raises:
        ValueError: If the name is unknown, or the tracker's files are missing or damaged.
    """

    color = "bgr"

    def __init__(self, name: str, nano: AnyPath | None = None, threads: int = 1) -> None:
        if name not in BASELINE_NAMES:
            raise ValueError(f"unknown baseline {name!r}; expected one of {', '.join(BASELINE_NAMES)}")
        require("cv2", "benchmark", f"the {name} tracker")
        self.name = name
        self.files = _nano_files(name, nano) if name in NANOS else ()
        self._tracker: NanoTrack | _OpenCvTracker = (
            NanoTrack(self.files[0], self.files[1], threads)
            if name == "nano3"
            else _OpenCvTracker(name, self.files)
        )
        self.present_above = _present_above(name)

    def init(self, frame: Any, box: Iterable[float]) -> None:
        """Start on the target in `box`: x, y, width and height in pixels."""
        self._tracker.init(frame, box)

    def update(self, frame: Any) -> Result:
        """The next frame's result. Its confidence is a Nano's score, and 1 or 0 for CSRT and KCF."""
        box, score = self._tracker.update(frame)
        return Result(box, score, score > self.present_above)


class _OpenCvTracker:
    """While OpenCV reports the target lost, its last box stands."""

    def __init__(self, name: str, files: tuple[Path, ...]) -> None:
        self._name, self._files = name, files
        self._tracker = self._create()

    def init(self, frame: Any, box: Iterable[float]) -> None:
        if self._name != "nano":  # they keep state across `init`; Nano does not, and would reload its files
            self._tracker = self._create()
        self._box = Box(*box)
        x, y, width, height = map(round, self._box)
        self._tracker.init(frame, (x, y, max(width, 1), max(height, 1)))

    def update(self, frame: Any) -> tuple[Box, float]:
        found, box = self._tracker.update(frame)
        if found:
            self._box = Box(*map(float, box))
        return self._box, float(self._tracker.getTrackingScore() if self._name == "nano" else found)

    def _create(self) -> Any:
        cv2: Any = import_module("cv2")
        if (kind := getattr(cv2, _OPENCV_CLASSES[self._name], None)) is None:
            raise ValueError(f"this OpenCV has no {self._name}; it is in opencv-contrib-python-headless")
        if not self._files:
            return kind.create()
        settings = kind.Params()
        settings.backbone, settings.neckhead = map(str, self._files)
        try:
            with _errors_only(cv2):
                return kind.create(settings)
        except cv2.error as error:
            raise ValueError(f"OpenCV cannot load Nano's files in {self._files[0].parent}") from error


@contextmanager
def _errors_only(cv2: Any) -> Iterator[None]:
    """OpenCV 5 warns about its own defaults. Before 4.13, the log level is set at the module's top."""
    log = getattr(cv2.utils, "logging", cv2)
    level = log.setLogLevel(2)  # LOG_LEVEL_ERROR, which the older versions do not name
    try:
        yield
    finally:
        log.setLogLevel(level)


def _present_above(name: str) -> float:
    if name == "nano" and tuple(map(int, import_module("cv2").__version__.split(".")[:2])) < (5, 1):
        return EARLIER_NANO_PRESENT_ABOVE
    return NANOS[name].present_above if name in NANOS else 0.0


def _nano_files(name: str, folder: AnyPath | None) -> tuple[Path, ...]:
    version = NANOS[name]
    folder = folder or os.environ.get("KEEPSIGHT_NANO")
    files = tuple(resolve(folder) / file for file in version.files) if folder else ()
    if not files or not all(path.is_file() for path in files):
        raise ValueError(
            f"{name} needs {' and '.join(version.files)}, from NanoTrack/models/{version.folder} in "
            "github.com/HonglinChu/SiamTrackers; name their folder with --nano or KEEPSIGHT_NANO"
        )
    return files
