import argparse
import tempfile
import time
from pathlib import Path

from keepsight.options import add_tracker_options, tracker_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.add_argument("-o", "--output", metavar="FILE", help="the overlay video (keepsight-demo.mp4)")
    parser.add_argument("--overwrite", action="store_true", help="replace the file that -o names")
    parser.add_argument("--tracker", default="hybrid", help="hybrid (the default), traca or stp")
    add_tracker_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Make a clip, and track its target."""
    import numpy as np

    import keepsight
    from keepsight.demo import demo_clip
    from keepsight.files import free_name
    from keepsight.geometry import iou
    from keepsight.outputs.kinds import OVERLAY
    from keepsight.video.writer import VideoWriter

    output = arguments.output or free_name(Path("keepsight-demo.mp4"))
    OVERLAY.output(output, arguments.overwrite).check()
    options = tracker_options(arguments)
    keepsight.create(arguments.tracker, **options)  # a wrong option fails before the clip is drawn
    with tempfile.TemporaryDirectory() as scratch:
        clip, truth = Path(scratch) / "balloon.mp4", []
        with VideoWriter(clip) as writer:
            for frame, box in demo_clip():
                writer.write(frame)
                truth.append(box)
        stream = keepsight.track(clip, truth[0], label="balloon", tracker=arguments.tracker, **options)
        results = [next(stream), next(stream)]  # the model has loaded by now
        began = time.perf_counter()
        results += stream
        speed = (len(results) - 2) / (time.perf_counter() - began)
        keepsight.render(results, clip, output, overwrite=arguments.overwrite)

    pairs = list(zip(results, truth, strict=True))
    overlaps = [iou(result.box, box) for result, box in pairs if box]
    lost = [not result.present for result, box in pairs if not box]
    print(
        f"Accuracy: mean overlap {np.mean(overlaps):.2f} on the {len(overlaps)} frames that show the balloon"
    )
    print(f"Honesty:  reported lost on {sum(lost)} of the {len(lost)} frames that hide it")
    print(f"Speed:    {speed:.0f} frames a second, decoding included")
    print(f"Overlay:  {output}")
