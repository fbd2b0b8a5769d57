"""`keepsight measure`."""

import argparse
import sys

from keepsight.cli.video_options import add_rate_option, allow_negative_values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.usage = "%(prog)s TRACK [--scale 400px=1m] [--origin X,Y] [--zone NAME=SHAPE] [-o FILE] [options]"
    allow_negative_values(parser)
    add = parser.add_argument
    add("track", metavar="TRACK", help="a saved track, or - for standard input")
    add("--scale", help="400px=1m, or two points and their distance: 120,80,520,80=1m (default: pixels)")
    add("--origin", metavar="X,Y", help="the pixel at which x and y are 0 (default: the top-left corner)")
    add("--capture-fps", metavar="N", help="the rate at which slow motion or a time lapse was filmed")
    add(
        "--zone",
        action="append",
        default=[],
        metavar="NAME=SHAPE",
        help="rect:X,Y,W,H, circle:X,Y,R or polygon:X,Y,X,Y,X,Y,... in pixels; may be repeated",
    )
    add("--window", metavar="SECONDS", help="the span of each fit (default: suits the noise and the motion)")
    add(
        "-o", "--output", metavar="FILE", help="the CSV, with a row for each frame (default: standard output)"
    )
    add("--summary", metavar="FILE", help="also write a CSV with a row for each target; - prints it")
    add("--plot", metavar="FILE", help="also chart the path and each quantity, as .png, .svg or .pdf")
    add("--video", help="the video that was tracked, for a file that has no times, such as CVAT's")
    add_rate_option(parser)
    add("--overwrite", action="store_true", help="replace files that exist")


def run(arguments: argparse.Namespace) -> None:
    """Measure, write the outputs, and print each target's summary."""
    from keepsight.outputs.measuring.measurements import checked_outputs
    from keepsight.outputs.measuring.track import measure

    table = "-" if arguments.output is None and arguments.summary != "-" else arguments.output
    files = table, arguments.summary, arguments.plot
    checked_outputs(*files, arguments.overwrite, (arguments.track,))  # before a long track is read
    measured = measure(
        arguments.track,
        scale=arguments.scale,
        origin=arguments.origin,
        capture_fps=arguments.capture_fps,
        zones=arguments.zone,
        window=arguments.window,
        video=arguments.video,
        fps=arguments.fps,
    )
    measured.save(*files, arguments.overwrite)
    print(measured.report(), file=sys.stderr)
    if written := ", ".join(file for file in files if file not in (None, "-")):
        print(f"wrote {written}", file=sys.stderr)
