"""Naming files, and writing them without losing any."""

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
from keepsight.files.writing import Output, OutputFile, OutputFolder, write_bytes, write_text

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
