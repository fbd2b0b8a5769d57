"""The overlay video: boxes, outlines, ids and confidence, and what each tracker saw."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from keepsight.features.sampling import resample
from keepsight.geometry import Box
from keepsight.result import NO_BOX, Heatmap, Insight, TrackResult
from keepsight.video.canvas import Canvas
from keepsight.video.planes import Color
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame
from keepsight.video.writer import VideoEncoder

TARGET_COLORS: list[Color] = [
    (60, 230, 90),
    (70, 200, 255),
    (255, 210, 50),
    (255, 120, 230),
    (255, 150, 60),
    (170, 150, 255),
    (60, 240, 220),
]
LOST_COLOR: Color = (255, 90, 90)
ROLE_COLORS: dict[str, Color] = {
    "candidate": (150, 150, 255),
    "reliable": (0, 220, 220),
    "gold": (255, 190, 0),
}
OTHER_COLOR: Color = (235, 235, 235)
SHAPE_COLOR: Color = (255, 60, 200)
HEAT_COLORS = np.array([(0, 0, 30), (110, 20, 130), (230, 80, 50), (255, 250, 170)])  # from 0 to 1


@contextmanager
def overlay_writer(path: Path, source: Source) -> Iterator[Callable[[TrackedFrame], None]]:
    """Gives a function that draws and encodes each frame. An interruption leaves a shorter video."""
    with closing(VideoEncoder(path, source.rate, sound_from=source)) as encoder:
        yield lambda frame: encoder.write(draw(frame), frame.time)


def draw(frame: TrackedFrame) -> Canvas:
    """The frame's picture, with its results and insights drawn in."""
    canvas = Canvas(frame.shown)
    unit = max(1, round(min(canvas.size) / 360))  # pixels; lines and text grow with the picture
    for insight in frame.insights.values():
        _draw_on_target(canvas, insight, unit)
    if frame.results and (first := frame.insights.get(frame.results[0].id)):  # more would hide the picture
        _draw_legend(canvas, first, unit)
        _draw_maps(canvas, first, unit)
    corner = 0.0
    for result in frame.results:
        if result.present:
            color = TARGET_COLORS[result.id % len(TARGET_COLORS)]
            line, text = unit + 1, "key" if result.keyframe else f"{result.confidence:.2f}"
            if result.mask is not None:
                canvas.trace(result.mask.patch(), *result.mask.bounds[:2], color, line)
            canvas.outline(result.box, color, line if result.mask is None else unit)
            canvas.tag(f"{_name(result)} {text}", result.box.x - line, result.box.y - line, color, 12 * unit)
        else:  # no box, so that a guess is never taken for the target
            text = f"{_name(result)} {'absent' if result.box == NO_BOX else 'lost'}"
            corner += 16 * unit
            canvas.tag(text, unit, corner, LOST_COLOR, 12 * unit)
    return canvas


def _name(result: TrackResult) -> str:
    return f"#{result.id} {result.label}".rstrip()


def _draw_on_target(canvas: Canvas, insight: Insight, unit: int) -> None:
    if insight.shape is not None:
        _tint(canvas, insight.shape)
    for depth, (role, boxes) in enumerate(insight.parts.items()):
        for (
            box
        ) in boxes:  # parts of different roles often share a box, so each role is drawn a little smaller
            canvas.outline(box.scaled(0.85**depth), ROLE_COLORS.get(role, OTHER_COLOR), unit)


def _draw_legend(canvas: Canvas, insight: Insight, unit: int) -> None:
    for line, (role, boxes) in enumerate(insight.parts.items(), 1):
        color = ROLE_COLORS.get(role, OTHER_COLOR)
        canvas.tag(f"{len(boxes)} {role}", canvas.size[0], 14 * unit * line, color, 10 * unit)


def _draw_maps(canvas: Canvas, insight: Insight, unit: int) -> None:
    """A row of tiles, from the bottom-left corner."""
    side = max(2, min(canvas.size[1] // 4, canvas.size[0] // max(len(insight.maps), 1)) // 2 * 2)
    top, levels = max(0, canvas.size[1] - side) // 2 * 2, np.linspace(0, 1, len(HEAT_COLORS))
    for column, (name, heatmap) in enumerate(insight.maps.items()):
        heat = _stretched(heatmap, heatmap.region, (side, side))
        tile = np.stack([np.interp(heat, levels, channel) for channel in HEAT_COLORS.T], -1)
        canvas.blend(column * side, top, tile.astype(np.uint8), np.ones((side, side), np.float32))
        canvas.tag(name, column * side, top + side, OTHER_COLOR, 8 * unit)


def _tint(canvas: Canvas, shape: Heatmap) -> None:
    x, y, width, height = (int(value) for value in shape.region.clipped(canvas.size))
    if width and height:
        canvas.blend(x, y, SHAPE_COLOR, 0.45 * _stretched(shape, Box(x, y, width, height), (width, height)))


def _stretched(heatmap: Heatmap, part: Box, size: tuple[int, int]) -> NDArray[np.float32]:
    """The map's values, in 0..1, over `part` of the frame."""
    (rows, columns), region = heatmap.values.shape, heatmap.region
    across, down = columns / region.width, rows / region.height
    cells = Box(
        (part.x - region.x) * across, (part.y - region.y) * down, part.width * across, part.height * down
    )
    return np.nan_to_num(resample(heatmap.values[..., None], cells, size)[..., 0]).clip(0, 1)
