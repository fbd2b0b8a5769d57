"""Runs trackers on a data set, and scores result files."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.layouts import load
from keepsight.evaluation.results import ResultFolder, Store, tracker_name
from keepsight.evaluation.run import PARALLEL, Run
from keepsight.evaluation.running import Repetition, run_in_turn
from keepsight.evaluation.scores import PROTOCOLS
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.evaluation.specs import as_spec
from keepsight.files import AnyPath, resolve
from keepsight.formats.benchmark import FAILURE, START
from keepsight.parallel import core_count, run_jobs
from keepsight.tracking.spec import TrackerSpec

MOST_REPETITIONS = 999  # result files number them with three digits


@dataclass(frozen=True)
class _Job:
    sequences: tuple[Sequence, ...]  # that are tracked together
    specs: tuple[TrackerSpec, ...]
    protocol: str
    repetitions: list[Repetition]
    threads: int
    remote: bool


def evaluate(tracker: Any, dataset: Dataset | AnyPath, **options: Any) -> Evaluation:
    """`evaluate_all` for one tracker, with the same options.

    Raises:
        IncompleteError: If any sequence fails, so that no mean is silently partial.
    """
    (evaluation,) = evaluate_all([tracker], dataset, **options)
    if evaluation.left_out:
        raise IncompleteError(evaluation)
    return evaluation


class IncompleteError(ValueError):
    """Some sequences failed. `evaluation` holds the others' results."""

    def __init__(self, evaluation: Evaluation) -> None:
        name, problem = next(iter(evaluation.left_out.items()))
        super().__init__(f"{len(evaluation.left_out)} sequences failed; the first is {name}: {problem}")
        self.evaluation = evaluation


