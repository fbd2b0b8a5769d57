"""Runs the commands of jobs.md on park.mp4, and makes that page's pictures and the README's from the results.

python docs/job_pictures.py
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

import keepsight
from keepsight.geometry import Box

DOCS = Path(__file__).parent
GAP = 8  # pixels between the parts of a picture
COLORS = {"skater": (20, 110, 230), "ball": (220, 30, 120), "face": (0, 135, 85)}


def still(video: Path, index: int) -> Image.Image:
    with keepsight.open_video(video) as source:
        return Image.fromarray(next(source.frames(index)).picture.rgb())


def tag(
    image: Image.Image, place: tuple[float, float], text: str, color: tuple, size: int, anchor: str
) -> None:
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    left, top, right, bottom = pen.textbbox(place, text, font, anchor)
    pen.rounded_rectangle((left - 4, top - 3, right + 4, bottom + 3), 3, color)
    pen.text(place, text, "white", font, anchor)


def side_by_side(images: list[Image.Image], height: int, titles: tuple[str, ...] = ()) -> Image.Image:
    parts = [i.resize((round(i.width * height / i.height), height), Image.Resampling.LANCZOS) for i in images]
    top = 38 if titles else 0
    sheet = Image.new("RGB", (sum(part.width + GAP for part in parts) - GAP, top + height), "white")
    left, font = 0, ImageFont.load_default(22)
    for place, part in enumerate(parts):
        sheet.paste(part, (left, top))
        if titles:
            ImageDraw.Draw(sheet).text((left + part.width / 2, 26), titles[place], (40, 40, 40), font, "ms")
        left += part.width + GAP
    return sheet


def scene(work: Path) -> Image.Image:
    image = still(work / "park.mp4", 0)
    for name in COLORS:
        box = next(iter(keepsight.read_track(work / f"{name}.csv"))).box
        ImageDraw.Draw(image).rectangle(box.corners, outline=COLORS[name], width=2)
        place = (box.center[0], box.y - 8) if name == "face" else (box.x + box.width + 8, box.center[1] + 5)
        text = "{} {:g},{:g},{:g},{:g}".format(name, *box)
        tag(image, place, text, COLORS[name], 14, "ms" if name == "face" else "ls")
    for y in 160, 320:
        tag(image, (598, y + 5), f"610,{y}", (60, 60, 60), 14, "rs")
    return image


def close_up(work: Path, video: str, size: tuple[int, int], index: int = 40) -> Image.Image:
    x, y = list(keepsight.read_track(work / "face.csv"))[index].box.center
    return still(work / video, index).crop(Box.around((round(x), round(y + size[1] / 7)), size).corners)


def labelled(dataset: Path) -> list[Image.Image]:
    """The set's pictures, with the boxes that their own label files give."""
    images = []
    for path in sorted((dataset / "images").rglob("*.jpg")):
        image = Image.open(path).convert("RGB")
        labels = dataset / "labels" / path.relative_to(dataset / "images").with_suffix(".txt")
        for number, *values in np.loadtxt(labels, ndmin=2):
            name, (center, size) = list(COLORS)[int(number)], np.reshape(values, (2, 2)) * image.size
            box = Box.around(center, size)
            ImageDraw.Draw(image).rectangle(box.corners, outline=COLORS[name], width=3)
            tag(image, (box.x + 4, box.y - 4), name, COLORS[name], 19, "ls")
        images.append(image)
    return images


def small_chart(work: Path) -> Image.Image:
    """The ball's height and its gravity, large enough to read in the README."""
    motion = np.genfromtxt(work / "motion.csv", delimiter=",", names=True)
    figure = Figure(figsize=(2.9, 2.4), dpi=250, layout="constrained", facecolor="#f2f5f8")
    axes = figure.subplots()
    axes.plot(motion["x"], motion["y"], ".", color="#e2601c", markersize=4)
    gravity = f"g = {-np.nanmedian(motion['ay']):.2f} m/s²"
    axes.text(0.96, 0.93, gravity, transform=axes.transAxes, ha="right", va="top", fontsize=12)
    axes.set(xlabel="x (m)", ylabel="y (m)", ylim=(0, 3.7))
    figure.savefig(work / "small.png")
    return Image.open(work / "small.png").convert("RGB")


def pictures(work: Path) -> dict[str, Image.Image]:
    dataset = labelled(work / "dataset")
    covers = [close_up(work, f"{name}.mp4", (150, 120)) for name in ("park", "hidden", "pixelated")]
    upright = [still(work / "upright.mp4", index) for index in (0, 20, 42, 62, 76)]
    four = [
        small_chart(work),
        close_up(work, "pixelated.mp4", (190, 190)),
        upright[-1],
        dataset[5].crop((220, 70, 500, 350)),
    ]
    return {
        "jobs-scene.jpg": scene(work),
        "jobs-measure.png": side_by_side([Image.open(work / "motion.png")], 560).quantize(64),
        "jobs-blur.jpg": side_by_side(covers, 200),
        "jobs-follow.jpg": side_by_side(upright, 260),
        "jobs-train.jpg": side_by_side(dataset[1::3], 180),
        "jobs.jpg": side_by_side(four, 280, ("Measure it", "Blur it", "Follow it", "Train on it")),
    }


def main() -> None:
    page = (DOCS / "jobs.md").read_text(encoding="utf-8")
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, DOCS.resolve() / "park.py"], cwd=folder, check=True)
        for command in commands.splitlines():
            subprocess.run([sys.executable, "-m", *command.split()], cwd=folder, check=True)
        for name, picture in pictures(Path(folder)).items():
            picture.save(DOCS / "images" / name, quality=90, optimize=True, subsampling=0)


if __name__ == "__main__":
    main()
