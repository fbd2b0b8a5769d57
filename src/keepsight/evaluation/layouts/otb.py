"""OTB: `NAME/img/` beside `NAME/groundtruth_rect.txt`. Pixels count from 1."""

from functools import partial
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.layouts.otb_facts import ATTRIBUTES, FRAME_RANGES, LATE_STARTS, OTB2013
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import read_regions, read_rows

EXPECTED = "NAME/groundtruth_rect.txt (OTB)"
_TARGETS = {attribute: frozenset(names.split()) for attribute, names in ATTRIBUTES.items()}
_NAMES = frozenset().union(*_TARGETS.values())


def read(root: Path, subset: str | None) -> Dataset | None:
    files = _native_files(root) or _bare_files(root)
    if not files:
        return None
    common.refuse_subset(subset, "otb2013")
    if subset is not None:
        files = {name: path for name, path in files.items() if name in OTB2013.split()}
    if not files:
        raise ValueError(f"{root} holds none of the sequences of OTB-2013")
    return common.gather(root, "otb", {name: partial(_sequence, name, path) for name, path in files.items()})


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
    return files if _NAMES & files.keys() else {}


def _sequence(name: str, path: Path) -> Sequence:
    images = common.images_in(path.parent / "img")
    if name in FRAME_RANGES:
        first, last = FRAME_RANGES[name]
        images = [image for image in images if first <= int(image.stem) <= last]
    skipped = LATE_STARTS.get(name, 0)
    attributes = frozenset(attribute for attribute, names in _TARGETS.items() if name in names)
    truth = read_regions(path, origin=1, boxes_only=True)
    return common.from_images(name, truth[skipped:], images[skipped:], attributes=attributes)
