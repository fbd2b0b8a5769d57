"""What each output of a batch was made from, so that a later run can tell whether it is still right.

A record only ever lets a job be skipped. It never lets a file be replaced.
"""

import hashlib
import json
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from keepsight.files import contents_digest, write_text
from keepsight.jobs.job import Job
from keepsight.outputs.kinds import Format
from keepsight.video.image_files import image_files

RECORDS = ".keepsight"  # in the output folder
LARGEST_HASHED = 200 * 10**6  # bytes; a larger file is known by its size and its time of change


class Provenance:
    """All that decides a job's results. It holds no path, so a project's folder can be moved or copied."""

    def __init__(self, job: Job, tracker: str) -> None:
        video = Path(job.video)
        frames = image_files(video) if video.is_dir() else []
        self._files = [path for path in (video, *frames, *map(Path, job.request.inputs)) if path.is_file()]
        address = job.video if "://" in job.video else None
        names = [frame.name for frame in frames]
        self._settings = (
            address,
            names,
            job.request._replace(keyframes=None),
            job.fps and float(job.fps),
            tracker,
        )
        self._versions = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, self._files)]
        self.stamp = _digest(self._settings, self._versions)  # while it is unchanged, no file need be read

    @cached_property
    def digest(self) -> str:
        """Changes with the settings and the files' contents."""
        return _digest(self._settings, list(map(_contents, self._files, self._versions)))


class Record:
    """The record of the output at `path`, inside the batch's `folder`."""

    def __init__(self, folder: Path, path: Path, kind: Format) -> None:
        self.path, self._kind = path, kind
        self._file = folder / RECORDS / f"{_digest(path.relative_to(folder).as_posix())}.json"
        self._stored: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._stored = dict(json.loads(self._file.read_bytes()))

    def is_made(self) -> bool:
        """Whether a batch finished this output, and it is still there. It may have been edited since."""
        mark = self._mark(self.path)
        return bool(self._stored and mark) and self._stored.get("draft") in (None, mark)

    def matches(self, provenance: Provenance) -> bool:
        """Whether the output was made from these inputs, in this format."""
        stored = self._stored
        same_inputs = stored.get("stamp") == provenance.stamp or stored.get("digest") == provenance.digest
        return same_inputs and stored.get("format") == self._kind.title

    def announce(self, provenance: Provenance, draft: Path) -> None:
        """Call this before `draft` is moved into place. Until `confirm`, only that very file counts."""
        made_from = {"format": self._kind.title, "stamp": provenance.stamp, "digest": provenance.digest}
        self._store({**made_from, "draft": self._mark(draft)})

    def confirm(self, provenance: Provenance) -> None:
        """Note that the output is in place, whatever edits it gets from now on."""
        if self._stored["stamp"] != provenance.stamp or self._stored.get("draft"):
            self._store(self._stored | {"stamp": provenance.stamp, "draft": None})

    def forget(self) -> None:
        """Delete the record."""
        self._file.unlink(missing_ok=True)

    def _store(self, values: dict[str, Any]) -> None:
        write_text(self._file, json.dumps(values))
        self._stored = values

    def _mark(self, place: Path) -> list[int] | None:
        """A folder is known by its index, which is the last of its files to arrive."""
        try:
            found = (min(place.glob(self._kind.files[0])) if self._kind.files else place).stat()
        except (OSError, ValueError):
            return None
        return [found.st_size, found.st_mtime_ns]


@lru_cache(maxsize=64)  # several rows often share a video
def _contents(path: Path, version: tuple[int, int, int]) -> object:
    size, changed, _ = version
    return contents_digest(path) if size <= LARGEST_HASHED else (size, changed // 10**9)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
