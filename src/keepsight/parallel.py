"""Running independent jobs on local processes or on a Dask cluster."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from keepsight.extras import require
from keepsight.files import Terminated, interrupt_on_termination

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
) -> Generator[Outcome[Job, Value], None, None]:
    """Exactly one outcome for each job, as they finish. A job that fails or crashes costs no other.

    Local workers end when the generator is closed or interrupted, and when this process dies.

    Args:
        function: Does one job. It must pickle, as must the jobs and the results.
        jobs: The jobs.
        workers: How many processes to use; by default, one for each core. 1 runs the jobs in this process.
        scheduler: A Dask address. There a job whose worker dies runs again, so it must be safe to repeat.
        progress: The name of a bar, which is drawn if standard error is a terminal.

    Raises:
        ValueError: `workers` is under 1, or no scheduler answers.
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
    with closing(outcomes):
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
) -> Generator[Outcome[Job, Value], None, None]:
    """Pebble's pool replaces a worker that crashes, where the standard one would fail every job."""
    import multiprocessing  # here, to keep these out of the start-up of every command
    from concurrent.futures import as_completed
    from concurrent.futures.process import BrokenProcessPool

    from pebble import ProcessExpired, ProcessPool

    context: Any = multiprocessing.get_context("spawn")
    pool = ProcessPool(min(workers, len(jobs)), initializer=_end_with_parent, context=context)
    try:
        running: dict[Any, Job] = {pool.schedule(_until_terminated, (function, job)): job for job in jobs}
        for future in as_completed(running):
            outcome = _outcome(running.pop(future), future.result)
            if isinstance(outcome.error, ProcessExpired):
                crash = f"its process died with status {outcome.error.exitcode}, perhaps for lack of memory"
                outcome = Outcome(outcome.job, error=BrokenProcessPool(crash))
            yield outcome
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()  # sends the workers SIGTERM, and SIGKILL if that is not enough


def _until_terminated(function: Callable[[Job], Value], job: Job) -> Value:
    """In a worker: SIGTERM unwinds the job, so that it removes its drafts, and then ends the process."""
    try:
        with interrupt_on_termination():
            return function(job)
    except Terminated as stop:
        os._exit(128 + stop.number)


def _end_with_parent() -> None:
    """In a worker: a parent that is killed cannot stop its workers, so each watches for that."""
    import multiprocessing

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    function: Callable[[Job], Value], jobs: Sequence[Job], scheduler: str
) -> Generator[Outcome[Job, Value], None, None]:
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
