"""What masks cost: `update` with and without them, taking turns on the same frames.

python benchmarks/masks.py DATASET [--every N]
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import keepsight
from keepsight.evaluation import load

PRESETS = "default", "accurate"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--every", type=int, default=2, help="use one sequence in this many (default 2)")
    arguments = parser.parse_args()
    trackers = {
        (name, on): keepsight.create(preset=name, masks=on) for name in PRESETS for on in (False, True)
    }
    seconds, count = Counter(), 0
    for sequence in list(load(arguments.dataset))[:: arguments.every]:
        first, *later = sequence.frames
        count += len(later)
        for key, tracker in trackers.items():
            tracker.init(first, sequence.boxes[0])
            began = time.perf_counter()
            for frame in later:
                tracker.update(frame)
            seconds[key] += time.perf_counter() - began
    print("| Preset | ms without masks | ms with | Speed with, against without |\n|---|--:|--:|--:|")
    for name in PRESETS:
        plain, masked = (1000 * seconds[name, on] / count for on in (False, True))
        print(f"| `{name}` | {plain:.1f} | {masked:.1f} | {plain / masked:.2f} x |")


if __name__ == "__main__":
    main()
