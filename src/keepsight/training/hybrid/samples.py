"""Reading a data set into memory: each object, with its surroundings, shrunk and compressed."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import label
from tqdm import tqdm

from keepsight.features.picture import Pixels
from keepsight.formats.keyframes import read_boxes
from keepsight.geometry import Box
from keepsight.trackers.hybrid.window import window_size
from keepsight.training.hybrid.sprites import Points, Sprite, mask_outline, rounded_outline
from keepsight.training.layouts import Dataset, LabelledVideo, Photo, mask_files
from keepsight.training.masks import SMALLEST_OBJECT, read_objects
from keepsight.training.photos import read_photo, wordnet_id
from keepsight.video import Video, open_video
from keepsight.video.images import ImageFolder
from keepsight.video.source import Reader

OBJECT_SIZE = 128  # pixels that a larger object is shrunk to: the geometric mean of its sides
CONTEXT = 1.25  # search windows that are kept around it
MOST_FRAMES = 300  # that are kept of one track
RUN = 3  # frames in a row that stay together when a long track is thinned

Label = Box | NDArray[np.bool_]  # a box, or a (height, width) mask


class Sample(NamedTuple):
    """One object in one picture."""

    colors: bytes  # JPEG
    mask: bytes | None  # PNG; None where only a box is known
    outline: Points
    frame: int = 0

    def sprite(self, size: float) -> Sprite:
        """Decoded, and shrunk if the geometric mean of the object's sides is over `size` pixels."""
        colors = Image.open(io.BytesIO(self.colors))
        stored = colors.size
        shrunk = _shrunk(stored, size / math.sqrt(np.ptp(self.outline, axis=0).prod()))
        colors.draft("RGB", shrunk)
        mask = Image.open(io.BytesIO(self.mask)).convert("L") if self.mask else None
        return Sprite.from_images(
            colors.resize(shrunk, Image.Resampling.BILINEAR),
            mask.resize(shrunk, Image.Resampling.BILINEAR) if mask else None,
            self.outline * shrunk / stored,
        )


class Track(NamedTuple):
    """One object through a video, or in one photograph."""

    samples: list[Sample]
    video: int | None = None  # the number of its video; None for a photograph
    category: int | None = None  # its WordNet class


def read_tracks(dataset: Dataset) -> list[Track]:
    """Every object in the data set.

    Raises:
        ValueError: If a file is damaged, or a video's labels do not fit it or mark nothing.
    """
    photos = tqdm(dataset.photos, "reading photographs", unit="photo", disable=None, delay=1)
    tracks = [Track([_photo_sample(photo)], category=wordnet_id(photo.path)) for photo in photos]
    for number, video in enumerate(
        tqdm(dataset.videos, "reading videos", unit="video", disable=None, delay=1)
    ):
        tracks += [Track(samples, number) for samples in _video_samples(video)]
    return tracks


def _photo_sample(photo: Photo) -> Sample:
    """The largest object of its mask, or else a box in the middle."""
    pixels = read_photo(photo.path)
    size = pixels.shape[1], pixels.shape[0]
    objects = read_objects(photo.mask, size) if photo.mask else {}
    if not objects:
        return _sample(pixels, Box(0, 0, *size).scaled(0.6))
    pieces, _ = label(max(objects.values(), key=np.count_nonzero))  # one object, not a group
    return _sample(pixels, pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())


def _video_samples(source: LabelledVideo) -> list[list[Sample]]:
    """A list for each object."""
    tracks: dict[int, list[Sample]] = defaultdict(list)
    with open_video(source.path) as video, closing(Reader(video)) as reader:
        read_labels = _masks if source.labels.is_dir() else _boxes
        for index, labels in read_labels(source.labels, video):
            frame = reader.read(index)
            if labels and not frame.damaged:
                pixels = frame.picture.rgb()
                for target, known in labels.items():
                    tracks[target].append(_sample(pixels, known)._replace(frame=index))
    if not tracks:
        raise ValueError(f"{source.labels} marks no object in {source.path}; expected at least one")
    return list(tracks.values())


