"""`keepsight render` in each mode on 1080p H.264, beside FFmpeg re-encoding it with the same settings.

    python benchmarks/render.py [--seconds 10,600] [--rate 30] [--only NAME,...] [--video FILE]

It makes a clip of a textured target on a panning, noisy background, or on the first seconds of `--video`.
It needs `ffmpeg`, and Linux or macOS. This process imports nothing heavy, because a child's peak memory
starts from its parent's.
"""

import argparse
import math
import random
import shutil
import sys
import tempfile
from pathlib import Path

from process import KEEPSIGHT, Run, run

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
MODES = {
    "overlay": [],
    "blur": ["--blur"],
    "pixelate": ["--blur", "pixelate"],
    "follow": ["--follow", "9:16"],
    "stabilize": ["--stabilize"],
}
LOOP = 5  # seconds that are made, and then repeated
TARGET = 200, 260  # pixels
SETTINGS = """
from keepsight.outputs.rendering.pipeline import EDIT_CRF
from keepsight.video.writer import DEFAULT_CRF, ENCODER_OPTIONS
print(DEFAULT_CRF, EDIT_CRF, *(f"-{name} {value}" for name, value in ENCODER_OPTIONS.items()))
"""


def make_loop(path: Path, rate: int, video: Path | None) -> None:
    turn = f"2*PI*t/{LOOP}"
    texture = "color=gray:{}x{},noise=alls=100,scale={}:{},loop=-1:1".format
    picture = (
        "[0:v]scale=1920:1080"
        if video
        else f"{texture(280, 160, 2240, 1280)},crop=1920:1080:160+150*sin({turn})"
    )
    graph = (
        f"{picture},fps={rate}[ground];{texture(20, 26, *TARGET)},fps={rate}[target];"
        f"[ground][target]overlay=860+400*sin({turn}):410+100*cos({turn}),noise=alls=4:allf=t"
    )
    source = ["-stream_loop", -1, "-i", video] if video else []
    coding = "-an", "-preset", "veryfast", "-crf", 21, "-pix_fmt", "yuv420p"
    run(*FFMPEG, *source, "-filter_complex", graph, "-t", LOOP, *coding, path)


def write_track(path: Path, rate: int, seconds: int) -> None:
    """Boxes that jitter by a pixel. The target is lost for half a second in every five."""
    jitter = random.Random(0).gauss
    with path.open("w") as file:
        print("frame,time,id,label,x,y,width,height,confidence,present,keyframe", file=file)
        for frame in range(rate * seconds):
            turn, seen = 2 * math.pi * frame / rate / LOOP, not 1 < frame / rate % LOOP <= 1.5
            box = 860 + 400 * math.sin(turn) + jitter(), 410 + 100 * math.cos(turn) + jitter(), *TARGET
            flags = (0.9, 1, int(frame == 0)) if seen else (0.1, 0, 0)
            print(frame, frame / rate, 0, "", *box, *flags, sep=",", file=file)


def row(seconds: int, name: str, ours: Run, peer: Run) -> str:
    times = [
        (f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}") for a, b in ((ours.wall, peer.wall), (ours.cpu, peer.cpu))
    ]
    cells = seconds, name, *times[0], *times[1], f"{ours.megabytes:.0f}", f"{peer.megabytes:.0f}"
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", default="10,600", help="the clips' lengths (default 10,600)")
    parser.add_argument("--rate", type=int, default=30, help="frames a second (default 30)")
    parser.add_argument("--only", default=",".join(MODES), help=f"some of {','.join(MODES)}")
    parser.add_argument("--video", type=Path, help="footage for the background")
    arguments = parser.parse_args()
    if not shutil.which("ffmpeg"):
        raise SystemExit("this needs ffmpeg")
    lengths = [int(word) for word in arguments.seconds.split(",")]
    if any(seconds % LOOP for seconds in lengths):
        raise SystemExit(f"each length must be a multiple of {LOOP} seconds")
    overlay_crf, edit_crf, *options = run(sys.executable, "-c", SETTINGS).output.split()
    print("| Seconds | Mode | Wall, s | FFmpeg | Ratio | CPU, s | FFmpeg | Ratio | Peak, MB | FFmpeg |")
    print("|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as folder:
        loop, clip, track, out = (Path(folder, name) for name in ("loop.mp4", "in.mp4", "in.csv", "out.mp4"))
        make_loop(loop, arguments.rate, arguments.video)
        for seconds in lengths:
            sound = "-f", "lavfi", "-i", f"sine=duration={seconds}"
            repeats = seconds // LOOP - 1
            run(*FFMPEG, "-stream_loop", repeats, "-i", loop, *sound, "-c:v", "copy", clip)
            write_track(track, arguments.rate, seconds)
            peers: dict[str, Run] = {}
            for name in arguments.only.split(","):
                crf = overlay_crf if name == "overlay" else edit_crf
                if crf not in peers:
                    coding = (
                        "-c:v",
                        "libx264",
                        *options,
                        "-crf",
                        crf,
                        "-c:a",
                        "copy",
                        "-movflags",
                        "faststart",
                    )
                    peers[crf] = run(*FFMPEG, "-i", clip, *coding, out)
                out.unlink()
                ours = run(*KEEPSIGHT, "render", clip, track, "-o", out, *MODES[name])
                print(row(seconds, name, ours, peers[crf]), flush=True)


if __name__ == "__main__":
    main()
