"""YOLO and COCO: folders that hold the frames as well as their labels."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from PIL import Image

from keepsight.files import write_text
from keepsight.formats.text import DECIMALS, UNLABELLED, Write, open_text, visible_part
from keepsight.spool import Spool
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

JPEG_QUALITY = 95


@contextmanager
def yolo_writer(folder: Path, source: Source) -> Iterator[Write]:
    """Centres and sizes in 0..1. A frame whose targets are all lost has an empty label file."""
    classes: dict[str, int] = {}

    def write(frame: TrackedFrame) -> None:
        lines = []
        for result in frame.results:
            if box := visible_part(result, source):
                shares = (v / side for v, side in zip((*box.center, *box.size), source.size * 2, strict=True))
                kind = classes.setdefault(result.label or UNLABELLED, len(classes))
                lines.append("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(kind, *shares))
        # The labels go first: a picture without them would pass for one with no targets.
        (folder / "labels" / f"{_stem(frame)}.txt").write_bytes("".join(lines).encode())
        _save_picture(folder, frame)

    _prepare(folder / "images", ".jpg")
    _prepare(folder / "labels", ".txt")
    try:
        yield write
    finally:
        names = "".join(
            f"  {kind}: {_yaml_text(name)}\n" for name, kind in (classes or {UNLABELLED: 0}).items()
        )
        write_text(folder / "data.yaml", f"train: images\nval: images\nnames:\n{names}")


@contextmanager
def coco_writer(folder: Path, source: Source) -> Iterator[Write]:
    """Ids of images, annotations and categories count from 1; `track_id` is the target's own."""
    classes: dict[str, int] = {}
    count = 0

    def write(frame: TrackedFrame) -> None:
        nonlocal count
        image = {"id": frame.index + 1, "file_name": _save_picture(folder, frame), "frame": frame.index}
        spool.append("images", image | {"width": source.size[0], "height": source.size[1]})
        for result in frame.results:
            if box := visible_part(result, source):
                count += 1
                annotation = {
                    "id": count,
                    "image_id": frame.index + 1,
                    "category_id": classes.setdefault(result.label or UNLABELLED, len(classes) + 1),
                    "bbox": [round(value, DECIMALS) for value in box],
                    "area": round(box.area, DECIMALS),
                    "iscrowd": 0,
                    "segmentation": [],
                    "track_id": result.id,
                }
                spool.append("annotations", annotation)

    _prepare(folder / "images", ".jpg")
    with closing(Spool[object]()) as spool, open_text(folder / "annotations.json") as write_json:
        try:
            yield write
        finally:
            categories = [{"id": kind, "name": name, "supercategory": ""} for name, kind in classes.items()]
            write_json(f'{{"info": {{}}, "licenses": [], "categories": {json.dumps(categories)}')
            for key in "images", "annotations":
                write_json(f',\n"{key}": [')
                for place, item in enumerate(spool.items(key)):
                    write_json(("," if place else "") + "\n" + json.dumps(item))
                write_json("]")
            write_json("}\n")


def _prepare(folder: Path, suffix: str) -> None:
    """An earlier export's frames would mix with this one's, so they go. Any other file stays."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob(f"frame_{'[0-9]' * 8}{suffix}"):
        stale.unlink()


def _stem(frame: TrackedFrame) -> str:
    return f"frame_{frame.index:08d}"


def _save_picture(folder: Path, frame: TrackedFrame) -> str:
    name = f"{_stem(frame)}.jpg"
    Image.fromarray(frame.shown.rgb()).save(folder / "images" / name, quality=JPEG_QUALITY)
    return name


def _yaml_text(text: str) -> str:
    """Quoted, so that a label such as "no" or "1.5" stays text."""
    return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text) + '"'
