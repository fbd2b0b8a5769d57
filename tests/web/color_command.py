"""The `keepsight` command, with the tests' exact tracker in place of each real one.

With STALL_MARKER set to a new file's path, the tracking stalls on frame 5. With STALL_EXPORT set, an
export stalls after frame 30 until it is cancelled. With SLOW_JUMPS set, every jump counts as slow.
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
    from keepsight.web.tracks import Tracks

    whole = Tracks.final_results

    def half(tracks, check):
        yield from (result for result in whole(tracks, check) if result.frame <= 30)
        while True:
            check()
            time.sleep(0.01)

    Tracks.final_results = half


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
    sys.exit(main())
