"""Drives trackers through a sequence, and times them."""

import math
import sys
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from keepsight.evaluation.regions import overlap, start_box
from keepsight.evaluation.run import IN_TURN, Run
from keepsight.evaluation.sequence import Sequence
from keepsight.formats.benchmark import DECIMALS, FAILURE, NOWHERE, SKIPPED, START, Region
from keepsight.geometry import Box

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
    """
    outcome = run_in_turn({"": tracker}, sequence, protocol, Repetition(repetition, seed))[""]
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def run_in_turn(
    trackers: Mapping[str, Any], sequence: Sequence, protocol: str, repetition: Repetition, threads: int = 1
) -> dict[str, Run | Exception]:
    """Decode a few frames, let each tracker have them, and so on. One tracker's error stops no other."""
    drivers = {name: _Driver(tracker, sequence, protocol, repetition) for name, tracker in trackers.items()}
    errors: dict[str, Exception] = {}
    with limited_threads(threads):
        for frames in _turns(sequence):
            for name in [name for name in drivers if name not in errors]:
                try:
                    for frame in frames:
                        drivers[name].step(frame)
                except Exception as error:
                    errors[name] = error
            if len(errors) == len(drivers):
                break
    return {name: errors[name] if name in errors else driver.run() for name, driver in drivers.items()}


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Hold BLAS, OpenMP, PyTorch and OpenCV to `count` threads, and put their limits back afterwards."""
    with ExitStack() as restore:
        for module, getter, setter in (
            ("torch", "get_num_threads", "set_num_threads"),
            ("cv2", "getNumThreads", "setNumThreads"),
        ):
            if library := sys.modules.get(module):
                restore.callback(getattr(library, setter), getattr(library, getter)())
                getattr(library, setter)(count)
        with threadpool_limits(count):
            yield


class _Driver:
    """One tracker's way through one sequence, a frame at a time."""

    def __init__(self, tracker: Any, sequence: Sequence, protocol: str, repetition: Repetition) -> None:
        self._tracker, self._truth = tracker, sequence.truth
        self._start_box = partial(repetition.start_box, sequence)
        self._visible = sequence.visible
        self._protocol = protocol
        self._size = sequence.frame_size() if protocol == "resets" else None
        self._next_start: int | None = 0
        self._regions: list[Region] = []
        self._notes: list[tuple[float, bool, float, float]] = []  # confidence, present, seconds, CPU seconds

    def step(self, frame: Any) -> None:
        index = len(self._regions)
        if self._next_start is None:
            self._follow(frame, index)
        elif index >= self._next_start and self._visible[index]:
            box = self._start_box(index)
            _, times = self._timed(self._tracker.init, frame, box)
            self._next_start = None
            self._record(tuple(box) if self._protocol == "one-pass" else START, math.nan, True, times)
        else:
            self._record(SKIPPED, math.nan, False, (math.nan, math.nan))

    def run(self) -> Run:
        confidence, present, seconds, cpu_seconds = np.array(self._notes, np.float64).T
        confident = None if np.isnan(confidence).all() else confidence
        return Run(self._regions, confident, present > 0, seconds, cpu_seconds, IN_TURN)

    def _follow(self, frame: Any, index: int) -> None:
        answer, times = self._timed(self._tracker.update, frame)
        region, confidence, present = _understood(answer)
        if self._size and self._visible[index] and overlap(region, self._truth[index], self._size) <= 0:
            region, self._next_start = FAILURE, index + RESTART_DELAY
        self._record(region, confidence, present, times)

    def _timed(self, method: Any, frame: Any, *arguments: Any) -> tuple[Any, tuple[float, float]]:
        if isinstance(frame, np.ndarray):  # its own copy, in its own colour order, made off the clock
            reverse = getattr(self._tracker, "color", "rgb") == "bgr" and frame.ndim == 3
            frame = np.stack([frame[..., c] for c in (2, 1, 0)], -1) if reverse else np.array(frame)
        cpu, wall = time.process_time(), time.perf_counter()
        answer = method(frame, *arguments)
        return answer, (time.perf_counter() - wall, time.process_time() - cpu)

    def _record(self, region: Region, confidence: float, present: bool, times: tuple[float, float]) -> None:
        self._regions.append(region)
        self._notes.append((confidence, present, *times))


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


def _turns(sequence: Sequence) -> Iterator[list[Any]]:
    if sequence.frames is None:
        raise ValueError(f"{sequence.name} has no frames to run a tracker on")
    turn, count = [], 0
    for count, frame in enumerate(sequence.frames, 1):
        if count > len(sequence):
            break
        turn.append(frame)
        if len(turn) == TURN_FRAMES or len(turn) * getattr(frame, "nbytes", 0) > TURN_BYTES:
            yield turn
            turn = []
    if count != len(sequence):
        raise ValueError(f"{sequence.name} has {len(sequence)} boxes, but another number of frames decode")
    yield turn
