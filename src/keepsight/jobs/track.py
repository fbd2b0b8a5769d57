"""`keepsight.track`: from a video and a box to a stream of results."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from typing import Any

from keepsight.files import AnyPath
from keepsight.formats.typed import Moment
from keepsight.jobs.plan import AnyBox, Plan, Request
from keepsight.result import Keyframe, TrackResult
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.tracking.spec import AnyTracker, TrackerSpec
from keepsight.video import DEFAULT_TIMEOUT, AnySource, open_source


def track(
    video: AnySource,
    box: AnyBox | Iterable[AnyBox] | None = None,
    *,
    at: Moment | None = None,
    label: str | Sequence[str] = (),
    keyframes: AnyPath | Iterable[Keyframe] | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    smooth: int = 0,
    masks: bool = False,
    fps: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    color: str = "rgb",
    tracker: AnyTracker = DEFAULT_TRACKER,
    **options: Any,
) -> Generator[TrackResult, None, None]:
    """Follow one or several objects through a video.

    Args:
        video: A file, a folder of images, a URL, a camera's number, or any iterable of images.
        box: x, y, width and height in pixels of the picture as a player shows it; or a list of such boxes.
        at: The frame that the boxes are on, from which they are tracked both ways. By default, `start`.
        label: One name for all the boxes, or one for each.
        keyframes: Boxes on any frames: a keyframe file, or `Keyframe`s.
        start: The first frame to report. Like `at` and `end`, it is a number from 0, a time such as "4.5s" or
            "1:04", or a `timedelta`.
        end: The last frame to report.
        smooth: How many frames on each side to fit each box to, up to 30.
        masks: Whether each present result has a `mask`. The tracker must be one that makes them.
        fps: Frames a second. It replaces a video's own times; images come 30 a second without it.
        timeout: Seconds after which a silent stream is an error.
        color: The channel order of arrays, "rgb" or "bgr".
        tracker: A tracker's name, or a function that makes one.
        **options: For `keepsight.create`, or for that function.

    Returns:
        A generator of results in order of frame and id, which tracks as it is read. Close it to stop early.

    Raises:
        ValueError: An argument is wrong or does not fit the video. This is raised by the call itself.
    """
    spec = TrackerSpec.of(tracker, masks=masks, **options)
    spec()
    with ExitStack() as opened:
        source = opened.enter_context(open_source(video, fps=fps, color=color, timeout=timeout))
        labels = [label] if isinstance(label, str) else label
        plan = Plan.make(source, Request(_boxes(box), labels, keyframes, at, start, end, smooth))
        opened.pop_all()

    def results() -> Generator[TrackResult, None, None]:
        with source, closing(plan.frames(spec)) as frames:
            for frame in frames:
                yield from frame.results

    return results()


def _boxes(box: Any) -> list[Any]:
    if box is None or isinstance(box, str) or not isinstance(box, Iterable):
        return [] if box is None else [box]
    items = list(box)
    several = all(isinstance(item, Iterable) and getattr(item, "ndim", 1) for item in items)
    return items if several else [items]
