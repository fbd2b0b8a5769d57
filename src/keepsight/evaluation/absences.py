"""Makes long-term test clips from OTB's footage, in which the target goes and comes back.

Picture the sequence, an unrelated one and the sequence again, side by side. A camera one frame wide starts
on the first copy and ends on the second: smoothly in a `pan` clip, and in two jumps in a `cut` clip. In an
`erase` clip the camera stands still, and for a while the target is covered with the scenery beside it.
"""

import io
import random
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from keepsight.evaluation.layouts import otb
from keepsight.evaluation.layouts.absence_facts import FRAMES, KINDS
from keepsight.evaluation.sequence import Sequence
from keepsight.features.picture import Pixels
from keepsight.files import AnyPath, OutputFolder, resolve
from keepsight.formats.benchmark import NOWHERE, Region
from keepsight.geometry import Box

LEAVES_AT = 30, 60  # frames; each clip draws its own from these ranges, seeded by its name
AWAY_FOR = 25, 60
PAN_MARGIN = 15  # frames that a pan takes before and after that stretch
ERASED_MARGIN = 0.2  # of the box's width and height, on each side
JPEG_QUALITY = 95
_FILES = "list.txt", *(f"*-{kind}/{name}" for kind in KINDS for name in ("groundtruth.txt", "color/*.jpg"))


def write_absence_clips(
    source: AnyPath, folder: AnyPath, sequences: Iterable[str] | None = None, overwrite: bool = False
) -> list[str]:
    """Write a `pan`, a `cut` and an `erase` clip of each sequence, in VOT's layout.

    Args:
        source: A folder in OTB's layout.
        folder: Where the clips go, all at once when they are whole.
        sequences: Which to use, in order. Each one's clips pass through the next video, so the last only
            lends its footage. The default is all whose target is annotated throughout 200 frames.
        overwrite: Whether `folder` may hold something. Earlier clips go, and any other file stays.

    Returns:
        The clips' names.

    Raises:
        ValueError: If `source` lacks two such videos, a named one is unfit, or `folder` cannot be written.
    """
    pairs = list(_with_next_video(_chosen(resolve(source), sequences)))
    if not pairs:
        raise ValueError(f"absence clips need two videos of {FRAMES} frames or more from {source}")
    clips = {f"{own.name}-{kind}": _clip(kind, own, other) for own, other in pairs for kind in KINDS}
    with OutputFolder(folder, overwrite, [source], replaces=_FILES) as output:
        for name, clip in clips.items():
            _write(clip, output.draft / name)
        (output.draft / "list.txt").write_bytes("".join(f"{name}\n" for name in sorted(clips)).encode())
    return sorted(clips)


def _chosen(source: Path, names: Iterable[str] | None) -> list[Sequence]:
    dataset = otb.read(source, None, late_starts={}) if source.is_dir() else None
    if dataset is None:
        raise ValueError(f"{source} is not in OTB's layout; expected {otb.EXPECTED}")
    fit = [each for each in dataset if each.frames is not None and each.visible[:FRAMES].sum() == FRAMES]
    chosen = fit if names is None else [dataset[name] for name in names]
    if unfit := [each.name for each in chosen if each not in fit]:
        raise ValueError(f"{unfit[0]} does not begin with {FRAMES} frames that have an image and a box")
    return chosen


def _with_next_video(sequences: list[Sequence]) -> Iterator[tuple[Sequence, Sequence]]:
    """Two targets of one video, such as Jogging's, would not be absent from each other's footage."""
    for place, own in enumerate(sequences):
        for other in islice((later for later in sequences[place:] if later.frames != own.frames), 1):
            yield own, other


def _clip(kind: str, own: Sequence, other: Sequence) -> Iterator[tuple[Pixels, Region]]:
    """Each frame, and the part of the target's box that is in it."""
    draw = random.Random(own.name + kind).randint
    leaves = draw(*LEAVES_AT)
    away = range(leaves, leaves + draw(*AWAY_FOR))
    width, height = own.frame_size()
    boxes = [Box(*box) for box in own.truth[:FRAMES]]
    camera = _camera_positions(kind, away, width, boxes[away.stop])
    footage = zip(own.frames or (), other.frames or (), boxes, camera, strict=False)
    for index, (frame, unrelated, box, position) in enumerate(footage):
        if kind == "erase" and index in away:
            yield _erased(frame, box), NOWHERE
            continue
        strip = np.hstack([frame, np.asarray(Image.fromarray(unrelated).resize((width, height)))])
        x = box.x - position
        x += 2 * width if x < -width else 0  # the first copy is behind the camera, and the second ahead
        left, right = max(x, 0), min(x + box.width, width)
        view = strip.take(range(position, position + width), axis=1, mode="wrap")
        yield view, (left, box.y, right - left, box.height) if left < right else NOWHERE


def _camera_positions(kind: str, away: range, width: int, on_return: Box) -> list[int]:
    """The left edge of each frame, in pixels from that of the first copy."""
    if kind == "pan":
        moving = away.start - PAN_MARGIN, away.stop + PAN_MARGIN
        return [int(position) for position in np.interp(range(FRAMES), moving, (0, 2 * width))]
    if kind == "erase":
        return [0] * FRAMES
    aside = width // 4 * (1 if on_return.center[0] > width / 2 else -1)  # so that it returns somewhere else
    return [0] * away.start + [width] * len(away) + [2 * width + aside] * (FRAMES - away.stop)


def _erased(frame: Pixels, box: Box) -> Pixels:
    """The cover comes from the side on which the frame's centre lies."""
    margin = ERASED_MARGIN * np.array(box.size)
    corners = np.array(box.corners) + np.concatenate([-margin, margin])
    left, top, right, bottom = corners.clip(0).astype(int)
    width = frame.shape[1]
    columns = np.arange(left, min(right, width))
    sources = columns + (right - left if left + right < width else left - right)
    covered = frame.copy()
    covered[top:bottom, columns] = frame[top:bottom].take(sources, axis=1, mode="wrap")
    return covered


def _write(clip: Iterable[tuple[Pixels, Region]], folder: Path) -> None:
    (folder / "color").mkdir(parents=True)
    rows = []
    for number, (frame, box) in enumerate(clip, 1):
        encoded = io.BytesIO()  # saved straight to a full disk, it would be cut short without an error
        Image.fromarray(frame).save(encoded, "JPEG", quality=JPEG_QUALITY)
        (folder / "color" / f"{number:08d}.jpg").write_bytes(encoded.getvalue())
        rows.append(",".join(f"{value:.1f}" for value in box) + "\n")
    (folder / "groundtruth.txt").write_text("".join(rows))
