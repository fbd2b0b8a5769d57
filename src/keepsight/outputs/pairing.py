"""Telling which of the files on a command line are tracks, and which video each belongs to."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from keepsight.files import IMAGE_SUFFIXES, AnyPath, expand, natural_key
from keepsight.formats.inputs import TRACK_SUFFIXES, Input
from keepsight.video import READABLE_SUFFIXES

_VIDEO_SUFFIXES = (*READABLE_SUFFIXES, ".tif", ".tiff")
_BROWSER_FILES = (".keyframes.csv", ".settings.json")


def paired(names: Sequence[AnyPath], elsewhere: Sequence[AnyPath] = ()) -> list[tuple[Path, Path | None]]:
    """Each track with its video, or with None if there is none to be found.

    Args:
        names: Tracks, videos and folders of either. If tracks and videos alternate, they are pairs. If not, a
            track has the video of its own name: among these, in `elsewhere`, or beside it.
        elsewhere: More videos, or folders of them.

    Raises:
        ValueError: There is no track, a video has none, or it is unclear which video a track is for.
    """
    paths = list(map(_existing, names))
    kinds = list(map(_is_track, paths))
    others = [video for name in elsewhere for video in _contents(_existing(name)) if not _is_track(video)]
    if (
        len(paths) % 2 == 0
        and kinds == [kinds[0], not kinds[0]] * (len(paths) // 2)
        and not any(map(_is_collection, paths))
    ):
        return list(zip(paths[not kinds[0] :: 2], paths[kinds[0] :: 2], strict=True))
    found = [each for path in paths for each in _contents(path)]
    tracks, videos = list(filter(_is_track, found)), [path for path in found if not _is_track(path)]
    if not tracks:
        raise ValueError(f"no track is named; expected a file that ends with {', '.join(TRACK_SUFFIXES)}")
    given = [
        path for path in (*paths, *map(expand, elsewhere)) if not _is_track(path) and not _is_collection(path)
    ]
    only = given[0] if len(given) == len(videos + others) == 1 else None
    if only and len(tracks) == 1:
        return [(tracks[0], only)]
    beside = cache(lambda folder: list(filter(_is_video, _listed(folder))))
    pairs = [
        (track, _video_of(track, videos + others) or _video_of(track, beside(track.parent)))
        for track in tracks
    ]
    pairs = [(track, video or (only if track in paths else None)) for track, video in pairs]
    used = {video for _, video in pairs}
    if unused := [video for video in given if video in paths and video not in used]:
        raise ValueError(f"no track has the name of {unused[0]}; put each video and its track side by side")
    return pairs


def _existing(name: AnyPath) -> Path:
    path = expand(name)
    if str(path) != "-" and not path.exists():
        raise ValueError(f"there is no file or folder {name}")
    return path


def _is_track(path: Path) -> bool:
    """A pipe can only be a track, since a video is read more than once."""
    if path.is_dir() or path.suffix.lower() in _VIDEO_SUFFIXES:
        return False
    return path.suffix.lower() in TRACK_SUFFIXES or not path.is_file() or _reads_as_track(path)


def _reads_as_track(path: Path) -> bool:
    file = Input(path).unpacked()
    return file.format != "csv" or {"frame", "x", "y"} <= set(re.findall(r"\w+", file.head.lower()))


def _is_video(path: Path) -> bool:
    return not _is_collection(path) if path.is_dir() else path.suffix.lower() in _VIDEO_SUFFIXES


def _is_collection(path: Path) -> bool:
    """A folder of videos or tracks, and not of one video's frames."""
    if not path.is_dir():
        return False
    suffixes = [entry.suffix.lower() for entry in _listed(path)]
    pictures = sum(suffix in IMAGE_SUFFIXES for suffix in suffixes)
    return pictures <= sum(suffix in (*READABLE_SUFFIXES, *TRACK_SUFFIXES) for suffix in suffixes)


def _listed(folder: Path) -> list[Path]:
    return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=natural_key)


def _contents(path: Path) -> list[Path]:
    if not _is_collection(path):
        return [path]
    return [entry for entry in _listed(path) if _is_video(entry) or _is_listed_track(entry)]


def _is_listed_track(path: Path) -> bool:
    """A folder may also hold the browser's own files, notes, or a list of jobs. A damaged track counts."""
    suffix = path.suffix.lower()
    if suffix not in TRACK_SUFFIXES or not path.is_file() or path.name.endswith(_BROWSER_FILES):
        return False
    return _reads_as_track(path) or (suffix != ".txt" and "video" not in Input(path).head.lower())


def _video_of(track: Path, videos: Iterable[Path]) -> Path | None:
    """The video whose name begins the track's: clip.mp4 for clip.csv, clip.mp4.csv or clip.tracks.csv."""
    fits: dict[int, list[Path]] = {}
    for video in dict.fromkeys(videos):
        for name in {video.name, video.name if video.is_dir() else video.stem}:
            if track.name.casefold().startswith(f"{name.casefold()}."):
                fits.setdefault(len(name), []).append(video)
    best = fits[max(fits)] if fits else []
    best = [video for video in best if video.parent == track.parent] or best
    if len(best) > 1:
        raise ValueError(
            f"{track} could be for {best[0]} or {best[1]}; put each video and its track side by side"
        )
    return best[0] if best else None
