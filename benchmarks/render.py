"""`keepsight render` in each mode on 1080p H.264, beside FFmpeg re-encoding it with the same settings.

    python benchmarks/render.py [--seconds 10,600] [--rate 30] [--only NAME,...] [--video FILE]

It makes a clip of a textured target on a panning, noisy background, or on the first seconds of `--video`.
It needs `ffmpeg`, and Linux or macOS. This process imports nothing heavy, because a child's peak memory
starts from its parent's.
"""

import argparse
import math
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

from process import KEEPSIGHT, Run, compile_package, run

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
from keepsight.video.writer import EDIT_CODING, OVERLAY_CODING
for coding in OVERLAY_CODING, EDIT_CODING:
    print(*(f"-{name} {value}" for name, value in coding.items()))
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


def x264_settings(path: Path) -> dict[bytes, bytes]:
    """As x264 records them in the stream, but for the numbers of threads."""
    with path.open("rb") as file:
        line = re.search(rb"x264 - core .*? options: ([^\0]*)", file.read(2**22))[1]
    return {name: value for name, value in re.findall(rb"(\w+)=(\S+)", line) if b"threads" not in name}


def row(seconds: int, name: str, ours: Run, peer: Run, growth: float) -> str:
    times = [
        (f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}") for a, b in ((ours.wall, peer.wall), (ours.cpu, peer.cpu))
    ]
    cells = (
        seconds,
        name,
        *times[0],
        *times[1],
        f"{ours.megabytes:.0f}",
        f"{peer.megabytes:.0f}",
        f"{growth:.1f} x",
    )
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
    compile_package()
    overlay_coding, edit_coding = run(sys.executable, "-c", SETTINGS).output.splitlines()
    print(
        "| Seconds | Mode | Wall, s | FFmpeg | Ratio | CPU, s | FFmpeg | Ratio | Peak, MB | FFmpeg | File |"
    )
    print("|---" * 11 + "|")
    with tempfile.TemporaryDirectory() as folder:
        loop, clip, track, out = (Path(folder, name) for name in ("loop.mp4", "in.mp4", "in.csv", "out.mp4"))
        make_loop(loop, arguments.rate, arguments.video)
        for seconds in lengths:
            sound = "-f", "lavfi", "-i", f"sine=duration={seconds}"
            repeats = seconds // LOOP - 1
            run(*FFMPEG, "-stream_loop", repeats, "-i", loop, *sound, "-c:v", "copy", clip)
            write_track(track, arguments.rate, seconds)
            peers: dict[str, tuple[Run, dict[bytes, bytes]]] = {}
            for name in arguments.only.split(","):
                coding = overlay_coding if name == "overlay" else edit_coding
                if coding not in peers:
                    options = f"-c:v libx264 {coding} -c:a copy -movflags faststart".split()
                    peers[coding] = run(*FFMPEG, "-i", clip, *options, out), x264_settings(out)
                peer, settings = peers[coding]
                out.unlink()
                ours = run(*KEEPSIGHT, "render", clip, track, "-o", out, *MODES[name])
                if unlike := [
                    key for key, value in x264_settings(out).items() if settings.get(key, value) != value
                ]:
                    raise SystemExit(f"FFmpeg's encoder had other settings: {b', '.join(unlike).decode()}")
                print(row(seconds, name, ours, peer, out.stat().st_size / clip.stat().st_size), flush=True)


if __name__ == "__main__":
    main()
