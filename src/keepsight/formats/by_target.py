"""For formats that list one target after another, and so can be written only at the end."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from keepsight.formats.text import Write, open_text, visible_part
from keepsight.geometry import Box
from keepsight.spool import Spool
from keepsight.video.source import Source, Video
from keepsight.video.tracked import TrackedFrame


class Tracks:
    """The visible boxes of each target."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.labels: dict[int, str] = {}  # by id
        self._spool = Spool[tuple[int, float, Box]]()
        self._latest = -1, 0.0

    def add(self, frame: TrackedFrame) -> None:
        self._latest = frame.index, frame.time
        for result in frame.results:
            if box := visible_part(result, self.source):
                self._spool.append(result.id, (frame.index, frame.time, box))
                self.labels[result.id] = result.label

    def extent(self) -> tuple[int, float]:
        """The whole video's length in frames and in seconds."""
        last, time = self._latest
        if isinstance(self.source, Video):
            last = len(self.source) - 1
            time = self.source.time_of(last)
        return last + 1, time + 1 / self.source.rate

    def boxes(self, target: int) -> Iterator[tuple[int, float, Box, bool]]:
        """Frame, time, box, and whether the next frame has a box too."""
        rows = self._spool.items(target)
        row = next(rows, None)
        while row is not None:
            following = next(rows, None)
            yield *row, following is not None and following[0] == row[0] + 1
            row = following

    def close(self) -> None:
        self._spool.close()


@contextmanager
def by_target_writer(
    document: Callable[[Tracks], Iterator[str]], path: Path | None, source: Source
) -> Iterator[Write]:
    """An interrupted run still leaves a whole document, of the frames so far."""
    with open_text(path) as write, closing(Tracks(source)) as tracks:
        try:
            yield tracks.add
        finally:
            for piece in document(tracks):
                write(piece)
