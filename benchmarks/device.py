"""What the host does for each target when the default tracker runs in PyTorch, and how often it waits.

    python benchmarks/device.py VIDEO [--device torch-cpu] [--targets 1,100] [--frames 60]

The targets are a grid of boxes over the first frame. Host time is an update's processor time, less that of
the batched calls that cut the crops, run the networks and pick the peaks. A wait is a transfer to the host.
"""

import argparse
import math
import time
from itertools import islice

import torch

import keepsight
from keepsight.features import torch_engine
from keepsight.trackers.threads import limited_threads
from keepsight.video import open_video


class Meter:
    """Wraps functions, to count their calls and add up their processor time."""

    calls = 0
    seconds = 0.0

    def around(self, function):
        def metered(*arguments):
            began = time.thread_time()
            result = function(*arguments)
            self.calls, self.seconds = self.calls + 1, self.seconds + time.thread_time() - began
            return result

        return metered


DEVICE_WORK, WAITS = Meter(), Meter()
torch_engine.TorchNetwork._run = DEVICE_WORK.around(torch_engine.TorchNetwork._run)
torch_engine.cut_crops = DEVICE_WORK.around(torch_engine.cut_crops)
torch.Tensor.cpu = WAITS.around(torch.Tensor.cpu)


def grid(count, width, height):
    across = math.ceil(math.sqrt(count))
    step = width / across, height / across
    side = min(0.7 * min(step), height / 6)
    places = (divmod(index, across) for index in range(count))
    return [((x + 0.5) * step[0] - side / 2, (y + 0.5) * step[1] - side / 2, side, side) for y, x in places]


def measure(frames, count, device):
    """Each update's waits, host seconds and whole seconds."""
    trackers = keepsight.MultiTracker(device=device)
    for box in grid(count, *frames[0].shape[1::-1]):
        trackers.add(frames[0], box)
    for frame in frames[1:]:
        DEVICE_WORK.seconds = WAITS.seconds = WAITS.calls = 0
        began, wall = time.thread_time(), time.perf_counter()
        trackers.update(frame)
        host = time.thread_time() - began - DEVICE_WORK.seconds - WAITS.seconds
        yield WAITS.calls, host, time.perf_counter() - wall


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video")
    parser.add_argument("--device", default="torch-cpu")
    parser.add_argument("--targets", default="1,100")
    parser.add_argument("--frames", type=int, default=60)
    arguments = parser.parse_args()
    with open_video(arguments.video) as video:
        frames = [frame.picture.rgb() for frame in islice(video.frames(), arguments.frames)]
    print("| Targets | Waits a frame: mean / most | Host ms a target | Target-frames a second |")
    print("|--:|--:|--:|--:|")
    for count in map(int, arguments.targets.split(",")):
        with limited_threads(1):
            waits, host, wall = torch.tensor(list(measure(frames, count, arguments.device))).T
        cells = f"{waits.mean():.1f} / {waits.max():.0f}", f"{1000 * host.mean() / count:.2f}"
        print(f"| {count} | {' | '.join(cells)} | {count / wall.mean():.0f} |", flush=True)


if __name__ == "__main__":
    main()
