"""For formats that list one target after another, and so can be written only at the end."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from keepsight.formats.text import Write, open_text, visible_part
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.result import NO_BOX
from keepsight.spool import Spool
from keepsight.video.source import Source, Video
from keepsight.video.tracked import TrackedFrame


class Shape(NamedTuple):
    """A target on one frame."""

    box: Box
    mask: Mask | None = None


class Tracks:
    """The visible boxes of each target."""

    def __init__(self, source: Source, masks: bool = False) -> None:
        self.source, self.keeps_masks = source, masks
        self.labels: dict[int, str] = {}  # by id
        self._spool = Spool[tuple[int, Shape]]()
        self._latest = -1

    def add(self, frame: TrackedFrame) -> None:
        """Keep the next frame's visible boxes."""
        self._latest = frame.index
        for result in frame.results:
            if box := visible_part(result, self.source):
                self.labels[result.id] = result.label
                self._spool.append(
                    result.id, (frame.index, Shape(box, result.mask if self.keeps_masks else None))
                )

    def frame_count(self) -> int:
        """The whole video's length, or a stream's so far."""
        return len(self.source) if isinstance(self.source, Video) else self._latest + 1

    def shapes(self, target: int) -> Iterator[tuple[int, Shape]]:
        """Each frame on which the target is visible, with its shape."""
        return self._spool.items(target)

    def close(self) -> None:
        """Discard the boxes."""
        self._spool.close()


def with_continuity(shapes: Iterable[tuple[int, Shape]]) -> Iterator[tuple[int, Shape, bool]]:
    """Each frame and shape, and whether the next frame has a shape too."""
    for row, following in pairwise(chain(shapes, [(-1, Shape(NO_BOX))])):
        yield *row, following[0] == row[0] + 1


@contextmanager
def by_target_writer(
    document: Callable[[Tracks], Iterator[str]], path: Path | None, source: Source, masks: bool = False
) -> Iterator[Write]:
    """Gathers the frames, and writes their `document` when the block ends."""
    with closing(Tracks(source, masks)) as tracks:
        yield tracks.add
        with open_text(path) as write:
            for piece in document(tracks):
                write(piece)
