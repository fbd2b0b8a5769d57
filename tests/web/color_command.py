"""The `keepsight` command, with the tests' exact tracker in place of each real one."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from footage import ColorTracker

import keepsight.trackers
from keepsight.cli.main import main

if __name__ == "__main__":
    keepsight.trackers.create = lambda *_, **__: ColorTracker()
    sys.exit(main())
