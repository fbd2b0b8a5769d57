"""The one way to write an output: resolve its path, claim it, write aside, and move it into place."""

import errno
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from types import TracebackType
from typing import Self

from keepsight.files.claim import CLAIM_SUFFIX, claim
from keepsight.files.paths import IMAGE_SUFFIXES, AnyPath, expand, free_name, resolve
from keepsight.files.signals import uninterrupted

WAIT_SECONDS = 30.0  # for another writer of the same small file
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Output(ABC):
    """A context manager that gives a `draft` to write, and moves it to `path` if the block succeeds.

    Enter it before the long work: it refuses a bad path at once, and keeps other runs from the same name.
    After an error, an interruption or a kill, whatever was at `path` is still there.

    Args:
        path: Where the output goes. `~`, `..` and links are followed, and missing folders are made.
        overwrite: Whether an output that exists may be replaced. Its permissions are kept.
        inputs: Files and folders that the work reads. They are never changed, even with `overwrite`.
        wait: Seconds to wait for another run that is writing `path`.

    Raises:
        ValueError: On entry, if `path` exists, is an input, is read-only or is being written by another run.
            On exit, if something else has appeared there meanwhile; the new output is then kept beside it.
    """

    draft: Path

    def __init__(
        self, path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath] = (), *, wait: float = 0.0
    ) -> None:
        self.name = os.fspath(path)  # as the user gave it, for messages
        if not self.name:
            raise ValueError("the output's name is empty; expected a file or a folder")
        self.path = resolve(path)
        self._overwrite, self._inputs, self._wait = overwrite, list(inputs), wait
        self._claim = ExitStack()

    def check(self) -> Path:
        """Raise what entering would raise, without claiming or making anything. Returns `path`."""
        nearest = next(filter(Path.exists, (self.path, *self.path.parents)))
        if nearest == self.path:
            self._check_kind()
        elif not nearest.is_dir():
            raise ValueError(f"{self.name} cannot be written: {nearest} is no folder; choose another place")
        self._check_inputs()
        for place in nearest, self._home():
            if place.exists() and not os.access(place, os.W_OK):
                raise ValueError(f"{self.name} cannot be written: {place} is read-only; choose another place")
        self._check_free()
        return self.path

    def __enter__(self) -> Self:
        self.check()
        with ExitStack() as stack:
            self._private = stack.enter_context(claim(self.path, self._home(), self._wait))
            self._check_free()  # another run may have finished just before the claim
            self._begin()
            self._claim = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with uninterrupted(), self._claim:
            if error is None:
                self.publish()
            elif isinstance(error, OSError) and self._concerns_draft(error):
                raise OSError(error.errno, error.strerror, self.name) from error

    def publish(self) -> None:
        """Move the draft into place now, and keep the claim. Does nothing if there is no draft."""
        if not self.draft.exists():
            return
        if not self._overwrite and self._collides():
            kept = self.keep_beside("new")
            raise ValueError(f"{self.name} appeared while it was being written; the new one is {kept}")
        with uninterrupted():
            self._move_into_place()
        self._overwrite = True  # it is ours now

    def keep_beside(self, tag: str) -> Path:
        """Move the draft to a free name such as NAME.TAG.SUFFIX and not to `path`. Returns that name."""
        kept = free_name(self._home() / f"{self.path.stem}.{tag}{self.path.suffix}")
        _move(self.draft, kept, mode_from=self.path)
        return kept

    @abstractmethod
    def exists(self) -> bool:
        """Whether `path` holds something that only `overwrite` may replace."""

    @abstractmethod
    def _check_kind(self) -> None: ...

    @abstractmethod
    def _changes(self, source: Path) -> bool: ...

    @abstractmethod
    def _move_into_place(self) -> None: ...

    def _begin(self) -> None:
        (self._private / "new").mkdir()
        self.draft = self._private / "new" / self.path.name

    def _collides(self) -> bool:
        return self.exists()

    def _home(self) -> Path:
        """The folder that holds the draft. It must be on the output's own file system."""
        return self.path.parent

    def _check_free(self) -> None:
        if not self._overwrite and self.exists():
            raise ValueError(f"{self.name} exists; choose another name, or allow it with --overwrite")

    def _check_inputs(self) -> None:
        for source in map(expand, self._inputs):
            if self.path.exists() and source.exists() and self.path.samefile(source):
                raise ValueError(f"{self.name} is an input; choose another name for the output")
            if self._changes(source):
                raise ValueError(f"{self.name} would change the input {source}; choose another place")

    def _concerns_draft(self, error: OSError) -> bool:
        if error.filename is None:
            return error.errno in _NO_ROOM
        return str(self._private) in str(error.filename)


