"""Failures and warnings, as sentences for the user of the browser interface."""

import errno
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keepsight.extras import MissingExtraError

log = logging.getLogger("keepsight")
EXPECTED = (ValueError, OSError, MissingExtraError)
_FILE_PROBLEMS = {
    errno.ENOSPC: "the disk is full. Make some room, and try again",
    errno.EACCES: "keepsight is not allowed to use {name}. Close any program that has it open, "
    "or check its permissions",
    errno.ENOENT: "{name} is no longer there",
}


def explained(error: Exception) -> str:
    """One line, with no error number or class name. An unexpected failure also logs its traceback."""
    if not isinstance(error, EXPECTED):
        log.error("unexpected failure", exc_info=error)
        return "Something went wrong inside keepsight. The terminal has the details."
    if isinstance(error, OSError) and error.errno and error.strerror:
        name = Path(str(error.filename2 or error.filename or "the file")).name
        return sentence(
            _FILE_PROBLEMS.get(error.errno, "{name}: {why}").format(name=name, why=error.strerror)
        )
    return sentence(str(error))


def sentence(text: str) -> str:
    """`text` on one line, with a full stop, and a capital unless it starts with a name such as a file's."""
    text = " ".join(text.splitlines())
    first = text.partition(" ")[0]
    if first.isalpha() and first != "keepsight":
        text = text[0].upper() + text[1:]
    return text if text.endswith(".") else f"{text}."


@contextmanager
def logged_warnings() -> Iterator[list[str]]:
    """A list that gathers what the library logs on this thread during the block. The terminal gets it too."""
    messages: list[str] = []
    thread = threading.get_ident()

    def gather(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            messages.append(record.getMessage())
        return True

    log.addFilter(gather)  # a handler would turn off the default one, which prints
    try:
        yield messages
    finally:
        log.removeFilter(gather)
