"""The targets and the tracking's progress, as the JSON that the browser polls for."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from keepsight.result import Keyframe
from keepsight.tracking.review import Doubt
from keepsight.web.absence import absent_stretches
from keepsight.web.rows import Rows
from keepsight.web.scheduler import Scheduler


def targets_report(
    keyframes: Sequence[Keyframe], rows: Mapping[int, Rows], doubts: Iterable[Doubt], since: int
) -> list[dict[str, Any]]:
    """One object for each target, with its rows that changed after revision `since`.

    `doubtful` and `absent` list pairs of a first and a last frame, and `keyframes` lists frames. If no
    keyframes are given, because the browser has them already, all that follows from them is left out.
    """
    own: dict[int, list[Keyframe]] = {target: [] for target in rows}
    for keyframe in keyframes:
        own[keyframe.id].append(keyframe)
    doubtful: dict[int, list[tuple[int, int]]] = {target: [] for target in rows}
    for doubt in sorted(doubts):
        doubtful[doubt.id].append((doubt.first, doubt.last))
    return [
        {"id": target, "doubtful": doubtful[target], "changes": rows[target].changes(since)}
        | (_keyframes_report(given, len(rows[target].values)) if given else {})
        for target, given in own.items()
    ]


def _keyframes_report(given: Sequence[Keyframe], frames: int) -> dict[str, Any]:
    return {
        "label": given[0].label,
        "keyframes": [keyframe.frame for keyframe in given],
        "absent": [(stretch[0], stretch[-1]) for stretch in absent_stretches(given, frames)],
    }


def progress_report(scheduler: Scheduler) -> dict[str, Any]:
    """`state` is running, stopped, failed or done; `done` and `total` count tracker updates."""
    done = sum(job.done for job in scheduler.jobs.values()) + scheduler.lone_total - len(scheduler.lone_boxes)
    total = sum(job.total for job in scheduler.jobs.values()) + scheduler.lone_total
    if done == total:
        return {"state": "done", "done": done, "total": total, "error": None}
    state = "failed" if scheduler.error else "stopped" if scheduler.stopped else "running"
    return {"state": state, "done": done, "total": total, "error": scheduler.error}
