"""OTB: `NAME/img/` beside `NAME/groundtruth_rect.txt`. Pixels count from 1."""

import csv
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.layouts.otb_facts import ATTRIBUTES, FRAME_RANGES, LATE_STARTS, OTB2013
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import read_regions, read_rows

EXPECTED = "NAME/groundtruth_rect.txt (OTB)"


def read(root: Path, subset: str | None, late_starts: Mapping[str, int] = LATE_STARTS) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    files = _native_files(root) or _bare_files(root)
    if not files:
        return None
    common.refuse_subset(subset, "otb2013")
    if subset is not None:
        files = {name: path for name, path in files.items() if name in OTB2013.split()}
    if not files:
        raise ValueError(f"{root} holds none of the sequences of OTB-2013")
    attributes = _attributes(root.resolve())
    readers = {
        name: partial(_sequence, name, path, attributes.get(name, frozenset()), late_starts.get(name, 0))
        for name, path in files.items()
    }
    return common.gather(root, "otb", readers)


def _attributes(root: Path) -> dict[str, frozenset[str]]:
    """The download has no attributes, so they come from a table in or beside it."""
    for folder in (root, root.parent, root.parent / "published"):
        for path in sorted(folder.glob("otb*-attributes.tsv")):
            rows = list(csv.DictReader(common.listed(path), delimiter="\t"))
            if not rows or "sequence" not in rows[0]:
                raise ValueError(
                    f"{path} has no column 'sequence'; expected it beside {', '.join(ATTRIBUTES)}"
                )
            return {
                row["sequence"]: frozenset(name for code, name in ATTRIBUTES.items() if row.get(code) == "1")
                for row in rows
            }
    return {}


def _native_files(root: Path) -> dict[str, Path]:
    folders = common.sequence_folders(root)
    if not any(any(folder.glob("groundtruth_rect*.txt")) for folder in folders):
        return {}
    files = {}
    for folder in folders:
        numbered = sorted(folder.glob("groundtruth_rect.[0-9].txt"))
        for path in numbered:
            name = f"{folder.name}-{path.stem[-1]}"
            if name != "Human4-1" or read_rows(path):  # that file is empty in the download
                files[name] = path
        if not numbered and ((folder / "img").is_dir() or (folder / "groundtruth_rect.txt").exists()):
            files[folder.name] = folder / "groundtruth_rect.txt"
    return files


def _bare_files(root: Path) -> dict[str, Path]:
    """Ground truth without its footage, as `NAME.txt`."""
    files = {path.stem: path for path in sorted(root.glob("[!.]*.txt"))}
    return files if files.keys() & OTB2013.split() else {}


def _sequence(name: str, path: Path, attributes: frozenset[str], skipped: int) -> Sequence:
    images = common.images_in(path.parent / "img")
    if name in FRAME_RANGES:
        first, last = FRAME_RANGES[name]
        images = [image for image in images if first <= int(image.stem) <= last]
    truth = read_regions(path, origin=1, boxes_only=True)
    return common.from_images(name, truth[skipped:], images[skipped:], attributes=attributes)
