"""`keepsight track`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.cli.video_options import (
    MOMENT,
    add_tracking_options,
    add_video_options,
    left_out_note,
    video_and_boxes,
)
from keepsight.options import tracker_options

if TYPE_CHECKING:
    from keepsight.jobs.job import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.usage = "%(prog)s VIDEO (--box X,Y,W,H | --keyframes FILE) [-o FILE] [options]"
    add_video_options(parser, "a target: left, top, width and height in pixels; may be repeated")
    parser.add_argument(
        "--label", action="append", default=[], help="a name for all the boxes, or one for each"
    )
    parser.add_argument("--at", metavar="FRAME", help=f"where the boxes are (default: the start): {MOMENT}")
    parser.add_argument(
        "--keyframes",
        type=Path,
        metavar="FILE",
        help="boxes on any frames: CSV, CVAT, MOTChallenge or Label Studio",
    )
    parser.add_argument("--start", metavar="FRAME", help="the first frame to track, or its time")
    parser.add_argument("--end", metavar="FRAME", help="the last frame to track, or its time")
    parser.add_argument("-o", "--output", metavar="FILE", help="where results go (default: standard output)")
    parser.add_argument(
        "--render", type=Path, metavar="FILE", help="also write an overlay video, such as out.mp4"
    )
    parser.add_argument(
        "--insight", action="store_true", help="draw the tracker's maps, parts and shape on it"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also chart path and confidence, as .png or .svg"
    )
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Track, write the outputs, and list the doubtful spans."""
    video, boxes = video_and_boxes(arguments)
    if not boxes and arguments.keyframes is None:
        raise ValueError(
            "there is nothing to track; give --box X,Y,W,H or --keyframes FILE. "
            "`keepsight frame` and `keepsight ui` help to choose a box"
        )

    if video == "-" and str(arguments.keyframes) == "-":
        raise ValueError("the video and the keyframes cannot both come from standard input; name a file")
    if arguments.insight and arguments.render is None:
        raise ValueError("--insight draws on the overlay; add --render FILE")

    from keepsight.jobs.job import Job, Summary, run_job
    from keepsight.jobs.plan import Request
    from keepsight.outputs.kinds import OVERLAY, PLOT, choose_format
    from keepsight.outputs.writing import Destination
    from keepsight.tracking.spec import TrackerSpec

    output = None if arguments.output == "-" else arguments.output
    drawn = (OVERLAY, arguments.render), (PLOT, arguments.plot)
    job = Job(
        video,
        Request(
            boxes,
            arguments.label,
            arguments.keyframes,
            arguments.at,
            arguments.start,
            arguments.end,
            arguments.smooth,
        ),
        TrackerSpec.of(arguments.tracker, **tracker_options(arguments)),
        [
            Destination(choose_format(arguments.format, output), output),
            *(Destination(kind, path) for kind, path in drawn if path is not None),
        ],
        arguments.fps,
        arguments.timeout,
        arguments.insight,
    )
    summary = Summary()
    rows_on_screen = output is None and sys.stdout.isatty()  # they would tear the bar
    try:
        run_job(
            job, summary, overwrite=arguments.overwrite, progress=not rows_on_screen, keep_unfinished=True
        )
    except KeyboardInterrupt:  # the usual way to end a camera's run
        if summary.frames:
            _report(summary)
        raise
    except (OSError, ValueError) as error:
        if summary.written.places:
            error.add_note(f"the first {summary.frames} frames are in {', '.join(summary.written.places)}")
        raise
    _report(summary)


def _report(summary: "Summary") -> None:
    for doubt in summary.doubts:
        print(doubt.text(), file=sys.stderr)
    targets = f"{summary.targets} targets in " if summary.targets > 1 else ""
    dropped = f", {summary.dropped} dropped" if summary.dropped else ""
    places = ", ".join(summary.written.places) or "nothing"
    print(
        f"tracked {targets}{summary.frames} frames ({summary.lost} lost{dropped}) "
        f"in {summary.seconds:.1f} s; wrote {places}{left_out_note(summary.written.left_out)}",
        file=sys.stderr,
    )
