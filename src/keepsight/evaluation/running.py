"""Drives trackers through a sequence, and times them."""

import math
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from keepsight.evaluation.regions import overlap, start_box
from keepsight.evaluation.run import IN_TURN, Run
from keepsight.evaluation.sequence import Frames, Sequence
from keepsight.formats.benchmark import DECIMALS, FAILURE, NOWHERE, SKIPPED, START, Region
from keepsight.geometry import Box
from keepsight.mask import Mask
from keepsight.trackers.base import Tracker
from keepsight.trackers.threads import limited_threads
from keepsight.tracking.calls import makes_masks, mask_of
from keepsight.tracking.multi import MultiTracker

RESTART_DELAY = 5  # frames from a failure to the next start
TURN_FRAMES = 50  # long enough to warm the caches, short enough that all trackers meet the same machine
TURN_BYTES = 128_000_000
LARGEST_SHIFT = 0.5  # pixels each way, of a start box in a repetition


class Repetition(NamedTuple):
    """One of several runs on a sequence, which differ only in where the start box lies."""

    number: int = 0  # from 0, which starts on the truth itself
    seed: int = 0

    def start_box(self, sequence: Sequence, frame: int) -> Box:
        """The true box of `frame`, shifted. The shift is the same for every tracker and in every process."""
        box = start_box(sequence.truth[frame])
        if not self.number:
            return box
        random = np.random.default_rng([self.seed, self.number, zlib.crc32(sequence.name.encode()), frame])
        x, y = random.uniform(-LARGEST_SHIFT, LARGEST_SHIFT, 2).tolist()
        return Box(round(box.x + x, DECIMALS), round(box.y + y, DECIMALS), *box.size)


def run_sequence(
    tracker: Any, sequence: Sequence, protocol: str = "one-pass", *, repetition: int = 0, seed: int = 0
) -> Run:
    """Run one tracker on one sequence, in this process and on one thread.

    Args:
        tracker: Anything with `init(frame, box)` and `update(frame)`. Its errors are raised as they are.
        sequence: The frames and their ground truth.
        protocol: `one-pass`, `resets` or `long-term`.
        repetition: From 1 on, the start box is shifted as in that repetition of `evaluate_all`.
        seed: Chooses those shifts.

    Returns:
        Its box, confidence and time on each frame.
    """
    driver = _Driver(tracker, sequence, protocol, Repetition(repetition, seed))
    with limited_threads(1):
        for frames in _turns(sequence.name, sequence.frames):
            for frame in frames:
                driver.step(frame)
    return driver.runs()[0]


def run_in_turn(
    makers: Mapping[str, Callable[[], Any]],
    sequences: tuple[Sequence, ...],
    protocol: str,
    repetition: Repetition,
    threads: int = 1,
) -> dict[str, list[Run] | Exception]:
    """Decode a few frames, let each tracker have them, and so on. One tracker's error stops no other.

    Args:
        makers: What makes each tracker, by its name.
        sequences: One sequence or, under `multi-target`, those of one scene.
        protocol: A key of `PROTOCOLS`.
        repetition: Shifts the start boxes.
        threads: How many each library may use.

    Returns:
        For each name, a run for each sequence, or the error that ended them.
    """
    scene = sequences[0].scene if protocol == "multi-target" else None
    footage = scene or sequences[0]
    drivers: dict[str, _Driver | _SceneDriver] = {}
    errors: dict[str, Exception] = {}
    for name, make in makers.items():
        try:
            if scene:
                drivers[name] = _SceneDriver(make, sequences, repetition)
            else:
                drivers[name] = _Driver(make(), sequences[0], protocol, repetition)
        except Exception as error:
            errors[name] = error
    with limited_threads(threads):
        for frames in _turns(footage.name, footage.frames):
            for name, driver in list(drivers.items()):
                try:
                    for frame in frames:
                        driver.step(frame)
                except Exception as error:
                    errors[name] = error
                    del drivers[name]
            if not drivers:
                break
    return {**errors, **{name: driver.runs() for name, driver in drivers.items()}}


Times = tuple[float, float]  # seconds on the clock, and of the processor


class _Log:
    """What becomes a `Run`."""

    def __init__(self, sequence: Sequence, tracker: Any) -> None:
        self.regions: list[Region] = []
        self._masks: list[Mask | None] = []
        self._mask_size = next(iter(sequence.masks)).frame_size if sequence.masks else None
        self._expects_masks = makes_masks(tracker)
        self._notes: list[tuple[float, bool, float, float]] = []

    def add(
        self, region: Region, confidence: float, present: bool, times: Times, mask: Mask | None = None
    ) -> None:
        mask = mask if present and self._mask_size else None
        if mask and mask.frame_size != self._mask_size:
            raise ValueError(
                f"a mask's frame size is {mask.frame_size}, but the truth's is {self._mask_size}"
            )
        self.regions.append(region)
        self._masks.append(mask)
        self._notes.append((confidence, present, *times))

    def run(self) -> Run:
        confidence, present, seconds, cpu_seconds = np.array(self._notes, np.float64).T
        confident = None if np.isnan(confidence).all() else confidence
        masks = self._masks if self._mask_size and (self._expects_masks or any(self._masks)) else None
        return Run(self.regions, confident, present > 0, seconds, cpu_seconds, IN_TURN, masks)


