"""Limits on the thread counts of numerical libraries, which last for one block of code.

Only libraries that are already loaded are limited, so this module imports neither PyTorch nor OpenCV.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController


class _Library(NamedTuple):
    name: str
    get: Callable[[], int]
    set: Callable[[int], object]
    per_thread: bool  # False: it has one limit for the whole process


@dataclass
class _OpenLimits:
    """The blocks that are limiting one library."""

    original: int  # the thread count before the first of them
    blocks: dict[object, tuple[int, int]] = field(default_factory=dict)  # scope and count, oldest first


class _Autocast(threading.local):
    blocks = 0  # open on this thread
    devices: tuple[str, ...] = ()  # the kinds that the caller had it on for


_lock = threading.Lock()
_open_limits: dict[str, _OpenLimits] = {}
_autocast = _Autocast()


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Hold every loaded library among BLAS, OpenMP, PyTorch and OpenCV to `count` threads.

    Blocks may overlap in any order and on any threads. The newest open block sets the limit, and the
    caller's own comes back when the last one ends. Finding the libraries takes milliseconds, so put
    a whole run in the block, not each frame.
    """
    with ExitStack() as stack:
        for library in (*_torch(), *_opencv(), *_native(ThreadpoolController())):
            stack.enter_context(_limit(library, count))
        yield


@contextmanager
def torch_step(threads: int) -> Iterator[None]:
    """Surround one step of a tracker that computes in PyTorch. It is cheap enough for every frame.

    Inside, PyTorch uses `threads` threads and BLAS one. A caller's `torch.autocast` is suspended, because
    Fourier transforms need full precision. Blocks may overlap as those of `limited_threads` do, so one
    may span a `yield` of the tracker's steps.
    """
    with ExitStack() as stack:
        for library in _torch():
            stack.enter_context(_limit(library, threads))
            stack.enter_context(_autocast_suspended(sys.modules["torch"]))
        for library in _blas():
            stack.enter_context(_limit(library, 1))
        yield


@contextmanager
def _limit(library: _Library, count: int) -> Iterator[None]:
    block, scope = object(), threading.get_ident() if library.per_thread else 0
    with _lock:
        current = library.get()  # in PyTorch, a new thread adopts the process's setting on this call
        limits = _open_limits.setdefault(library.name, _OpenLimits(current))
        limits.blocks[block] = scope, count
        if current != count:  # setting it empties PyTorch's cache of kernels
            library.set(count)
    try:
        yield
    finally:
        with _lock:
            del limits.blocks[block]
            wanted = dict(limits.blocks.values()).get(scope, limits.original)
            if not limits.blocks:
                del _open_limits[library.name]
            if library.get() != wanted:
                library.set(wanted)


@contextmanager
def _autocast_suspended(torch: Any) -> Iterator[None]:
    if not _autocast.blocks:
        _autocast.devices = tuple(filter(torch.is_autocast_enabled, ("cpu", "cuda")))
        for device in _autocast.devices:
            torch.set_autocast_enabled(device, False)
    _autocast.blocks += 1
    try:
        yield
    finally:
        _autocast.blocks -= 1
        if not _autocast.blocks:
            for device in _autocast.devices:
                torch.set_autocast_enabled(device, True)


def _torch() -> list[_Library]:
    torch = sys.modules.get("torch")
    return [_Library("torch", torch.get_num_threads, torch.set_num_threads, True)] if torch else []


def _opencv() -> list[_Library]:
    cv2 = sys.modules.get("cv2")
    return [_Library("cv2", cv2.getNumThreads, cv2.setNumThreads, False)] if cv2 else []


def _native(controller: ThreadpoolController) -> list[_Library]:
    return [
        _Library(pool.filepath, pool.get_num_threads, pool.set_num_threads, pool.user_api == "openmp")
        for pool in controller.lib_controllers
    ]


@cache
def _blas() -> list[_Library]:
    return _native(ThreadpoolController().select(user_api="blas"))