class OutputFile(Output):
    """One file; see `Output`. The `draft` has the same name and suffix, and does not exist at first.

    A device or a pipe cannot be replaced, so there the `draft` is the device itself.
    """

    def __init__(
        self, path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath] = (), *, wait: float = 0.0
    ) -> None:
        super().__init__(path, overwrite, inputs, wait=wait)
        given = expand(path)
        self.is_device = bool(re.fullmatch(r"/dev/(stdout|stderr|fd/\d+)", str(given))) or (
            given.exists() and not given.is_file() and not given.is_dir()
        )
        if self.is_device:
            self.path = self.draft = self._private = given

    def check(self) -> Path:
        if not self.is_device:
            return super().check()
        self._check_inputs()
        self._check_free()
        return self.path

    def __enter__(self) -> Self:
        if not self.is_device:
            return super().__enter__()
        self.check()
        return self

    def publish(self) -> None:
        if not self.is_device:
            super().publish()

    def stream(self) -> Path:
        """Put an empty file in place now, and return `path`, for rows that must survive even a kill."""
        if not self.is_device:
            self.draft.touch()
            self.publish()
        return self.path

    def exists(self) -> bool:
        if self.is_device:  # opening /dev/stdout would empty a file that the shell is appending to
            return self.path.is_file() and self.path.stat().st_size > 0
        return os.path.lexists(self.path)

    def _check_kind(self) -> None:
        if self.path.is_dir():
            raise ValueError(f"{self.name} is a folder; expected the name of a file")

    def _changes(self, source: Path) -> bool:
        """One more picture in a folder of images would shift its frame numbers."""
        is_picture = self.path.suffix.lower() in IMAGE_SUFFIXES
        return is_picture and source.is_dir() and resolve(source) == self.path.parent

    def _move_into_place(self) -> None:
        if self.exists():  # a power cut must not leave an empty file where a whole one was
            with self.draft.open("r+b") as file:
                os.fsync(file.fileno())
        _move(self.draft, self.path, mode_from=self.path)


