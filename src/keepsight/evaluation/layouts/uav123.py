"""UAV123, its 10 fps version and UAV20L: `anno/SET/NAME.txt` and `data_seq/SET/VIDEO/`, pixels from 1."""

import re
from functools import partial
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.formats.benchmark import read_regions, read_rows

EXPECTED = "anno/SET/NAME.txt beside data_seq/ (UAV123)"
# A long video is cut into `VIDEO_1`, `VIDEO_2`, ... Each part starts on the last frame of the one before,
# except these, whose first frames are counted from 0 at 30 fps.
_AFTER_A_GAP = {"bird1_2": 774, "bird1_3": 1572, "uav1_3": 2472}


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    sets = {path.name.lower(): path for path in sorted(root.glob("anno/UAV*")) if path.is_dir()}
    if not sets:
        return None
    common.refuse_subset(subset, *sets)
    annotations = sets[(subset or min(sets)).lower()]
    footage = root / "data_seq" / annotations.name.replace("20L", "123")
    files = [path for path in common.visible_entries(annotations) if path.suffix == ".txt"]
    return common.gather(root, "uav123", {path.stem: partial(_sequence, path, footage) for path in files})


def _sequence(path: Path, footage: Path) -> Sequence:
    truth = read_regions(path, origin=1, boxes_only=True)
    video = re.sub(r"_\d+$", "", path.stem)
    images = common.images_in(footage / video)
    if video != path.stem:
        first = _first_frame(path)
        images = images[first : first + len(truth)] if _part(path, +1).exists() else images[first:]
    return common.from_images(path.stem, truth, images)


def _first_frame(path: Path) -> int:
    if path.stem in _AFTER_A_GAP:
        return _AFTER_A_GAP[path.stem] // (3 if "10fps" in path.parent.name else 1)
    if path.stem.endswith("_1"):
        return 0
    before = _part(path, -1)
    return _first_frame(before) + len(read_rows(before)) - 1


def _part(path: Path, step: int) -> Path:
    video, _, number = path.stem.rpartition("_")
    return path.with_stem(f"{video}_{int(number) + step}")
