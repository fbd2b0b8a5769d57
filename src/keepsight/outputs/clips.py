"""Saved tracks of one clip or many, written as one data set."""

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import count
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from keepsight.features.picture import Pixels
from keepsight.files import AnyPath, resolve
from keepsight.formats.scaling import ScaleCheck
from keepsight.formats.tracks import AnyTrack, Track, open_track
from keepsight.outputs.datasets.samples import Clip, Sample
from keepsight.outputs.datasets.writer import arrange, save_frame
from keepsight.outputs.kinds import Format
from keepsight.outputs.writing import Written
from keepsight.result import TrackResult
from keepsight.spool import Spool
from keepsight.tracking.keyframes import checked_label
from keepsight.video import AnySource, open_video
from keepsight.video.prefetch import prefetched
from keepsight.video.source import Reader, Source, log

Progress = Callable[[int, int], object]  # takes the frames done, and the frames in all
Validation = float | AnyPath | Sequence[AnyPath]
LONGEST_NAME = 50  # characters of a clip's name in its files' names


class Options(NamedTuple):
    """The keyword arguments of `export_dataset`."""

    overwrite: bool
    fps: float | None
    every: int
    classes: Sequence[str] | None
    val: Validation | None
    progress: Progress | None


def write_dataset(
    pairs: Sequence[tuple[AnyTrack, AnySource]], path: AnyPath, kind: Format, options: Options, named: bool
) -> Written:
    """Check every track, choose the samples, and decode only those. If `named`, files name their clip."""
    overwrite, fps, every, classes, val, progress = options
    assert kind.layout
    if not isinstance(every, Integral) or every < 1:
        raise ValueError(f"every is {every!r}; expected a whole number of frames, 1 or more")
    classes = None if classes is None else _checked_classes(classes)
    inputs = [name for pair in pairs for name in pair if isinstance(name, str | PathLike)]
    kind.output(path, overwrite, inputs).check()
    videos = _by_video(pairs)
    names = _names([video for video, _ in videos]) if named else [""]
    held_out = _held_out(val, [video for video, _ in videos], names)
    with closing(Spool[Sample]()) as spool:
        clips: dict[Clip, tuple[AnySource, str]] = {}  # each one's video, and its tracks' names
        for (video, tracks), name in zip(videos, names, strict=True):
            checked = []
            for each in tracks:
                with open_track(each, video, fps=fps) as (track, source):
                    kind.check(track.name, track.has_masks, len(track.labels))
                    checked.append(track)
            inputs += source.inputs
            clip = Clip(spool, source.size, name, every, kind.layout.needs_masks)
            for frame in _joined(checked).by_frame():
                clip.add(frame)
            clips[clip] = video, " or ".join(track.name for track in checked)
        choice = [list(clips)[place] for place in held_out] if isinstance(held_out, list) else held_out
        contents = arrange(list(clips), kind.layout, classes, choice)
        total, done = sum(len(clip.kept) for clip in clips), 0
        with kind.output(path, overwrite, inputs) as output:
            (output.draft / "images").mkdir()
            kind.layout.write_labels(output.draft, contents)
            for clip in contents.clips:
                with closing(prefetched(_pictures(*clips[clip], clip))) as pictures:
                    for index, rgb in pictures:
                        save_frame(rgb, kind.layout.picture(output.draft, contents, clip, index))
                        done += 1
                        if progress:
                            progress(done, total)
    taken = sum(len(clip.frames[::every]) for clip in clips)
    if taken > total:
        empty = "".join(f"; all of {clip.name}" for clip in clips if not clip.kept)
        log.warning(f"{path} leaves out {taken - total} of {taken} frames, where a target was lost{empty}")
    validation = sum(map(len, (contents.validation or {}).values()))
    return Written(taken, taken - total, [output.name], validation=validation)


def _checked_classes(classes: Sequence[str]) -> list[str]:
    if isinstance(classes, str):
        raise ValueError(f"classes is the text {classes!r}; expected a list of names")
    names = [checked_label(name) for name in classes]
    for name, times in Counter(names).items():
        if times > 1 or not name:
            raise ValueError(f"the list of classes has {f'{name!r} twice' if name else 'an empty name'}")
    return names


def _path(video: AnySource) -> Path | None:
    path = video.path if isinstance(video, Source) else video
    return Path(path) if isinstance(path, str | PathLike) else None


def _by_video(pairs: Sequence[tuple[AnyTrack, AnySource]]) -> list[tuple[AnySource, list[AnyTrack]]]:
    """Tracks of one video must share its pictures, or each would teach the other's targets as background."""
    videos: dict[object, tuple[AnySource, dict[object, AnyTrack]]] = {}
    for track, video in pairs:
        _, tracks = videos.setdefault(resolve(path) if (path := _path(video)) else id(video), (video, {}))
        tracks[resolve(track) if isinstance(track, str | PathLike) else id(track)] = track
    return [(video, list(tracks.values())) for video, tracks in videos.values()]


def _joined(tracks: Sequence[Track]) -> Track:
    """Each track's ids go on from the highest of the one before."""

    def results() -> Iterator[TrackResult]:
        first = 0
        for track in tracks:
            yield from (replace(result, id=first + result.id) for result in track)
            first += max(track.labels) + 1

    return tracks[0] if len(tracks) == 1 else Track(results())


def _names(videos: Sequence[AnySource]) -> list[str]:
    """The files' stems. Equal ones get their folder's name in front, and then a number behind."""
    paths = [(_path(video) or Path("/clip")).absolute() for video in videos]
    stems = Counter(path.stem.casefold() for path in paths)
    names: dict[str, str] = {}
    for path in paths:
        text = f"{path.parent.name}_{path.stem}" if stems[path.stem.casefold()] > 1 else path.stem
        name = plain = re.sub(r"[^\w-]+", "_", normalize("NFC", text)).strip("_-")[-LONGEST_NAME:] or "clip"
        for number in count(2):
            if name.casefold() not in names:
                break
            name = f"{plain}-{number}"
        names[name.casefold()] = name
    return list(names.values())


def _held_out(
    val: Validation | None, videos: Sequence[AnySource], names: Sequence[str]
) -> float | list[int] | None:
    """The share for validation, or the places of the clips that `val` names."""
    if val is None:
        return None
    if isinstance(val, int | float):
        if not 0 <= val < 1:
            raise ValueError(
                f"val is {val:g}; expected a share from 0 to under 1, such as 0.2, or clips' names"
            )
        return float(val)
    places = []
    for wanted in [val] if isinstance(val, str | PathLike) else val:
        found = [
            place
            for place, (path, name) in enumerate(zip(map(_path, videos), names, strict=True))
            if wanted == name
            or (path and (wanted in (path.name, path.stem) or resolve(wanted) == resolve(path)))
        ]
        if len(found) != 1:
            raise ValueError(
                f"val names {wanted}, which fits {len(found)} of the clips; expected one's name or path"
            )
        places += found
    return places


def _pictures(
    video: AnySource, name: str, samples: Iterable[Sample]
) -> Generator[tuple[int, Pixels], None, None]:
    source = open_video(video)
    with nullcontext() if source is video else source, closing(Reader(source)) as reader:
        scale = ScaleCheck(name, source)
        for index, instances in samples:
            picture = reader.read(index).picture
            scale.see(picture, {each.id: each.box for each in instances})
            yield index, picture.rgb()
