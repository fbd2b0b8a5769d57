"""Tiny data sets in each layout, and trackers whose results can be worked out by hand."""

import os
import time
from contextlib import suppress

import numpy as np
from PIL import Image

from keepsight import Box, Result

SIZE = 96, 48


def moving(count, step=2):
    return [(4.0 + step * index, 10.0, 16.0, 16.0) for index in range(count)]


def corners(box):
    x, y, width, height = box
    return x, y, x + width, y, x + width, y + height, x, y + height


def draw(box):
    frame = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    if np.isfinite(box).all():
        x, y, width, height = map(int, box)
        frame[y : y + height, x : x + width] = 255, 60, 0
    return frame


def write_images(folder, boxes, first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, box in enumerate(boxes, first):
        Image.fromarray(draw(box)).save(folder / f"{number:04d}.png")


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, np.atleast_1d(row))) + "\n" for row in rows))
    return path


def one_based(boxes):
    return np.add(boxes, (1, 1, 0, 0))


def otb(root, **sequences):
    for name, boxes in sequences.items():
        write_images(root / name / "img", boxes)
        write_rows(root / name / "groundtruth_rect.txt", one_based(boxes))
    return root


def vot(root, shape=corners, images="color", **sequences):
    for name, boxes in sequences.items():
        write_images(root / name / images, boxes)
        write_rows(root / name / "groundtruth.txt", map(shape, boxes))
    return root


def got10k(root, cover, **sequences):
    vot(root / "val", tuple, "", **sequences)
    for name in sequences:
        write_rows(root / "val" / name / "cover.label", cover)
    write_rows(root / "val/list.txt", sequences)
    return root


def davis(root, name, mode, *frames):
    """Each frame is a mapping from a mask value to its box."""
    write_images(root / "JPEGImages/480p" / name, [moving(1)[0]] * len(frames), first=0)
    (folder := root / "Annotations/480p" / name).mkdir(parents=True)
    for number, targets in enumerate(frames):
        mask = Image.new(mode, SIZE)
        if mode == "P":
            mask.putpalette([level for index in range(256) for level in (255 - index, 0, index)])
        for value, (x, y, width, height) in targets.items():
            mask.paste(value, (x, y, x + width, y + height))
        mask.save(folder / f"{number:05d}.png")
    return folder


class Still:
    def init(self, frame, box):
        self.box = box

    def update(self, frame):
        return self.box


class Exact(Still):
    """Finds the red pixels."""

    def update(self, frame):
        rows, columns = np.nonzero(frame[..., 0] > 128)
        if not len(rows):
            return Result(self.box, 0.1, False)
        self.box = Box(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
        return Result(self.box, 0.9, True)


class Stalling(Exact):
    """The first one to start writes its process id to `marker`, and hangs."""

    def __init__(self, marker):
        self.marker = marker

    def init(self, frame, box):
        with suppress(FileExistsError):
            with self.marker.open("x") as file:
                file.write(str(os.getpid()))
            time.sleep(120)
        super().init(frame, box)
