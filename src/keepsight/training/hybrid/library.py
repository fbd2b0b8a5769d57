"""The objects that clips are made from, and the rules for choosing among them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from keepsight.training.hybrid.samples import Track

UPRIGHT_WEIGHT = 1.5  # upright objects, mostly people, are tracked more often than they are photographed


class Library:
    """Tracks, sorted into photographs and videos. It must hold at least one."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self.tracks = tracks
        self.photos = [track for track in tracks if track.video is None]
        self.videos = [track for track in tracks if track.video is not None]
        self.has_masks = any(track.samples[0].mask for track in tracks)
        self._groups: dict[tuple[int | None, int | None], list[Track]] = defaultdict(list)
        for track in tracks:
            self._groups[track.video, track.category].append(track)
        sizes = [np.ptp(photo.samples[0].outline, axis=0) for photo in self.photos]
        self._photo_odds = np.cumsum([UPRIGHT_WEIGHT if high > 1.3 * wide else 1 for wide, high in sizes])
        self._video_odds = np.cumsum([np.sqrt(len(track.samples)) for track in self.videos])

    def choose(self, rng: Generator, *, video: bool) -> Track:
        """A track from a video or from a photograph, or of the other kind if there is none."""
        video = bool(self.videos) and (video or not self.photos)
        tracks, odds = (self.videos, self._video_odds) if video else (self.photos, self._photo_odds)
        return tracks[int(odds.searchsorted(rng.random() * odds[-1]))]

    def relative(self, track: Track, rng: Generator) -> Track | None:
        """Another object of the same WordNet class, or in the same video, if there is one."""
        known = track.video is not None or track.category is not None
        return _other(self._groups[track.video, track.category] if known else [], track, rng)

    def other_photo(self, track: Track | None, rng: Generator) -> Track | None:
        """Any photograph but `track`, if there is one."""
        return _other(self.photos, track, rng)

    def split(self, share: float) -> tuple["Library", "Library | None"]:
        """What to train on, and what is held out: `share` of the photographs, and the end of each track.

        A share of less than one photograph or frame holds out none.
        """
        chosen = np.linspace(0, len(self.photos), int(share * len(self.photos)), endpoint=False)
        held_photos = set(chosen.astype(int).tolist())
        seen = [photo for number, photo in enumerate(self.photos) if number not in held_photos]
        unseen = [self.photos[number] for number in sorted(held_photos)]
        for track in self.videos:
            cut = len(track.samples) - int(share * len(track.samples))
            seen.append(track._replace(samples=track.samples[:cut]))
            unseen += [track._replace(samples=track.samples[cut:])] if track.samples[cut:] else []
        return Library(seen), Library(unseen) if unseen else None

    def digest(self) -> str:
        """Changes with anything that changes the clips, but not with where the files are."""
        digest = hashlib.sha256()
        for track in self.tracks:
            digest.update(repr((track.video, track.category, [s.frame for s in track.samples])).encode())
            for sample in track.samples:
                digest.update(sample.colors + (sample.mask or b"") + sample.outline.tobytes())
        return digest.hexdigest()


def _other(tracks: Sequence[Track], excluded: Track | None, rng: Generator) -> Track | None:
    if not tracks:
        return None
    number = int(rng.integers(len(tracks)))
    return next((track for track in (tracks[number], tracks[number - 1]) if track is not excluded), None)
