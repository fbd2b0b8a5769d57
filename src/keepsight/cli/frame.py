"""`keepsight frame`."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from keepsight.cli.video_options import MOMENT, add_video_options, video_and_boxes
from keepsight.files import atomic, check_output

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s VIDEO [--at FRAME] [-o FILE] [options]"
    add_video_options(parser, "draw this box too, to check it; may be repeated")
    parser.add_argument("--at", default="0", metavar="FRAME", help=f"{MOMENT} (default 0)")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: NAME-FRAME.png, here")
    parser.add_argument("--no-grid", action="store_true", help="save the bare picture, at its own size")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")


def run(arguments: argparse.Namespace) -> None:
    from PIL import Image

    from keepsight.formats.typed import parse_box
    from keepsight.geometry import checked_box
    from keepsight.jobs.track import frame_number
    from keepsight.video import open_source
    from keepsight.video.grid import with_grid

    video, typed = video_and_boxes(arguments)
    if arguments.no_grid and typed:
        raise ValueError("--no-grid saves the bare picture; leave out either it or --box")
    with open_source(video, fps=arguments.fps, timeout=arguments.timeout) as source:
        boxes = [checked_box(parse_box(text), source.size) for text in typed]
        index = frame_number(source, arguments.at)
        path = arguments.output or Path(
            f"{source.path.resolve().stem if source.path else 'frame'}-{index}.png"
        )
        if path.suffix.lower() not in SUFFIXES:
            raise ValueError(f"cannot save a picture named {path}; end its name with {', '.join(SUFFIXES)}")
        check_output(path, arguments.overwrite, source.inputs)
        with closing(source.frames(index)) as frames:
            frame = next(frames, None)
    if frame is None:
        raise ValueError(f"{source.name} ended before frame {index}")
    with atomic(path) as draft:
        (Image.fromarray(frame.picture.rgb()) if arguments.no_grid else with_grid(frame.picture, boxes)).save(
            draft
        )
    width, height = source.size
    print(
        f"wrote {path}: frame {frame.index}, at {frame.time:.3f}s, {width} x {height} pixels", file=sys.stderr
    )
