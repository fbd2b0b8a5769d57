"""TRACA's self-comparison: the paper's Table 1, its further studies, and its future work.

    python benchmarks/traca_ablation.py IMAGE_FOLDER OTB_FOLDER [--rows A,B] [--seeds N] [--device D]

Each row is the default preset with some settings changed, on a model that is trained for it with each seed.
The `label` row needs photographs whose names begin with a WordNet id. Rows share the stages that they have in
common, and an interrupted run resumes.
"""

import argparse
import json
import math
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.evaluation import Dataset, Evaluation, difference, entry, evaluate, load
from keepsight.evaluation.sequence import FileFrames
from keepsight.features.model import EMBEDDED, MANIFEST
from keepsight.training.photos import find_photos, wordnet_id
from keepsight.training.traca.settings import TracaTraining
from keepsight.training.traca.train import REPORT_FILE, train_traca

# Experts that differ: each is sparse, and starts from its own cluster.
RECIPE = TracaTraining(
    batch=16,
    patch=8,
    initial_bias=0,
    sparsity=0.3,
    base_epochs=3,
    base_rate=2e-3,
    expert_start="cluster",
    expert_epochs=9,
    expert_rate=2e-3,
    context_epochs=10,
)
NEAR_COPIES = {
    "initial_bias": 2,
    "sparsity": 0,
    "base_rate": 5e-4,
    "expert_start": "base",
    "expert_rate": 3e-4,
}
QUICK_RECIPE = replace(RECIPE, side=64, context_batch=32)
QUICK_PHOTOS = 500
QUICK_FRAMES = 40  # of each sequence


@dataclass(frozen=True)
class Variant:
    published: float | None = None  # the paper's precision on OTB-2013
    training: dict[str, Any] = field(default_factory=dict)
    tracking: dict[str, Any] = field(default_factory=dict)


VARIANTS = {
    "full": Variant(0.898),
    "l2": Variant(0.877, tracking={"selection": "error"}),
    "random": Variant(0.844, tracking={"selection": "random"}),
    "pretrain": Variant(0.832, tracking={"tuning_steps": 0}),
    "no-orthogonality": Variant(0.822, tracking={"orthogonality": 0}),
    "dropout": Variant(0.785, {"corruption": "dropout"}),
    "label": Variant(0.766, {"grouping": "labels"}),
    "simple": Variant(0.764, {"multi_stage": False}, {"multi_stage": False}),
    "single": Variant(0.762, {"experts": 1, "expert_start": "base", "expert_epochs": 0, "base_epochs": 12}),
    "clean": Variant(0.754, {"corrupted": 0, "exchanged": 0}),
    "joint": Variant(training={"joint_epochs": 1, "joint_rate": 5e-4}),
    "near-copies": Variant(training=NEAR_COPIES),
}
ON_REQUEST = {
    "from-base": Variant(training={"expert_start": "base"}),
    **{f"layer{stage}": Variant(training={"stages": (stage,)}) for stage in (1, 2, 3)},
    **{f"{count}-experts": Variant(training={"experts": count}) for count in (5, 20)},
}


def trained(settings: TracaTraining, photos: Sequence[Path], folder: Path, seed: int, device: str) -> Path:
    """A model folder with these `settings`, on the embedded backbone."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in [*EMBEDDED.glob("backbone*"), EMBEDDED / MANIFEST]:
        shutil.copyfile(path, folder / path.name)
    train_traca(photos, folder, folder.parent / "checkpoints", settings, seed, device)
    return folder


def shortened(data: Dataset, frames: int) -> Dataset:
    clips = (replace(s, truth=s.truth[:frames], frames=FileFrames(s.frames.paths[:frames])) for s in data)
    return replace(data, sequences=tuple(clips))


def tracking_row(variant: Variant, found: Evaluation, full: Evaluation) -> list[str]:
    """An evaluation holds one repetition for each seed."""
    gaps = difference(found, full)
    precisions = [figures["precision"] for figures in found.by_repetition]
    cells = [f"{variant.published:.3f}" if variant.published else ""]
    for figure in ("precision", "auc"):
        gap = "" if found is full else "{:+.3f} ({:+.3f} to {:+.3f})".format(*gaps[figure][:3])
        cells += [f"{found[figure]:.3f}", gap]
    return [found.name, *cells, f"{min(precisions):.3f} to {max(precisions):.3f}"]


def experts_row(name: str, reports: Sequence[dict[str, Any]]) -> list[str]:
    """Means over the seeds' reports."""
    columns = [
        ("expert_similarity", key) for key in ("zero_outputs", "channel_correlation", "shared_variance")
    ]
    columns += [("held_out_error", key) for key in ("base", "chosen_expert", "random_expert")]
    return [name, *(f"{np.mean([report[part][key] for report in reports]):.3f}" for part, key in columns)]


