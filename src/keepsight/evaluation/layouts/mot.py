"""MOTChallenge: `NAME/img1/` holds a video's images, and `NAME/gt/gt.txt` the boxes of all its targets."""

from collections import defaultdict
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.sequence import Dataset, FileFrames, Scene, Sequence
from keepsight.formats.benchmark import NOWHERE, Region, read_rows

EXPECTED = "NAME/gt/gt.txt (MOTChallenge)"
SPLITS = "train", "val"  # the test split has no ground truth
_TRUTH = "gt/gt.txt"
_MOST_FRAMES = 1_000_000


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, with a sequence for each target, or None if it is laid out otherwise."""
    splits = [split for split in SPLITS if _videos(root / split)]
    if not splits and not _videos(root):
        return None
    common.refuse_subset(subset, *splits)
    sequences, broken = list[Sequence](), {}
    for folder in _videos(root / (subset or splits[0]).lower() if splits else root):
        try:
            sequences += _sequences(folder)
        except (ValueError, OSError) as error:
            broken[folder.name] = str(error)
    return Dataset(root.name, tuple(sequences), "mot", "multi-target", broken)


def _videos(root: Path) -> list[Path]:
    """If any has ground truth, one with only footage is a broken video, rather than none."""
    folders = [root] if (root / _TRUTH).is_file() or not root.is_dir() else common.visible_entries(root)
    if not any((folder / _TRUTH).is_file() for folder in folders):
        return []
    return [folder for folder in folders if (folder / _TRUTH).is_file() or (folder / "img1").is_dir()]


def _sequences(folder: Path) -> list[Sequence]:
    images = tuple(common.images_in(folder / "img1"))
    frames = FileFrames(images) if images else None
    size = frames.size if frames else None
    scene = Scene(folder.name, frames)
    sequences = []
    for target, boxes in sorted(_boxes(folder / _TRUTH, len(images) or _MOST_FRAMES).items()):
        start, stop = min(boxes), max(boxes) + 1
        truth = [boxes.get(frame, NOWHERE) for frame in range(start, stop)]
        own = FileFrames(images[start:stop]) if images else None
        sequences.append(Sequence(f"{folder.name}-{target}", truth, own, size, scene=scene, start=start))
    return sequences


def _boxes(path: Path, frames: int) -> dict[int, dict[int, Region]]:
    """By id and 0-based frame. The file counts frames and pixels from 1, and flags ignored rows with 0."""
    found: defaultdict[int, dict[int, Region]] = defaultdict(dict)
    for number, row in enumerate(read_rows(path), 1):
        if len(row) < 6 or not (row[0].is_integer() and row[1].is_integer()):
            raise ValueError(f"{path} row {number} does not begin with frame, id, x, y, width, height")
        frame, target, (x, y, width, height) = int(row[0]), int(row[1]), row[2:6]
        if not 1 <= frame <= frames:
            raise ValueError(f"{path} row {number} is on frame {frame}; expected 1 to {frames}")
        if row[6:7] == (0,) or not min(width, height) > 0:
            continue
        if frame - 1 in found[target]:
            raise ValueError(f"{path} row {number} is a second box for id {target} on frame {frame}")
        found[target][frame - 1] = x - 1, y - 1, width, height
    if not found:
        raise ValueError(f"{path} has no boxes")
    return found
