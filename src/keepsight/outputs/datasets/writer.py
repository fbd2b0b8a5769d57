"""YOLO and COCO: folders of frames and their labels, for training a detector."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from PIL import Image

from keepsight.features.picture import Pixels
from keepsight.formats.text import class_names
from keepsight.outputs.datasets.layouts import Contents, Layout
from keepsight.outputs.datasets.samples import (
    VALIDATION_SHARE,
    Clip,
    Sample,
    split_by_clip,
    split_by_time,
    warn_of_untrained,
)
from keepsight.outputs.pictures import save_picture
from keepsight.spool import Spool
from keepsight.video.source import Source, log
from keepsight.video.tracked import TrackedFrame

JPEG_QUALITY = 95


class Samples:
    """Takes frames as they are tracked. Their pictures wait in `folder` until the split is known."""

    def __init__(self, folder: Path, clip: Clip) -> None:
        self._folder, self._clip, self._count = folder, clip, 0

    def __call__(self, frame: TrackedFrame) -> None:
        self._count += 1
        if self._clip.add(frame):
            save_frame(frame.shown.rgb(), self._folder / f"{frame.index}.jpg")

    @property
    def left_out(self) -> int:
        """How many of the frames are no samples."""
        return self._count - len(self._clip.kept)


@contextmanager
def dataset_writer(layout: Layout, folder: Path, source: Source) -> Iterator[Samples]:
    """Writes a set of one clip while it is tracked."""
    waiting = folder / "waiting"
    waiting.mkdir(parents=True)
    with closing(Spool[Sample]()) as spool:
        clip = Clip(spool, source.size, needs_masks=layout.needs_masks)
        yield Samples(waiting, clip)
        contents = arrange([clip], layout)
        layout.write_labels(folder, contents)
    (folder / "images").mkdir(exist_ok=True)
    for picture in list(waiting.iterdir()):
        if (frame := int(picture.stem)) in clip.kept:
            picture.rename(layout.picture(folder, contents, clip, frame))
        else:
            picture.unlink()
    waiting.rmdir()


def save_frame(rgb: Pixels, path: Path) -> None:
    """Save a sample's picture."""
    save_picture(Image.fromarray(rgb), path, quality=JPEG_QUALITY)


def arrange(
    clips: Sequence[Clip],
    layout: Layout,
    classes: Sequence[str] | None = None,
    val: float | Sequence[Clip] | None = None,
) -> Contents:
    """Number the classes and split the samples. `val` is a share, or the clips for validation.

    Raises:
        ValueError: There is no sample, `classes` lacks a label, or nothing is left to train on.
    """
    filled = [clip for clip in clips if clip.kept]
    if not filled:
        raise ValueError("a target was lost on every frame, so a data set would be empty; add a keyframe")
    labels = class_names(label for clip in clips for label in clip.labels)
    if classes is not None and (missing := [label for label in labels if label not in classes]):
        raise ValueError(
            f"the list of classes lacks {', '.join(map(repr, missing))}; it must name every label"
        )
    return Contents(
        filled, labels if classes is None else classes, _validation(filled, layout, val, len(clips))
    )


def _validation(
    clips: Sequence[Clip], layout: Layout, val: float | Sequence[Clip] | None, given: int
) -> dict[Clip, set[int]] | None:
    if val == 0 or (val is None and given == 1 and not layout.always_split):
        return None
    if isinstance(val, Sequence):
        chosen = [clip for clip in clips if clip in val]
        if len(chosen) in (0, len(clips)):
            raise ValueError(
                f"that choice of clips leaves no frame for {'training' if chosen else 'validation'}"
            )
    else:
        share = VALIDATION_SHARE if val is None else val
        if not (chosen := split_by_clip(clips, share, insist=val is not None)):
            if len(clips) > 1:
                log.warning(
                    "each clip has a class that no other shows, so the end of each is for validation; "
                    "to hold out whole clips, add more or give --val"
                )
            return {clip: split_by_time(clip, share) for clip in clips}
    warn_of_untrained(clips, chosen)
    return {clip: clip.kept for clip in chosen}
