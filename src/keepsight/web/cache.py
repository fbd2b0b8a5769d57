"""The results of spans that an edit has replaced, so that undoing the edit tracks nothing again."""

import numpy as np
from numpy.typing import NDArray

from keepsight.web.scheduler import SpanJob, SpanKey

CAPACITY = 500_000  # rows


class SpanCache:
    """Finished jobs with their rows. The oldest are dropped first."""

    def __init__(self) -> None:
        self._entries: dict[SpanKey, tuple[SpanJob, NDArray[np.float64]]] = {}

    def put(self, job: SpanJob, values: NDArray[np.float64]) -> None:
        """Keep a copy of `values`, the (frames, 6) rows of the job's span."""
        self._entries[job.key] = job, values.copy()

    def pop(self, key: SpanKey) -> tuple[SpanJob, NDArray[np.float64]] | None:
        """Take out the job and the rows kept under `key`, if there are any."""
        return self._entries.pop(key, None)

    def trim(self) -> None:
        """Drop the oldest entries until `CAPACITY` rows are left."""
        rows = sum(len(values) for _, values in self._entries.values())
        while rows > CAPACITY:
            rows -= len(self._entries.pop(next(iter(self._entries)))[1])
