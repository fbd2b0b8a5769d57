"""`keepsight render`."""

import argparse
import sys
import time
from contextlib import closing
from typing import Any

from keepsight.cli.video_options import add_rate_option

REMEDY = "to mend a span, give a box in it or mark the target absent: `keepsight ui` or `track --keyframes`"


class _Style(argparse.Action):
    """The word after `--blur` is a style, unless it is a file that has yet to be named."""

    def __call__(self, _: Any, namespace: argparse.Namespace, word: Any, option: str | None = None) -> None:
        from keepsight.outputs.rendering.obscuring import STYLES

        files = namespace.files or []
        if word is not None and word not in STYLES and len(files) < 2:
            namespace.files, word = [*files, word], None
        namespace.blur = True if word is None else word


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.usage = "%(prog)s VIDEO TRACK -o FILE [--blur [STYLE] | --follow W:H | --stabilize] [options]"
    for name, meaning in (
        ("VIDEO", "the file or folder of images that was tracked"),
        ("TRACK", "a track that `track` or `ui` saved"),
    ):
        parser.add_argument("files", action="append", metavar=name, help=meaning).required = False
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="an .mp4, .m4v, .mov or .mkv")
    effect = parser.add_mutually_exclusive_group()
    effect.add_argument(
        "--blur",
        nargs="?",
        action=_Style,
        default=False,
        metavar="STYLE",
        help="hide the targets: blur (the default), pixelate or fill",
    )
    effect.add_argument("--follow", metavar="W:H", help="reframe around the targets, such as 9:16")
    effect.add_argument("--stabilize", action="store_true", help="hold the target still")
    parser.add_argument("--shape", default="box", help="what --blur covers: box (the default) or mask")
    parser.add_argument(
        "--padding",
        type=float,
        metavar="SHARE",
        help="the least margin of --blur on each side, as a share of the target's size (default 0.25)",
    )
    parser.add_argument(
        "--zoom", type=float, metavar="N", help="make the window of --follow or --stabilize N times smaller"
    )
    parser.add_argument(
        "--id", type=int, action="append", metavar="N", help="use only this target; may be repeated"
    )
    parser.add_argument(
        "--crf", type=float, metavar="N", help="quality, from 0 (best) to 51 (default 18; 22 for the overlay)"
    )
    add_rate_option(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def run(arguments: argparse.Namespace) -> None:
    """Render, and list the spans to check."""
    files = arguments.files or []
    if len(files) != 2:
        raise ValueError(f"expected a video and its track, but got {', '.join(files) or 'no files'}")

    from keepsight.formats.inputs import TRACK_SUFFIXES
    from keepsight.jobs.progress import Progress
    from keepsight.outputs.rendering.pipeline import PADDING, render

    video, track = sorted(files, key=lambda name: name.lower().endswith(TRACK_SUFFIXES))
    began = time.monotonic()
    with closing(Progress(wanted=True)) as bar:
        rendered = render(
            track,
            video,
            arguments.output,
            blur=arguments.blur,
            shape=arguments.shape,
            padding=PADDING if arguments.padding is None else arguments.padding,
            follow=arguments.follow,
            stabilize=arguments.stabilize,
            zoom=arguments.zoom,
            ids=arguments.id,
            crf=arguments.crf,
            overwrite=arguments.overwrite,
            fps=arguments.fps,
            progress=bar.show,
        )
    for check in rendered.checks:
        print(check.text(), file=sys.stderr)
    if any(check.id is not None for check in rendered.checks):
        print(REMEDY, file=sys.stderr)
    seconds = time.monotonic() - began
    print(f"rendered {rendered.frames} frames in {seconds:.1f} s; wrote {arguments.output}", file=sys.stderr)
