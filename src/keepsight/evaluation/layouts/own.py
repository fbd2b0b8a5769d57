"""A user's own videos, each with a file of ground truth."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from keepsight.evaluation.layouts import common
from keepsight.evaluation.sequence import Dataset, FileFrames, Sequence
from keepsight.formats.benchmark import NOWHERE, Region, read_regions
from keepsight.formats.native import believed_box
from keepsight.formats.table import BOX_COLUMNS, Table
from keepsight.video import READABLE_SUFFIXES

EXPECTED = "NAME.txt beside a video NAME.mp4"


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    videos = [path for path in common.visible_entries(root) if path.suffix.lower() in READABLE_SUFFIXES]
    if not any(truth_beside(video).is_file() for video in videos):
        return None
    common.refuse_subset(subset)
    stems = [video.stem for video in videos]
    named = {video.stem if stems.count(video.stem) == 1 else video.name: video for video in videos}
    readers = {name: partial(_sequence, name, video, truth_beside(video)) for name, video in named.items()}
    return common.gather(root, "own", readers)


def read_one(source: Path, truth: Path) -> Dataset:
    """A video or a folder of images."""
    if not truth.is_file():
        raise ValueError(f"{source.name} has no ground truth at {truth}; name the file with --truth")
    dataset = Dataset(source.stem, (_sequence(source.stem, source, truth),))
    return common.with_protocol(dataset)


def truth_beside(video: Path) -> Path:
    """NAME.txt, or NAME.csv if only that exists."""
    table = video.with_suffix(".csv")
    return table if table.is_file() and not video.with_suffix(".txt").exists() else video.with_suffix(".txt")


def _sequence(name: str, source: Path, truth: Path) -> Sequence:
    frames = FileFrames(tuple(common.visible_entries(source)) if source.is_dir() else (source,), source)
    sequence = Sequence(name, _read_truth(truth), frames, frames.size)
    for frame in np.flatnonzero(~sequence.visible):
        if (box := sequence.boxes[frame]).any() and not np.isnan(box).all():
            raise ValueError(
                f"{truth} has no proper box for frame {frame}; an absent target is four NaNs or zeros"
            )
    return sequence


def _read_truth(path: Path) -> list[Region]:
    """Bare rows of numbers, or a table with a header, such as the CSV that `track` writes."""
    with path.open("rb") as file:
        if not re.search(rb"(?i)\b(x|left)\b", file.read(10_000)):
            return read_regions(path, boxes_only=True)
    truth: list[Region] = []
    for row in Table(path, BOX_COLUMNS):
        if "frame" in row.cells and row.whole_number("frame") != len(truth):
            raise row.refusal(f"expected frame {len(truth)}: one row for each frame, from 0, of one target")
        truth.append(believed_box(row) or NOWHERE)
    return truth
