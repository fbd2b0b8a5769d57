"""Running independent jobs on local processes or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from keepsight.extras import require

Job = TypeVar("Job")
Value = TypeVar("Value")
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Outcome(Generic[Job, Value]):
    """What one job returned, or else the error that ended it."""

    job: Job
    value: Value | None = None
    error: Exception | None = None

    def result(self) -> Value:
        """The value; raises the job's error if it failed."""
        if self.error is not None:
            raise self.error
        return self.value  # type: ignore[return-value]


def run_jobs(
    function: Callable[[Job], Value],
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: str | None = None,
) -> Iterator[Outcome[Job, Value]]:
    """Exactly one outcome for each job, as they finish. A job that fails or crashes costs no other.

    `function` and the jobs must pickle. `workers` defaults to one process a core; 1 runs in this process.
    `scheduler` is a Dask address: a job whose worker dies runs again, so it must be safe to repeat.
    `progress` names a bar that is drawn if standard error is a terminal.
    """
    from tqdm import tqdm

    if workers is not None and workers < 1:
        raise ValueError(f"workers is {workers}; expected a whole number from 1")
    todo = list(jobs)
    if scheduler is not None:
        outcomes = _on_cluster(function, todo, scheduler)
    elif (count := workers or core_count()) > 1 and len(todo) > 1:
        outcomes = _on_processes(function, todo, count)
    else:
        outcomes = (_outcome(job, partial(function, job)) for job in todo)
    yield from tqdm(
        outcomes, progress, len(todo), leave=False, unit="job", disable=None if progress else True
    )


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _outcome(job: Job, result: Callable[[], Value]) -> Outcome[Job, Value]:
    try:
        return Outcome(job, result())
    except Exception as error:
        return Outcome(job, error=error)


def _on_processes(
    function: Callable[[Job], Value], jobs: Sequence[Job], workers: int
) -> Iterator[Outcome[Job, Value]]:
    """Each worker is a pool of its own, because one crash breaks a whole pool."""
    import multiprocessing  # here, to keep it out of the start-up of every command
    from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
    from concurrent.futures.process import BrokenProcessPool

    new_worker = partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))
    waiting = list(reversed(jobs))
    running: dict[Future[Value], tuple[Job, ProcessPoolExecutor]] = {}

    def start(worker: ProcessPoolExecutor) -> None:
        job = waiting.pop()
        running[worker.submit(function, job)] = job, worker

    try:
        for _ in range(min(workers, len(jobs))):
            start(new_worker())
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                outcome = _outcome(job, future.result)
                crashed = isinstance(outcome.error, BrokenProcessPool)
                if crashed or not waiting:
                    worker.shutdown()
                if waiting:
                    start(new_worker() if crashed else worker)
                yield outcome
    finally:
        for _, worker in running.values():
            for process in list(worker._processes.values()):  # no public way before Python 3.14
                process.terminate()
            worker.shutdown()


def _on_cluster(
    function: Callable[[Job], Value], jobs: Sequence[Job], scheduler: str
) -> Iterator[Outcome[Job, Value]]:
    require("distributed", "dask", "a scheduler")
    distributed: Any = import_module("distributed")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ValueError(f"no Dask scheduler answers at {scheduler}; expected tcp://HOST:PORT") from error
    with client:
        # Bound with `partial`, a job is opaque to Dask, which would otherwise look inside it for tasks.
        running = {client.submit(partial(function, job), pure=False): job for job in jobs}
        for future in distributed.as_completed(list(running), loop=client.loop):
            yield _outcome(running.pop(future), future.result)
            future.release()  # or the loss of its worker would run it again
