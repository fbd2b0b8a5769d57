"""Recognises a data set by how its folders are laid out."""

from pathlib import Path

from keepsight.evaluation.layouts import common, davis, got10k, lasot, otb, own, uav123, vot
from keepsight.evaluation.sequence import Dataset
from keepsight.files import AnyPath

_LAYOUTS = davis, uav123, got10k, own, otb, lasot, vot  # the most particular first


def load(path: AnyPath, *, subset: str | None = None, truth: AnyPath | None = None) -> Dataset:
    """The data set in a folder, or one video with its `truth` file."""
    root = Path(path).resolve()
    if not root.exists():
        raise ValueError(f"{path} does not exist; expected the folder of a data set, or a video")
    if truth is not None or root.is_file():
        common.refuse_subset(subset)
        return own.read_one(root, own.truth_beside(root) if truth is None else Path(truth))
    for layout in _LAYOUTS:
        if (dataset := layout.read(root, subset)) is not None:
            return dataset  # type: ignore[no-any-return]
    expected = ", ".join(layout.EXPECTED for layout in _LAYOUTS)
    raise ValueError(f"{path} holds no data set that keepsight knows; expected {expected}")
