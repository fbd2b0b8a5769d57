"""`keepsight export` on a short and a long 1080p H.264 clip, beside FFmpeg saving the same frames.

    python benchmarks/export.py [--seconds 10,600] [--every 30] [--only NAME,...]

It needs `ffmpeg`, and Linux or macOS. This process imports nothing heavy, because a child's peak memory
starts from its parent's.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from process import KEEPSIGHT, row, run

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
RATE, LOOP = 30, 5  # frames a second; seconds that are encoded, and then repeated
# By name: the track that is read, and the format. A case may read what an earlier one wrote.
CASES = {
    "cvat": ("boxes.csv", "cvat"),
    "from-cvat": ("cvat.out", "csv"),
    "masks-jsonl": ("masks.csv", "jsonl"),
    "yolo": ("boxes.csv", "yolo"),
    "yolo-seg": ("masks.csv", "yolo-seg"),
}
TRACKS = """
import sys
import numpy as np
from keepsight import Mask, TrackResult, export
folder, count, rate = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
y, x = np.indices((400, 300))
oval = np.hypot(x / 150 - 1, y / 200 - 1) < 1
masks = [Mask.from_array(oval, (500 + 5 * n, 300), (1920, 1080)).with_angle(0.0) for n in range(150)]
for name in "boxes", "masks":
    placed = ((n, masks[n % 150]) for n in range(count))
    rows = (TrackResult(m.box, 1, True, n, n / rate, mask=m if name == "masks" else None) for n, m in placed)
    export(rows, None, f"{folder}/{name}.csv")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", default="10,600", help="the clips' lengths (default 10,600)")
    parser.add_argument("--every", type=int, default=30, help="data sets keep one frame in this many")
    parser.add_argument("--only", default=",".join([*CASES, "ffmpeg"]), help="some of %(default)s")
    arguments = parser.parse_args()
    wanted = arguments.only.split(",")
    print("| Case | Seconds | Processor seconds | Peak MB | Clip |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        loop = Path(temporary, "loop.mp4")
        pattern = "-f", "lavfi", "-i", f"testsrc2=1920x1080:{RATE}"
        run(*FFMPEG, *pattern, "-t", LOOP, "-preset", "veryfast", "-pix_fmt", "yuv420p", loop)
        for seconds in map(int, arguments.seconds.split(",")):
            folder = Path(tempfile.mkdtemp(dir=temporary))
            video, remark = folder / "clip.mp4", f"{seconds} s"
            run(*FFMPEG, "-stream_loop", seconds // LOOP, "-i", loop, "-t", seconds, "-c", "copy", video)
            run(sys.executable, "-c", TRACKS, folder, RATE * seconds, RATE)
            for name, (track, format) in CASES.items():
                if name in wanted or (name == "cvat" and "from-cvat" in wanted):
                    every = ["--every", arguments.every] if format.startswith("yolo") else []
                    words = video, folder / track, "--format", format, "-o", folder / f"{name}.out", *every
                    print(row(name, run(*KEEPSIGHT, "export", *words), remark), flush=True)
            if "ffmpeg" in wanted:
                chosen = "-vf", f"select=not(mod(n\\,{arguments.every}))", "-fps_mode", "passthrough"
                peer = run(*FFMPEG, "-i", video, *chosen, "-q:v", 2, folder / "%06d.jpg")
                print(row("ffmpeg", peer, remark), flush=True)


if __name__ == "__main__":
    main()
