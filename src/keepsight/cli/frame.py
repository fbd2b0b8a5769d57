"""`keepsight frame`."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from keepsight.cli.video_options import MOMENT, add_video_options, video_and_boxes
from keepsight.files import OutputFile

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.usage = "%(prog)s VIDEO [--at FRAME] [-o FILE] [options]"
    add_video_options(parser, "draw this box too, to check it; may be repeated")
    parser.add_argument("--at", default="0", metavar="FRAME", help=f"{MOMENT} (default 0)")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: NAME-FRAME.png, here")
    parser.add_argument("--no-grid", action="store_true", help="save the bare picture, at its own size")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")


def run(arguments: argparse.Namespace) -> None:
    """Save the picture."""
    from PIL import Image

    from keepsight.formats.typed import parse_box
    from keepsight.geometry import checked_box
    from keepsight.jobs.plan import frame_number
    from keepsight.outputs.pictures import save_picture
    from keepsight.video import open_source
    from keepsight.video.grid import with_grid

    video, typed = video_and_boxes(arguments)
    if arguments.no_grid and typed:
        raise ValueError("--no-grid saves the bare picture; leave out either it or --box")
    with open_source(video, fps=arguments.fps, timeout=arguments.timeout) as source:
        boxes = [checked_box(parse_box(text), source.size) for text in typed]
        index = frame_number(source, arguments.at)
        path = arguments.output or _default_name(source.path, index)
        if path.suffix.lower() not in SUFFIXES:
            raise ValueError(f"cannot save a picture named {path}; end its name with {', '.join(SUFFIXES)}")
        with OutputFile(path, arguments.overwrite, source.inputs) as output:
            with closing(source.frames(index)) as frames:
                frame = next(frames, None)
            if frame is None:
                raise ValueError(f"{source.name} ended before frame {index}")
            still = frame.picture
            save_picture(
                Image.fromarray(still.rgb()) if arguments.no_grid else with_grid(still, boxes), output.draft
            )
    width, height = source.size
    print(
        f"wrote {path}: frame {frame.index}, at {frame.time:.3f}s, {width} x {height} pixels", file=sys.stderr
    )


def _default_name(source: Path | None, index: int) -> Path:
    """In the working folder; or above it, if one more picture there would shift the input's frames."""
    if source is None:
        return Path(f"frame-{index}.png")
    return Path(".." if source.samefile(".") else ".", f"{source.resolve().stem}-{index}.png")
