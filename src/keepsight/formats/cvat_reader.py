"""Reading CVAT's XML, for video and for images."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from xml.parsers import expat

import numpy as np
from PIL import Image

from keepsight.formats.inputs import Input
from keepsight.formats.marks import Mark
from keepsight.formats.outlines import bounds, filled
from keepsight.formats.text import box_from_cvat_pixels, in_stored_pixels, points_from_cvat_pixels
from keepsight.formats.values import BadValueError, check_frame_size, explained, finite, whole
from keepsight.geometry import Box, RotatedBox
from keepsight.mask import Mask
from keepsight.video.source import Source, Video, check_size, log

SHAPES = "box", "polygon", "ellipse", "mask"
_OTHER_SHAPES = "polyline", "points", "cuboid", "skeleton"
_FORM = "an export in the format CVAT for video 1.1 or CVAT for images 1.1"
Attributes = dict[str, str]


def read_cvat(file: Input, source: Source | None, keyframes: bool) -> Iterator[Mark]:
    """The marks as the file is parsed. For `keyframes`, no masks are made."""
    document, parser = _Document(source, keyframes), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = document.start, document.end
    parser.CharacterDataHandler, parser.buffer_text = document.text, True
    parser.StartDoctypeDeclHandler = _refuse_doctype
    with file.open() as stream:
        for chunk in chain(iter(partial(stream.read, 2**16), b""), [b""]):
            try:
                parser.Parse(chunk, not chunk)
            except expat.ExpatError as error:
                raise ValueError(f"{file} is not well-formed XML: {error}") from None
            except Exception:
                with explained(f"{file} line {parser.CurrentLineNumber}", _FORM):
                    raise
            yield from document.marks
            document.marks.clear()
    if document.passed_over:
        kinds = " and ".join(sorted(document.passed_over))
        log.warning(f"{file}: shapes of the type {kinds} are passed over; only {', '.join(SHAPES)} are read")


def _refuse_doctype(*_: object) -> None:
    """Entities, which can grow without limit or name other files, can be declared nowhere else."""
    raise BadValueError("it has a DOCTYPE, which CVAT never writes; remove it")


class _Document:
    """Takes the parser's events, and adds to `marks`."""

    def __init__(self, source: Source | None, keyframes: bool) -> None:
        self.marks: list[Mark] = []
        self.passed_over: set[str] = set()
        self._source, self._keyframes = source, keyframes
        self._open: list[str] = []
        self._meta: dict[str, str] = {}
        self._size: tuple[int, int] | None = None
        self._parent: Attributes = {}  # of the track or the image
        self._held: list[Mark] = []  # a track's latest marks, which wait for its end
        self._count = 0  # of the track's marks
        self._task: str | None = None
        self._groups: dict[tuple[str, str], int] = {}
        self._grouped: set[int] = set()  # the groups that are on this image

    def start(self, tag: str, attributes: Attributes) -> None:
        self._open.append(tag)
        match self._open:
            case [root] if root != "annotations":
                raise BadValueError(f"it begins with <{root[:40]}>; expected {_FORM}")
            case [_, "track" | "image"]:
                self._begin(tag, attributes)
            case [_, "track", _] if tag in SHAPES:
                self._add_to_track(tag, attributes)
            case [_, "image", _] if tag in SHAPES:
                self._add_to_image(tag, attributes)
            case [_, _, _] if tag in _OTHER_SHAPES:
                self.passed_over.add(tag)

    def text(self, text: str) -> None:
        match self._open:
            case [_, "meta", *_, "original_size", name] | [_, "meta", "task" | "job", "stop_frame" as name]:
                self._meta[name] = self._meta.get(name, "") + text

    def end(self, tag: str) -> None:
        if self._open[1:] == ["track"] and self._held:
            self._end_track()
        elif tag == "original_size":
            self._set_size(self._meta.pop("width"), self._meta.pop("height"))
        self._open.pop()

    def _begin(self, tag: str, attributes: Attributes) -> None:
        self._parent, self._count, self._grouped = attributes, 0, set()
        self._task = self._task or attributes.get("task_id")
        if attributes.get("task_id", self._task) != self._task:
            raise BadValueError("it holds several tasks of a project; export the one task of this video")
        if tag == "image" and "width" in attributes:
            self._set_size(attributes["width"], attributes["height"])

    def _set_size(self, width: str, height: str) -> None:
        size = whole(width), whole(height)
        if min(size) and (source := self._source):
            check_frame_size(size, in_stored_pixels(Box(0, 0, *source.size), source).size, source)
        self._size = check_size(size, "the frame") if min(size) else None

    def _add_to_track(self, tag: str, shape: Attributes) -> None:
        track, outside = self._parent, shape.get("outside") == "1"
        if outside and (not self._held or self._held[-1].box is None):
            return
        frame, given = whole(shape["frame"]), shape.get("keyframe", "1") == "1"
        if self._held and frame <= self._held[-1].frame:
            raise BadValueError(f"frame {frame} follows frame {self._held[-1].frame}; expected them in order")
        box, mask = (None, None) if outside else self._shape(tag, shape)
        tracked = track.get("source") in ("auto", "semi-auto")
        label = track["label"].strip()
        self._held.append(
            Mark(whole(track["id"]), label, frame, box, mask, 1.0, given or outside, True, tracked)
        )
        self._count += 1
        if len(self._held) > 2:
            self.marks.append(self._held.pop(0))

    def _end_track(self) -> None:
        held, self._held = self._held, []
        first, last = held[0], held[-1]
        stop = whole(self._meta["stop_frame"]) + 1 if "stop_frame" in self._meta else None
        if isinstance(self._source, Video):
            stop = self._source.count(stop)
            if last.box is None and self._source.count(last.frame + 1) <= last.frame:
                held.pop()
        is_single = self._count == 2 and last.box is None and last.frame == first.frame + 1
        is_single |= self._count == 1 and stop is not None and stop - last.frame <= 2
        if self._keyframes and is_single and not first.tracked:  # how CVAT exports a shape that is no track
            held = [first._replace(target=None)]
        elif last.box and stop is not None and last.frame < stop - 1:  # CVAT shows it to the end
            held.append(last._replace(frame=stop - 1, given=False))
        elif held[-1].box is None:
            held[-1] = held[-1]._replace(until=stop)
        self.marks += held

    def _add_to_image(self, tag: str, shape: Attributes) -> None:
        """A video's frames are named by their numbers, which stay right if a task leaves frames out."""
        named = re.fullmatch(r"frame_(\d{6})(\.png)?", self._parent.get("name", ""), re.IGNORECASE)
        frame = whole(named[1] if named and not self._is_images() else self._parent["id"])
        label, target = shape["label"].strip(), None
        if shape.get("group_id", "0") != "0":
            target = self._groups.setdefault((shape["group_id"], label), len(self._groups))
            target = None if target in self._grouped else target
            self._grouped.update([] if target is None else [target])
        self.marks.append(Mark(target, label, frame, *self._shape(tag, shape)))

    def _is_images(self) -> bool:
        return bool(self._source and self._source.path and self._source.path.is_dir())

    def _shape(self, tag: str, shape: Attributes) -> tuple[Box, Mask | None]:
        source, mask = self._source, None
        size = None if self._keyframes else source.size if source else self._size
        angle = finite(shape.get("rotation", 0))
        if tag == "polygon":
            pairs = (pair.split(",") for pair in shape["points"].split(";"))
            points = np.array([(finite(x), finite(y)) for x, y in pairs])
            box = bounds(points)
            mask = size and filled(points_from_cvat_pixels(points, source) if source else points, size)
        elif tag == "mask":
            box = Box(*(whole(shape[name]) for name in ("left", "top", "width", "height")))
            mask = size and _painted(shape["rle"], box, source, size)
        elif tag == "ellipse":
            x, y, across, down = (finite(shape[name]) for name in ("cx", "cy", "rx", "ry"))
            cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
            box = Box.around((x, y), 2 * np.hypot([across * cos, across * sin], [down * sin, down * cos]))
        else:
            left, top, right, bottom = (finite(shape[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
            box = Box(min(left, right), min(top, bottom), abs(right - left), abs(bottom - top))
            box = bounds(RotatedBox(*box.center, *box.size, angle).points) if angle else box
        return box_from_cvat_pixels(box, source), mask or None


def _painted(rle: str, box: Box, source: Source | None, frame_size: tuple[int, int]) -> Mask:
    """CVAT's runs go along the rows of the mask's own box, background first."""
    width, height = check_size((int(box.width), int(box.height)), "the mask")
    runs = [whole(run) for run in rle.split(",")]
    if sum(runs) != width * height:
        raise BadValueError(f"a mask's runs add up to {sum(runs)}; expected {width} x {height}")
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    x, y, width, height = map(round, box_from_cvat_pixels(box, source))
    if source:
        pixels = pixels[:: -1 if source.mirrored[1] else 1, :: -1 if source.mirrored[0] else 1]
        pixels = np.asarray(Image.fromarray(pixels).resize((width or 1, height or 1)))
    return Mask.from_array(pixels, (x, y), frame_size)
