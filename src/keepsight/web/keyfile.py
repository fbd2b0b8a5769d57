"""The keyframe file, saved at every edit, with undo."""

import shutil
import tempfile
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from keepsight.files import check_output
from keepsight.formats.keyframes import read_keyframes, write_keyframes
from keepsight.geometry import Box
from keepsight.result import Keyframe
from keepsight.tracking.keyframes import checked_keyframes
from keepsight.video.source import Video
from keepsight.web.names import unused_path

UNDO_STEPS = 200
MOST_ROWS = 5_000_000  # targets times frames: the page holds them all

Keyframes = tuple[Keyframe, ...]


class KeyframeFile:
    """An edit that cannot be saved is not made. For one thread at a time."""

    def __init__(self, path: Path, video: Video) -> None:
        self.path = check_output(path, overwrite=True, inputs=video.inputs).absolute()
        self.keyframes: Keyframes = ()
        self.past: deque[Keyframes] = deque(maxlen=UNDO_STEPS)
        self.undone: list[Keyframes] = []
        self.notice = ""
        self._video = video
        self._seen: tuple[int, ...] | None = None
        self._is_ours = False  # this run wrote the file as it now is
        try:
            tempfile.TemporaryFile(dir=self.path.parent).close()
        except OSError as error:
            raise ValueError(
                f"the work cannot be saved in {self.path.parent} ({error.strerror}); "
                "name a file elsewhere with --keyframes"
            ) from None
        self.refresh()
        self.past.clear()

    def refresh(self) -> None:
        """Take up what another program has saved. If the file was deleted, the next edit writes it anew."""
        stamp = self._stamp()
        if stamp is not None and stamp != self._seen:
            found = self._checked(read_keyframes(self.path) if self.path.stat().st_size else ())
            self._seen, self._is_ours = stamp, False
            self._record(found)

    def ensure_saved(self) -> None:
        if not self.path.exists():
            self._save(self.keyframes)

    def place(self, target: int | None, frame: int, box: Box | None) -> None:
        """Set a keyframe; with no `target`, the first of a new one."""
        if target is None:
            target = 1 + max((keyframe.id for keyframe in self.keyframes), default=-1)
        label = next((keyframe.label for keyframe in self.keyframes if keyframe.id == target), "")
        self._edit([*self._without(target, frame), Keyframe(frame, box, target, label)])

    def remove(self, target: int, frame: int) -> None:
        self._edit(self._without(target, frame))

    def delete(self, target: int) -> None:
        self._edit(keyframe for keyframe in self.keyframes if keyframe.id != target)

    def rename(self, target: int, label: str) -> None:
        self._edit(replace(k, label=label) if k.id == target else k for k in self.keyframes)

    def undo(self) -> None:
        self._step(self.past, self.undone)

    def redo(self) -> None:
        self._step(self.undone, self.past)

    def _without(self, target: int, frame: int) -> list[Keyframe]:
        return [keyframe for keyframe in self.keyframes if (keyframe.id, keyframe.frame) != (target, frame)]

    def _edit(self, keyframes: Iterable[Keyframe]) -> None:
        edited = self._checked(keyframes)
        if edited != self.keyframes:
            self._save(edited)
            self._record(edited)

    def _record(self, keyframes: Keyframes) -> None:
        if keyframes != self.keyframes:
            self.past.append(self.keyframes)
            self.undone.clear()
            self.keyframes = keyframes

    def _step(
        self, source: deque[Keyframes] | list[Keyframes], sink: deque[Keyframes] | list[Keyframes]
    ) -> None:
        if source:
            self._save(source[-1])
            sink.append(self.keyframes)
            self.keyframes = source.pop()

    def _checked(self, keyframes: Iterable[Keyframe]) -> Keyframes:
        checked = checked_keyframes(keyframes, self._video)
        targets = len({keyframe.id for keyframe in checked})
        if targets > 1 and targets * len(self._video) > MOST_ROWS:
            raise ValueError(
                f"{targets} targets on {len(self._video)} frames are over the page's limit of {MOST_ROWS} "
                "boxes; put some targets in another keyframe file"
            )
        known = {keyframe: keyframe for keyframe in self.keyframes}  # undo steps share these objects
        return tuple(known.get(keyframe, keyframe) for keyframe in checked)

    def _save(self, keyframes: Keyframes) -> None:
        if not self._is_ours and self.path.exists() and self._holds_more_than_keyframes():
            copy = unused_path(self.path.parent, f"{self.path.stem}.original", self.path.suffix)
            shutil.copy2(self.path, copy)
            self.notice = f"{self.path.name} now holds only keyframes. Your original is kept as {copy.name}."
        write_keyframes(self.path, keyframes)
        self._seen, self._is_ours = self._stamp(), True

    def _holds_more_than_keyframes(self) -> bool:
        """Tracked rows, notes, or just a layout of its own: whatever saving would not write back."""
        with tempfile.TemporaryDirectory() as folder:
            rewritten = Path(folder, "keyframes.csv")
            write_keyframes(rewritten, self.keyframes)
            return self.path.read_bytes() not in (b"", rewritten.read_bytes())

    def _stamp(self) -> tuple[int, ...] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
