"""A batch's list of jobs: a CSV with one row for each."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlparse

from keepsight.files import expand, resolve
from keepsight.formats.table import BOX_COLUMNS, NOTE_COLUMNS, Row, Table
from keepsight.jobs.job import Job
from keepsight.jobs.plan import Request
from keepsight.jobs.records import RECORDS
from keepsight.outputs.kinds import OVERLAY, choose_format
from keepsight.outputs.writing import Destination

MOST_JOBS = 100_000
COLUMNS = ("video", "box", *BOX_COLUMNS, "label", "at", "keyframes", "start", "end", "output", "render")


def read_jobs(path: Path, folder: Path, common: Job, format: str | None) -> dict[int, Job | ValueError]:
    """Each row's job, or what is wrong with it, by line.

    Args:
        path: The list. The inputs that it names are relative to it.
        folder: The resolved folder in which all outputs go.
        common: The settings that all jobs share.
        format: The name of the results' format, if one is chosen.

    Raises:
        ValueError: The list as a whole cannot be read.
    """
    table = Table(path, ["video"], text_columns=("label", "keyframes", "output", "render"))
    if unknown := [name for name in table.columns if name and name not in (*COLUMNS, *NOTE_COLUMNS)]:
        raise ValueError(f"{path} has a column {unknown[0]!r}; expected any of {', '.join(COLUMNS)} or notes")
    suffix = choose_format(format, folder / "any").suffix
    jobs: dict[int, Job | ValueError] = {}
    stems = Counter[str]()
    taken: dict[str, int] = {}
    for row in table:
        if len(jobs) == MOST_JOBS:
            raise row.refusal(f"the limit is {MOST_JOBS} jobs; split the list")
        try:
            video = _video(row)
            stem = _stem(row, video)
            stems[stem.casefold()] += 1
            repeat = stems[stem.casefold()]
            default = f"{stem}{f'-{repeat}' if repeat > 1 else ''}{suffix}"
            output = _output(row, "output", folder) or folder / default
            destinations = [Destination(choose_format(format, output), output)]
            if overlay := _output(row, "render", folder):
                destinations.append(Destination(OVERLAY, overlay))
            request = _request(row, common.request)
            for _, name in destinations:
                if (line := taken.setdefault(str(name).casefold(), row.line)) != row.line:
                    raise row.refusal(f"line {line} also writes {name}; give each its own in column output")
            jobs[row.line] = replace(common, video=video, request=request, destinations=destinations)
        except ValueError as error:
            jobs[row.line] = error
    if not jobs:
        raise ValueError(f"{path} lists no videos; expected a row for each under the header")
    _protect_inputs(jobs, path)
    return jobs


def _protect_inputs(jobs: dict[int, Job | ValueError], job_list: Path) -> None:
    """Each job looks after its own inputs, but knows nothing of the other rows' or of the list."""
    sound = {line: job for line, job in jobs.items() if isinstance(job, Job)}
    names = {job_list, *(name for job in sound.values() for name in (job.video, *job.request.inputs))}
    inputs = {place for path in map(resolve, names) for place in (path, *path.parents)}
    for line, job in sound.items():
        for _, path in job.destinations:
            if path and resolve(path) in inputs:
                jobs[line] = ValueError(f"{path} is an input, or holds one; choose another output")


def _video(row: Row) -> str:
    text = row.text("video")
    if not text:
        raise row.refusal("video is empty; expected a file or a folder of images")
    return text if "://" in text else str(_input(row, "video"))


def _stem(row: Row, video: str) -> str:
    """A URL's password, parameters, query and fragment may be secrets, and are no part of its name."""
    if "://" not in video:
        written = _portable(row.text("video")).stem  # a link's own name, not its target's
        return written if written.strip(".") else Path(video).stem
    url = urlparse(video)
    return (
        re.sub(r"[^\w .()-]+", "_", unquote(PurePosixPath(url.path).stem) or url.hostname or "").strip(".")
        or "stream"
    )


def _request(row: Row, common: Request) -> Request:
    in_columns = [row.box()] if any(map(row.cells.get, BOX_COLUMNS)) else []
    return common._replace(
        boxes=[*filter(None, [row.text("box")]), *in_columns],
        labels=list(filter(None, [row.text("label")])),
        keyframes=_input(row, "keyframes"),
        at=row.moment("at"),
        start=row.moment("start"),
        end=row.moment("end"),
    )


def _input(row: Row, column: str) -> Path | None:
    text = row.text(column)
    return resolve(row.table.path.parent / _portable(text)) if text else None


def _output(row: Row, column: str, folder: Path) -> Path | None:
    if not (text := row.text(column)):
        return None
    path = Path(os.path.normpath(folder / _portable(text)))
    path = path if path.is_relative_to(folder) else resolve(path)
    if folder not in path.parents or path.is_relative_to(folder / RECORDS):
        raise row.refusal(f"{column} {text!r} is not a name inside the output folder, {folder}")
    return path


def _portable(text: str) -> Path:
    return expand(text.replace("\\", "/"))  # a list made on Windows works anywhere
