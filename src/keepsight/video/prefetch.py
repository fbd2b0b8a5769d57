"""Overlapping decoding with tracking."""

import threading
from collections import deque
from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")


def prefetched(
    items: Generator[T, None, None], depth: int = 3, drop: bool = False
) -> Generator[T, None, None]:
    """`items`, made on another thread up to `depth` ahead. With `drop`, newer items push out older ones."""
    ready: deque[T] = deque(maxlen=depth)
    changed = threading.Condition()
    ended: list[BaseException | None] = []  # by either side

    def produce() -> None:
        error: BaseException | None = None
        try:
            with closing(items):
                for item in items:
                    with changed:
                        changed.wait_for(lambda: drop or ended or len(ready) < depth)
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
        if threading.main_thread().is_alive():  # at exit, the producer is already frozen
            with changed:
                ended.append(None)
                changed.notify()
            if threading.current_thread() is not producer:  # the garbage collector may run on any thread
                producer.join()
