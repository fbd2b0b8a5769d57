"""Overlapping decoding with tracking."""

import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
STALL = 0.5  # seconds for which a consumer may leave items waiting, before it is given only the newest


def prefetched(
    items: Generator[T, None, None], depth: int = 3, patience: float | None = None
) -> Generator[T, None, None]:
    """`items`, made on another thread up to `depth` ahead.

    With a `patience`, in seconds, newer items push out older ones, but on average no faster than one in
    that time. A burst therefore reaches a quick consumer whole, and a slow one thinned out evenly.
    """
    ready: deque[T] = deque(maxlen=depth)
    changed = threading.Condition()
    ended: list[BaseException | None] = []  # by either side

    def produce() -> None:
        error: BaseException | None = None
        waiting_since = time.monotonic()
        due = waiting_since + STALL / 2  # when the next item may push out another
        try:
            with closing(items):
                for item in items:
                    with changed:
                        limit = None
                        if patience is not None:
                            now = time.monotonic()
                            waiting_since = waiting_since if ready else now
                            due = max(now, min(due + patience, waiting_since + STALL))
                            limit = due - now
                        changed.wait_for(lambda: ended or len(ready) < depth, limit)
                        if ended:
                            return
                        ready.append(item)
                        changed.notify()
        except BaseException as caught:
            error = caught
        with changed:
            ended.append(error)
            changed.notify()

    producer = threading.Thread(target=produce, name="keepsight-decoder", daemon=True)
    producer.start()
    try:
        while True:
            if not producer.is_alive() and not ended:
                raise ValueError("a reading cannot go on in a forked process; begin it after the fork")
            with changed:
                changed.wait_for(lambda: ready or ended)
                if not ready:
                    break
                item = ready.popleft()
                changed.notify()
            yield item
        if ended[0] is not None:
            raise ended[0]
    finally:
        if producer.is_alive() and threading.main_thread().is_alive():  # at exit, it is already frozen
            with changed:
                ended.append(None)
                changed.notify()
            if threading.current_thread() is not producer:  # the garbage collector may run on any thread
                producer.join()
