"""OpenCV's trackers behind keepsight's interface, for comparison."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from keepsight.extras import require
from keepsight.files import AnyPath
from keepsight.geometry import Box
from keepsight.result import Result

BASELINE_NAMES = "csrt", "kcf", "nano"
NANO_FILES = "nanotrack_backbone_sim.onnx", "nanotrack_head_sim.onnx"


class Baseline:
    """Takes BGR frames, as OpenCV does. While it reports the target lost, its last box stands."""

    color = "bgr"

    def __init__(self, name: str, nano: AnyPath | None = None) -> None:
        if name not in BASELINE_NAMES:
            raise ValueError(f"unknown baseline {name!r}; expected one of {', '.join(BASELINE_NAMES)}")
        require("cv2", "benchmark", f"the {name} tracker")
        self._cv2: Any = import_module("cv2")
        self.name = name
        self.version = str(self._cv2.__version__)
        self.files = nano_files(nano) if name == "nano" else ()
        self._tracker = self._create()

    def init(self, frame: Any, box: Iterable[float]) -> None:
        if self.name != "nano":  # they keep state across `init`; Nano does not, and would reload its files
            self._tracker = self._create()
        self._box = Box(*box)
        x, y, width, height = map(round, self._box)
        self._tracker.init(frame, (x, y, max(width, 1), max(height, 1)))

    def update(self, frame: Any) -> Result:
        found, box = self._tracker.update(frame)
        if found:
            self._box = Box(*map(float, box))
        score = self._tracker.getTrackingScore() if self.name == "nano" else found
        return Result(self._box, float(score), bool(found))

    def _create(self) -> Any:
        cv2 = self._cv2
        if self.name != "nano":
            if (kind := getattr(cv2, f"Tracker{self.name.upper()}", None)) is None:
                raise ValueError(f"this OpenCV has no {self.name}; it is in opencv-contrib-python-headless")
            return kind.create()
        settings = cv2.TrackerNano.Params()
        settings.backbone, settings.neckhead = map(str, self.files)
        log = cv2.utils.logging
        level = log.setLogLevel(log.LOG_LEVEL_ERROR)  # OpenCV 5 warns about its own defaults
        try:
            return cv2.TrackerNano.create(settings)
        except cv2.error as error:
            raise ValueError(f"OpenCV cannot load Nano's files in {self.files[0].parent}") from error
        finally:
            log.setLogLevel(level)


def nano_files(folder: AnyPath | None) -> tuple[Path, ...]:
    folder = folder or os.environ.get("KEEPSIGHT_NANO")
    files = tuple(Path(folder).resolve() / name for name in NANO_FILES) if folder else ()
    if not files or not all(path.is_file() for path in files):
        raise ValueError(
            f"nano needs {' and '.join(NANO_FILES)}, from NanoTrack/models/nanotrackv2 in "
            "github.com/HonglinChu/SiamTrackers; name their folder with --nano or KEEPSIGHT_NANO"
        )
    return files
