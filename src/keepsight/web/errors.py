"""Failures as the page shows them."""

import logging

from keepsight.extras import MissingExtraError

EXPECTED = (ValueError, OSError, MissingExtraError)


def explained(error: Exception) -> str:
    """One line. An unexpected failure also leaves its traceback in the terminal."""
    message = " ".join(str(error).splitlines())
    if isinstance(error, EXPECTED):
        return message
    logging.getLogger("keepsight").error("unexpected failure", exc_info=error)
    return f"{type(error).__name__}: {message}"
