"""A batch's list of jobs: a CSV with one row for each."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from keepsight.formats.table import BOX_COLUMNS, Row, Table
from keepsight.jobs.job import Job
from keepsight.outputs.exports import choose_format

MOST_JOBS = 100_000
COLUMNS = ("video", "box", *BOX_COLUMNS, "label", "at", "keyframes", "start", "end", "output", "render")


def read_jobs(path: Path, folder: Path, common: Job) -> dict[int, Job | ValueError]:
    """Each row's job, or what is wrong with it, by line. `common` has the settings that all share.

    Inputs are relative to the list, and outputs to `folder`.
    """
    table = Table(path, ["video"])
    if unknown := [name for name in table.columns if name and name not in (*COLUMNS, "note", "notes")]:
        raise ValueError(f"{path} has a column {unknown[0]!r}; expected any of {', '.join(COLUMNS)} or notes")
    suffix = choose_format(common.format, folder / "any").suffix
    jobs: dict[int, Job | ValueError] = {}
    stems = Counter[str]()
    taken: dict[str, int] = {}
    for row in table:
        if len(jobs) == MOST_JOBS:
            raise row.refusal(f"the limit is {MOST_JOBS} jobs; split the list")
        try:
            stem = Path(_path_text(row, "video")).stem
            stems[stem.casefold()] += 1
            repeat = stems[stem.casefold()]
            job = _job(row, folder, f"{stem}{f'-{repeat}' if repeat > 1 else ''}{suffix}", common)
            for output in filter(None, (job.output, job.render)):
                if (line := taken.setdefault(str(output).casefold(), row.line)) != row.line:
                    raise row.refusal(f"line {line} also writes {output}; give each its own in column output")
            jobs[row.line] = job
        except ValueError as error:
            jobs[row.line] = error
    if not jobs:
        raise ValueError(f"{path} lists no videos; expected a row for each under the header")
    return jobs


def _job(row: Row, folder: Path, default_name: str, common: Job) -> Job:
    def place(column: str, base: Path) -> Path | None:
        text = _path_text(row, column)
        return (base / Path(text).expanduser()).resolve() if text else None

    video, beside = row.text("video"), row.table.path.parent
    if not video:
        raise row.refusal("video is empty; expected a file or a folder of images")
    in_columns = [row.box()] if any(map(row.cells.get, BOX_COLUMNS)) else []
    return replace(
        common,
        video=video if "://" in video else str(place("video", beside)),
        boxes=[*filter(None, [row.text("box")]), *in_columns],
        labels=list(filter(None, [row.text("label")])),
        keyframes=place("keyframes", beside),
        at=row.text("at") or None,
        start=row.text("start") or None,
        end=row.text("end") or None,
        output=place("output", folder) or (folder / default_name).resolve(),
        render=place("render", folder),
    )


def _path_text(row: Row, column: str) -> str:
    return row.text(column).replace("\\", "/")  # a list made on Windows works anywhere
