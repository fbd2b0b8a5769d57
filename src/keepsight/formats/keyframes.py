"""Keyframe files: CSV with the columns of a track, of which only the frame and the box are needed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice

from keepsight.files import AnyPath, write_text
from keepsight.formats.inputs import Input
from keepsight.formats.native import believed_box, csv_text, rows_with_ids
from keepsight.formats.table import BOX_COLUMNS
from keepsight.formats.tracks import Track, check_track, given_results
from keepsight.result import MOST_KEYFRAMES, Keyframe
from keepsight.video import AnySource, open_source
from keepsight.video.source import Source, Video

KEYFRAME_COLUMNS = ("frame", "id", "label", *BOX_COLUMNS, "present")


def read_keyframes(path: AnyPath, video: AnySource | None = None) -> list[Keyframe]:
    """Read the boxes that a user gave: in a keyframe file, in a track, or in a labelling tool.

    Args:
        path: A CSV or JSON Lines file, or an export from CVAT, MOTChallenge or Label Studio; or "-" for
            standard input. Boxes that a tracker gave or that a tool interpolated are passed over.
        video: The video that they are on. Label Studio's percentages need it, and so does a video that is
            mirrored or has pixels that are not square. Another tool's file is checked against it.

    Returns:
        The keyframes: in the file's order for CSV.

    Raises:
        ValueError: A row or a column is wrong or unclear. The message names it.
        OSError: The file cannot be opened.
    """
    file = Input(path).unpacked()
    with ExitStack() as stack:
        if file.format == "csv":
            found = _rows(file, given_only=True)
        elif video is None or isinstance(video, Source):
            found = _drawn(file, video)
        else:
            found = _drawn(file, stack.enter_context(open_source(video)))
        keyframes = list(islice(found, MOST_KEYFRAMES + 1))
    if len(keyframes) > MOST_KEYFRAMES:
        raise ValueError(f"{file} is over the limit of {MOST_KEYFRAMES} keyframes; split the job")
    return keyframes


def read_boxes(path: AnyPath) -> list[Keyframe]:
    """Every box of a CSV track or keyframe file that is to be believed, whether a user or a tracker gave it.

    Lost and absent rows are passed over. The errors are those of `read_keyframes`.
    """
    return [keyframe for keyframe in _rows(Input(path), given_only=False) if keyframe.box]


def write_keyframes(path: AnyPath, keyframes: Iterable[Keyframe]) -> None:
    """Make or replace a keyframe file, in one step. Its boxes read back exactly.

    Raises:
        ValueError: `path` is a folder or is read-only, or another run is writing it.
    """
    write_text(path, keyframes_text(keyframes))


def keyframes_text(keyframes: Iterable[Keyframe]) -> str:
    """The contents of a keyframe file."""
    rows: list[Sequence[float | str | None]] = [
        (k.frame, k.id, k.label, *(k.box or [None] * 4), k.box is not None)
        for k in sorted(keyframes, key=lambda keyframe: (keyframe.frame, keyframe.id))
    ]
    return csv_text([KEYFRAME_COLUMNS, *rows])


def _rows(file: Input, given_only: bool) -> Iterator[Keyframe]:
    for row, target in rows_with_ids(file, given_only):
        box = believed_box(row)
        if box is None and row.flag("present"):
            raise row.refusal("the box is empty; fill it in, or set present to 0 to mark the target absent")
        yield Keyframe(row.whole_number("frame"), box, target, row.text("label"))


def _drawn(file: Input, source: Source | None) -> Iterator[Keyframe]:
    results = given_results(file, source)
    if isinstance(source, Video):
        results = Track(results, str(file), saved=True)
        check_track(results, source)
    for result in results:
        # A tool may leave a sliver at the picture's edge, which cannot be tracked.
        inside = result.box.clipped(source.size) if source else result.box
        if not result.present or (inside.area > 0 and min(result.box.size) >= 1):
            yield Keyframe(result.frame, result.box if result.present else None, result.id, result.label)
