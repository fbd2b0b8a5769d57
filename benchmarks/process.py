"""`keepsight track` as a whole process on 1080p H.264, beside an OpenCV user's script.

    python benchmarks/process.py [--video FILE --box X,Y,W,H] [--frames N] [--only NAME,...]

KEEPSIGHT_NANO names the folder of Nano's models. It needs Linux or macOS. This process imports nothing
heavy, because a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path

KEEPSIGHT = [sys.executable, "-m", "keepsight"]
PARTS = [sys.executable, str(Path(__file__).with_name("process_parts.py"))]
FORMATS = "jsonl", "mot", "cvat", "cvat-mot", "label-studio", "yolo", "coco", "otb"
BATCH_JOBS = 8


@dataclass(frozen=True)
class Run:
    wall: float  # seconds
    cpu: float
    megabytes: float
    output: str


def run(*words: object, cores: set[int] | None = None) -> Run:
    pin = cores and partial(os.sched_setaffinity, 0, cores)
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)), stdout=subprocess.PIPE, stderr=errors, text=True, preexec_fn=pin
        )
        with process.stdout as lines:
            output = lines.read()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, status
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(map(str, words))} failed: {errors.read()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Run(wall, usage.ru_utime + usage.ru_stime, megabytes, output)


def compile_package() -> None:
    """As pip does when it installs, so that no run pays for it."""
    run(sys.executable, "-m", "compileall", "-q", *find_spec("keepsight").submodule_search_locations)


def row(name: str, result: Run, remark: str = "") -> str:
    return f"| {name} | {result.wall:.2f} | {result.cpu:.2f} | {result.megabytes:.0f} | {remark} |"


@dataclass
class Cases:
    """Each public method yields rows of the table."""

    folder: Path
    frames: int
    tracker: str
    boxes: list[list[int]]

    def start_up(self) -> Iterator[str]:
        yield row(
            "`keepsight --help`", min((run(*KEEPSIGHT, "--help") for _ in range(3)), key=lambda r: r.wall)
        )
        runs = [self._track("long", "--end", 2) for _ in range(3)]
        yield row("from process start, through three rows, to exit", min(runs, key=lambda r: r.wall))

    def plain(self) -> Iterator[str]:
        yield row(f"{self.frames} frames", self._plain, self._against_opencv(self._plain, "short"))
        long = self._long
        growth = f"{long.wall / self._plain.wall:.1f} x the time; "
        yield row(f"{10 * self.frames} frames", long, growth + self._against_opencv(long, "long"))

    def overhead(self) -> Iterator[str]:
        decoding = float(run(*PARTS, "decode_alone", self._video("short")).output)
        tracking = float(run(*PARTS, "track_alone", self._video("short"), self.boxes, self.tracker).output)
        whole = (self._long.cpu - self._plain.cpu) / 9  # for as many frames, without start-up
        each = 1000 / self.frames
        yield (
            f"| processor time a frame | | | | {each * whole:.2f} ms, {whole / (decoding + tracking):.2f} x "
            f"decoding alone ({each * decoding:.2f}) plus tracking alone ({each * tracking:.2f}) |"
        )

    def backwards(self) -> Iterator[str]:
        short = self._track("short", "--at", self.frames - 1)
        yield row(
            f"{self.frames} frames, backwards", short, f"{short.wall / self._plain.wall:.1f} x forwards"
        )
        long = self._track("long", "--at", 10 * self.frames - 1)
        yield row(f"{10 * self.frames} frames, backwards", long, f"{long.wall / short.wall:.1f} x the time")

    def keyframes(self) -> Iterator[str]:
        header, *rows = self._plain.output.splitlines()
        path = self.folder / "keyframes.csv"
        path.write_text("\n".join([header, *(f"{line[:-1]}1" for line in [*rows[:-1:100], rows[-1]])]))
        result = self._track("short", "--keyframes", path, targets=0)
        yield row("a keyframe every 100 frames", result, f"{result.wall / self._plain.wall:.1f} x forwards")

    def render(self) -> Iterator[str]:
        result = self._track("short", "--render", self.folder / "overlay.mp4")
        remark = self._against_opencv(result, "short", overlay=self.folder / "opencv.mp4")
        yield row("`--render`", result, f"{remark}, which writes silent MPEG-4 part 2")

    def formats(self) -> Iterator[str]:
        for name in FORMATS:
            yield row(f"`--format {name}`", self._track("short", "--format", name, "-o", self.folder / name))

    def targets(self) -> Iterator[str]:
        result = self._track("short", targets=10)
        yield row("10 targets", result, self._against_opencv(result, "short", targets=10))

    def batch(self) -> Iterator[str]:
        jobs = self.folder / "jobs.csv"
        jobs.write_text(
            "video,x,y,width,height\n" + BATCH_JOBS * "short.mp4,{},{},{},{}\n".format(*self.boxes[0])
        )
        batch = partial(run, *KEEPSIGHT, "batch", jobs, "--tracker", self.tracker, "--overwrite", "--workers")
        alone = {"one worker": batch(1)}
        if hasattr(os, "sched_getaffinity"):  # or else one worker's decoder has a second core to itself
            alone["one worker on one core"] = batch(1, cores={min(os.sched_getaffinity(0))})
        yield from (row(f"`batch` of {BATCH_JOBS}, {name}", result) for name, result in alone.items())
        two = batch(2)
        gains = "; ".join(f"{result.wall / two.wall:.2f} x {name}" for name, result in alone.items())
        yield row(f"`batch` of {BATCH_JOBS}, two workers", two, gains)

    @cached_property
    def _plain(self) -> Run:
        return self._track("short")

    @cached_property
    def _long(self) -> Run:
        return self._track("long")

    def _video(self, name: str) -> Path:
        return self.folder / f"{name}.mp4"

    def _track(self, video: str, *options: object, targets: int = 1) -> Run:
        boxes = [word for box in self.boxes[:targets] for word in ("--box", ",".join(map(str, box)))]
        return run(*KEEPSIGHT, "track", self._video(video), *boxes, "--tracker", self.tracker, *options)

    def _against_opencv(self, ours: Run, video: str, targets: int = 1, overlay: object = "") -> str:
        peer = run(
            *PARTS, "opencv", self._video(video), self.folder / "peer.csv", self.boxes[:targets], overlay
        )
        return (
            f"{peer.wall / ours.wall:.2f} x the speed of the OpenCV script "
            f"({peer.wall:.2f} s, {peer.cpu:.2f} s of processor, {peer.megabytes:.0f} MB)"
        )


def main(argv: Sequence[str] | None = None) -> None:
    names = [name for name in vars(Cases) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--video", default="", help="stretch this footage to 1080p, instead of making some up"
    )
    parser.add_argument("--box", default="", metavar="X,Y,W,H", help="the target on its first frame")
    parser.add_argument("--frames", type=int, default=250, help="the short input's length (default 250)")
    parser.add_argument("--tracker", default="hybrid")
    parser.add_argument("--only", default=",".join(names), help=f"any of {','.join(names)}")
    arguments = parser.parse_args(argv)
    if bool(arguments.video) != bool(arguments.box) or not set(arguments.only.split(",")) <= set(names):
        parser.error("--video and --box go together, and --only takes the names in --help")
    if not os.environ.get("KEEPSIGHT_NANO"):
        parser.error("set KEEPSIGHT_NANO to the folder of Nano's ONNX files")
    compile_package()
    with tempfile.TemporaryDirectory() as folder:
        made = run(*PARTS, "make_inputs", folder, arguments.frames, arguments.video, arguments.box)
        cases = Cases(Path(folder), arguments.frames, arguments.tracker, json.loads(made.output))
        print("| `track`, 1080p | Seconds | Processor seconds | Peak MB | |\n|---|--:|--:|--:|---|")
        for name in arguments.only.split(","):
            for line in getattr(cases, name)():
                print(line, flush=True)


if __name__ == "__main__":
    main()
