"""A file that is read in several passes, and which format it is in."""

import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from keepsight.files import AnyPath, expand

LARGEST_PIPED = 50 * 10**6  # bytes; a pipe's content is held in memory
TRACK_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".xml", ".zip")
_TWO_NUMBERS = re.compile(r'"?\d[\d.e+]*"?[,;\s]+"?-?\d', re.IGNORECASE)


class Input:
    """A file, a member of a zip file, a pipe, or "-" for standard input.

    Raises:
        ValueError: A pipe gives too much, or nothing is piped to standard input.
        OSError: The file cannot be opened.
    """

    def __init__(self, path: AnyPath, member: str | None = None) -> None:
        self.path, self.member = expand(path), member
        self._piped = _piped(self.path) if str(self.path) == "-" or not self.path.is_file() else None

    def __str__(self) -> str:
        return f"{self.path} ({self.member})" if self.member else str(self.path)

    @property
    def size(self) -> int:
        """In bytes."""
        return self.path.stat().st_size if self._piped is None else len(self._piped)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes from the start."""
        if self.member is None:
            with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
                yield file
        else:
            with self._archive() as archive, archive.open(self.member) as member:
                yield member

    def lines(self, longest: int) -> Iterator[str]:
        """The lines of UTF-8 text with their ends, then an empty one. `longest` is in characters."""
        with self.open() as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
            rest = ""
            try:
                while chunk := text.read(2**16 + len(rest)):
                    *whole, rest, _ = re.findall(r"[^\r\n]*(?:\r*\n|\r|$)", rest + chunk)
                    if max(map(len, [*whole, rest])) > longest:
                        raise ValueError(
                            f"{self} has a line that is over the limit of {longest:,} characters"
                        )
                    yield from whole
            except UnicodeDecodeError:
                raise ValueError(f"{self} is not UTF-8 text; save it as CSV UTF-8") from None
        yield from (rest, "") if rest else [""]

    @cached_property
    def head(self) -> str:
        """The start of the file, for telling what it is."""
        with self.open() as file:
            return file.read(4096).decode("utf-8-sig", "replace").lstrip()

    @cached_property
    def format(self) -> str:
        """Going by the content: "cvat", "mot", "label-studio", "jsonl" or else "csv"."""
        line = next(iter(self.head.splitlines()), "")
        if line.startswith("<"):
            return "cvat"
        if re.match(r"\[\s*[{\]]", self.head):
            return "label-studio"
        if line.startswith("{"):
            is_row = line.startswith('{"frame"') or self.path.suffix.lower() in (".jsonl", ".ndjson")
            return "jsonl" if is_row else "label-studio"
        rows = (row.strip(" ,;") for row in self.head.splitlines() if _TWO_NUMBERS.match(row.lstrip()))
        row = "" if "frame" in self.head.lower() else next(rows, "")
        # Six numbers could also be a keyframe file that has lost its header, and eight are a VOT polygon.
        columns = len(re.split(";" if ";" in row else r"\s*[,\s]\s*", row))
        is_mot = columns == 7 or columns >= 9 or (columns == 6 and self.path.suffix.lower() == ".txt")
        return "mot" if is_mot else "csv"

    def unpacked(self) -> "Input":
        """The annotations inside a zip file from CVAT, or else the file itself."""
        if self._piped is not None or not self.head.startswith("PK\x03\x04"):
            return self
        found = [name for name in self._members() if re.fullmatch(r"(.*/)?(gt\.txt|[^./][^/]*\.xml)", name)]
        if len(found) != 1:
            raise ValueError(
                f"{self} is a zip file with {len(found)} files of annotations; "
                "expected CVAT's export of one task, or a CSV file"
            )
        return Input(self.path, found[0])

    def beside(self, name: str) -> "Input | None":
        """The file of that name in the same folder, if there is one."""
        if self.member is None:
            path = self.path.parent / name
            return Input(path) if path.is_file() else None
        member = str(PurePosixPath(self.member).with_name(name))
        return Input(self.path, member) if member in self._members() else None

    def _members(self) -> list[str]:
        with self._archive() as archive:
            return archive.namelist()

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise ValueError(f"{self.path} cannot be unpacked: {error}") from None


def is_foreign(path: AnyPath) -> bool:
    """Whether `path` is a file that keyframes can be read from, but not as CSV, and so not saved in."""
    return expand(path).is_file() and Input(path).unpacked().format != "csv"


def _piped(path: Path) -> bytes:
    if str(path) != "-":
        with path.open("rb") as file:
            content = file.read(LARGEST_PIPED + 1)
    elif sys.stdin is None or sys.stdin.isatty():
        raise ValueError("'-' means standard input, and nothing is piped to it; name a CSV file")
    else:
        content = sys.stdin.buffer.read(LARGEST_PIPED + 1)
    if len(content) > LARGEST_PIPED:
        raise ValueError(f"{path} is over the limit of {LARGEST_PIPED // 10**6} MB for a pipe; name a file")
    return content
