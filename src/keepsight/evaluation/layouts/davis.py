"""DAVIS 2016 and 2017: `Annotations/480p/NAME/` has a mask for each image in `JPEGImages/480p/NAME/`.

A target's box is the bounds of its mask. Masks of 0 and 255 mark one target. Indexed masks number their
targets from 1, and keep 255 for pixels that belong to none, which count as background.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from keepsight.evaluation.layouts import common
from keepsight.evaluation.mask_files import EVERYTHING, MaskImages, Target, read_labels
from keepsight.evaluation.sequence import Dataset, FileFrames, Scene, Sequence
from keepsight.formats.benchmark import NOWHERE, Region

EXPECTED = "Annotations/480p/NAME/ beside JPEGImages/ (DAVIS)"
RESOLUTIONS = "480p", "1080p", "Full-Resolution"
VOID = 255


def read(root: Path, subset: str | None) -> Dataset | None:
    """The data set in `root`, or None if it is laid out otherwise."""
    resolution = next((name for name in RESOLUTIONS if (root / "Annotations" / name).is_dir()), None)
    if resolution is None:
        return None
    masks, images = root / "Annotations" / resolution, root / "JPEGImages" / resolution
    splits = _splits(root / "ImageSets", resolution)
    common.refuse_subset(subset, *splits, "all")
    split = (subset or ("val" if "val" in splits else [*splits, "all"][0])).lower()
    if split == "all":
        videos = [path.name for path in common.visible_entries(masks) if path.is_dir()]
    else:
        videos = _videos(splits[split])
    readers: dict[str, Callable[[], Sequence]] = {}
    for video in videos:
        readers |= _readers(masks / video, images / video, merged=split.startswith("2016-"))
    return common.gather(root, "davis", readers)


def _splits(lists: Path, resolution: str) -> dict[str, Path]:
    """The 2017 download also lists the videos of 2016, when each had one target."""
    own = [*sorted(lists.glob(f"{resolution}/[!.]*.txt")), *sorted(lists.glob("2017/[!.]*.txt"))]
    older = {f"2016-{path.stem.lower()}": path for path in sorted(lists.glob("2016/[!.]*.txt"))}
    return {path.stem.lower(): path for path in own} | older


def _videos(listing: Path) -> list[str]:
    """A line is a video's name or, in the 2016 download, the paths of one image and its mask."""
    lines = common.listed(listing)
    return list(dict.fromkeys(Path(line.split()[0]).parent.name or line for line in lines))


def _readers(masks: Path, images: Path, merged: bool) -> common.Readers:
    """One for each target of the first frame. They share one reading of the masks."""
    try:
        targets = _targets(masks, merged)
    except ValueError as error:
        return {masks.name: partial(_refuse, error)}
    truths = cache(partial(_truths, masks, targets))

    def sequence(name: str, target: Target) -> Sequence:
        truth, paths = truths()[target], common.images_in(images)
        files = tuple(_mask_files(masks))
        if len(truth) == 1:  # the test splits give the first mask only
            truth = truth + [NOWHERE] * (len(paths) - 1)
        return common.from_images(
            name,
            truth,
            paths,
            size=read_labels(files[0]).size,
            masks=MaskImages(files, target) if len(files) > 1 else None,
            scene=Scene(masks.name, FileFrames(tuple(paths)) or None) if len(targets) > 1 else None,
        )

    names = {masks.name if len(targets) == 1 else f"{masks.name}-{min(each)}": each for each in targets}
    return {name: partial(sequence, name, target) for name, target in names.items()}


def _refuse(error: ValueError) -> Sequence:
    raise error


def _targets(masks: Path, merged: bool) -> list[Target]:
    first = read_labels(_mask_files(masks)[0])
    values = [value for value, count in enumerate(first.histogram()) if count and value]
    numbers = [value for value in values if value != VOID]
    if not numbers or (first.mode == "L" and VOID in values):
        return [EVERYTHING]
    return [frozenset(numbers)] if merged else [frozenset([number]) for number in numbers]


def _truths(masks: Path, targets: list[Target]) -> dict[Target, list[Region]]:
    truths: dict[Target, list[Region]] = {target: [] for target in targets}
    tables = {target: [value in target for value in range(256)] for target in targets}
    size = None
    for path in _mask_files(masks):
        mask = read_labels(path)
        if mask.size != (size := size or mask.size):
            raise ValueError("{} is {} x {}, but the first mask is {} x {}".format(path, *mask.size, *size))
        for target, table in tables.items():
            left, top, right, bottom = mask.point(table).getbbox() or NOWHERE
            truths[target].append((float(left), float(top), float(right - left), float(bottom - top)))
    return truths


def _mask_files(folder: Path) -> list[Path]:
    if not (paths := common.images_in(folder)):
        raise ValueError(f"{folder} holds no masks; expected a PNG for each frame")
    return paths
