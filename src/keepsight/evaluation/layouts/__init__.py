"""Recognises a data set by how its folders are laid out."""

from keepsight.evaluation.layouts import common, davis, got10k, lasot, mot, otb, own, uav123, vot
from keepsight.evaluation.sequence import Dataset
from keepsight.files import AnyPath, expand, resolve

_LAYOUTS = davis, mot, uav123, got10k, own, otb, lasot, vot  # the most particular first


def load(path: AnyPath, *, subset: str | None = None, truth: AnyPath | None = None) -> Dataset:
    """Read a data set's ground truth, and find its frames.

    Args:
        path: The folder of a data set or of one of its sequences, or one video or folder of images.
        subset: A part that the data set names, such as `otb2013`, `val` or `uav20l`.
        truth: The ground truth of one video or folder of images. The default lies beside the video.

    Returns:
        The data set, with the protocol that its layout implies. Unreadable sequences are in its `broken`.

    Raises:
        ValueError: If the layout or the subset is unknown.
    """
    root = resolve(path)
    if not root.exists():
        raise ValueError(f"{path} does not exist; expected the folder of a data set, or a video")
    if truth is not None or root.is_file():
        common.refuse_subset(subset)
        return own.read_one(root, own.truth_beside(root) if truth is None else expand(truth))
    for layout in _LAYOUTS:
        if (dataset := layout.read(root, subset)) is not None:
            return dataset  # type: ignore[no-any-return]
    expected = ", ".join(layout.EXPECTED for layout in _LAYOUTS)
    raise ValueError(f"{path} holds no data set that keepsight knows; expected {expected}")
