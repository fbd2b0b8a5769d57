"""GOT-10k: `val/NAME/` holds the images, `groundtruth.txt` and `cover.label`."""

from functools import partial
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import NOWHERE, read_regions

EXPECTED = "val/NAME/cover.label (GOT-10k)"
SPLITS = "val", "train", "test"


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    splits = [split for split in SPLITS if (root / split / "list.txt").is_file()]
    if splits:
        common.refuse_subset(subset, *splits)
    folders = common.sequence_folders(root / (subset or splits[0]).lower() if splits else root)
    if not any((folder / "cover.label").is_file() or folder.name[:7] == "GOT-10k" for folder in folders):
        return None
    if not splits:
        common.refuse_subset(subset)
    return common.gather(root, "got10k", {folder.name: partial(_sequence, folder) for folder in folders})


def _sequence(folder: Path) -> Sequence:
    truth = read_regions(folder / "groundtruth.txt", boxes_only=True)
    images = common.images_in(folder)
    if len(truth) == 1:  # the test split gives the first box only
        truth += [NOWHERE] * (len(images) - 1)
    else:
        covered = [not level for level in common.labels(folder / "cover.label", len(truth))]
        truth = common.without_target(truth, covered)
    return common.from_images(folder.name, truth, images)
