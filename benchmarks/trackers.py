"""Each tracker's `init` and `update` on made-up footage, beside OpenCV's in the same run.

    python benchmarks/trackers.py [--only speed,endurance] [--device D] [--trackers A,B]

KEEPSIGHT_NANO names the folder of Nano's models.
"""

import argparse
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import keepsight
from keepsight.evaluation import Baseline
from keepsight.geometry import Box
from keepsight.trackers import TRACKER_NAMES
from keepsight.trackers.base import update_all
from keepsight.trackers.threads import limited_threads

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import scenes

SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
# Frame size, box side, targets, threads, and whether the target is gone
CASES = [
    ("480p", 40, 1, 1, False),
    ("480p", 400, 1, 1, False),
    ("1080p", 120, 1, 1, False),
    ("4K", 40, 1, 1, False),
    ("4K", 800, 1, 1, False),
    ("1080p", 120, 1, 2, False),
    ("1080p", 120, 10, 1, False),
    ("1080p", 120, 1, 1, True),
    ("4K", 40, 1, 1, True),
]
LOOP = 12  # frames


@cache
def footage(size, side):
    """A loop in which the target circles and rocks, so that no frame is an easy copy of the last."""
    backdrop, target = scenes.ground(0, (854, 480)).resize(size), scenes.sprite(0)
    turns = np.arange(LOOP) * 2 * np.pi / LOOP
    boxes = [
        Box.around(np.divide(size, 2) + side / 8 * np.array([np.cos(t), np.sin(t)]), (side, side))
        for t in turns
    ]
    rocked = [target.rotate(12 * (index % 3), Image.Resampling.BILINEAR) for index in range(LOOP)]
    return (
        [scenes.frame(backdrop, placed) for placed in zip(rocked, boxes, strict=True)],
        boxes[0],
        np.asarray(backdrop),
    )


def milliseconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - began)


def time_case(name, device, size, side, targets, threads, lost):
    frames, box, empty = footage(SIZES[size], side)
    ours = name in TRACKER_NAMES
    trackers = [
        keepsight.create(name, threads=threads, device=device) if ours else Baseline(name)
        for _ in range(targets)
    ]
    update = (lambda f: update_all(trackers, f)) if ours else (lambda f: [t.update(f) for t in trackers])
    with limited_threads(threads):
        trackers[0].init(frames[0], box)  # loads the model
        starts = [milliseconds(tracker.init, frames[0], box) for tracker in trackers]
        count = (200 if name in ("hybrid", "nano") else 60) // min(targets, 3)
        times = [milliseconds(update, empty if lost else frames[index % LOOP]) for index in range(1, count)]
    return np.median(starts), np.median(times), np.percentile(times, 99), np.mean(times)


def speed(device, names):
    print(
        f"| Milliseconds: `init` / median `update` / slowest 1% | {' | '.join(names)} | hybrid against Nano |"
    )
    print("|---" * (len(names) + 2) + "|")
    for case in CASES:
        size, side, targets, threads, lost = case
        notes = [f", {targets} targets"] * (targets > 1) + [", 2 threads"] * (threads > 1) + [", lost"] * lost
        figures = {name: time_case(name, device, *case) for name in names}
        cells = " | ".join("{:.0f} / {:.1f} / {:.1f}".format(*row) for row in figures.values())
        ratio = figures["nano"][3] / figures["hybrid"][3]
        print(f"| {size}, {side} px box{''.join(notes)} | {cells} | {ratio:.2f} x |", flush=True)


def endurance(device, names):
    print("| Resident MB | After a tenth | At the end |\n|---|--:|--:|")
    frames, box, empty = footage((320, 240), 40)
    for name, action, count in [
        ("hybrid", "update", 50_000),
        ("hybrid", "init", 2000),
        ("traca", "update", 10_000),
        ("traca", "init", 100),
        ("stp", "update", 10_000),
        ("stp", "init", 100),
    ]:
        if name not in names:
            continue
        tracker, sizes = keepsight.create(name, device=device), []
        for index in range(count):
            if action == "init" or not index:
                tracker.init(frames[0], box)
            else:
                tracker.update(empty if index % 1000 > 950 else frames[index % LOOP])
            if (index + 1) % (count // 10) == 0:
                sizes.append(psutil.Process().memory_info().rss / 1e6)
        print(f"| {name}, {count:,} x `{action}` | {sizes[0]:.0f} | {sizes[-1]:.0f} |", flush=True)


def main(argv=None):
    parts = {part.__name__: part for part in (endurance, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--trackers", default="hybrid,nano,traca,stp,csrt", help="with the first two")
    arguments = parser.parse_args(argv)
    for name in arguments.only.split(","):
        parts[name](arguments.device, arguments.trackers.split(","))
        print()


if __name__ == "__main__":
    main()
