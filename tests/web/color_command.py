"""The `keepsight` command, with the tests' exact tracker in place of each real one.

With STALL_MARKER set to a new file's path, the tracking stalls on frame 5. With STALL_EXPORT set, an
export stalls after frame 30 until it is cancelled. With SLOW_JUMPS set, every jump counts as slow,
and if it is "cold", no previews are made.
"""

import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from footage import ColorTracker, StallingTracker
from shapes import ShapeTracker

import keepsight.trackers
from keepsight.cli.main import main


def stall_exports():
    from keepsight.web.exporter import Exporter

    advance = Exporter._advance

    def half(exporter, done, total):
        advance(exporter, done, total)
        while done >= 30:
            advance(exporter, done, total)
            time.sleep(0.01)

    Exporter._advance = half


if __name__ == "__main__":
    marker = os.environ.get("STALL_MARKER")
    ColorTracker.presets = dict.fromkeys(["default", "accurate"])
    keepsight.trackers.create = lambda *_, masks=False, **__: (
        StallingTracker(Path(marker)) if marker else ShapeTracker(masks)
    )
    if os.environ.get("STALL_EXPORT"):
        stall_exports()
    if os.environ.get("SLOW_JUMPS"):
        from keepsight.web import pictures, previews

        pictures.QUICK_JUMP = previews.WORTH_MAKING = 0
        if os.environ["SLOW_JUMPS"] == "cold":
            pictures.SLOW_JUMP, previews.WORTH_MAKING = 0, sys.maxsize
    sys.exit(main())