def evaluate_all(
    trackers: Iterable[Any] | Mapping[str, Any],
    dataset: Dataset | AnyPath,
    *,
    sequences: Iterable[str] | None = None,
    protocol: str | None = None,
    recovery_from: int | str | None = None,
    repetitions: int = 1,
    seed: int = 0,
    output: AnyPath | None = None,
    reuse: bool = True,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> list[Evaluation]:
    """Run each tracker on each sequence. They take turns on the same decoded frames.

    Args:
        trackers: Each is a name that `tracker_spec` knows, a `TrackerSpec`, an object with `init` and
            `update`, or a class or function that makes one. A mapping also gives their labels.
        dataset: A data set, or its folder.
        sequences: Only these, by name.
        protocol: `one-pass`, `resets`, `long-term` or `multi-target`, in place of the data set's own.
        recovery_from: The first frame that `recovery` counts, or `"return"` to count from each return.
            The default is the data set's own rule.
        repetitions: Runs of each sequence, whose figures are averaged. The first starts on the true box,
            and each other on that box shifted by up to half a pixel each way.
        seed: Chooses those shifts.
        output: The folder for result files. By default none are written.
        reuse: Whether results in `output` that are still valid spare their run.
        workers: Processes to run. 1 is the calling process, and None is one for each core.
        scheduler: The address of a Dask scheduler, to run on its workers instead.
        progress: Whether to draw a bar on a terminal's standard error.

    Returns:
        An evaluation for each tracker, in order. A sequence that fails is in its `left_out`.

    Raises:
        ValueError: If a tracker, the data set or an option cannot be used.
    """
    if repetitions not in range(1, MOST_REPETITIONS + 1):
        raise ValueError(f"repetitions is {repetitions}; expected a whole number, 1 to {MOST_REPETITIONS}")
    if seed < 0:
        raise ValueError(f"seed is {seed}; expected a whole number from 0")
    plan = [Repetition(number, seed) for number in range(repetitions)]
    dataset = narrowed(dataset, sequences, protocol, recovery_from)
    specs = _specs(trackers)
    if specs and dataset.sequences and all(sequence.frames is None for sequence in dataset):
        raise ValueError(f"{dataset.name} has ground truth but no frames, so it can only score result files")
    threads = max((spec.threads for spec in specs), default=1)
    if not all(spec.portable for spec in specs):
        if scheduler is not None or (workers or 1) > 1:
            raise ValueError("to use other processes, give a class or function from an importable module")
        workers = 1
    elif workers is None:
        workers = max(core_count() // threads, 1)

    stores = {} if output is None else {e.name: Store(resolve(output), dataset, e, plan) for e in specs}
    groups = _groups(dataset)
    digests = {group: _digest(group) for group in groups if stores}
    runs: dict[str, dict[str, list[Run]]] = {spec.name: {} for spec in specs}
    left_out = {spec.name: dict(dataset.broken) for spec in specs}
    jobs = []
    for group in groups:
        for name, store in stores.items() if reuse else ():
            stored = {each.name: found for each in group if (found := store.recall(each, digests[group]))}
            if len(stored) == len(group):
                runs[name] |= stored
        if waiting := tuple(spec for spec in specs if group[0].name not in runs[spec.name]):
            jobs.append(_Job(group, waiting, dataset.protocol, plan, threads, scheduler is not None))

    parallel = scheduler is not None or (workers > 1 and len(jobs) > 1)
    bar = dataset.name if progress else None
    for done in run_jobs(_work, jobs, workers=workers, scheduler=scheduler, progress=bar):
        group = done.job.sequences
        for spec in done.job.specs:
            outcome = _described(done.error) if done.error else done.result()[spec.name]
            if isinstance(outcome, str):
                left_out[spec.name] |= {sequence.name: outcome for sequence in group}
                continue
            for sequence, *made in zip(group, *outcome, strict=True):
                runs[spec.name][sequence.name] = [
                    replace(r, timing=PARALLEL) if parallel else r for r in made
                ]
                if stores:
                    stores[spec.name].keep(sequence, digests[group], made)
    folders = {name: store.folder for name, store in stores.items()}
    return [
        Evaluation(name, dataset, runs[name], left_out[name], folders.get(name), threads) for name in runs
    ]


def score(
    folder: AnyPath,
    dataset: Dataset | AnyPath,
    *,
    name: str | None = None,
    sequences: Iterable[str] | None = None,
    protocol: str | None = None,
    recovery_from: int | str | None = None,
) -> Evaluation:
    """Score one tracker's result files, whoever made them.

    Args:
        folder: Holds the files, arranged as the benchmark's own toolkit does.
        dataset: A data set, or its folder. It needs no frames.
        name: The tracker's label. The default is the folder's name, without the key of stored results.
        sequences, protocol, recovery_from: As in `evaluate_all`.

    Returns:
        The evaluation. A sequence whose file is missing or unfit is in its `left_out`.

    Raises:
        ValueError: If the folder holds no results for the data set.
    """
    dataset = narrowed(dataset, sequences, protocol, recovery_from)
    files = ResultFolder(resolve(folder), dataset)
    if dataset.sequences and not any(files.has(sequence) for sequence in dataset):
        example = dataset.sequences[0].name
        raise ValueError(
            f"{folder} holds no results for {dataset.name}; expected {example}.txt, "
            f"{example}/{example}_001.txt, or that under VOT's baseline/ or longterm/"
            + (f", or masks in {dataset.sequences[0].video}/" if dataset.layout == "davis" else "")
        )
    runs, left_out = {}, dict(dataset.broken)
    for sequence in dataset:
        try:
            runs[sequence.name] = [_checked(run, sequence, dataset) for run in files.read(sequence)]
        except (ValueError, OSError) as error:
            left_out[sequence.name] = str(error)
    if any(run.masks for each in runs.values() for run in each):
        for sequence in dataset:
            if sequence.masks and not all(run.masks for run in runs.get(sequence.name, ())):
                left_out[sequence.name] = f"the results for {sequence.name} have no masks, but others do"
                del runs[sequence.name]
    return Evaluation(name or tracker_name(files.folder), dataset, runs, left_out, files.folder)


def narrowed(
    dataset: Dataset | AnyPath,
    sequences: Iterable[str] | None,
    protocol: str | None,
    recovery_from: int | str | None = None,
) -> Dataset:
    """The data set as the options of `evaluate_all` amend it."""
    chosen = dataset if isinstance(dataset, Dataset) else load(dataset)
    if protocol is not None and protocol not in PROTOCOLS:
        raise ValueError(f"unknown protocol {protocol!r}; expected one of {', '.join(PROTOCOLS)}")
    if sequences is not None:
        chosen = chosen.only(sequences.split(",") if isinstance(sequences, str) else sequences)
    chosen = replace(chosen, protocol=protocol or chosen.protocol)
    if recovery_from is None:
        return chosen
    if chosen.protocol != "long-term":
        raise ValueError(f"recovery is a figure of the long-term protocol, and this is {chosen.protocol}")
    if recovery_from != "return" and not str(recovery_from).isdecimal():
        raise ValueError(f"recovery cannot count from {recovery_from!r}; expected a frame number or 'return'")
    return replace(chosen, recovery_from=None if recovery_from == "return" else int(recovery_from))


def _specs(trackers: Iterable[Any] | Mapping[str, Any]) -> list[TrackerSpec]:
    named = trackers.items() if isinstance(trackers, Mapping) else ((None, each) for each in trackers)
    specs = [as_spec(tracker, name) for name, tracker in named]
    names = [spec.name for spec in specs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two trackers are named {repeated[0]!r}; expected a name for each")
    return specs


def _groups(dataset: Dataset) -> list[tuple[Sequence, ...]]:
    """The sequences that are tracked together. The longest come first, so that none runs alone at the end."""
    groups: dict[str, list[Sequence]] = {}
    for each in dataset:
        groups.setdefault(each.video if dataset.protocol == "multi-target" else each.name, []).append(each)
    return sorted(map(tuple, groups.values()), key=lambda group: -sum(map(len, group)))


def _digest(group: tuple[Sequence, ...]) -> str:
    """A target's result depends on those that it is tracked with."""
    return hashlib.sha256("".join(sequence.digest() for sequence in group).encode()).hexdigest()


def _work(job: _Job) -> dict[str, list[list[Run]] | str]:
    """Each tracker's runs by repetition and sequence, or what went wrong."""
    for spec in job.specs:
        if job.remote and not spec.is_current():
            raise ValueError(
                f"a worker has other code, weights or libraries for {spec.name}; install the same"
            )
    runs: dict[str, list[list[Run]]] = {spec.name: [] for spec in job.specs}
    problems: dict[str, str] = {}
    for repetition in job.repetitions:
        makers = {spec.name: spec.make for spec in job.specs if spec.name not in problems}
        for name, outcome in run_in_turn(
            makers, job.sequences, job.protocol, repetition, job.threads
        ).items():
            if isinstance(outcome, Exception):
                problems[name] = _described(outcome)
            else:
                runs[name].append(outcome)
    return {**runs, **problems}


def _described(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, ValueError) else f"{type(error).__name__}: {text}"


def _checked(run: Run, sequence: Sequence, dataset: Dataset) -> Run:
    """Results made under one protocol would score well, and mean nothing, under another."""
    if dataset.protocol == "resets" and run.regions[0] != START:
        raise ValueError(
            f"the results for {sequence.name} do not begin with 1, so they were run without resets"
        )
    if dataset.protocol != "resets" and (FAILURE in run.regions or START in run.regions[1:]):
        raise ValueError(f"the results for {sequence.name} were run with resets, not as {dataset.protocol}")
    if dataset.protocol in ("resets", "long-term") or dataset.layout == "got10k":
        sequence.frame_size()
    return run
