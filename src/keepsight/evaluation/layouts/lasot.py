"""LaSOT: `CLASS/CLASS-1/img/` beside `groundtruth.txt`, `full_occlusion.txt` and `out_of_view.txt`."""

from functools import partial
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import read_regions

EXPECTED = "CLASS/NAME/out_of_view.txt (LaSOT)"
SPLITS = {"test": "testing_set.txt", "train": "training_set.txt"}
CUT_SHORT = "monkey-17"  # the toolkit keeps only the frames that have a box


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    if any(root.glob("*/*/out_of_view.txt")):
        classes = [path for path in common.visible_entries(root) if path.is_dir()]
        found = [folder for kind in classes for folder in common.sequence_folders(kind)]
    elif any(root.glob("*/out_of_view.txt")) or (root / "out_of_view.txt").is_file():
        found = common.sequence_folders(root)
    else:
        return None
    folders = {folder.name: folder for folder in found}
    splits = [split for split, name in SPLITS.items() if (root / name).is_file()]
    common.refuse_subset(subset, *splits, "all")
    if (split := (subset or [*splits, "all"][0]).lower()) != "all":
        folders = {name: folders.get(name, root / name) for name in common.listed(root / SPLITS[split])}
    return common.gather(root, "lasot", {name: partial(_sequence, path) for name, path in folders.items()})


def _sequence(folder: Path) -> Sequence:
    truth = read_regions(folder / "groundtruth.txt", boxes_only=True)
    for name in ("full_occlusion.txt", "out_of_view.txt"):
        truth = common.without_target(truth, common.labels(folder / name, len(truth)))
    images = common.images_in(folder / "img")
    return common.from_images(folder.name, truth, images[: len(truth) if folder.name == CUT_SHORT else None])
