"""Writing a finished track: as a file format or as a chart."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, groupby, permutations

from keepsight.files import AnyPath
from keepsight.outputs.kinds import PLOT, choose_format
from keepsight.outputs.writing import Destination, Outputs, Written
from keepsight.result import TrackResult
from keepsight.video import AnySource, open_video
from keepsight.video.source import Reader, Video, log
from keepsight.video.tracked import TrackedFrame


def export(
    results: Iterable[TrackResult],
    video: AnySource,
    path: AnyPath,
    format: str | None = None,
    *,
    overwrite: bool = False,
    fps: float | None = None,
) -> Written:
    """Write results in a file format. The file or folder appears only once it is whole.

    Args:
        results: From `track`. A list may be in any order; an iterator must be in frame order.
        video: The file, folder or list of images that was tracked.
        path: Where to write.
        format: A name such as "cvat" or "yolo". By default the suffix of `path` chooses, or else it is CSV.
        overwrite: Whether an output that exists may be replaced.
        fps: The frame rate that was given to `track`. By default it follows from the results' times.

    Returns:
        The number of `frames`, and how many of them a data set `left_out` because a target was lost.

    Raises:
        ValueError: There are no results, they do not fit the video, or writing would lose a file.
        OSError: The system refused, as on a full disk. An earlier output is left as it was.
    """
    written = _write(Destination(choose_format(format, path), path), results, video, overwrite, fps)
    if written.left_out:
        log.warning(
            f"{path} leaves out {written.left_out} of {written.frames} frames, where a target was lost"
        )
    return written


def plot(
    results: Iterable[TrackResult],
    video: AnySource,
    path: AnyPath,
    *,
    overwrite: bool = False,
    fps: float | None = None,
) -> Written:
    """Chart each target's path and confidence. This needs the `plot` extra.

    `path` ends with .png, .svg or .pdf. The other arguments, the result and the errors are `export`'s.
    """
    return _write(Destination(PLOT, path), results, video, overwrite, fps)


def _write(
    destination: Destination,
    results: Iterable[TrackResult],
    source: AnySource,
    overwrite: bool,
    fps: float | None,
) -> Written:
    with ExitStack() as stack:

        def opened(rate: float | None) -> Video:
            video = open_video(source, fps=rate)
            return video if video is source else stack.enter_context(video)

        video = opened(fps)
        Outputs([destination], video, overwrite).outputs[0].check()  # before an iterator is used up
        if isinstance(results, Sequence):
            results = sorted(results, key=lambda result: (result.frame, result.id))
        rest, head = iter(results), []
        for result in rest:
            head.append(result)
            if result.frame > 0:
                break
        if not head:
            raise ValueError(
                "there are no results to write; an iterator can be read only once, so keep a list"
            )
        if fps is None and (rate := _other_rate(head[-1], video)):
            video = opened(rate)
        outputs = stack.enter_context(Outputs([destination], video, overwrite))
        reader = stack.enter_context(closing(Reader(video)))

        def frames() -> Iterator[TrackedFrame]:
            for index, rows in _by_frame(chain(head, rest)):
                video.check_index(index)
                picture = reader.read(index).picture if destination.format.pictures else None
                yield TrackedFrame(index, video.time_of(index), rows, picture)

        outputs.write(frames())
    return outputs.written


def _other_rate(result: TrackResult, video: Video) -> float | None:
    """The frame rate at which `result` was tracked, if its time is not the video's own, even rounded."""
    video.check_index(result.frame)
    pairs = permutations((result.time, video.time_of(result.frame)))
    if result.time <= 0 or any(abs(a - round(b, digits)) < 1e-6 for a, b in pairs for digits in (3, 4, 5, 9)):
        return None
    return float(f"{result.frame / result.time:.12g}") or None


def _by_frame(results: Iterable[TrackResult]) -> Iterator[tuple[int, list[TrackResult]]]:
    """Each frame's results, with none for a frame that is passed over."""
    previous = None
    for index, rows in groupby(results, lambda result: result.frame):
        if previous is not None:
            if index < previous:
                raise ValueError(
                    f"frame {index} comes after frame {previous}; expected results in frame order"
                )
            yield from ((skipped, []) for skipped in range(previous + 1, index))
        yield index, list(rows)
        previous = index
