"""CVAT for video 1.1."""

from collections.abc import Iterator
from html import escape

from keepsight.formats.by_target import Tracks, with_continuity
from keepsight.formats.text import UNLABELLED, class_names, in_cvat_pixels, in_stored_pixels
from keepsight.geometry import Box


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
        for frame, box, continues in with_continuity(tracks.boxes(target)):
            stored = in_cvat_pixels(box, tracks.source)
            yield _box(frame, stored, outside=False)
            if not continues and frame + 1 < count:
                yield _box(frame + 1, stored, outside=True)
        yield "  </track>\n"
    yield "</annotations>\n"


def _box(frame: int, box: Box, outside: bool) -> str:
    corners = 'xtl="{:.2f}" ytl="{:.2f}" xbr="{:.2f}" ybr="{:.2f}"'.format(*box.corners)
    return (
        f'    <box frame="{frame}" keyframe="1" outside="{outside:d}" occluded="0" {corners} z_order="0"/>\n'
    )
