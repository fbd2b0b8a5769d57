"""Failures, as the user reads them."""

import errno

import pytest

from keepsight.web.errors import explained


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (
            OSError(errno.ENOSPC, "No space left", "/a/b.csv"),
            "The disk is full. Make some room, and try again.",
        ),
        (OSError(errno.EIO, "Input/output error", "/a/b.csv"), "b.csv: Input/output error."),
        (ValueError("clip.mp4 has no frame 9"), "clip.mp4 has no frame 9."),
        (KeyError(3), "Something went wrong inside keepsight. The terminal has the details."),
    ],
)
def test_failures_are_explained_in_sentences(error, text):
    assert explained(error) == text
