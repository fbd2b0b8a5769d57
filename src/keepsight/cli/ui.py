"""`keepsight ui`."""

import argparse
import signal
import sys
import threading
import webbrowser
from contextlib import closing
from pathlib import Path

from keepsight.cli.video_options import add_rate_option
from keepsight.extras import require
from keepsight.options import add_tracker_options, tracker_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.add_argument("video", metavar="VIDEO", help="a video file or a folder of images")
    parser.add_argument(
        "--keyframes",
        type=Path,
        metavar="FILE",
        help="the work is saved in it, and exports go beside it (default: VIDEO.keyframes.csv). "
        "A CVAT, MOTChallenge or Label Studio file is only read, and the work is saved beside it",
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    parser.add_argument("--port", type=int, default=0, help="the port on 127.0.0.1 (default: any free one)")
    add_rate_option(parser)
    parser.add_argument(
        "--tracker",
        default="hybrid",
        metavar="NAME",
        help="the tracker to start with: hybrid (the default), traca, stp or sam2",
    )
    add_tracker_options(parser)
    parser.set_defaults(preset=None)


def run(arguments: argparse.Namespace) -> None:
    """Serve the browser interface until Ctrl-C."""
    for module in "flask", "waitress":
        require(module, "ui", "keepsight ui")
    from keepsight.web.presets import starting_spec
    from keepsight.web.server import Server
    from keepsight.web.session import Session

    spec = starting_spec(arguments.tracker, **tracker_options(arguments))
    with closing(Session(arguments.video, arguments.keyframes, spec, arguments.fps)) as session:
        server = Server(session, arguments.port)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for a background job
        print(server.link, flush=True)
        print(f"Open this link. Work is saved in {session.keyframe_path}. Ctrl-C ends.", file=sys.stderr)
        if not arguments.no_browser:  # on a thread, because a text browser returns only when it is closed
            threading.Thread(target=webbrowser.open, args=[server.link_for_one_use()], daemon=True).start()
        server.run()
