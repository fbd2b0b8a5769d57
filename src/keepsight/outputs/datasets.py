"""YOLO and COCO: folders of frames and their labels, for training a detector."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from keepsight.formats.text import DECIMALS, UNLABELLED, class_names, visible_part
from keepsight.geometry import Box
from keepsight.outputs.pictures import save_picture
from keepsight.result import NO_BOX
from keepsight.spool import Spool
from keepsight.video.source import Source
from keepsight.video.tracked import TrackedFrame

JPEG_QUALITY = 95
TRAINING_SHARE = 0.8
_FRAME = "frame_" + "[0-9]" * 8
COCO_FILES = "annotations.json", f"images/{_FRAME}.jpg"
YOLO_FILES = (
    "data.yaml",
    *(
        f"{kind}/{split}{_FRAME}{suffix}"
        for kind, suffix in (("images", ".jpg"), ("labels", ".txt"))
        for split in ("train/", "val/", "")
    ),
)


class Sample(NamedTuple):
    """A frame on which every target is either boxed or known to be absent."""

    frame: int
    boxes: list[tuple[int, str, Box]]  # id, class and box

    @property
    def stem(self) -> str:
        """The name of the frame's files, without a suffix."""
        return f"frame_{self.frame:08d}"


class Samples:
    """Takes tracked frames, saves their pictures in `folder`, and keeps their boxes until the end.

    A detector learns whatever has no box as background. So a frame is left out if a target on it was lost, or
    has no row on it between two frames that have one. A frame on which the user marked it absent is kept.
    """

    def __init__(self, folder: Path, source: Source) -> None:
        self.left_out = 0  # known after `finish`
        self._folder, self._source = folder, source
        self._spool = Spool[Sample]()
        self._labels: set[str] = set()
        self._latest: dict[int, int] = {}  # by id, the place of its latest frame among those given
        self._frames: list[int] = []
        self._kept: set[int] = set()
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, frame: TrackedFrame) -> None:
        for result in frame.results:
            self._labels.add(result.label)
            if result.id in self._latest:
                self._kept.difference_update(self._frames[self._latest[result.id] + 1 :])
            self._latest[result.id] = len(self._frames)
        if frame.results and all(result.present or result.box == NO_BOX for result in frame.results):
            visible = ((result, visible_part(result, self._source)) for result in frame.results)
            sample = Sample(frame.index, [(r.id, r.label or UNLABELLED, box) for r, box in visible if box])
            picture = Image.fromarray(frame.shown.rgb())
            save_picture(picture, self._folder / f"{sample.stem}.jpg", quality=JPEG_QUALITY)
            self._spool.append("samples", sample)
            self._kept.add(frame.index)
        self._frames.append(frame.index)

    def __iter__(self) -> Iterator[Sample]:
        return (sample for sample in self._spool.items("samples") if sample.frame in self._kept)

    def finish(self) -> list[str]:
        """Remove the pictures that have no sample, and return the classes in order."""
        if not self._kept:
            raise ValueError("a target was lost on every frame, so a data set would be empty; add a keyframe")
        self.left_out = len(set(self._frames) - self._kept)
        for picture in list(self._folder.iterdir()):
            if int(picture.stem.removeprefix("frame_")) not in self._kept:
                picture.unlink()
        return class_names(self._labels)

    def close(self) -> None:
        """Discard the samples."""
        self._spool.close()


@contextmanager
def yolo_writer(folder: Path, source: Source) -> Iterator[Samples]:
    """Ultralytics' layout. Centres and sizes are in 0..1, and classes count from 0."""
    images, labels = folder / "images", folder / "labels"
    with closing(Samples(images / "train", source)) as samples:
        yield samples
        classes = {name: number for number, name in enumerate(samples.finish())}
        for place in images / "val", labels / "train", labels / "val":
            place.mkdir(parents=True)
        for sample, split in _splits(samples):
            lines = []
            for _, name, box in sample.boxes:
                shares = (v / side for v, side in zip((*box.center, *box.size), source.size * 2, strict=True))
                lines.append("{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(classes[name], *shares))
            (labels / split / f"{sample.stem}.txt").write_bytes("".join(lines).encode())
            if split != "train":
                (images / "train" / f"{sample.stem}.jpg").rename(images / split / f"{sample.stem}.jpg")
    names = "".join(f"  {number}: {_yaml_text(name)}\n" for name, number in classes.items())
    (folder / "data.yaml").write_bytes(f"train: images/train\nval: images/val\nnames:\n{names}".encode())


@contextmanager
def coco_writer(folder: Path, source: Source) -> Iterator[Samples]:
    """Ids of images, annotations and categories count from 1; `track_id` is the target's own."""
    with closing(Samples(folder / "images", source)) as samples:
        yield samples
        classes = {name: number for number, name in enumerate(samples.finish(), 1)}
        size = {"width": source.size[0], "height": source.size[1]}
        boxes = ((sample.frame, *box) for sample in samples for box in sample.boxes)
        lists = {
            "categories": ({"id": n, "name": name, "supercategory": ""} for name, n in classes.items()),
            "images": (
                {"id": sample.frame + 1, "file_name": f"{sample.stem}.jpg", "frame": sample.frame, **size}
                for sample in samples
            ),
            "annotations": (
                {
                    "id": number,
                    "image_id": frame + 1,
                    "category_id": classes[name],
                    "bbox": [round(value, DECIMALS) for value in box],
                    "area": round(box.area, DECIMALS),
                    "iscrowd": 0,
                    "segmentation": [],
                    "track_id": target,
                }
                for number, (frame, target, name, box) in enumerate(boxes, 1)
            ),
        }
        with (folder / "annotations.json").open("w", encoding="utf-8", newline="") as file:
            file.write('{"info": {}, "licenses": []')
            for key, items in lists.items():
                file.write(f',\n"{key}": [')
                file.writelines(f"{',' if n else ''}\n{json.dumps(item)}" for n, item in enumerate(items))
                file.write("]")
            file.write("}\n")


def _splits(samples: Samples) -> Iterator[tuple[Sample, str]]:
    """A frame is for validation if it is in the last fifth of the frames of each class that it shows.

    Neighbouring frames are near copies, so a random split would validate on what was trained. Going by class
    lets one that appears late be trained too. Frames with no box count as a class of their own.
    """

    def shown(sample: Sample) -> set[str]:
        return {name for _, name, _ in sample.boxes} or {""}

    totals, seen = Counter(name for sample in samples for name in shown(sample)), Counter[str]()
    for sample in samples:
        seen.update(shown(sample))
        late = all(seen[name] > max(1, TRAINING_SHARE * totals[name]) for name in shown(sample))
        yield sample, "val" if late else "train"


def _yaml_text(text: str) -> str:
    """Quoted, so that a label such as "no" or "1.5" stays text."""
    return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text) + '"'
