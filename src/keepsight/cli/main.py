"""Chooses the subcommand, and turns every expected failure into one line."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from keepsight import __version__
from keepsight.cli.streams import prepare_streams, settle_streams
from keepsight.extras import MissingExtraError

# Each is a module in this package with `add_arguments(parser)` and `run(arguments) -> int | None`.
COMMANDS = {
    "demo": "track a target in a clip made on the spot",
    "track": "follow objects through a video",
    "ui": "draw a box, watch it track, fix a frame and export, in the browser",
    "measure": "turn a saved track into positions, speeds and times in real units",
    "render": "draw a saved track on its video, or blur, follow or stabilize its targets",
    "export": "write saved tracks in another format, or as one training set",
    "frame": "save a frame with a coordinate grid, for choosing a box",
    "batch": "track many videos",
    "eval": "score trackers on a benchmark",
    "train": "fine-tune or train a model on photographs and videos",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these words, or else with the process's own, and return its exit status."""
    prepare_streams()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="keepsight", description="Give it a video and a box, and it follows that object.")
    parser.add_argument("--version", action="version", version=f"keepsight {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            import_module(f"keepsight.cli.{name}").add_arguments(command)
    arguments = parser.parse_args(words)
    from keepsight.files import Terminated, interrupt_on_termination  # here, to keep --help quick

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and slow the decoder
    try:
        with interrupt_on_termination():
            status = import_module(f"keepsight.cli.{arguments.command}").run(arguments)
            sys.stdout.flush()
        return int(status or 0)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        return 1
    except (ValueError, OSError, MissingExtraError) as error:
        _complain("; ".join([str(error), *getattr(error, "__notes__", ())]))
        return 1
    except KeyboardInterrupt as stop:
        _complain("interrupted")
        return 128 + (stop.number if isinstance(stop, Terminated) else signal.SIGINT)
    finally:
        settle_streams()
        if argv is None:  # the process ends here, and a last search for garbage would only delay that
            gc.freeze()


def _complain(message: str) -> None:
    with suppress(OSError):  # after SIGHUP there may be no terminal
        print(f"keepsight: {' '.join(message.splitlines())}", file=sys.stderr)
