"""Holding PyTorch and BLAS to a tracker's thread count while it works, and no longer."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController


class _Holders(threading.local):
    count = 0  # open `limited_threads` blocks on this thread
    autocast: tuple[str, ...] = ()  # the kinds of device that the caller had it on for


class _Process:
    lock = threading.Lock()
    count = 0  # open blocks on all threads
    torch_threads = 1  # as the first of them found it
    blas_limit = ExitStack()


_this_thread = _Holders()


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """PyTorch uses `threads` threads inside the block, and BLAS one; both are then put back.

    Blocks may overlap in any order and on any threads, so one may span a `yield` of a tracker's steps.
    PyTorch's limit binds the calling thread. BLAS has one limit for the process, held until the last exit.
    A caller's `torch.autocast` is suspended too: the Fourier transforms need full precision.
    """
    with _Process.lock:
        current = torch.get_num_threads()  # a new thread adopts the process's setting on this call
        if not _Process.count:
            _Process.torch_threads = current
            _Process.blas_limit.enter_context(_blas().limit(limits=1))
        _Process.count += 1
        _this_thread.count += 1
        _set_torch_threads(threads)
    if _this_thread.count == 1:
        _this_thread.autocast = tuple(filter(torch.is_autocast_enabled, ("cpu", "cuda")))
        _set_autocast(False)
    try:
        yield
    finally:
        with _Process.lock:
            _Process.count -= 1
            _this_thread.count -= 1
            if not _this_thread.count:
                _set_torch_threads(_Process.torch_threads)
                _set_autocast(True)
            if not _Process.count:
                _Process.blas_limit.close()


def _set_torch_threads(threads: int) -> None:
    if torch.get_num_threads() != threads:  # setting it empties PyTorch's cache of kernels
        torch.set_num_threads(threads)


def _set_autocast(enabled: bool) -> None:
    for device in _this_thread.autocast:
        torch.set_autocast_enabled(device, enabled)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