def _boxes(path: Path, video: Video) -> Iterator[tuple[int, dict[int, Label]]]:
    """By frame and target. Targets that are absent, or mostly outside the frame, are left out."""
    tracks: dict[int, dict[int, Box]] = defaultdict(dict)
    count = len(video)
    for row in read_boxes(path):
        if row.frame >= count:
            raise ValueError(
                f"{path} has a box on frame {row.frame}, but the frames of {video.name} are 0 to {count - 1}"
            )
        if row.box and row.box.clipped(video.size).area >= max(row.box.area / 2, SMALLEST_OBJECT):
            tracks[row.id][row.frame] = row.box
    frames: dict[int, dict[int, Label]] = defaultdict(dict)
    for target, boxes in tracks.items():
        for frame in _thinned(boxes):
            frames[frame][target] = boxes[frame]
    return ((frame, frames[frame]) for frame in sorted(frames))


def _masks(folder: Path, video: Video) -> Iterator[tuple[int, dict[int, Label]]]:
    """By frame and object."""
    files = _mask_frames(mask_files(folder), video)
    return ((frame, dict(read_objects(files[frame], video.size))) for frame in _thinned(files))


def _mask_frames(masks: list[Path], video: Video) -> dict[int, Path]:
    """A mask has the name of its frame's image, or else the frame's number at the end of its name."""
    names = {file.stem: n for n, file in enumerate(video.files)} if isinstance(video, ImageFolder) else {}
    if any(mask.stem in names for mask in masks):
        return {names[mask.stem]: mask for mask in masks if mask.stem in names}
    frames: dict[int, Path] = {}
    for mask in masks:
        if not (number := re.search(r"(\d+)\D*$", mask.stem)):
            raise ValueError(f"the mask {mask} names no frame; expected a name such as 00012.png")
        if (other := frames.setdefault(int(number[1]), mask)) != mask:
            raise ValueError(f"the masks {other} and {mask.name} name the same frame; expected one for each")
    count = len(video)
    if min(frames) == 1 and max(frames) == count:  # numbered from 1, as FFmpeg does
        return {number - 1: mask for number, mask in frames.items()}
    if min(frames) == 1 and max(frames) < count:
        raise ValueError(
            f"the mask {frames[1]} could be of the first frame or the second; number the masks from 0, "
            "with a black one for frame 0 if it shows no object"
        )
    if max(frames) >= count:
        raise ValueError(
            f"{video.name} has no frame for {frames[max(frames)]}; its frames are 0 to {count - 1}"
        )
    return frames


def _thinned(frames: Iterable[int]) -> list[int]:
    """In order, and at most MOST_FRAMES: short runs, spread evenly."""
    ordered = sorted(frames)
    if len(ordered) <= MOST_FRAMES:
        return ordered
    starts = np.linspace(0, len(ordered) - RUN, MOST_FRAMES // RUN).astype(int)
    return [frame for start in starts for frame in ordered[start : start + RUN]]


def _sample(pixels: Pixels, known: Label) -> Sample:
    outline = rounded_outline(known) if isinstance(known, Box) else mask_outline(known)
    low, high = outline.min(0), outline.max(0)
    extent = np.maximum(CONTEXT * np.array(window_size(*(high - low))), high - low + 2)
    region = Box.around((low + high) / 2, extent).clipped((pixels.shape[1], pixels.shape[0]))
    left, top = math.floor(region.x), math.floor(region.y)
    right, bottom = (math.ceil(edge) for edge in region.corners[2:])
    kept = right - left, bottom - top
    size = _shrunk(kept, OBJECT_SIZE / math.sqrt((high - low).prod()))

    def encoded(array: NDArray[np.uint8], kind: str) -> bytes:
        file = io.BytesIO()
        image = Image.fromarray(array[top:bottom, left:right]).resize(size, Image.Resampling.BILINEAR)
        image.save(file, kind, quality=92)
        return file.getvalue()

    mask = None if isinstance(known, Box) else encoded(known * np.uint8(255), "PNG")
    return Sample(encoded(pixels, "JPEG"), mask, (outline - (left, top)) * size / kept)


def _shrunk(size: tuple[int, int], scale: float) -> tuple[int, int]:
    """A picture's size after scaling, which never enlarges it."""
    return math.ceil(size[0] * min(scale, 1)), math.ceil(size[1] * min(scale, 1))
