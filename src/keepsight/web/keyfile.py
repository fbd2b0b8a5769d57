"""The keyframe file, which is saved at every edit."""

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from keepsight.files import OutputFile, free_name
from keepsight.formats.inputs import is_foreign
from keepsight.formats.keyframes import keyframes_text, read_keyframes, write_keyframes
from keepsight.result import Keyframe
from keepsight.tracking.keyframes import checked_keyframes
from keepsight.video.source import Video
from keepsight.web.edits import Edit, Keyframes
from keepsight.web.history import History, Step

MOST_ROWS = 5_000_000  # targets times frames: the browser holds them all


class KeyframeFile:
    """The keyframes of `video`, kept equal to the file at `path`. For one thread at a time.

    An edit that cannot be saved raises, and is not made. Another tool's file is only read, and only until
    the first edit: the work is saved beside it, in NAME.keyframes.csv.

    Raises:
        ValueError: The file holds something other than keyframes, or its folder cannot be written.
    """

    def __init__(self, path: Path, video: Video) -> None:
        foreign = path if is_foreign(path) else None
        path = Path(f"{foreign}.keyframes.csv") if foreign else path
        self.path = OutputFile(path, overwrite=True, inputs=video.inputs).check()
        self.keyframes: Keyframes = ()
        self.history = History()
        self.notice = ""  # for the user, once their own file has been copied aside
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
        if foreign and not self.path.exists():
            self.keyframes = self._checked(read_keyframes(foreign, video))
        elif foreign:
            self.notice = f"This continues your work in {self.path.name}; {foreign.name} was not read again."
        self.refresh()
        self.history.past.clear()

    def refresh(self) -> None:
        """Take up what another program has saved. If the file was deleted, the next edit writes it anew."""
        stamp = self._stamp()
        if stamp is not None and stamp != self._seen:
            found = self._checked(read_keyframes(self.path, self._video) if self.path.stat().st_size else ())
            self._seen, self._is_ours = stamp, False
            if found != self.keyframes:
                self._record(Edit(found, f"took up another program's changes to {self.path.name}"))

    def ensure_saved(self) -> None:
        """Write the file again if it has been deleted."""
        if not self.path.exists():
            self._save(self.keyframes)

    def apply(self, edit: Edit) -> Step | None:
        """Check, save and record `edit`. Returns its step of undo, or None if it changes nothing."""
        edit = replace(edit, keyframes=self._checked(edit.keyframes))
        if edit.keyframes == self.keyframes:
            return None
        self._save(edit.keyframes)
        return self._record(edit)

    def undo(self) -> Edit:
        """Take back the latest edit, and return it. A ValueError says that there is none."""
        if not self.history.past:
            raise ValueError("there is nothing more to undo")
        step = self.history.past[-1]
        self._save(step.before)
        self.keyframes = step.before
        self.history.undone.append(self.history.past.pop())
        return step.edit

    def redo(self) -> Edit:
        """Make the latest undone edit again, and return it. A ValueError says that there is none."""
        if not self.history.undone:
            raise ValueError("there is nothing more to redo")
        edit = self.history.undone[-1].edit
        self._save(edit.keyframes)
        self.keyframes = edit.keyframes
        self.history.past.append(self.history.undone.pop())
        return edit

    def _record(self, edit: Edit) -> Step:
        before, self.keyframes = self.keyframes, edit.keyframes
        return self.history.add(before, edit)

    def _checked(self, keyframes: Iterable[Keyframe]) -> Keyframes:
        checked = checked_keyframes(keyframes, self._video)
        targets = len({keyframe.id for keyframe in checked})
        if targets > 1 and targets * len(self._video) > MOST_ROWS:
            raise ValueError(
                f"that is over the limit of targets, which is {max(1, MOST_ROWS // len(self._video))} for a "
                "video this long. Put the others in another keyframe file, with --keyframes"
            )
        known = {keyframe: keyframe for keyframe in self.keyframes}  # undo steps share these objects
        return tuple(known.get(keyframe, keyframe) for keyframe in checked)

    def _save(self, keyframes: Keyframes) -> None:
        if not self._is_ours and self.path.exists() and self._holds_more_than_keyframes():
            with OutputFile(free_name(self.path.with_stem(f"{self.path.stem}.original"))) as copy:
                shutil.copy2(self.path, copy.draft)
            self.notice = (
                f"{self.path.name} now holds only keyframes. Your original is kept as {copy.path.name}."
            )
        write_keyframes(self.path, keyframes)
        self._seen, self._is_ours = self._stamp(), True

    def _holds_more_than_keyframes(self) -> bool:
        """Tracked rows, notes, or just a layout of its own: whatever saving would not write back."""
        return self.path.read_bytes() not in (b"", keyframes_text(self.keyframes).encode())

    def _stamp(self) -> tuple[int, ...] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
