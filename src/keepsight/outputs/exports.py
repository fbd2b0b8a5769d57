"""Writing a finished track: as a file format or as a chart."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from os import PathLike

from keepsight.files import AnyPath
from keepsight.formats.tracks import AnyTrack, Track, as_track, open_track
from keepsight.outputs.clips import Options, Progress, Validation, write_dataset
from keepsight.outputs.kinds import FORMATS, PLOT, choose_format
from keepsight.outputs.writing import Destination, Outputs, Written
from keepsight.result import TrackResult
from keepsight.video import AnySource
from keepsight.video.source import Frames, Reader, Source, Video
from keepsight.video.tracked import TrackedFrame


def export(
    results: AnyTrack,
    video: AnySource | None,
    path: AnyPath | None,
    format: str | None = None,
    *,
    overwrite: bool = False,
    fps: float | None = None,
    every: int = 1,
    classes: Sequence[str] | None = None,
    val: float | None = None,
    progress: Progress | None = None,
) -> Written:
    """Write results, or a saved track, in a file format. The file or folder appears only once it is whole.

    Args:
        results: From `track`, or the path of any file that `read_track` takes. A list may be in any order; an
            iterator must be in frame order.
        video: The file, folder or list of images that was tracked. It may be None for CSV, JSON Lines,
            MOTChallenge and the benchmarks' formats.
        path: Where to write, or None for standard output.
        format: A name such as "cvat" or "yolo". By default the suffix of `path` chooses, or else it is CSV.
        overwrite: Whether an output that exists may be replaced.
        fps: The frame rate that was given to `track`. For results, it follows from their times by default.
        every: For YOLO and COCO, keep one frame in this many.
        classes: For YOLO and COCO, every label in the order of their numbers. By default, in order of name.
        val: For YOLO and COCO, the share of the frames, at the end, that is for validation; 0 for none. By
            default it is 0.2 for YOLO and 0 for COCO.
        progress: Is called after each frame with the frames done and the frames in all. If it raises an
            exception, nothing is written.

    Returns:
        The number of `frames`, and how many of them a data set `left_out` because a target was lost.

    Raises:
        ValueError: The results do not fit the video or the format, or writing would lose a file.
        OSError: The system refused, as on a full disk. An earlier output is left as it was.
    """
    kind = choose_format(format, path)
    if video is None and kind.needs_video:
        raise ValueError(f"the format {kind.title} needs the video that was tracked; name it too")
    if kind.layout and video is not None and path is not None:
        pair = _in_order(results), video
        return write_dataset(
            [pair], path, kind, Options(overwrite, fps, every, classes, val, progress), named=False
        )
    if every != 1 or classes is not None or val is not None:
        raise ValueError(f"every, classes and val are for YOLO and COCO sets, and not for {kind.title}")
    return _write(Destination(kind, path), results, video, overwrite, fps, progress)


def export_dataset(
    clips: Iterable[tuple[AnyTrack, AnySource]],
    path: AnyPath,
    format: str = "yolo",
    *,
    overwrite: bool = False,
    fps: float | None = None,
    every: int = 1,
    classes: Sequence[str] | None = None,
    val: Validation | None = None,
    progress: Progress | None = None,
) -> Written:
    """Write the tracks of many clips as one training set. Each file's name begins with its clip's.

    Args:
        clips: Pairs of a track and its video, as `export` takes them. Tracks of one video share its pictures.
        path: The folder to write.
        format: "yolo", "yolo-seg", "yolo-obb", "coco" or "coco-seg".
        overwrite: Whether an earlier set in the folder may be replaced.
        fps: As for `export`.
        every: Keep one frame in this many.
        classes: Every label, in the order of their numbers. By default, in order of name.
        val: The share of the clips that is for validation (0.2 by default, and 0 for none), or those clips'
            names or paths.
        progress: As for `export`.

    Returns:
        The number of `frames`, how many of them were `left_out` because a target was lost, and how many are
        for `validation`.

    Raises:
        ValueError: As `export` does. Nothing is written unless every track fits its video.
        OSError: As `export` does.
    """
    kind, pairs = choose_format(format, path), [(_in_order(track), video) for track, video in clips]
    if kind.layout is None:
        names = ", ".join(name for name, each in FORMATS.items() if each.layout)
        raise ValueError(f"the format {kind.title} holds one clip; for many, expected one of {names}")
    if not pairs:
        raise ValueError("there are no clips; expected pairs of a track and its video")
    return write_dataset(
        pairs, path, kind, Options(overwrite, fps, every, classes, val, progress), named=True
    )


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


class _NoVideo(Source):
    """Stands in where a format needs nothing of the video."""

    name, size, rate = "the video", (0, 0), 1.0

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        yield from ()


def _write(
    destination: Destination,
    results: AnyTrack,
    video: AnySource | None,
    overwrite: bool,
    fps: float | None,
    progress: Progress | None = None,
) -> Written:
    kind, path = destination
    inputs = [results] if isinstance(results, str | PathLike) else []
    if path is not None:  # before an iterator is used up
        kind.output(
            path, overwrite, [*inputs, *([video] if isinstance(video, str | PathLike) else [])]
        ).check()
    with ExitStack() as stack:
        source: Source
        if video is None:
            track, source = as_track(_in_order(results), fps=fps), _NoVideo()
        else:
            track, source = stack.enter_context(open_track(_in_order(results), video, fps=fps))
        kind.check(track.name, track.has_masks, len(track.labels))
        outputs = stack.enter_context(
            Outputs([destination], source, overwrite, inputs, masks=track.has_masks)
        )
        frames = stack.enter_context(closing(_every_frame(track, source, kind.pictures)))
        outputs.write(frames, lambda _: progress and progress(outputs.written.frames, len(track.frames)))
    return outputs.written


def _in_order(results: AnyTrack) -> AnyTrack:
    def checked(rest: Iterator[TrackResult]) -> Iterator[TrackResult]:
        previous = 0
        for result in rest:
            if 0 <= result.frame < previous:
                raise ValueError(
                    f"frame {result.frame} comes after frame {previous}; expected results in frame order"
                )
            previous = result.frame
            yield result

    return checked(results) if isinstance(results, Iterator) else results


def _every_frame(track: Track, source: Source, pictures: bool) -> Generator[TrackedFrame, None, None]:
    """Also the frames that the track passes over, with no results."""
    with ExitStack() as stack:
        video = source if isinstance(source, Video) else None
        reader = stack.enter_context(closing(Reader(video))) if video and pictures else None
        following = track.frames.start
        for frame in track.by_frame():
            for index in range(following, frame.index + 1):
                results = frame.results if index == frame.index else []
                picture = reader.read(index).picture if reader else None
                yield TrackedFrame(index, video.time_of(index) if video else frame.time, results, picture)
            following = frame.index + 1
