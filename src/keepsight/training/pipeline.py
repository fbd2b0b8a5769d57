"""From photographs and videos to a model folder: the backbone, TRACA, and the default tracker's networks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from keepsight.features.model import Model
from keepsight.files import AnyPath, expand
from keepsight.trackers.hybrid.architectures import ARCHITECTURES
from keepsight.training import DEFAULT_BACKBONE, ONLY
from keepsight.training.backbone import write_backbone
from keepsight.training.checkpoints import Checkpoint
from keepsight.training.folder import open_model_folder
from keepsight.training.hybrid.library import Library
from keepsight.training.hybrid.samples import read_tracks
from keepsight.training.hybrid.settings import FROM_SCRATCH, HybridTraining
from keepsight.training.hybrid.start import Start
from keepsight.training.hybrid.train import train_network
from keepsight.training.layouts import find_dataset
from keepsight.training.photos import photos_digest
from keepsight.training.traca.settings import TracaTraining
from keepsight.training.traca.train import check_enough, train_traca


def train(
    data: Sequence[AnyPath],
    output: AnyPath,
    *,
    start: AnyPath | None = None,
    trunk: str | None = None,
    backbone: str | None = None,
    seed: int = 0,
    device: str = "cpu",
    only: str | None = None,
    changes: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Make a model folder, or go on with one. `docs/training.md` describes the layouts and the settings.

    Args:
        data: Folders of photographs and labelled videos, or labelled video files.
        output: The model folder.
        start: The model whose networks are fine-tuned, and whose other parts are copied; None: the embedded.
        trunk: Train new networks on this MobileNetV4 (a Hugging Face name or a folder), and fine-tune none.
        backbone: The ResNet or VGG for TRACA and STP (a Hugging Face name or a folder).
        seed: For every random choice.
        device: "cpu", "cuda" or "cuda:N".
        only: One of `ONLY`. By default both networks are trained, and TRACA too if there are photographs.
        changes: Settings, by names such as `traca.experts` or `hybrid.steps`.
        overwrite: Whether what was made with other settings may be replaced.

    Returns:
        The report of `train_network` for each network that was asked for.

    Raises:
        ValueError: If an argument or a file is wrong, or the folder holds something that would be lost.
    """
    if only is not None and only not in ONLY:
        raise ValueError(f"unknown part {only!r}; expected one of {', '.join(ONLY)}")
    if seed < 0:
        raise ValueError(f"the seed is {seed}; expected a whole number from 0")
    source, folder = Model(expand(start) if start else None, device), expand(output)  # refuses a missing GPU
    if start and source.folder.resolve() == folder.resolve():
        raise ValueError(f"{folder} is the model to start from; choose another folder for the new one")
    dataset = find_dataset([expand(path) for path in data], folder)
    photos = dataset.photo_paths
    if not photos and (backbone or only == "traca"):
        raise ValueError("TRACA and its backbone are made from photographs, and the data holds only videos")

    networks = [name for name in ARCHITECTURES if only in (None, "hybrid", name)]
    defaults: dict[str, Any] = {"traca": TracaTraining()} if photos and only in (None, "traca") else {}
    defaults |= {"hybrid": FROM_SCRATCH if trunk else HybridTraining()} if networks else {}
    settings = _settings(defaults, changes or {})
    recipes: dict[str, dict[str, Any]] = {}
    if backbone or "traca" in settings:
        backbone = backbone or DEFAULT_BACKBONE
        recipes["backbone"] = {"name": backbone, "photographs": photos_digest(photos), "seed": seed}
    if "traca" in settings:
        check_enough(photos, settings["traca"])
        recipes["traca"] = settings["traca"].recipe()

    with open_model_folder(folder, overwrite) as model:
        starts = {
            n: Start.from_trunk(trunk, n, seed) if trunk else Start.from_model(source, n) for n in networks
        }
        library = Library(read_tracks(dataset) if networks else [])
        for name in networks:
            recipes[name] = {"start": starts[name].origin, "data": library.digest(), "seed": seed}
            recipes[name] |= asdict(replace(settings["hybrid"], workers=0))  # they only change the speed
        model.plan(json.loads(json.dumps(recipes)), overwrite)
        for part in [part for part in recipes if part not in model.done]:
            report = None
            if part == "backbone":
                write_backbone(recipes[part]["name"], photos, folder)
            elif part == "traca":
                train_traca(photos, folder, model.work(part), settings[part], seed, device)
            else:
                checkpoint = Checkpoint(model.work(part) / part).then(part, recipes[part])
                hybrid, place = settings["hybrid"], source.torch_device
                report = train_network(part, starts[part], library, folder, checkpoint, hybrid, seed, place)
            model.finish(part, report)
        model.complete_from(source.folder)
        return {name: model.reports[name] for name in networks}


def _settings(defaults: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Each tracker's settings. A name needs its `tracker.` prefix only where two trackers share it."""
    known = [f"{tracker}.{field.name}" for tracker in defaults for field in fields(defaults[tracker])]
    chosen: dict[str, dict[str, Any]] = {tracker: {} for tracker in defaults}
    for name, value in changes.items():
        matches = [full for full in known if name in (full, full.partition(".")[2])]
        if len(matches) != 1:
            raise ValueError(
                f"{name!r} does not name one setting; expected one of {', '.join(matches or known)}"
            )
        tracker, _, short = matches[0].partition(".")
        chosen[tracker][short] = value
    return {tracker: replace(defaults[tracker], **values) for tracker, values in chosen.items()}
