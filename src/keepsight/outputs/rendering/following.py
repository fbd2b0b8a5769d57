"""Reframing: a window that moves over the picture as a camera operator would."""

from collections.abc import Sequence

import numpy as np

from keepsight.geometry import Box
from keepsight.outputs.rendering.trajectory import Check, Flags, Floats, Trajectory, interpolated
from keepsight.result import TrackResult
from keepsight.video.canvas import Canvas
from keepsight.video.planes import upright_planes
from keepsight.video.source import VideoFrame

SMOOTHING = 0.4  # seconds; movements much quicker than this are followed only as far as they must be
EDGE_MARGIN = 0.2  # the share of the spare room that stays between a target and each edge of the window
MARGIN_SPEED = 0.1  # windows a second by which that margin may change, as when a target is left behind
LEAST_PLAY = 0.01  # windows; the camera does not copy the jitter of a box that only just fits
LONGEST_STEP = 1.0  # target sizes from one frame to the next, beyond which a best guess is not followed
ITERATIONS = 200


class Following:
    """Cuts a moving window from each frame. It lies on whole pixels, so the picture is not resampled.

    Args:
        targets: Their trajectories, each present on some frame. If not all fit, the earlier ones go first.
        frame_size: The picture's width and height.
        size: The window's, in even numbers.

    Attributes:
        checks: The spans in which a target is lost or left out.
    """

    def __init__(
        self, targets: Sequence[Trajectory], frame_size: tuple[int, int], size: tuple[int, int]
    ) -> None:
        self._size, self._start = size, targets[0].frames.start
        self._corners, self.checks = camera_path(targets, frame_size, size)

    def __call__(self, frame: VideoFrame, results: Sequence[TrackResult]) -> Canvas:
        """The window on that frame."""
        x, y = self._corners[frame.index - self._start].round().tolist()
        return Canvas(upright_planes(frame.picture, keep_format=True), Box(x, y, *self._size))


def camera_path(
    targets: Sequence[Trajectory], frame_size: tuple[int, int], size: tuple[int, int]
) -> tuple[Floats, list[Check]]:
    """(frames, 2): the window's left and top, planned over the whole track so that it has no lag."""
    times, window = targets[0].times, np.array(size)
    furthest = np.maximum(frame_size - window, 0)
    lows, highs, checks = _kept_in_view(targets, frame_size, window)
    known = np.isfinite(lows[:, 0])
    lows, highs = lows[known], highs[known]
    aim = interpolated(times, times[known], (lows + highs - window) / 2)
    # What is larger than the window fills it. Otherwise it stays inside, away from the edges.
    spare = np.abs(window - (highs - lows))
    margin = _slowly_changing(EDGE_MARGIN * spare, MARGIN_SPEED * window * times[known, None])
    play = np.full_like(aim, np.inf)
    play[known] = np.maximum(spare / 2 - margin, LEAST_PLAY * window)
    least, most = (aim - play).clip(0, furthest), (aim + play).clip(0, furthest)
    return _smoothest(times, aim.clip(0, furthest), least, most), checks


def _kept_in_view(
    targets: Sequence[Trajectory], frame_size: tuple[int, int], window: Floats
) -> tuple[Floats, Floats, list[Check]]:
    """The top-left and bottom-right corners of the targets that fit. Infinite on frames that have none."""
    times = targets[0].times
    lows, highs = np.full((len(times), 2), np.inf), np.full((len(times), 2), -np.inf)
    checks = []
    for target in targets:
        seen, lost = np.flatnonzero(target.present), target.has_box & ~target.present
        # Between two sightings a straight line stands in, so that the camera does not swerve.
        corners = interpolated(times, times[seen], target.corners[seen].clip(0, frame_size * 2))
        low, high = np.minimum(lows, corners[:, :2]), np.maximum(highs, corners[:, 2:])
        fits = np.isinf(lows[:, 0]) | (high - low <= np.maximum(window, highs - lows)).all(1)
        wanted = target.present.copy()
        wanted[seen[0] : seen[-1]] |= lost[seen[0] : seen[-1]]
        lows[wanted & fits], highs[wanted & fits] = low[wanted & fits], high[wanted & fits]
        checks += target.checks(lost, "lost, so the camera may not show it")
        checks += target.checks(target.present & ~fits, "too far from the other targets to stay in view")
    for target in targets:
        guessed = _trailing_guesses(target) & np.isinf(lows[:, 0])
        lows[guessed], highs[guessed] = np.hsplit(target.corners[guessed].clip(0, frame_size * 2), 2)
    return lows, highs, checks


def _trailing_guesses(target: Trajectory) -> Flags:
    """The best guesses that lead on from the last sighting, or back from the first, without a jump."""
    joined = target.steps <= LONGEST_STEP * target.sizes[1:].max(1)
    joined &= target.has_box[1:] & target.has_box[:-1]
    first, last = np.flatnonzero(target.present)[[0, -1]]
    guessed = np.zeros_like(target.present)
    guessed[last + 1 :] = np.logical_and.accumulate(joined[last:])
    guessed[:first] = np.logical_and.accumulate(joined[:first][::-1])[::-1]
    return guessed


def _slowly_changing(values: Floats, ramp: Floats) -> Floats:
    """The highest values under these that change no faster than `ramp` rises."""
    values = np.minimum.accumulate(values - ramp) + ramp
    return np.minimum.accumulate((values + ramp)[::-1])[::-1] - ramp


def _smoothest(times: Floats, aim: Floats, least: Floats, most: Floats) -> Floats:
    """The path between the bounds that minimises |path - aim|² + SMOOTHING⁴ |acceleration|².

    It is found by ADMM on evenly spaced times. Less the line between its ends, and mirrored, the path is
    periodic, so the smoothing step is a product of spectra.
    """
    count = len(times)
    if count < 3 or times[-1] <= times[0]:
        return aim
    even, period = np.linspace(times[0], times[-1], count, retstep=True)
    line = np.linspace(aim[0], aim[-1], count)
    goal, low, high = ((interpolated(even, times, path) - line).T for path in (aim, least, most))
    stiffness = (SMOOTHING / period) ** 4
    penalty = max(stiffness**0.5, 1)
    gain = 1 / (1 + penalty + stiffness * (2 * np.sin(np.pi * np.fft.rfftfreq(2 * count - 2))) ** 4)
    bounded, dual = goal, np.zeros_like(goal)
    for _ in range(ITERATIONS):
        pull = goal + penalty * (bounded - dual)
        path = np.fft.irfft(np.fft.rfft(np.hstack([pull, -pull[:, -2:0:-1]])) * gain)[:, :count]
        bounded = (path + dual).clip(low, high)
        dual += path - bounded
    return np.asarray(interpolated(times, even, path.T + line).clip(least, most))
