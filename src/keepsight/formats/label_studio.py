"""Writing a task for Label Studio's "Video Object Tracking" template."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from math import ceil
from pathlib import PurePath

from keepsight.formats.by_target import Shape, Tracks, with_continuity
from keepsight.formats.text import UNLABELLED
from keepsight.video import open_video
from keepsight.video.source import Source, Video

SEEK_AHEAD = 0.002  # seconds past a frame's time at which Label Studio's player seeks


def label_studio_document(tracks: Tracks) -> Iterator[str]:
    """Frames count from 1, boxes are in percent, and the last box before a gap is not `enabled`."""
    with as_played(tracks.source) as played:
        count = _first_step(played, tracks.frame_count())
        sides = played.size * 2
        data = json.dumps({"video": PurePath(played.name).name, "fps": played.rate})
        yield f'[{{"data": {data}, "annotations": [{{"result": ['
        for place, (target, label) in enumerate(sorted(tracks.labels.items())):
            region = {
                "id": f"target{target}",
                "type": "videorectangle",
                "from_name": "box",
                "to_name": "video",
            }
            duration = round(count / played.rate, 6)
            value = {"labels": [label or UNLABELLED], "framesCount": count, "duration": duration}
            yield f'{"," if place else ""}\n{{{_members(region)}, "value": {{{_members(value)}, "sequence": ['
            for row, (step, shape, continues) in enumerate(with_continuity(_steps(tracks, target, played))):
                x, y, width, height = (
                    round(100 * v / side, 4) for v, side in zip(shape.box, sides, strict=True)
                )
                point = {"frame": step + 1, "time": round(step / played.rate, 6), "enabled": continues}
                point |= {"rotation": 0, "x": x, "y": y, "width": width, "height": height}
                yield f"{',' if row else ''}\n{json.dumps(point)}"
            yield "]}}"
        yield "\n]}]}]\n"


def as_played(source: Source) -> AbstractContextManager[Source]:
    """The source as a browser plays it, which keeps a file's own times."""
    if source.path and getattr(source, "own_rate", source.rate) != source.rate:
        return open_video(source.path)
    return nullcontext(source)


def _steps(tracks: Tracks, target: int, played: Source) -> Iterator[tuple[int, Shape]]:
    """Label Studio steps through time at one rate, so a frame may fill several steps, or none."""
    for frame, shape in tracks.shapes(target):
        yield from (
            (step, shape) for step in range(_first_step(played, frame), _first_step(played, frame + 1))
        )


def _first_step(played: Source, frame: int) -> int:
    """The first step, from 0, at which `frame` or a later one is on show."""
    if not isinstance(played, Video):
        return frame
    if played.count(frame + 1) <= frame:
        return _first_step(played, frame - 1) + 1
    return ceil(played.time_of(frame) * played.rate - min(SEEK_AHEAD * played.rate, 0.5))


def _members(values: object) -> str:
    return json.dumps(values)[1:-1]
