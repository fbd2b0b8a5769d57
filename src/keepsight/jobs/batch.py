"""Many videos, on all cores or on a cluster, resuming where an earlier run stopped."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from keepsight.files import AnyPath, Output, expand, resolve
from keepsight.jobs.job import Job, Summary, run_job
from keepsight.jobs.job_list import read_jobs
from keepsight.jobs.plan import Request
from keepsight.jobs.records import Provenance, Record
from keepsight.parallel import run_jobs
from keepsight.trackers import DEFAULT_TRACKER, model_source
from keepsight.trackers.base import Tracker
from keepsight.tracking.spec import AnyTracker, TrackerSpec


@dataclass(frozen=True)
class JobReport:
    """What became of one row of a batch."""

    line: int  # in the list of jobs
    output: Path | None
    summary: Summary | None = None  # None if the job failed, or was done by an earlier run
    error: Exception | None = None


def batch(
    jobs: AnyPath,
    folder: AnyPath,
    *,
    format: str | None = None,
    smooth: int = 0,
    masks: bool = False,
    fps: float | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    tracker: AnyTracker = DEFAULT_TRACKER,
    **options: Any,
) -> Generator[JobReport, None, None]:
    """Track each row of a list of jobs. A bad row costs no other, and a second run skips what is done.

    The workers are new processes, so call this under `if __name__ == "__main__":`.

    Args:
        jobs: A CSV file with a row for each job, or "-" for standard input.
        folder: Where the outputs go.
        format: The results' format. By default each output's suffix chooses, or else it is CSV.
        smooth: As for `track`.
        masks: As for `track`.
        fps: As for `track`.
        overwrite: Whether to do every job again, and replace the outputs that exist.
        workers: How many processes to use. By default, one for each core.
        scheduler: The address of a Dask cluster to run on instead.
        progress: Whether to draw a bar, if standard error is a terminal.
        tracker: As for `track`.
        **options: As for `track`.

    Yields:
        One report for each row, as the jobs finish. Closing the generator stops the workers.

    Raises:
        ValueError: The list as a whole, or an option, is wrong.
    """
    if options.get("model"):  # workers have their own working directories
        options["model"] = model_source(tracker if isinstance(tracker, str) else "", options["model"])
    common = Job("", Request(smooth=smooth), TrackerSpec.of(tracker, masks=masks, **options), (), fps)
    run = partial(_run_once, resolve(folder), _identity(common.tracker, isinstance(tracker, str)), overwrite)
    rows = read_jobs(expand(jobs), resolve(folder), common, format)
    yield from (JobReport(line, None, error=row) for line, row in rows.items() if not isinstance(row, Job))
    todo = [(line, row) for line, row in rows.items() if isinstance(row, Job)]
    bar = "videos" if progress else None
    with closing(run_jobs(run, todo, workers=workers, scheduler=scheduler, progress=bar)) as outcomes:
        for outcome in outcomes:
            line, job = outcome.job
            yield JobReport(line, Path(job.destinations[0].path or ""), outcome.value, outcome.error)


def _identity(spec: TrackerSpec, is_builtin: bool) -> str:
    """Changes with the tracker, its settings or its weights, but not with where the weights are kept."""
    made = spec()
    others = sorted((name, repr(value)) for name, value in spec.options.items() if name != "model")
    ours = (made.settings, made.model.digest()) if isinstance(made, Tracker) else ()
    return repr((type(made).__qualname__, *ours, None if is_builtin else others))


def _run_once(folder: Path, tracker: str, overwrite: bool, row: tuple[int, Job]) -> Summary | None:
    """Make those of a job's outputs that are not done. It is safe to repeat after a kill at any point."""
    job, provenance = row[1], Provenance(row[1], tracker)
    todo = {}
    for destination in job.destinations:
        record = Record(folder, Path(destination.path or ""), destination.format)
        if not record.is_made():
            record.forget()
        elif not overwrite:
            if not record.matches(provenance):
                raise ValueError(
                    f"{record.path} exists, and its row, video, keyframes or tracker have changed since; "
                    "delete it to have it made again, or redo every job with --overwrite"
                )
            record.confirm(provenance)
            continue
        todo[record] = destination
    if not todo:
        return None

    def announce(outputs: Sequence[Output]) -> None:
        if Provenance(job, tracker).stamp != provenance.stamp:
            raise ValueError(
                f"{job.video} or its keyframes changed while it was tracked; run the batch again"
            )
        for record, output in zip(todo, outputs, strict=True):
            record.announce(provenance, output.draft)

    summary = Summary()
    job = replace(job, destinations=list(todo.values()))
    run_job(job, summary, overwrite=overwrite, before_publishing=announce)
    for record in todo:
        record.confirm(provenance)
    return summary
