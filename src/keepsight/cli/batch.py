"""`keepsight batch`."""

import argparse
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from keepsight.cli.video_options import add_rate_option, add_tracking_options, left_out_note
from keepsight.options import tracker_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the subcommand's options."""
    parser.add_argument(
        "jobs",
        type=Path,
        metavar="JOBS.csv",
        help="a row for each job, with the columns video, and x,y,width,height or box or keyframes; "
        "optionally label, at, start, end, output and render. - reads standard input",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="default: JOBS-results, beside the list"
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes to use (default: one for each core)"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which shares the files"
    )
    add_rate_option(parser)
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the jobs and report on them. The exit status is 1 if any failed."""
    from tqdm import tqdm

    from keepsight.jobs.batch import batch

    name = "jobs" if str(arguments.jobs) == "-" else arguments.jobs.stem
    folder = arguments.output or arguments.jobs.parent / f"{name}-results"
    if str(folder) == "-":
        raise ValueError("a batch cannot go to standard output; give -o a folder")
    same = "format", "smooth", "fps", "overwrite", "workers", "scheduler", "tracker"
    options = {name: getattr(arguments, name) for name in same} | tracker_options(arguments)
    count = Counter[str]()
    with closing(batch(arguments.jobs, folder, progress=True, **options)) as reports:
        for report in reports:
            count["failed" if report.error else "tracked" if report.summary else "done before"] += 1
            if report.summary:
                count.update(frames=report.summary.frames, lost=report.summary.lost)
                count.update(left_out=report.summary.written.left_out)
                for doubt in report.summary.doubts:
                    tqdm.write(f"{report.output}: {doubt.text()}", sys.stderr)
            if report.error:
                place = f"{arguments.jobs} line {report.line}: "
                reason = " ".join(str(report.error).removeprefix(place).splitlines()) or repr(report.error)
                tqdm.write(f"keepsight: {place}{reason}", sys.stderr)
    print(
        f"{count['tracked']} tracked ({count['frames']} frames, {count['lost']} lost), "
        f"{count['done before']} done before, {count['failed']} failed; results are in {folder}"
        + left_out_note(count["left_out"]),
        file=sys.stderr,
    )
    return 1 if count["failed"] else 0
