"""A task for Label Studio's "Video Object Tracking" template."""

import json
from collections.abc import Iterator
from pathlib import PurePath

from keepsight.formats.by_target import Tracks
from keepsight.formats.text import UNLABELLED


def label_studio_document(tracks: Tracks) -> Iterator[str]:
    """Frames count from 1, boxes are in percent, and the last box before a gap is not `enabled`."""
    count, duration = tracks.extent()
    sides = tracks.source.size * 2
    data = json.dumps({"video": PurePath(tracks.source.name).name})
    yield f'[{{"data": {data}, "annotations": [{{"result": ['
    for place, (target, label) in enumerate(sorted(tracks.labels.items())):
        region = {"id": f"target{target}", "type": "videorectangle", "from_name": "box", "to_name": "video"}
        value = {"labels": [label or UNLABELLED], "framesCount": count, "duration": round(duration, 6)}
        yield f'{"," if place else ""}\n{{{_members(region)}, "value": {{{_members(value)}, "sequence": ['
        for row, (frame, time, box, continues) in enumerate(tracks.boxes(target)):
            x, y, width, height = (round(100 * v / side, 4) for v, side in zip(box, sides, strict=True))
            point = {"frame": frame + 1, "time": round(time, 6), "enabled": continues, "rotation": 0}
            yield (
                ("," if row else "")
                + "\n"
                + json.dumps(point | {"x": x, "y": y, "width": width, "height": height})
            )
        yield "]}}"
    yield "\n]}]}]\n"


def _members(values: object) -> str:
    return json.dumps(values)[1:-1]
