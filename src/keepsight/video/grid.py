"""A frame under a labelled grid, from which a box's numbers can be read."""

from collections.abc import Iterable

from PIL import Image, ImageDraw

from keepsight.geometry import Box
from keepsight.video.fonts import font
from keepsight.video.source import Still

LEAST_WIDTH = 960  # pixels; a smaller picture is enlarged, and the labels still give its own coordinates
STEPS = (5, 10, 20, 50, 100, 200, 500, 1000)
MOST_LINES = 22


def with_grid(picture: Still, boxes: Iterable[Box] = ()) -> Image.Image:
    """The picture, enlarged if it is small, under a grid labelled in its own pixels, and `boxes`."""
    width, height = picture.size
    zoom = max(1, -(-LEAST_WIDTH // max(picture.size)))
    step = next(step for step in STEPS if max(picture.size) <= step * MOST_LINES)
    image = Image.fromarray(picture.rgb((width * zoom, height * zoom)))
    unit = max(1, round(max(image.size) / 1200))
    pen = ImageDraw.Draw(image, "RGBA")
    columns = [(x, (x * zoom, 0, x * zoom, image.height)) for x in range(step, width, step)]
    rows = [(y, (0, y * zoom, image.width, y * zoom)) for y in range(step, height, step)]
    for _, line in columns + rows:
        pen.line([end + unit for end in line], (0, 0, 0, 90), unit)  # so that it shows on white too
        pen.line(line, (255, 255, 255, 130), unit)
    for box in boxes:
        pen.rectangle([edge * zoom for edge in box.corners], outline=(60, 230, 90), width=2 * unit)
    for lines, anchor in (columns, "ma"), (rows, "lm"):
        for value, (x, y, _, _) in lines:
            pen.text(
                (x or 2, y),
                str(value),
                "yellow",
                font(13 * unit),
                anchor,
                stroke_width=2,
                stroke_fill="black",
            )
    return image
