"""Work that an edit has replaced, kept so that neither the edit nor its undoing tracks a frame needlessly."""

from collections.abc import Iterable

from keepsight.tracking.spec import TrackerSpec
from keepsight.web.mask_store import MaskStore
from keepsight.web.sweep_job import JobKey, SweepJob

CAPACITY = 1_000_000  # estimates


class JobCache:
    """Jobs that are no longer wanted, finished or not. The oldest are dropped first."""

    def __init__(self, store: MaskStore) -> None:
        self._store = store
        self._jobs: dict[JobKey, SweepJob] = {}

    def put(self, job: SweepJob) -> None:
        """Keep a job, with its estimates."""
        self._jobs[job.key], job.sources = job, []

    def take(self, keys: Iterable[JobKey]) -> list[SweepJob]:
        """A job for each key: the one that was kept, or a new one with all that a kept one shares with it."""
        alike: dict[tuple[TrackerSpec, int, int], list[SweepJob]] = {}
        for job in self._jobs.values():
            alike.setdefault((job.spec, job.direction, job.first), []).append(job)
        jobs = [self._jobs.pop(key) if key in self._jobs else SweepJob(*key, self._store) for key in keys]
        for job in jobs:
            if others := alike.get((job.spec, job.direction, job.first)):
                job.copy_from(max(others, key=job.shared_with))
        size = sum(job.total for job in self._jobs.values())
        while size > CAPACITY:
            size -= self._jobs.pop(next(iter(self._jobs))).total
        return jobs