def print_table(header: str, rows: Sequence[Sequence[str]]) -> None:
    print(f"\n| {header} |\n" + "|---" * len(rows[0]) + "|")
    print("\n".join(f"| {' | '.join(cells)} |" for cells in rows))


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images", type=Path, metavar="IMAGE_FOLDER")
    parser.add_argument("otb", type=Path, metavar="OTB_FOLDER")
    parser.add_argument("--work", type=Path, default=Path("traca-ablation"), help="for models and results")
    parser.add_argument("--rows", help=f"only these, beside full; there are also {', '.join(ON_REQUEST)}")
    parser.add_argument("--seeds", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--frames", type=int, help="track only the first FRAMES of each target")
    parser.add_argument(
        "--every", type=int, default=1, choices=range(1, 100), metavar="N", help="track every Nth target"
    )
    parser.add_argument("--quick", action="store_true", help="few photographs, epochs and frames")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args(words)

    rows, work, device = VARIANTS | ON_REQUEST, arguments.work, arguments.device
    names = ["full", *arguments.rows.split(",")] if arguments.rows else list(VARIANTS)
    if unknown := set(names) - set(rows):
        raise ValueError(f"there is no row {min(unknown)!r}; expected some of {', '.join(rows)}")
    photos, data = find_photos(arguments.images), load(arguments.otb)
    if "label" in names and not any(map(wordnet_id, photos)):
        raise ValueError(f"no name in {arguments.images} begins with a WordNet id, as n01532829_1.jpg does")
    data = replace(data, sequences=data.sequences[:: arguments.every])
    if arguments.quick:
        photos = photos[:: math.ceil(len(photos) / QUICK_PHOTOS)]
    if (frames := arguments.frames) is not None and frames < 2:
        raise ValueError(f"--frames is {frames}; expected a whole number from 2")
    if frames or arguments.quick:
        data = shortened(data, frames or QUICK_FRAMES)

    print(f"{len(photos)} photographs; {len(data)} targets, {sum(map(len, data))} frames", flush=True)
    found, experts = {}, []
    for name in dict.fromkeys(names):
        variant, runs, reports = rows[name], {sequence.name: [] for sequence in data}, []
        for seed in range(arguments.seeds):
            model = work / f"full-{seed}"
            if name == "full" or variant.training:
                settings = replace(QUICK_RECIPE if arguments.quick else RECIPE, **variant.training)
                model = trained(settings, photos, work / f"{name}-{seed}", seed, device)
                reports.append(json.loads((model / REPORT_FILE).read_bytes()))
            tracker = entry("traca", label=f"{name}-{seed}", model=model, device=device, **variant.tracking)
            one = evaluate(tracker, data, output=work / "results", workers=arguments.workers, progress=True)
            runs = {target: earlier + one.runs[target] for target, earlier in runs.items()}
        found[name] = Evaluation(name, data, runs)
        if reports and reports[0]["settings"]["experts"] > 1:
            experts.append(experts_row(name, reports))
    print_table(
        "Variant | Zero outputs | Correlation | Shared variance | Error: base | Chosen expert | Any expert",
        experts,
    )
    print_table(
        "Variant | Paper's precision | Precision | Difference (95%) | AUC | Difference (95%) | By seed",
        [tracking_row(rows[name], each, found["full"]) for name, each in found.items()],
    )


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
