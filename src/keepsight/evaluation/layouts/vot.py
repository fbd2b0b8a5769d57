"""VOT2016-2018 and sets laid out like them: `NAME/groundtruth.txt`, with images beside it or in `color/`."""

import csv
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from keepsight.evaluation.layouts import absence_facts, common
from keepsight.evaluation.regions import Flags
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import read_regions, read_values

EXPECTED = "NAME/groundtruth.txt (VOT)"
EAO_LENGTHS_2016 = 108, 371
_DROPPED_AFTER_2016 = {
    *("birds2", "car2", "fish4", "gymnastics4", "marching"),
    *("octopus", "pedestrian2", "singer1", "sphere", "tunnel"),
}


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    folders = common.sequence_folders(root / "sequences" if (root / "sequences").is_dir() else root)
    if not any((folder / "groundtruth.txt").is_file() for folder in folders):
        return None
    common.refuse_subset(subset)
    sizes = _sizes(root / "sizes.tsv")
    readers = {folder.name: partial(_sequence, folder, sizes.get(folder.name)) for folder in folders}
    dataset = common.gather(root, "vot", readers)
    if dataset.sequences and all(map(absence_facts.is_clip, dataset)):
        return replace(dataset, recovery_from=absence_facts.RECOVERY_FROM)
    if "2016" in root.name or _DROPPED_AFTER_2016 & readers.keys():
        return replace(dataset, eao_lengths=EAO_LENGTHS_2016)
    return dataset


def _sizes(path: Path) -> dict[str, tuple[int, int]]:
    """Frame sizes, for ground truth that comes without its footage."""
    if not path.is_file():
        return {}
    try:
        rows = csv.DictReader(common.listed(path), delimiter="\t")
        return {row["name"]: (int(row["width"]), int(row["height"])) for row in rows}
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is not a tab-separated table of name, width and height") from None


def _sequence(folder: Path, size: tuple[int, int] | None) -> Sequence:
    truth = read_regions(folder / "groundtruth.txt")
    images = common.images_in(folder / "color") or common.images_in(folder)
    files = sorted([*folder.glob("[!.]*.tag"), *folder.glob("[!.]*.label")])
    tags = {path.stem.replace("_", " "): _tag(path, len(truth)) for path in files}
    return common.from_images(folder.name, truth, images, size=size, tags=tags)


def _tag(path: Path, length: int) -> Flags:
    """A file may end before the sequence does; the rest is untagged."""
    values = np.array(read_values(path)[:length]) > 0
    return np.pad(values, (0, length - len(values)))
