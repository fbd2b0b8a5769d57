"""Lets the VOT toolkit drive a tracker: `python -m keepsight.evaluation.trax_server [NAME] [options]`."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

import keepsight
from keepsight.evaluation.regions import start_box
from keepsight.extras import require
from keepsight.options import add_tracker_options, tracker_options
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.video.images import read_rgb


def serve(tracker: Any, name: str) -> None:
    """Answer one TraX client until it quits."""
    require("trax", "vot", "the VOT toolkit's protocol")
    trax: Any = import_module("trax")
    with trax.Server(
        [trax.Region.RECTANGLE, trax.Region.POLYGON], [trax.Image.PATH], tracker_name=name
    ) as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            frame = read_rgb(Path(request.image["color"].path()), upright=False)
            if request.type == trax.TraxStatus.INITIALIZE:
                region = request.objects[0][0]
                is_box = region.type == trax.Region.RECTANGLE
                values = region.bounds() if is_box else [x for point in region for x in point]
                box = start_box(tuple(round(x, 3) for x in values))  # undoes TraX's single precision
                tracker.init(frame, box)
                notes = {}
            else:
                result = tracker.update(frame)
                box, notes = result.box, {"confidence": result.confidence, "present": int(result.present)}
            server.status([(trax.Rectangle.create(*box), notes)])


def main() -> None:
    """Serve the tracker that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracker", nargs="?", default=DEFAULT_TRACKER)
    add_tracker_options(parser)
    arguments = parser.parse_args()
    try:
        serve(keepsight.create(arguments.tracker, **tracker_options(arguments)), arguments.tracker)
    except (ValueError, ImportError) as error:
        parser.exit(1, f"keepsight: {error}\n")


if __name__ == "__main__":
    main()
