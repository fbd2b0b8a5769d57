"""The command in a process of its own, with the exact tracker."""

import subprocess
import sys
from pathlib import Path


def command_line(*words, setup=""):
    """`setup` is Python that runs first."""
    script = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import footage\n"
        "from keepsight.tracking import spec; spec.create = lambda *_, **__: footage.ColorTracker()\n"
        f"from keepsight.cli.main import main; {setup}\nsys.exit(main())"
    )
    return [sys.executable, "-B", "-c", script, *map(str, words)]


def run_process(*words, setup="", **options):
    return subprocess.run(command_line(*words, setup=setup), text=True, timeout=120, **options)
