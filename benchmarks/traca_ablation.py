"""TRACA's self-comparison: the paper's Table 1, and its study of the tapped layer and the number of experts.

    python benchmarks/traca_ablation.py IMAGE_FOLDER OTB_FOLDER [--work FOLDER] [--rows A,B] [--thorough]

Each row is the default preset with some settings changed, and without `refine_peak`, which is no part of
the paper. All rows train on the same photographs, those whose names begin with a WordNet id, and on the
same schedule. Rows share the stages that they have in common, and an interrupted run resumes.
"""

import argparse
import math
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keepsight.evaluation import Dataset, Evaluation, difference, entry, evaluate, load
from keepsight.evaluation.sequence import FileFrames
from keepsight.features.model import EMBEDDED, MANIFEST
from keepsight.training.photos import find_photos, wordnet_id
from keepsight.training.traca.settings import TracaTraining
from keepsight.training.traca.train import train_traca

QUICK_TRAINING = TracaTraining(base_epochs=3, expert_epochs=9)
QUICK_PHOTOS = 1000
QUICK_FRAMES = 300  # of each sequence


@dataclass(frozen=True)
class Variant:
    published: float | None = None  # the paper's precision on OTB-2013
    training: dict[str, Any] = field(default_factory=dict)
    tracking: dict[str, Any] = field(default_factory=dict)
    seed: int = 0


def variants(schedule: TracaTraining) -> dict[str, Variant]:
    return {
        "full": Variant(0.898),
        "l2": Variant(0.877, tracking={"selection": "error"}),
        "random": Variant(0.844, tracking={"selection": "random"}),
        "pretrain": Variant(0.832, tracking={"tuning_steps": 0}),
        "no-orthogonality": Variant(0.822, tracking={"orthogonality": 0}),
        "dropout": Variant(0.785, {"corruption": "dropout"}),
        "label": Variant(0.766, {"grouping": "labels"}),
        "simple": Variant(0.764, {"multi_stage": False}, {"multi_stage": False}),
        "single": Variant(0.762, {"experts": 1, "expert_epochs": 0, "base_epochs": 2 * schedule.base_epochs}),
        "clean": Variant(0.754, {"corrupted": 0, "exchanged": 0}),
        "another-seed": Variant(seed=1),
        **{f"layer{stage}": Variant(training={"stages": (stage,)}) for stage in (1, 2, 3)},
        **{f"{count}-experts": Variant(training={"experts": count}) for count in (5, 20)},
    }


def trained(variant: Variant, schedule: TracaTraining, photos: Sequence[Path], folder: Path) -> Path:
    """A model folder for `variant`, on the embedded backbone."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in [*EMBEDDED.glob("backbone*"), EMBEDDED / MANIFEST]:
        shutil.copyfile(path, folder / path.name)
    settings = replace(schedule, **variant.training)
    train_traca(photos, folder, folder.parent / "checkpoints", settings, variant.seed, "cpu")
    return folder


def shortened(data: Dataset, frames: int) -> Dataset:
    clips = (replace(s, truth=s.truth[:frames], frames=FileFrames(s.frames.paths[:frames])) for s in data)
    return replace(data, sequences=tuple(clips))


def row(name: str, variant: Variant, found: Evaluation, full: Evaluation) -> str:
    gaps = difference(found, full)
    cells = [name, f"{variant.published:.3f}" if variant.published else ""]
    for figure in ("precision", "auc"):
        gap = "" if found is full else "{:+.3f} ({:+.3f} to {:+.3f})".format(*gaps[figure][:3])
        cells += [f"{found[figure]:.3f}", gap]
    return f"| {' | '.join(cells)} |"


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images", type=Path, metavar="IMAGE_FOLDER")
    parser.add_argument("otb", type=Path, metavar="OTB_FOLDER")
    parser.add_argument("--work", type=Path, default=Path("traca-ablation"), help="for models and results")
    parser.add_argument("--rows", help="only these rows, beside full")
    parser.add_argument("--thorough", action="store_true", help="all photographs, epochs and frames")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args(words)

    schedule = TracaTraining() if arguments.thorough else QUICK_TRAINING
    rows = variants(schedule)
    names = ["full", *arguments.rows.split(",")] if arguments.rows else list(rows)
    if unknown := set(names) - set(rows):
        raise ValueError(f"there is no row {min(unknown)!r}; expected some of {', '.join(rows)}")
    photos, data = [p for p in find_photos(arguments.images) if wordnet_id(p)], load(arguments.otb)
    if not photos:
        raise ValueError(f"no name in {arguments.images} begins with a WordNet id, as n01532829_1.jpg does")
    if not arguments.thorough:
        photos, data = photos[:: math.ceil(len(photos) / QUICK_PHOTOS)], shortened(data, QUICK_FRAMES)

    print(f"{len(photos)} photographs; {len(data)} targets, {sum(map(len, data))} frames\n")
    print("| Variant | Paper's precision | Precision | Difference (95%) | AUC | Difference (95%) |")
    print("|---" * 6 + "|", flush=True)
    found: dict[str, Evaluation] = {}
    for name in dict.fromkeys(names):
        variant, model = rows[name], arguments.work / "full"
        if name == "full" or variant.training or variant.seed:
            model = trained(variant, schedule, photos, arguments.work / name)
        tracker = entry("traca", label=name, model=model, refine_peak=False, **variant.tracking)
        results = arguments.work / "results"
        found[name] = evaluate(tracker, data, output=results, workers=arguments.workers, progress=True)
        print(row(name, variant, found[name], found["full"]), flush=True)


if __name__ == "__main__":
    try:
        main()
    except ValueError as error:
        sys.exit(str(error))
