"""`keepsight track`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.cli.options import tracker_options
from keepsight.cli.video_options import MOMENT, add_tracking_options, add_video_options, video_and_boxes

if TYPE_CHECKING:
    from keepsight.jobs.job import Job, Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s VIDEO (--box X,Y,W,H | --keyframes FILE) [-o FILE] [options]"
    add_video_options(parser, "a target: left, top, width and height in pixels; may be repeated")
    parser.add_argument(
        "--label", action="append", default=[], help="a name for all the boxes, or one for each"
    )
    parser.add_argument("--at", metavar="FRAME", help=f"where the boxes are (default: the start): {MOMENT}")
    parser.add_argument("--keyframes", type=Path, metavar="FILE", help="a CSV of boxes on any frames")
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
    video, boxes = video_and_boxes(arguments)
    if not boxes and arguments.keyframes is None:
        raise ValueError(
            "there is nothing to track; give --box X,Y,W,H or --keyframes FILE. "
            "`keepsight frame` and `keepsight ui` help to choose a box"
        )

    from keepsight.jobs.job import Job, Summary, run_job

    same = (
        "keyframes",
        "at",
        "start",
        "end",
        "smooth",
        "fps",
        "timeout",
        "tracker",
        "format",
        "render",
        "insight",
        "plot",
    )
    job = Job(
        video,
        boxes,
        arguments.label,
        options=tracker_options(arguments),
        output=None if arguments.output in (None, "-") else Path(arguments.output),
        **{name: getattr(arguments, name) for name in same},
    )
    summary = Summary()
    rows_on_screen = job.output is None and sys.stdout.isatty()  # they would tear the bar
    try:
        run_job(job, arguments.overwrite, not rows_on_screen, summary)
    except KeyboardInterrupt:  # the usual way to end a camera's run
        if summary.frames:
            _report(job, summary)
        raise
    _report(job, summary)


def _report(job: "Job", summary: "Summary") -> None:
    if job.keyframes is not None:
        for doubt in summary.doubts:
            print(f"review target {doubt.id}, frames {doubt.first}-{doubt.last}", file=sys.stderr)
    targets = f"{summary.targets} targets in " if summary.targets > 1 else ""
    dropped = f", {summary.dropped} dropped" if summary.dropped else ""
    places = ", ".join(
        str(place) for place in (job.output or "standard output", job.render, job.plot) if place
    )
    print(
        f"tracked {targets}{summary.frames} frames ({summary.lost} lost{dropped}) "
        f"in {summary.seconds:.1f} s; wrote {places}",
        file=sys.stderr,
    )
