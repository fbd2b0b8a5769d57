"""What `track`, `frame` and `batch` share."""

import argparse
import re

from keepsight.options import add_tracker_options

MOMENT = "a frame such as 120, or a time such as 4.5s or 1:04"


def add_video_options(parser: argparse.ArgumentParser, box_help: str) -> None:
    """Declare the video, `--box`, `--fps` and `--timeout`."""
    allow_negative_values(parser)
    parser.add_argument(
        "video",
        nargs="?",
        metavar="VIDEO",
        help="a file, a folder of images, a URL, camera:0, or - for standard input",
    )
    parser.add_argument("--box", action="append", nargs="+", default=[], metavar="X,Y,W,H", help=box_help)
    add_rate_option(parser)
    parser.add_argument(
        "--timeout",
        type=float,
        default=10.0,
        metavar="SECONDS",
        help="give up on a silent stream (default 10)",
    )


def allow_negative_values(parser: argparse.ArgumentParser) -> None:
    """Take a word such as -5,10,64,78 for a value, and not for an option."""
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def video_and_boxes(arguments: argparse.Namespace) -> tuple[str, list[str]]:
    """A box typed with spaces arrives as several words, and the video's name may follow them."""
    video, boxes = arguments.video, []
    for words in arguments.box:
        if video is None and len(words) > 1:
            *words, video = words if not re.fullmatch(r"-?[\d.]+[)\]]?", words[-1]) else [*words, None]
        boxes.append(" ".join(words))
    if video is None:
        raise ValueError("no video is named; expected a file, a folder of images, a stream's URL or camera:0")
    return video, boxes


def add_rate_option(parser: argparse.ArgumentParser) -> None:
    """Declare `--fps`."""
    parser.add_argument(
        "--fps",
        type=float,
        help="frames a second: of images (default 30), or in place of a video's own times",
    )


def add_format_option(parser: argparse.ArgumentParser) -> None:
    """Declare `--format`."""
    parser.add_argument(
        "--format",
        metavar="NAME",
        help="csv (the default), jsonl, mot, cvat, cvat-mot, label-studio, yolo, coco, otb, got10k or vot; "
        "with masks, also yolo-seg, yolo-obb, coco-seg, cvat-polygon or davis",
    )


def add_tracking_options(parser: argparse.ArgumentParser) -> None:
    """Declare what `track` and `batch` both take: the format, smoothing and the tracker."""
    add_format_option(parser)
    parser.add_argument(
        "--smooth",
        type=int,
        default=0,
        metavar="FRAMES",
        help="smooth the boxes, without lag, over this many frames on each side; try 5",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument(
        "--tracker", default="hybrid", metavar="NAME", help="hybrid (the default), traca, stp or sam2"
    )
    add_tracker_options(parser)


def left_out_note(frames: int) -> str:
    """The end of a closing line, for a data set that leaves frames out."""
    return f"; the data set leaves out {frames} frames where a target was lost" if frames else ""