class OutputFolder(Output):
    """A folder of files; see `Output`. The `draft` is an empty folder, and an empty `path` is not in the way.

    Args:
        replaces: Glob patterns, relative to the folder, for all that an earlier output of this kind may have
            written, such as `("index.html", "plots/*.svg")`. Those files go, and any other file stays.
    """

    def __init__(
        self,
        path: AnyPath,
        overwrite: bool = False,
        inputs: Iterable[AnyPath] = (),
        *,
        replaces: Collection[str] = (),
        wait: float = 0.0,
    ) -> None:
        super().__init__(path, overwrite, inputs, wait=wait)
        self._patterns = [pattern.split("/") for pattern in replaces]

    def exists(self) -> bool:
        return self.path.is_dir() and any(path.suffix != CLAIM_SUFFIX for path in self.path.iterdir())

    def _check_kind(self) -> None:
        if not self.path.is_dir():
            raise ValueError(f"{self.name} is not a folder; choose another name")

    def _changes(self, source: Path) -> bool:
        if not self.path.exists() or not (place := resolve(source)).is_relative_to(self.path):
            return False
        return self._is_replaced(place, or_holds=True)

    def _begin(self) -> None:
        super()._begin()
        self.draft.mkdir()

    def _collides(self) -> bool:
        """Other outputs of the same run may have been put in the folder, so only its own names count."""
        return any(os.path.lexists(self.path / path.name) for path in self.draft.iterdir())

    def _home(self) -> Path:
        stands_alone = self.path.is_dir() and (
            os.path.ismount(self.path) or not os.access(self.path.parent, os.W_OK)
        )
        return self.path if stands_alone else self.path.parent

    def _move_into_place(self) -> None:
        """A folder that exists stays the same folder, since a shell or a mount may be attached to it.

        The moves are planned first and take whole subfolders where they can, so that they last an instant.
        """
        stale = list(self._stale(self.path)) if self.path.is_dir() else []
        moves = list(self._moves(self.draft, self.path, set(stale)))
        for new in self.draft.rglob("*") if stale else ():
            _copy_mode(self.path / new.relative_to(self.draft), new)
        with _undone_on_error() as done:
            for source, destination in [(old, self._private / str(n)) for n, old in enumerate(stale)] + moves:
                _move(source, destination, mode_from=destination)
                done.append((source, destination))
        shutil.rmtree(self.draft, ignore_errors=True)

    def _is_replaced(self, path: Path, or_holds: bool = False) -> bool:
        """Whether a pattern names `path`, or with `or_holds`, something that would be in it."""
        parts = path.relative_to(self.path).parts
        return any(
            all(map(fnmatchcase, parts, pattern))
            for pattern in self._patterns
            if len(parts) == len(pattern) or (or_holds and len(parts) < len(pattern))
        )

    def _stale(self, folder: Path) -> Iterator[Path]:
        """What an earlier output left, files before folders. A folder counts if it holds nothing else."""
        for path in sorted(folder.iterdir(), key=Path.is_dir):
            if not path.is_dir():
                yield from [path] if self._is_replaced(path) else []
            elif self._is_replaced(path, or_holds=True):
                inside = list(self._stale(path))
                whole = not path.is_symlink() and set(inside) == set(path.iterdir())
                yield from [path] if whole else inside

    def _moves(self, new: Path, old: Path, stale: set[Path]) -> Iterator[tuple[Path, Path]]:
        """Folders go before files, so that an index such as `data.yaml` arrives last."""
        if new.is_dir() and old.is_dir() and old not in stale:
            for path in sorted(new.iterdir(), key=Path.is_file):
                yield from self._moves(path, old / path.name, stale)
        else:
            yield new, old


def write_bytes(path: AnyPath, content: bytes) -> None:
    """Make or replace a small file in one step, as `OutputFile` does with `overwrite`."""
    with OutputFile(path, overwrite=True, wait=WAIT_SECONDS) as output:
        output.draft.write_bytes(content)


def write_text(path: AnyPath, text: str) -> None:
    """As `write_bytes`, in UTF-8 and with the line ends unchanged."""
    write_bytes(path, text.encode())


def _move(source: Path, destination: Path, mode_from: Path) -> None:
    _copy_mode(mode_from, source)
    source.replace(destination)


def _copy_mode(old: Path, new: Path) -> None:
    if old.exists() and old.is_dir() == new.is_dir():
        with suppress(OSError):  # a memory card has no modes, and the group may not be ours to give
            shutil.copymode(old, new)
            if hasattr(os, "chown"):
                os.chown(new, old.stat().st_uid if os.geteuid() == 0 else -1, old.stat().st_gid)


@contextmanager
def _undone_on_error() -> Iterator[list[tuple[Path, Path]]]:
    moves: list[tuple[Path, Path]] = []
    try:
        yield moves
    except OSError:
        for source, destination in reversed(moves):
            destination.replace(source)
        raise