class _Driver:
    """One tracker's way through one sequence, a frame at a time."""

    def __init__(self, tracker: Any, sequence: Sequence, protocol: str, repetition: Repetition) -> None:
        self._tracker, self._truth = tracker, sequence.truth
        self._start_box = partial(repetition.start_box, sequence)
        self._visible = sequence.visible
        self._protocol = protocol
        self._size = sequence.frame_size() if protocol == "resets" else None
        self._next_start: int | None = 0
        self._log = _Log(sequence, tracker)

    def step(self, frame: Any) -> None:
        index = len(self._log.regions)
        if self._next_start is None:
            self._follow(frame, index)
        elif index >= self._next_start and self._visible[index]:
            box = self._start_box(index)
            _, times = _timed(self._tracker.init, _copy_for(self._tracker, frame), box)
            self._next_start = None
            region = START if self._protocol in ("resets", "long-term") else tuple(box)
            self._log.add(region, math.nan, True, times, mask_of(self._tracker))
        else:
            self._log.add(SKIPPED, math.nan, False, (math.nan, math.nan))

    def runs(self) -> list[Run]:
        return [self._log.run()]

    def _follow(self, frame: Any, index: int) -> None:
        answer, times = _timed(self._tracker.update, _copy_for(self._tracker, frame))
        region, confidence, present = _understood(answer)
        if self._size and self._visible[index] and overlap(region, self._truth[index], self._size) <= 0:
            region, self._next_start = FAILURE, index + RESTART_DELAY
        self._log.add(region, confidence, present, times, mask_of(answer))


class _SceneDriver:
    """One kind of tracker's way through a scene. Ours share a `MultiTracker`; any other kind runs apart."""

    def __init__(
        self, make: Callable[[], Any], sequences: tuple[Sequence, ...], repetition: Repetition
    ) -> None:
        self._sample = make()
        if len(sequences) > 1 and make() is self._sample:
            raise ValueError(
                "each target needs a tracker of its own; give a class or function, not an object"
            )
        self._together = MultiTracker(make) if isinstance(self._sample, Tracker) else None
        self._make, self._repetition = make, repetition
        self._logs = {sequence: _Log(sequence, self._sample) for sequence in sequences}
        self._running: dict[Sequence, Any] = {}  # an id in the MultiTracker, or a tracker
        self._index = 0

    def step(self, frame: Any) -> None:
        for sequence, (answer, times) in zip(self._running, self._updates(frame), strict=True):
            self._logs[sequence].add(*_understood(answer), times, mask_of(answer))
        for sequence, log in self._logs.items():
            if sequence.start == self._index:
                box = self._repetition.start_box(sequence, 0)
                log.add(tuple(box), math.nan, True, self._start(sequence, frame, box))
            if sequence.start + len(sequence) == self._index + 1:
                ended = self._running.pop(sequence)
                if self._together is not None:
                    self._together.remove(ended)
        self._index += 1

    def runs(self) -> list[Run]:
        return [log.run() for log in self._logs.values()]

    def _start(self, sequence: Sequence, frame: Any, box: Box) -> Times:
        frame = _copy_for(self._sample, frame)
        if self._together is not None:
            self._running[sequence], times = _timed(self._together.add, frame, box)
            return times
        self._running[sequence] = self._make()
        return _timed(self._running[sequence].init, frame, box)[1]

    def _updates(self, frame: Any) -> list[tuple[Any, Times]]:
        """Targets that are updated in one call share its time equally."""
        if self._together is None or not self._running:
            return [_timed(each.update, _copy_for(each, frame)) for each in self._running.values()]
        results, (seconds, cpu_seconds) = _timed(self._together.update, _copy_for(self._sample, frame))
        share = seconds / len(results), cpu_seconds / len(results)
        return [(results[target], share) for target in self._running.values()]


def _copy_for(tracker: Any, frame: Any) -> Any:
    """Its own copy, in its own colour order."""
    if not isinstance(frame, np.ndarray):
        return frame
    reverse = getattr(tracker, "color", "rgb") == "bgr" and frame.ndim == 3
    return np.stack([frame[..., c] for c in (2, 1, 0)], -1) if reverse else np.array(frame)


def _timed(method: Any, *arguments: Any) -> tuple[Any, Times]:
    cpu, wall = time.process_time(), time.perf_counter()
    answer = method(*arguments)
    return answer, (time.perf_counter() - wall, time.process_time() - cpu)


def _understood(answer: Any) -> tuple[Region, float, bool]:
    """Box, confidence and presence from a `Result`, a box, OpenCV's `(ok, box)` or None."""
    present = getattr(answer, "present", answer is not None)
    box = getattr(answer, "box", answer)
    if isinstance(box, tuple) and len(box) == 2:
        present, box = box
    try:
        x, y, width, height = (round(float(value), DECIMALS) for value in (NOWHERE if box is None else box))
    except (TypeError, ValueError):
        raise ValueError(
            f"update returned {answer!r:.80}; expected a Result, (x, y, width, height), (ok, box) or None"
        ) from None
    found = bool(present) and math.isfinite(x + y + width + height) and min(width, height) > 0
    return (x, y, width, height), float(getattr(answer, "confidence", math.nan)), found


def _turns(name: str, frames: Frames | None) -> Iterator[list[Any]]:
    if frames is None:
        raise ValueError(f"{name} has no frames to run a tracker on")
    turn, count = [], 0
    for count, frame in enumerate(frames, 1):
        if count > len(frames):
            break
        turn.append(frame)
        if len(turn) == TURN_FRAMES or len(turn) * getattr(frame, "nbytes", 0) > TURN_BYTES:
            yield turn
            turn = []
    if count != len(frames):
        raise ValueError(f"{name} has {len(frames)} boxes, but another number of frames decode")
    yield turn
