"""Naming files, and writing them without losing any."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from keepsight.files.paths import (
    IMAGE_SUFFIXES,
    AnyPath,
    contents_digest,
    expand,
    free_name,
    natural_key,
    resolve,
)
from keepsight.files.signals import Terminated, interrupt_on_termination, uninterrupted
from keepsight.files.writing import WAIT_SECONDS, Output, OutputFile, OutputFolder, write_bytes, write_text

__all__ = [
    "IMAGE_SUFFIXES",
    "AnyPath",
    "Output",
    "OutputFile",
    "OutputFolder",
    "Terminated",
    "contents_digest",
    "expand",
    "free_name",
    "interrupt_on_termination",
    "natural_key",
    "resolve",
    "uninterrupted",
    "write_bytes",
    "write_text",
]


def check_output(path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath] = ()) -> Path:
    """The resolved `path`, if writing a file or a folder there loses nothing."""
    return (OutputFolder if resolve(path).is_dir() else OutputFile)(path, overwrite, inputs).check()


@contextmanager
def atomic(path: AnyPath) -> Iterator[Path]:
    """The draft of an `OutputFile` that replaces `path`."""
    with OutputFile(path, overwrite=True, wait=WAIT_SECONDS) as output:
        yield output.draft
