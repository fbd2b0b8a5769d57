"""How quickly `keepsight ui` answers on a long 1080p file, timed in Chromium."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

WIDTH, HEIGHT, RATE = 1920, 1080, 30
BIT_RATE = 8_000_000
KEYFRAME_INTERVALS = (60, 250)  # as cameras and streams write, and x264's default
JUMPS, STEPS = 8, 30
PAUSE_MS = 50  # between steps: quicker than a hand taps

# Milliseconds from the key, or the typed frame number, until that frame is drawn.
TIMED_MOVE = """async ([key, frame]) => {
    const [stage, field] = [document.getElementById("stage"), document.getElementById("frame")];
    const began = performance.now();
    if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    else Object.assign(field, { value: frame }).dispatchEvent(new Event("change"));
    while (Number(stage.dataset.frame) !== frame) {
        await new Promise((drawn) => new MutationObserver((_, observer) => {
            observer.disconnect();
            drawn();
        }).observe(stage, { attributeFilter: ["data-frame"] }));
    }
    return performance.now() - began;
}"""
# For a jump: until anything new is drawn, until that frame is, and until it has its full detail.
TIMED_JUMP = f"""async (frame) => {{
    const [stage, began] = [document.getElementById("stage"), performance.now()];
    let answered;
    const observer = new MutationObserver(() => {{
        if (stage.dataset.standIn) answered ??= performance.now() - began;
    }});
    observer.observe(stage, {{ attributeFilter: ["data-stand-in"] }});
    const drawn = await ({TIMED_MOVE})([null, frame]);
    observer.disconnect();
    while (stage.dataset.exact !== "true") await new Promise(requestAnimationFrame);
    return [answered ?? drawn, drawn, performance.now() - began];
}}"""
PREVIEWS_MADE = """async () => {
    const { state } = await import("./static/state.js");
    const wait = (ms) => new Promise((over) => setTimeout(over, ms));
    await wait(3000);
    while (state.server.previews.done < state.server.previews.total) await wait(200);
    return state.server.previews.total;
}"""
# The frames drawn in two seconds of play, after a second to get going.
PLAYED = """async () => {
    const [stage, seen] = [document.getElementById("stage"), new Set()];
    const wait = (ms) => new Promise((over) => setTimeout(over, ms));
    document.getElementById("play").click();
    await wait(1000);
    const observer = new MutationObserver(() => seen.add(stage.dataset.frame));
    observer.observe(stage, { attributeFilter: ["data-frame"] });
    await wait(2000);
    observer.disconnect();
    document.getElementById("play").click();
    return seen.size;
}"""


def make_long_video(path: Path, frames: int, interval: int) -> None:
    """One encoded run from a keyframe to the next, of a grainy pan, written over and over."""
    random = np.random.default_rng(0)
    coarse = Image.fromarray(random.integers(40, 215, (110, 240), np.uint8))
    scene = np.asarray(coarse.resize((WIDTH + 2 * interval, HEIGHT * 3 // 2), Image.Resampling.BICUBIC))
    grain = random.integers(0, 6, (HEIGHT * 3 // 2 + interval, WIDTH), np.uint8)
    options = {"preset": "superfast", "x264-params": f"keyint={interval}:scenecut=0"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, options)
        coder = stream.codec_context
        coder.width, coder.height, coder.bit_rate = WIDTH, HEIGHT, BIT_RATE
        packets = []
        for index in range(interval):
            planes = scene[:, 2 * index : 2 * index + WIDTH] + grain[index : index + len(scene)]
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = index, Fraction(1, RATE)
            packets += stream.encode(frame)
        run = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in packets + stream.encode()]
        for offset in range(0, frames, interval):
            for data, pts, dts, is_keyframe in run:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE), is_keyframe
                packet.pts, packet.dts = pts + offset, dts + offset
                container.mux(packet)


def steps(page: Page, key: str, direction: int) -> list[float]:
    start, times = int(page.get_attribute("#stage", "data-frame")), []
    for count in range(1, STEPS + 1):
        page.wait_for_timeout(PAUSE_MS)
        times.append(page.evaluate(TIMED_MOVE, [key, start + direction * count]))
    return times


def jumps(page: Page, frames: int, interval: int) -> list[str]:
    """Far apart, and at every depth after a keyframe. The `spread` of each of `TIMED_JUMP`'s times."""
    times = []
    for count in range(1, JUMPS + 1):
        keyframe = (1 + count * 7919 % (frames // interval - 1)) * interval  # never the one before
        times.append(page.evaluate(TIMED_JUMP, keyframe + count * interval // JUMPS - 1))
        page.wait_for_timeout(400)
    return [spread(list(column)) for column in zip(*times, strict=True)]


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} / {max(times):.0f} ms"


def measure(browser: Browser, path: Path, frames: int, interval: int) -> dict[str, str]:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    command = [sys.executable, "-m", "keepsight", "ui", str(path), "--no-browser"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:

        def memory() -> str:
            return f"{psutil.Process(server.pid).memory_info().rss / 2**20:.0f} MB"

        try:
            page.goto(server.stdout.readline())  # returns once the first picture has loaded
            figures = {"First picture, from starting the command": f"{time.perf_counter() - began:.2f} s"}
            page.wait_for_selector('#stage[data-frame="0"]')
            figures["Ready to draw, with every frame counted"] = f"{time.perf_counter() - began:.2f} s"
            answered, drawn, _ = jumps(page, frames, interval)
            figures["Jump just after opening, to the right frame, median / worst"] = drawn
            figures["The same, until that frame or a stand-in is shown"] = answered
            made = page.evaluate(PREVIEWS_MADE)
            figures["Previews made"] = f"{time.perf_counter() - began:.0f} s" if made else "none needed"
            _, drawn, exact = jumps(page, frames, interval)
            figures["Jump after that, to the right frame, median / worst"] = drawn
            figures["The same, until the picture has its full detail"] = exact
            figures["Step back, median / worst"] = spread(steps(page, "ArrowLeft", -1))
            page.evaluate(TIMED_JUMP, frames // 2)
            figures["Step forward, median / worst"] = spread(steps(page, "ArrowRight", 1))
            figures[f"Frames drawn a second in play, of {RATE}"] = f"{page.evaluate(PLAYED) / 2:.0f}"
            figures["Server memory after all that"] = memory()
            page.mouse.move(650, 350)
            page.mouse.down()
            page.mouse.move(750, 450)
            page.mouse.up()
            page.get_by_text("Tracking…").wait_for()
            figures["Step forward while tracking, median / worst"] = spread(steps(page, "ArrowRight", 1))
            figures["Jump while tracking, until the picture has its full detail"] = jumps(
                page, frames, interval
            )[2]
            figures["Server memory while tracking both ways"] = memory()
        finally:
            page.close()
            server.terminate()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--minutes", type=float, default=10, help="the video's length, from 0.5 (default: 10)"
    )
    parser.add_argument(
        "--interval", type=int, action="append", help="frames between I-frames (default: 60, 250)"
    )
    arguments = parser.parse_args()
    frames, intervals = round(arguments.minutes * 60 * RATE), arguments.interval or KEYFRAME_INTERVALS
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("chromium is not on PATH")
    columns = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        for interval in intervals:
            with tempfile.TemporaryDirectory() as folder:
                make_long_video(path := Path(folder, "long.mp4"), frames, interval)
                columns.append(measure(browser, path, frames, interval))
    titles = [f"I-frame every {interval}" for interval in intervals]
    print(
        f"| {arguments.minutes:g} minutes of 1080p H.264, {BIT_RATE / 1e6:g} Mbit/s | {' | '.join(titles)} |"
    )
    print("|---" * (1 + len(columns)) + "|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
