"""The `keepsight` command, with the tests' exact tracker in place of each real one.

With STALL_MARKER set to a new file's path, the tracking stalls on frame 5.
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from footage import ColorTracker, StallingTracker

import keepsight.trackers
from keepsight.cli.main import main

if __name__ == "__main__":
    marker = os.environ.get("STALL_MARKER")
    ColorTracker.presets = dict.fromkeys(["default", "accurate"])
    keepsight.trackers.create = lambda *_, **__: StallingTracker(Path(marker)) if marker else ColorTracker()
    sys.exit(main())
