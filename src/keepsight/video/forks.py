"""Telling objects that their process has been forked.

A child shares each open file's position with its parent, and has none of the parent's threads.
"""

import os
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    """Holds something, such as an open file, that a child process must not share."""

    def after_fork(self) -> None:
        """Called in the child, which must let go of what it inherited without using it."""


_watched: WeakSet[ForkAware] = WeakSet()


def watch(item: ForkAware) -> None:
    """Call `item.after_fork` in every child process, for as long as `item` lives."""
    _watched.add(item)


def _notify() -> None:
    for item in list(_watched):
        item.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_notify)
