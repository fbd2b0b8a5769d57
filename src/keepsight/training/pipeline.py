"""From a folder of photographs to a model folder: the backbone, then TRACA, then the hybrid tracker."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from keepsight.features.model import EMBEDDED, MANIFEST, Model
from keepsight.files import check_output, write_text
from keepsight.training.backbone import write_backbone
from keepsight.training.hybrid.train import HybridTraining, train_hybrid
from keepsight.training.photos import find_photos, photos_digest
from keepsight.training.traca.settings import TracaTraining
from keepsight.training.traca.train import check_enough, train_traca

RECORD = "training.json"  # what the folder is being made from, and which parts are done
WORK = "checkpoints"
PARTS: dict[str, Any] = {"traca": TracaTraining, "hybrid": HybridTraining}


def train(
    images: Path,
    folder: Path,
    *,
    backbone: str,
    seed: int = 0,
    device: str = "cpu",
    only: str | None = None,
    changes: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Make `folder`, or go on with it. `changes` amends settings, by names such as `traca.experts`."""
    if only is not None and only not in PARTS:
        raise ValueError(f"unknown part {only!r}; expected one of {', '.join(PARTS)}")
    if seed < 0:
        raise ValueError(f"the seed is {seed}; expected a whole number from 0")
    settings = _settings([only] if only else list(PARTS), changes or {})
    Model(device=device)  # refuses a missing GPU before any work
    photos = [photo for photo in find_photos(images) if folder.resolve() not in photo.resolve().parents]
    if not photos:
        raise ValueError(f"{folder} holds the photographs; choose another folder for the model")
    if "traca" in settings:
        check_enough(photos, settings["traca"])

    wanted = {"backbone": {"name": backbone, "photographs": photos_digest(photos), "seed": seed}}
    wanted |= {part: asdict(values) for part, values in settings.items()}
    record = _claim(folder, json.loads(json.dumps(wanted)), overwrite)
    for part in wanted:
        if part in record["done"]:
            continue
        if part == "backbone":
            write_backbone(backbone, photos, folder)
        else:
            work = folder / WORK / part
            work.mkdir(parents=True, exist_ok=True)
            trainer: Any = train_traca if part == "traca" else train_hybrid
            trainer(photos, folder, work, settings[part], seed, device)
        record["done"].append(part)
        _write_record(folder, record)
        _remove_checkpoints(folder, part)


def _settings(parts: Sequence[str], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Each part's settings. A name needs its `part.` prefix only where two parts share it."""
    known = {f"{part}.{field.name}": field.type for part in parts for field in fields(PARTS[part])}
    chosen: dict[str, dict[str, Any]] = {part: {} for part in parts}
    for name, value in changes.items():
        matches = [full for full in known if name in (full, full.partition(".")[2])]
        if len(matches) != 1:
            raise ValueError(
                f"{name!r} does not name one setting; expected one of {', '.join(matches or known)}"
            )
        kind, (part, _, short) = known[matches[0]], matches[0].partition(".")
        if kind in (int, float) and not (type(value) in (int, kind) and value >= 0):
            raise ValueError(f"{name} is {value!r}; expected a {'whole ' * (kind is int)}number from 0")
        chosen[part][short] = value
    return {part: PARTS[part](**values) for part, values in chosen.items()}


def _claim(folder: Path, wanted: dict[str, Any], overwrite: bool) -> dict[str, Any]:
    """The folder's record, once nothing in the folder conflicts with what is `wanted`."""
    if folder.resolve() == EMBEDDED.resolve() or folder.is_file():
        raise ValueError(f"cannot train into {folder}; expected a new folder, or one from `keepsight train`")
    record = _read_record(folder, overwrite)
    made = record["settings"]
    changed = [part for part in wanted if made.get(part, wanted[part]) != wanted[part]]
    if changed and not overwrite and _has_progress(folder, record):
        part = changed[0]
        name = next(key for key in wanted[part] | made[part] if wanted[part].get(key) != made[part].get(key))
        raise ValueError(
            f"{folder} was made with other settings ({part} {name}: {made[part].get(name)}, now "
            f"{wanted[part].get(name)}); choose another folder, or allow it with --overwrite"
        )
    if "backbone" in changed or "backbone" not in record["done"]:
        changed = ["backbone", *PARTS]  # the other parts are built on it
    record["done"] = [part for part in record["done"] if part not in changed]
    for part in changed:
        made.pop(part, None)
        _remove_part(folder, part)
    made.update(wanted)
    _write_record(folder, record)
    return record


def _has_progress(folder: Path, record: dict[str, Any]) -> bool:
    """Whether starting again would lose any training."""
    return bool(set(record["done"]) & set(PARTS)) or any(folder.glob(f"{WORK}/*/*.safetensors"))


def _read_record(folder: Path, overwrite: bool) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        return {"settings": dict(record["settings"]), "done": list(record["done"])}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        check_output(folder, overwrite)
        return {"settings": {}, "done": []}


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    write_text(folder / RECORD, json.dumps(record, indent=2) + "\n")


def _remove_part(folder: Path, part: str) -> None:
    """Only what training itself writes; anything else in the folder stays."""
    patterns = [f"{part}.safetensors", f"{part}.json", f"{part}-*.onnx", f"{part}-clusters.jpg"]
    for pattern in [*patterns, MANIFEST] if part == "backbone" else patterns:
        for path in folder.glob(pattern):
            path.unlink()
    _remove_checkpoints(folder, part)


def _remove_checkpoints(folder: Path, part: str) -> None:
    if (folder / WORK / part).is_dir():
        shutil.rmtree(folder / WORK / part)
    if (folder / WORK).is_dir() and not any((folder / WORK).iterdir()):
        (folder / WORK).rmdir()
