"""`keepsight export`."""

import argparse
import sys
from contextlib import closing, suppress
from pathlib import Path

from keepsight.cli.video_options import add_format_option, add_rate_option

_EXAMPLES = """examples:
  keepsight export clip.mp4 track.csv -o track.xml
  keepsight export a.mp4 a.csv b.mp4 b.csv --format yolo -o dataset --every 5
  keepsight export results/ --videos clips/ --format coco -o dataset"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.usage = "%(prog)s VIDEO TRACK [VIDEO TRACK ...] [-o FILE] [--format NAME] [options]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.add_argument(
        "files",
        nargs="+",
        metavar="VIDEO TRACK",
        help="videos and their tracks (CSV, JSON Lines, CVAT, MOTChallenge or Label Studio), or folders. "
        "A track by itself takes the video of its name",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a file or a folder (default: standard output)"
    )
    add_format_option(parser)
    parser.add_argument(
        "--videos",
        "--video",
        action="append",
        default=[],
        metavar="PATH",
        help="a video, or a folder to look for them in",
    )
    add_rate_option(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace an output that exists")
    sets = parser.add_argument_group("YOLO and COCO sets")
    sets.add_argument("--every", type=int, default=1, metavar="N", help="keep one frame in N")
    sets.add_argument(
        "--classes",
        metavar="NAMES",
        help="the classes in order, such as car,bus; or a .txt file with one on each line (default: by name)",
    )
    sets.add_argument(
        "--val",
        action="append",
        metavar="SHARE|CLIPS",
        help="for validation: a share such as 0.2 (the default), 0 for none, or clips' names such as a,b",
    )


def run(arguments: argparse.Namespace) -> None:
    """Export, and say what was written."""
    from keepsight.jobs.progress import Progress
    from keepsight.outputs.exports import export, export_dataset
    from keepsight.outputs.kinds import choose_format
    from keepsight.outputs.pairing import paired

    output = None if arguments.output == "-" else arguments.output
    if arguments.format is None and output is not None and not Path(output).suffix:
        raise ValueError(f"the name {output} does not say which format to write; add --format, such as yolo")
    kind = choose_format(arguments.format, output)
    pairs = paired(arguments.files, arguments.videos)
    if len(pairs) > 1 and kind.layout is None:
        raise ValueError(
            f"{kind.title} holds one track, not {len(pairs)}; for a set, give --format yolo or coco"
        )
    if kind.needs_video and (alone := [track for track, video in pairs if video is None]):
        raise ValueError(
            f"{alone[0]} has no video of its name; name the video before it, or give --videos FOLDER"
        )
    with closing(Progress(wanted=output is not None)) as bar:
        options = {name: getattr(arguments, name) for name in ("overwrite", "fps", "every")}
        options |= {"classes": _classes(arguments.classes), "val": _val(arguments.val), "progress": bar.show}
        if len(pairs) == 1:
            written = export(*pairs[0], output, arguments.format, **options)
        else:
            clips = [(track, video) for track, video in pairs if video]
            written = export_dataset(clips, str(output), arguments.format, **options)
    origin = f" from {len(pairs)} tracks" if len(pairs) > 1 else ""
    split = f", {written.validation} of them for validation" if written.validation else ""
    print(
        f"exported {written.frames - written.left_out} frames{origin}{split}; wrote {written.places[0]}",
        file=sys.stderr,
    )


def _classes(text: str | None) -> list[str] | None:
    from keepsight.formats.inputs import Input
    from keepsight.formats.table import LONGEST_LINE

    if text is None:
        return None
    if text.lower().endswith((".txt", ".names")):
        return [line.strip() for line in Input(text).lines(LONGEST_LINE) if line.strip()]
    return text.removesuffix(",").split(",")


def _val(words: list[str] | None) -> float | list[str] | None:
    """A whole number above 0 is a clip's name, such as 0017."""
    if words is None:
        return None
    text = words[0].strip()
    if len(words) == 1 and (text == "0" or not text.isdigit()):
        with suppress(ValueError):
            return float(text.removesuffix("%").replace("0,", "0.", text.startswith("0,"))) / (
                100 if "%" in text else 1
            )
    return [name.strip() for word in words for name in ([word] if Path(word).exists() else word.split(","))]
