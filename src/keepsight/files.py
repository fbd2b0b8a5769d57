"""Writing files without losing any, and telling when they change."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

AnyPath = str | os.PathLike[str]


def check_output(path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath] = ()) -> Path:
    """`path`, if writing there loses nothing. An input is refused even with `overwrite`.

    A folder is in the way only if it holds something, and a device or pipe never is.
    """
    target = Path(path)
    nearest = next((place for place in (target, *target.absolute().parents) if place.exists()), target)
    if not os.access(nearest, os.W_OK) or (nearest != target and not nearest.is_dir()):
        raise ValueError(
            f"{target} cannot be written: {nearest} is read-only, or no folder; choose another place"
        )
    if nearest != target:
        return target
    if any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise ValueError(f"{target} is an input; choose another name for the output")
    if not overwrite and (target.is_file() or (target.is_dir() and any(target.iterdir()))):
        raise ValueError(f"{target} exists; choose another name, or allow it with --overwrite")
    return target


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """A hidden name to write to, with the same suffix. It becomes `path` only if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{target} is a folder; expected the name of a file")
    if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
        yield target
        return
    target = target.resolve()  # a link keeps pointing at the new contents
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.stem[:100]}.{os.urandom(4).hex()}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def contents_digest(*paths: Path) -> str:
    """Changes with the files' contents or order, but not with their names."""
    return hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths)).hexdigest()


def remove_drafts(path: Path) -> None:
    """Delete what `atomic` left beside `path` in a process that was killed."""
    for draft in path.parent.glob(
        f".{glob.escape(path.stem[:100])}.{'[0-9a-f]' * 8}{glob.escape(path.suffix)}"
    ):
        draft.unlink(missing_ok=True)


def write_text(path: AnyPath, text: str) -> None:
    """All of `text` or none of it, as UTF-8 with its line ends unchanged. Missing folders are made."""
    with atomic(path) as draft:
        draft.write_bytes(text.encode())
