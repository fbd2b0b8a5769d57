"""Writing CVAT for video 1.1."""

from collections.abc import Iterator
from html import escape

from keepsight.formats.by_target import Shape, Tracks, with_continuity
from keepsight.formats.outlines import editable, one_polygon
from keepsight.formats.text import (
    UNLABELLED,
    class_names,
    in_cvat_pixels,
    in_stored_pixels,
    points_in_cvat_pixels,
)
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.video.source import Source


def cvat_document(tracks: Tracks) -> Iterator[str]:
    """A gap begins with a box that is `outside`, or CVAT would interpolate across it."""
    count = tracks.frame_count()
    _, _, width, height = in_stored_pixels(Box(0, 0, *tracks.source.size), tracks.source)
    names = class_names(tracks.labels.values())
    labels = "".join(f"<label><name>{escape(name)}</name><attributes/></label>" for name in names)
    yield (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n  <meta><task>\n'
        f"    <size>{count}</size><mode>interpolation</mode>\n"
        f"    <start_frame>0</start_frame><stop_frame>{count - 1}</stop_frame>\n"
        f"    <labels>{labels}</labels>\n"
        f"    <original_size><width>{width:.0f}</width><height>{height:.0f}</height></original_size>\n"
        "  </task></meta>\n"
    )
    for target, label in sorted(tracks.labels.items()):
        yield f'  <track id="{target}" label="{escape(label or UNLABELLED)}" source="semi-auto">\n'
        for frame, shape, continues in with_continuity(tracks.shapes(target)):
            place = _polygon(shape, tracks.source) if tracks.keeps_masks else _box(shape.box, tracks.source)
            yield _element(frame, *place, outside=False)
            if not continues and frame + 1 < count:
                yield _element(frame + 1, *place, outside=True)
        yield "  </track>\n"
    yield "</annotations>\n"


def _box(box: Box, source: Source) -> tuple[str, str]:
    return "box", 'xtl="{:.2f}" ytl="{:.2f}" xbr="{:.2f}" ybr="{:.2f}"'.format(
        *in_cvat_pixels(box, source).corners
    )


def _polygon(shape: Shape, source: Source) -> tuple[str, str]:
    """A track has one shape on each frame, and they are all of one type."""
    mask = shape.mask or Mask.from_box(shape.box, source.size)
    points = points_in_cvat_pixels(one_polygon(editable(mask)), source)
    return "polygon", 'points="{}"'.format(";".join(f"{x:.2f},{y:.2f}" for x, y in points.tolist()))


def _element(frame: int, tag: str, place: str, outside: bool) -> str:
    flags = f'keyframe="1" outside="{outside:d}" occluded="0"'
    return f'    <{tag} frame="{frame}" {flags} {place} z_order="0"/>\n'
