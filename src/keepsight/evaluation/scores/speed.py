"""How long `init` and `update` took."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from keepsight.evaluation.run import IN_TURN, TIMINGS, Run
from keepsight.evaluation.scores.statistics import ratio

DISTURBED = "disturbed"  # in turn, but something else held the processor for part of the time
LEAST_CPU_SHARE = 0.95


def speed(runs: Iterable[Run]) -> dict[str, Any]:
    """`fps` is all updates over their total time, and `timing` says how far to trust it."""
    times = [(run, run.seconds) for run in runs if run.seconds is not None]
    updates = _known(seconds[~run.starts] for run, seconds in times)
    if not len(updates):
        return {"fps": math.nan}
    inits = _known(seconds[run.starts] for run, seconds in times)
    cpu = _known(run.cpu_seconds[~run.starts] for run, _ in times if run.cpu_seconds is not None)
    timing = max((run.timing for run, _ in times), key=TIMINGS.index)
    if timing == IN_TURN and cpu.sum() < LEAST_CPU_SHARE * updates.sum():
        timing = DISTURBED
    median, rare, slowest = 1000 * np.percentile(updates, [50, 99, 100])
    return {
        "fps": ratio(len(updates), updates.sum()),
        "timing": timing,
        "cpu_fps": ratio(len(cpu), cpu.sum()),
        "update_ms_median": float(median),
        "update_ms_p99": float(rare),
        "update_ms_max": float(slowest),
        "init_ms_median": float(1000 * np.median(inits)) if len(inits) else math.nan,
        "init_ms_max": float(1000 * inits.max()) if len(inits) else math.nan,
    }


def _known(parts: Iterable[Any]) -> Any:
    values = np.concatenate([np.zeros(0), *parts])
    return values[np.isfinite(values)]
