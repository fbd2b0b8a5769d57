"""What the readers of all layouts share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from keepsight.evaluation.sequence import Dataset, FileFrames, Sequence
from keepsight.files import natural_key
from keepsight.formats.benchmark import NOWHERE, Region, read_values
from keepsight.video.image_files import image_files

Readers = Mapping[str, Callable[[], Sequence]]  # by sequence name


def gather(root: Path, layout: str, readers: Readers) -> Dataset:
    """Read every sequence. One that cannot be read is recorded as broken."""
    sequences, broken = [], {}
    for name, read in readers.items():
        try:
            sequences.append(read())
        except (ValueError, OSError) as error:
            broken[name] = str(error)
    return with_protocol(Dataset(root.name, tuple(sequences), layout, broken=broken))


def with_protocol(dataset: Dataset) -> Dataset:
    """Where the layout does not name a benchmark, the ground truth shows which protocol is meant."""
    if dataset.layout not in ("vot", "own"):
        return dataset
    if not all(sequence.visible.all() for sequence in dataset):
        return replace(dataset, protocol="long-term")
    polygons = any(len(region) > 4 for sequence in dataset for region in sequence.truth)
    return replace(dataset, protocol="resets") if polygons and dataset.layout == "vot" else dataset


def from_images(name: str, truth: list[Region], paths: Iterable[Path], **details: Any) -> Sequence:
    """A sequence on these files. With none, it can still score result files."""
    frames = FileFrames(tuple(paths))
    if not frames:
        return Sequence(name, truth, **details)
    return Sequence(name, truth, frames, **{**details, "size": frames.size})


def images_in(folder: Path) -> list[Path]:
    """In natural order; none if the folder is missing."""
    return image_files(folder) if folder.is_dir() else []


def visible_entries(folder: Path) -> list[Path]:
    """In natural order, without hidden files such as the `._` twins that macOS leaves."""
    return sorted((path for path in folder.iterdir() if path.name[0] != "."), key=natural_key)


def sequence_folders(root: Path) -> list[Path]:
    """`root` itself if it is one sequence, or else the folders in it and those that its `list.txt` names."""
    if any(root.glob("groundtruth*.txt")):
        return [root]
    if (root / "list.txt").is_file():
        return [root / Path(name).name for name in listed(root / "list.txt")]
    return [path for path in visible_entries(root) if path.is_dir() and _is_sequence(path)]


def listed(path: Path) -> list[str]:
    """The lines of a text file that are not blank."""
    return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def labels(path: Path, length: int) -> list[float]:
    """A file's one number for each of `length` frames. Any other count is a ValueError."""
    values = read_values(path)
    if len(values) != length:
        raise ValueError(f"{path} has {len(values)} labels for {length} boxes")
    return values


def without_target(truth: list[Region], absent: Iterable[float]) -> list[Region]:
    """`truth` with no box in the `absent` frames, but for the one that a tracker starts from."""
    return truth[:1] + [NOWHERE if gone else region for region, gone in zip(truth, absent, strict=True)][1:]


def refuse_subset(subset: str | None, *known: str) -> None:
    """Raise a ValueError if a subset is named and is not a `known` one, in any letter case."""
    if subset is not None and subset.lower() not in map(str.lower, known):
        raise ValueError(f"this data set has no subset {subset!r}; it has {', '.join(known) or 'none'}")


def _is_sequence(folder: Path) -> bool:
    """With footage but no ground truth it is a broken sequence, rather than none."""
    return any(
        path.name.startswith("groundtruth") or path.name in ("img", "color") or path.suffix == ".jpg"
        for path in folder.iterdir()
    )
