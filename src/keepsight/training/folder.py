"""A model folder in the making: which files each part has, and the record of what made them."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keepsight.features.model import EMBEDDED, FORMAT_VERSION, MANIFEST
from keepsight.files import OutputFile, OutputFolder, write_bytes, write_text
from keepsight.trackers.hybrid.architectures import ARCHITECTURES

RECORD = "training.json"
WORK = "checkpoints"
FORMAT_1_HEAD = "hybrid"  # the part that keepsight 0.1 made in place of `small` and `large`
# Glob patterns for each part's files. The first is the name of its weights.
FILES = {
    "backbone": ("backbone.safetensors", "backbone-*.onnx", "BACKBONE_LICENSE"),
    "traca": ("traca.safetensors", "traca.json", "traca-clusters.jpg"),
    **{name: (f"hybrid-{name}.safetensors", f"hybrid-{name}*.onnx") for name in ARCHITECTURES},
    FORMAT_1_HEAD: ("hybrid.safetensors", "hybrid-search.onnx"),
}
NETWORKS_SHARE = ("hybrid-parts.onnx", "hybrid-filter.onnx", "TRUNK_LICENSE")
BUILT_ON_BACKBONE = ("traca", FORMAT_1_HEAD)
Recipes = Mapping[str, Mapping[str, Any]]  # for each part, everything that its weights depend on


class ModelFolder:
    """Made by `open_model_folder`. Only files that training itself writes are ever replaced or removed."""

    def __init__(self, path: Path, record: dict[str, Any], record_file: OutputFile) -> None:
        self.path, self._record_file = path, record_file
        self._recipes: dict[str, Any] = record["settings"]
        self.done: list[str] = record["done"]
        self.reports: dict[str, Any] = record["reports"]

    def plan(self, wanted: Recipes, overwrite: bool) -> None:
        """Make way for the `wanted` parts. Earlier training is given up only with `overwrite`."""
        changed = [part for part in wanted if self._recipes.get(part, wanted[part]) != wanted[part]]
        outdated = set(changed) | {part for part in wanted if part not in self._recipes}
        if "backbone" in outdated:
            outdated.update(BUILT_ON_BACKBONE)
        if wanted.keys() & ARCHITECTURES.keys():
            outdated.add(FORMAT_1_HEAD)
        if not overwrite and any(map(self._has_progress, outdated - {"backbone"})):
            conflict = self._conflict(changed, wanted)
            raise ValueError(f"{self.path} {conflict}; choose another folder, or allow it with --overwrite")
        for part in outdated if self._recipes else FILES:
            self._remove(part)
        self._recipes.update(wanted)
        self._save()

    def work(self, part: str) -> Path:
        """The folder for a part's checkpoints."""
        return self.path / WORK / part

    def finish(self, part: str, report: Mapping[str, Any] | None = None) -> None:
        """Record that a part's files are written, and remove its checkpoints."""
        self.done.append(part)
        self.reports.update({part: report} if report else {})
        self._save()
        self._remove_checkpoints(part)

    def complete_from(self, source: Path) -> None:
        """Copy the parts that were not trained from the model folder `source`, so that every tracker runs."""
        if self._has(FORMAT_1_HEAD):
            return
        missing = [name for name in ARCHITECTURES if not self._has(name)]
        has_network = len(missing) < len(ARCHITECTURES)
        patterns = [name for name in NETWORKS_SHARE if not (has_network and (self.path / name).exists())]
        borrows_backbone = "backbone" not in self.done and not self._has("backbone")
        if borrows_backbone:
            missing += ["traca", "backbone"]
        for pattern in [*patterns, *(pattern for part in missing for pattern in FILES[part][::-1])]:
            for path in source.glob(pattern):  # weights come last, since they mark a part as whole
                write_bytes(self.path / path.name, path.read_bytes())
        has_own = not borrows_backbone and (self.path / MANIFEST).exists()
        manifest = json.loads(((self.path if has_own else source) / MANIFEST).read_bytes())
        write_text(self.path / MANIFEST, json.dumps(manifest | {"format": FORMAT_VERSION}, indent=2) + "\n")

    def _has(self, part: str) -> bool:
        return (self.path / FILES[part][0]).exists()

    def _has_progress(self, part: str) -> bool:
        """Whether starting the part again would lose any training."""
        was_kept = self.reports.get(part, {}).get("kept", True)
        return (part in self.done and was_kept) or any(self.work(part).glob("*.safetensors"))

    def _conflict(self, changed: list[str], wanted: Recipes) -> str:
        if not changed:
            return "holds a default tracker from keepsight 0.1, which this training would replace"
        part = changed[0]
        old, new = self._recipes[part], wanted[part]
        name = next(key for key in {**new, **old} if new.get(key) != old.get(key))
        return f"was made with other settings ({part} {name}: {old.get(name)}, now {new.get(name)})"

    def _remove(self, part: str) -> None:
        self.done = [other for other in self.done if other != part]
        self._recipes.pop(part, None)
        self.reports.pop(part, None)
        for path in [path for pattern in FILES[part] for path in self.path.glob(pattern)]:
            path.unlink()
        self._remove_checkpoints(part)

    def _remove_checkpoints(self, part: str) -> None:
        if self.work(part).is_dir():
            shutil.rmtree(self.work(part))
        if (self.path / WORK).is_dir() and not any((self.path / WORK).iterdir()):
            (self.path / WORK).rmdir()

    def _save(self) -> None:
        record = {"settings": self._recipes, "done": self.done, "reports": self.reports}
        self._record_file.draft.write_bytes(f"{json.dumps(record, indent=2)}\n".encode())
        self._record_file.publish()


@contextmanager
def open_model_folder(path: Path, overwrite: bool) -> Iterator[ModelFolder]:
    """Claim a new folder, or one that training has begun, so that no other run can use it meanwhile.

    Raises:
        ValueError: If it is the embedded model, is in use, or holds other files and `overwrite` is false.
    """
    if path.resolve() == EMBEDDED.resolve() or path.is_file():
        raise ValueError(f"cannot train into {path}; expected a new folder, or one from `keepsight train`")
    with OutputFile(path / RECORD, overwrite=True) as record_file:
        try:
            stored = json.loads((path / RECORD).read_bytes())
            record = {"settings": dict(stored["settings"]), "done": list(stored["done"])}
            record["reports"] = dict(stored.get("reports", {}))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            OutputFolder(path, overwrite).check()
            record = {"settings": {}, "done": [], "reports": {}}
        yield ModelFolder(path, record, record_file)
