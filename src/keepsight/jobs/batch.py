"""Many videos, on all cores or on a cluster, resuming where an earlier run stopped."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from keepsight.files import AnyPath, atomic, check_output, write_text
from keepsight.jobs.job import Job, Summary, run_job
from keepsight.jobs.job_list import read_jobs
from keepsight.outputs.exports import choose_format
from keepsight.parallel import run_jobs
from keepsight.trackers import DEFAULT_TRACKER
from keepsight.tracking.multi import NewTracker, tracker_maker

RECORDS = ".keepsight"  # in the output folder: which job each output came from


@dataclass(frozen=True)
class JobReport:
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
    fps: float | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    tracker: str | NewTracker = DEFAULT_TRACKER,
    **options: Any,
) -> Iterator[JobReport]:
    """One report for each row of the CSV file `jobs`, as they finish. A bad row costs no other."""
    tracker_maker(tracker, **options)()
    if options.get("model"):
        options["model"] = Path(options["model"]).resolve()  # workers have their own working directories
    common = Job("", format=format, smooth=smooth, fps=fps, tracker=tracker, options=options)
    rows = read_jobs(Path(jobs), Path(folder), common)
    yield from (JobReport(line, None, error=row) for line, row in rows.items() if not isinstance(row, Job))
    sound = [(line, row) for line, row in rows.items() if isinstance(row, Job)]
    inputs = {Path(jobs).resolve()} | {path for _, job in sound for path in (Path(job.video), job.keyframes)}
    todo = []
    for line, job in sound:
        if clash := inputs & set(filter(None, (job.output, job.render))):
            yield JobReport(line, None, error=ValueError(f"{clash.pop()} is an input; choose another output"))
        else:
            todo.append((line, job))
    run = partial(_run_once, Path(folder).resolve() / RECORDS, overwrite)
    for outcome in run_jobs(
        run, todo, workers=workers, scheduler=scheduler, progress="videos" if progress else None
    ):
        line, job = outcome.job
        yield JobReport(line, job.output, outcome.value, outcome.error)


def _run_once(records: Path, overwrite: bool, row: tuple[int, Job]) -> Summary | None:
    """Safe to repeat at any point: a file appears only when whole, and a record says whose it is."""
    job = row[1]
    outputs = {name: path for name, path in (("output", job.output), ("render", job.render)) if path}
    record = records / _digest(str(job.output))
    fingerprint = _fingerprint(job)
    state = record.read_text() if record.exists() else ""
    if state == f"{fingerprint} done" and not overwrite and all(path.exists() for path in outputs.values()):
        return None
    for path in outputs.values():
        check_output(path, overwrite or state == f"{fingerprint} begun", [job.video])
    kind = choose_format(job.format, job.output)
    with ExitStack() as stack:
        files = {name: path for name, path in outputs.items() if kind.suffix or name == "render"}
        drafts: dict[str, Any] = {name: stack.enter_context(atomic(path)) for name, path in files.items()}
        write_text(record, f"{fingerprint} begun")
        try:
            summary = run_job(replace(job, **drafts), overwrite=True)
        except ValueError:
            if kind.suffix:  # nothing was written, so a file that turns up there later is not ours
                write_text(record, state)
            raise
    write_text(record, f"{fingerprint} done")
    return summary


def _fingerprint(job: Job) -> str:
    """Changes with the row, the settings, the video or the keyframes."""
    files = [path.stat() for path in (Path(job.video), job.keyframes) if path and path.exists()]
    tracker = getattr(job.tracker, "__qualname__", job.tracker)
    return _digest(repr((replace(job, tracker=str(tracker)), [(f.st_size, f.st_mtime_ns) for f in files])))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
