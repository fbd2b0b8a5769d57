"""Times `keepsight.measure` on a made-up track of animals that run and rest, in processor seconds."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from keepsight.formats.native import COLUMNS, csv_text
from keepsight.formats.tracks import read_track
from keepsight.outputs.measuring import measure

RATE = 30
NOISE = 0.5  # pixels
ZONES = ["nest=circle:700,400,150", "lane=rect:0,500,1920,200", "corner=polygon:1200,0,1920,0,1920,600"]
T = TypeVar("T")


def true_path(frames: int, seed: int) -> np.ndarray:
    """(2, frames): a winding path, along which the animal rests half of the time."""
    rng = np.random.default_rng(seed)
    progress = np.sin(np.arange(frames) / rng.uniform(40, 80)).clip(0).cumsum()
    waves = np.sin(progress / rng.uniform(20, 120, (2, 3, 1)) + rng.uniform(0, 6, (2, 3, 1)))
    return waves.sum(1) * [[300], [160]] + [[960], [540]]


def timed(step: str, work: Callable[[], T]) -> T:
    began = time.process_time()
    result = work()
    print(f"{step:<10}{time.process_time() - began:6.2f} s")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--targets", type=int, default=4)
    arguments = parser.parse_args()
    frames = round(arguments.minutes * 60 * RATE)
    truth = np.array([true_path(frames, seed) for seed in range(arguments.targets)])
    seen = (truth + np.random.default_rng(0).normal(0, NOISE, truth.shape)).round(2)
    rows = (
        (frame, round(frame / RATE, 6), id, "mouse", x, y, 40, 40, 0.9, 1, 0)
        for frame in range(frames)
        for id, (x, y) in enumerate(seen[..., frame])
    )
    print(f"{arguments.targets} targets in {frames} frames, with {len(ZONES)} zones")
    with tempfile.TemporaryDirectory() as folder:
        track = Path(folder, "track.csv")
        track.write_text(csv_text([COLUMNS, *rows]), encoding="utf-8")
        results = timed("read", lambda: list(read_track(track)))
        measured = timed("measure", lambda: measure(results, scale="400px=1m", zones=ZONES))
        timed("write", lambda: measured.write(Path(folder, "measured.csv")))
        timed("plot", lambda: measured.plot(Path(folder, "measured.png")))
    true, raw = (np.linalg.norm(np.diff(paths), axis=1).sum() / 400 for paths in (truth, seen))
    ours = sum(target.summary["distance"] for target in measured.targets)
    print(f"distance: {ours / true - 1:+.1%} from the truth; adding up the steps gives {raw / true - 1:+.1%}")


if __name__ == "__main__":
    main()
