"""The folders and label files of YOLO and COCO data sets."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.formats.outlines import corners_inside, one_polygon
from keepsight.formats.text import DECIMALS
from keepsight.mask_contours import Points
from keepsight.outputs.datasets.samples import Clip, Instance, Sample

_FRAME = "frame_" + "[0-9]" * 8
_STEMS = [f"{split}{clip}{_FRAME}" for split in ("train/", "val/", "") for clip in ("", "*_")]
_IMAGES = [f"images/{stem}.jpg" for stem in _STEMS]
COCO_FILES = (
    "annotations.json",
    "annotations/instances_train.json",
    "annotations/instances_val.json",
    *_IMAGES,
)
YOLO_FILES = "data.yaml", *_IMAGES, *(f"labels/{stem}.txt" for stem in _STEMS)


class Contents(NamedTuple):
    """What a data set holds."""

    clips: Sequence[Clip]
    classes: Sequence[str]
    validation: dict[Clip, set[int]] | None  # the frames of each clip; None if the set is not split

    def split(self, clip: Clip, frame: int) -> str:
        """Which part a frame is in: "train" or "val"."""
        return "val" if self.validation and frame in self.validation.get(clip, ()) else "train"


class Layout(NamedTuple):
    """A kind of data set."""

    write_labels: Callable[[Path, Contents], None]
    always_split: bool  # it has train/ and val/ even for one clip
    needs_masks: bool = False

    def picture(self, folder: Path, contents: Contents, clip: Clip, frame: int) -> Path:
        """Where a sample's picture goes."""
        split = contents.split(clip, frame) if self.always_split or contents.validation is not None else ""
        return folder / "images" / split / f"{clip.stem(frame)}.jpg"


def _yolo(points: Callable[[Instance], Points], needs_masks: bool = True) -> Layout:
    """Ultralytics' layout. A line has the class, from 0, then the `points` as shares of the frame's size."""

    def write(folder: Path, contents: Contents) -> None:
        classes = {name: number for number, name in enumerate(contents.classes)}
        for place in "images/train", "images/val", "labels/train", "labels/val":
            (folder / place).mkdir(parents=True, exist_ok=True)
        for clip in contents.clips:
            for frame, instances in clip:
                rows = (
                    (classes[each.label], (points(each) / clip.size).ravel().tolist()) for each in instances
                )
                text = "".join(
                    f"{number} {' '.join(f'{v:.6f}' for v in values)}\n" for number, values in rows
                )
                (folder / "labels" / contents.split(clip, frame) / f"{clip.stem(frame)}.txt").write_bytes(
                    text.encode()
                )
        names = "".join(f"  {number}: {_yaml_text(name)}\n" for name, number in classes.items())
        val = "train" if contents.validation is None else "val"  # Ultralytics does not start without one
        (folder / "data.yaml").write_bytes(
            f"train: images/train\nval: images/{val}\nnames:\n{names}".encode()
        )

    return Layout(write, True, needs_masks)


def _center_and_size(instance: Instance) -> Points:
    return np.array([instance.box.center, instance.box.size])


def _outline(instance: Instance) -> Points:
    assert instance.mask
    return one_polygon(instance.mask.polygons)


def _corners(instance: Instance) -> Points:
    assert instance.mask
    return corners_inside(instance.mask)


def _yaml_text(text: str) -> str:
    """Quoted, so that a label such as "no" or "1.5" stays text."""
    return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text) + '"'


def _write_coco(folder: Path, contents: Contents) -> None:
    if contents.validation is None:
        _write_coco_split(folder / "annotations.json", contents, "train", 1)
    else:
        (folder / "annotations").mkdir()
        count = 1 + sum(
            len(sample.instances)
            for clip in contents.clips
            for sample in clip
            if contents.split(clip, sample.frame) == "train"
        )
        _write_coco_split(folder / "annotations/instances_train.json", contents, "train", 1)
        _write_coco_split(folder / "annotations/instances_val.json", contents, "val", count)
        for split in "train", "val":
            (folder / "images" / split).mkdir(parents=True, exist_ok=True)


def _write_coco_split(path: Path, contents: Contents, split: str, first_annotation: int) -> None:
    """Ids count from 1, and none is in both splits. `track_id` is the target's own within its clip."""
    classes = {name: number for number, name in enumerate(contents.classes, 1)}

    def samples() -> Iterator[tuple[int, Clip, Sample]]:
        first_ids = accumulate((clip.frames.stop for clip in contents.clips), initial=1)
        for clip, first in zip(contents.clips, first_ids, strict=False):
            yield from ((first + s.frame, clip, s) for s in clip if contents.split(clip, s.frame) == split)

    instances = ((image, each) for image, _, sample in samples() for each in sample.instances)
    lists: dict[str, Iterator[object]] = {
        "categories": ({"id": n, "name": name, "supercategory": ""} for name, n in classes.items()),
        "images": (
            {"id": image, "file_name": f"{clip.stem(sample.frame)}.jpg", "frame": sample.frame}
            | {"width": clip.size[0], "height": clip.size[1]}
            | ({"clip": clip.name} if clip.name else {})
            for image, clip, sample in samples()
        ),
        "annotations": (
            {"id": number, "image_id": image, "category_id": classes[each.label], **_coco_shape(each)}
            for number, (image, each) in enumerate(instances, first_annotation)
        ),
    }
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write('{"info": {}, "licenses": []')
        for key, items in lists.items():
            file.write(f',\n"{key}": [')
            file.writelines(f"{',' if n else ''}\n{json.dumps(item)}" for n, item in enumerate(items))
            file.write("]")
        file.write("}\n")


def _coco_shape(instance: Instance) -> dict[str, object]:
    """With a segmentation, COCO's box and area are the segmentation's."""
    mask = instance.mask
    return {
        "bbox": [round(value, DECIMALS) for value in (mask.box if mask else instance.box)],
        "area": mask.area if mask else round(instance.box.area, DECIMALS),
        "iscrowd": 0,
        "segmentation": [polygon.astype(int).ravel().tolist() for polygon in mask.polygons] if mask else [],
        "track_id": instance.id,
    }


YOLO = _yolo(_center_and_size, needs_masks=False)
YOLO_SEGMENTATION = _yolo(_outline)
YOLO_ORIENTED = _yolo(_corners)
COCO = Layout(_write_coco, always_split=False)
COCO_SEGMENTATION = COCO._replace(needs_masks=True)
