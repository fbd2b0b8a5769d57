"""Ending in order when the process is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
TERMINATION_SIGNALS = tuple(getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP arrived. Code that cleans up after Ctrl-C cleans up after this too."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Inside the block, the first SIGTERM or SIGHUP raises `Terminated`, so that `with` blocks unwind.

    This is for a program's entry point: library code leaves a process's signal handlers alone.
    """
    arrived = False

    def stop(number: int) -> None:
        nonlocal arrived
        if not arrived:  # a closing terminal sends two, and the second would cut the clean-up short
            arrived = True
            raise Terminated(number)

    with _handled(TERMINATION_SIGNALS, stop):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C, SIGTERM and SIGHUP take effect only after the block, which should be short."""
    arrived: list[int] = []
    try:
        with _handled((signal.SIGINT, *TERMINATION_SIGNALS), arrived.append):
            yield
    finally:
        for number in arrived:
            signal.raise_signal(number)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under `nohup`, stays ignored."""
    previous = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    previous[number] = signal.signal(number, lambda arrived, _: handler(arrived))
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
