"""Runs trackers on a data set, and scores result files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keepsight.evaluation.evaluation import Evaluation
from keepsight.evaluation.layouts import load
from keepsight.evaluation.results import ResultFolder, Store
from keepsight.evaluation.run import PARALLEL, Run
from keepsight.evaluation.running import run_in_turn
from keepsight.evaluation.scores import PROTOCOLS
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.evaluation.specs import TrackerSpec, as_spec
from keepsight.files import AnyPath
from keepsight.formats.benchmark import FAILURE, START
from keepsight.parallel import core_count, run_jobs


@dataclass(frozen=True)
class _Job:
    sequence: Sequence
    specs: tuple[TrackerSpec, ...]
    protocol: str
    threads: int
    remote: bool


def evaluate(tracker: Any, dataset: Dataset | AnyPath, **options: Any) -> Evaluation:
    """`evaluate_all` for one tracker. Raises if any sequence fails, so that no mean is silently partial."""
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
    output: AnyPath | None = None,
    reuse: bool = True,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> list[Evaluation]:
    """Run each tracker on each sequence. A tracker is a name, an `spec`, an object with `init` and
    `update`, or a class or function that makes one. Result files go under `output`, if it is given.
    `workers` of None is one for each core."""
    dataset = narrowed(dataset, sequences, protocol)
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

    stores = {} if output is None else {e.name: Store(Path(output).resolve(), dataset, e) for e in specs}
    digests = {sequence.name: sequence.digest() for sequence in dataset} if stores else {}
    runs: dict[str, dict[str, list[Run]]] = {spec.name: {} for spec in specs}
    left_out = {spec.name: dict(dataset.broken) for spec in specs}
    jobs = []
    for sequence in sorted(dataset, key=len, reverse=True):  # so that no long one runs alone at the end
        for name, store in stores.items():
            if reuse and (run := store.recall(sequence, digests[sequence.name])):
                runs[name][sequence.name] = [run]
        if waiting := tuple(spec for spec in specs if sequence.name not in runs[spec.name]):
            jobs.append(_Job(sequence, waiting, dataset.protocol, threads, scheduler is not None))

    parallel = scheduler is not None or (workers > 1 and len(jobs) > 1)
    bar = dataset.name if progress else None
    for done in run_jobs(_work, jobs, workers=workers, scheduler=scheduler, progress=bar):
        sequence = done.job.sequence
        for spec in done.job.specs:
            outcome = _described(done.error) if done.error else done.result()[spec.name]
            if isinstance(outcome, str):
                left_out[spec.name][sequence.name] = outcome
                continue
            runs[spec.name][sequence.name] = [replace(outcome, timing=PARALLEL) if parallel else outcome]
            if stores:
                stores[spec.name].keep(sequence, digests[sequence.name], outcome)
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
) -> Evaluation:
    """Score the result files in `folder`, whoever made them."""
    dataset = narrowed(dataset, sequences, protocol)
    files = ResultFolder(Path(folder).resolve(), dataset)
    if dataset.sequences and not any(files.find(sequence.name) for sequence in dataset):
        example = dataset.sequences[0].name
        raise ValueError(
            f"{folder} holds no results for {dataset.name}; expected {example}.txt, "
            f"{example}/{example}_001.txt, or that under VOT's baseline/ or longterm/"
        )
    runs, left_out = {}, dict(dataset.broken)
    for sequence in dataset:
        try:
            runs[sequence.name] = [_checked(run, sequence, dataset) for run in files.read(sequence)]
        except (ValueError, OSError) as error:
            left_out[sequence.name] = str(error)
    return Evaluation(name or files.folder.name, dataset, runs, left_out, files.folder)


def narrowed(dataset: Dataset | AnyPath, sequences: Iterable[str] | None, protocol: str | None) -> Dataset:
    chosen = dataset if isinstance(dataset, Dataset) else load(dataset)
    if protocol is not None and protocol not in PROTOCOLS:
        raise ValueError(f"unknown protocol {protocol!r}; expected one of {', '.join(PROTOCOLS)}")
    if sequences is not None:
        chosen = chosen.only(sequences.split(",") if isinstance(sequences, str) else sequences)
    return replace(chosen, protocol=protocol or chosen.protocol)


def _specs(trackers: Iterable[Any] | Mapping[str, Any]) -> list[TrackerSpec]:
    named = trackers.items() if isinstance(trackers, Mapping) else ((None, each) for each in trackers)
    specs = [as_spec(tracker, name) for name, tracker in named]
    names = [spec.name for spec in specs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two trackers are named {repeated[0]!r}; expected a name for each")
    return specs


def _work(job: _Job) -> dict[str, Run | str]:
    for spec in job.specs:
        if job.remote and not spec.is_current():
            raise ValueError(
                f"a worker has other code, weights or libraries for {spec.name}; install the same"
            )
    trackers = {spec.name: spec.make() for spec in job.specs}
    outcomes = run_in_turn(trackers, job.sequence, job.protocol, job.threads)
    return {
        name: _described(each) if isinstance(each, Exception) else each for name, each in outcomes.items()
    }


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
    if dataset.protocol != "one-pass" or dataset.layout == "got10k":
        sequence.frame_size()
    return run
