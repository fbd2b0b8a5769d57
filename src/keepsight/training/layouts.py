"""Finding the photographs and the labelled videos in the folders that a user names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from keepsight.formats.table import BOX_COLUMNS, Table
from keepsight.training.photos import find_images
from keepsight.video import READABLE_SUFFIXES
from keepsight.video.image_files import TIFF_SUFFIXES, is_image
from keepsight.video.source import log

MASKS = "masks"
DAVIS_FRAMES, DAVIS_MASKS, DAVIS_SPLITS = "JPEGImages", "Annotations", "ImageSets"
TRACK_COLUMNS = ("frame", *BOX_COLUMNS)


@dataclass(frozen=True)
class Photo:
    """A photograph, and the mask of its object if it has one."""

    path: Path
    mask: Path | None = None


@dataclass(frozen=True)
class LabelledVideo:
    """A video file or a folder of frames, with a folder of masks or a CSV file of boxes."""

    path: Path
    labels: Path


@dataclass(frozen=True)
class Dataset:
    """The files to train on, in a fixed order."""

    photos: list[Photo]
    videos: list[LabelledVideo]

    @property
    def photo_paths(self) -> list[Path]:
        """The photographs without their masks."""
        return [photo.path for photo in self.photos]


def find_dataset(paths: Sequence[Path], output: Path) -> Dataset:
    """Everything to train on in `paths`, which are folders or video files, but nothing under `output`.

    Raises:
        ValueError: If one of the paths gives nothing to train on.
    """
    photos: list[Photo] = []
    videos: list[LabelledVideo] = []
    for path in paths:
        found = _dataset_at(path)
        kept = [photo for photo in found.photos if output.resolve() not in photo.path.resolve().parents]
        if not kept and not found.videos:
            raise ValueError(f"{output} holds the photographs; choose another folder for the model")
        photos += kept
        videos += found.videos
    return Dataset(list(dict.fromkeys(photos)), list(dict.fromkeys(videos)))


def mask_files(folder: Path) -> list[Path]:
    """The PNG files directly in `folder`."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".png")


def _dataset_at(path: Path) -> Dataset:
    if not path.exists():
        raise ValueError(f"there is nothing at {path}; expected a folder or a video file to train on")
    if labels := _labels_of(path):
        return Dataset([], [LabelledVideo(path, labels)])
    if path.is_file():
        raise ValueError(_unlabelled(path))
    entries = sorted(path.rglob("[!.]*"))
    davis = [entry.parent for entry in entries if entry.name == DAVIS_FRAMES and _davis_videos(entry.parent)]
    videos = [video for root in davis for video in _davis_training_videos(root)]
    taken = {root / name for root in davis for name in (DAVIS_FRAMES, DAVIS_MASKS)}
    for entry in _outside(entries, taken):
        is_video = entry.suffix.lower() in READABLE_SUFFIXES
        # A TIFF is a video if it has a video's labels, and otherwise a photograph.
        may_be_video = is_video or entry.is_dir() or entry.suffix.lower() in TIFF_SUFFIXES
        if may_be_video and (labels := _labels_of(entry)):
            videos.append(LabelledVideo(entry, labels))
        elif is_video:
            log.warning(f"{_unlabelled(entry)}; leaving it out")
    taken |= {video.path for video in videos} | {entry for entry in entries if entry.name == MASKS}
    taken |= set(davis)  # other resolutions and kinds of annotation are no photographs
    photos = [Photo(photo, _mask_of(photo)) for photo in _outside(find_images(path), taken)]
    if not photos and not videos:
        raise ValueError(
            f"found no images or labelled videos in {path}; expected photographs, or videos with labels"
        )
    return Dataset(photos, videos)


def _outside(paths: Iterable[Path], folders: set[Path]) -> Iterator[Path]:
    return (path for path in paths if folders.isdisjoint([path, *path.parents]))


def _unlabelled(video: Path) -> str:
    return f"{video} has no labels: expected {video.stem}.csv or {MASKS}/{video.stem}/*.png beside it"


def _labels_of(video: Path) -> Path | None:
    """The masks, or else the boxes, of a video file or a folder of frames."""
    if video.is_dir():
        video = video.absolute()
        if video.parent.name in (MASKS, "images") or not any(map(is_image, video.iterdir())):
            return None
    name, beside = video.name if video.is_dir() else video.stem, video.absolute().parent
    for folder in beside / MASKS / name, beside.parent / MASKS / name:
        if mask_files(folder):
            return folder
    boxes = beside / f"{name}.csv"
    return (
        boxes if boxes.is_file() and (video.suffix.lower() in READABLE_SUFFIXES or _is_track(boxes)) else None
    )


def _is_track(path: Path) -> bool:
    """A photograph, or a folder of them, often has a CSV of its own name, which holds no track."""
    try:
        Table(path, TRACK_COLUMNS)
    except ValueError:
        return False
    return True


def _mask_of(photo: Path) -> Path | None:
    """`masks/NAME.png` beside the photograph's folder, or at the same place as it has under `images/`."""
    photo = photo.absolute()
    name = f"{photo.stem}.png"
    places = [
        folder.parent / MASKS / photo.parent.relative_to(folder) / name
        for folder in photo.parents
        if folder.name == "images"
    ]
    places += [photo.parent.parent / MASKS / name, photo.parent / MASKS / name]
    return next(filter(Path.is_file, places), None)


def _davis_videos(root: Path) -> dict[str, LabelledVideo]:
    """By name. A video that comes in several resolutions is taken once, in 480p if it has that."""
    folders = [*(root / DAVIS_MASKS).glob("*/"), *(root / DAVIS_MASKS).glob("*/*/")]
    videos: dict[str, LabelledVideo] = {}
    for masks in sorted(folders, key=lambda folder: (folder.parent.name != "480p", folder)):
        frames = root / DAVIS_FRAMES / masks.relative_to(root / DAVIS_MASKS)
        if frames.is_dir() and mask_files(masks):
            videos.setdefault(masks.name, LabelledVideo(frames, masks))
    return videos


def _davis_training_videos(root: Path) -> list[LabelledVideo]:
    """Only the training split, if the data set has one, so that its validation videos stay unseen."""
    lists = [path.read_text(encoding="utf-8-sig") for path in root.glob(f"{DAVIS_SPLITS}/*/train.txt")]
    names = set(re.split(r"[/\s]", " ".join(lists)))  # a line is a name (2017), or a frame's paths (2016)
    return [video for name, video in _davis_videos(root).items() if not lists or name in names]
