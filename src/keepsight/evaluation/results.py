"""Result files in each benchmark's own arrangement, and the store that lets a run resume."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from keepsight.evaluation.mask_files import EVERYTHING, MaskImages, masks_text, read_masks
from keepsight.evaluation.regions import Floats
from keepsight.evaluation.run import REUSED, Run
from keepsight.evaluation.running import Repetition
from keepsight.evaluation.sequence import Dataset, Sequence
from keepsight.files import OutputFolder, write_text
from keepsight.formats.benchmark import NOWHERE, Region, read_regions, read_rows, regions_text, values_text
from keepsight.mask import Mask
from keepsight.tracking.spec import TrackerSpec

_EXPERIMENTS = {"resets": "baseline", "long-term": "longterm", "one-pass": "unsupervised"}  # VOT's names
_ONE_BASED = "otb", "uav123"
_KEY_DIGITS = 12
_LEGACY_NAMES = {"human4-2": "human4"}


class ResultFolder:
    """One tracker's results on one data set."""

    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self.folder = folder
        self._dataset = dataset
        self._origin = int(dataset.layout in _ONE_BASED)
        self._experiment = folder / _EXPERIMENTS.get(dataset.protocol, dataset.protocol)
        self._flat: dict[str, Path] | None = None

    def read(self, sequence: Sequence) -> list[Run]:
        """Every repetition that there is."""
        if paths := self.find(sequence.name):
            return [self._read(path, sequence) for path in paths]
        if images := self._images(sequence):
            masks = self._read_images(images)
            regions: list[Region] = [tuple(mask.box) if mask else NOWHERE for mask in masks]
            return [Run(regions, masks=self._checked(masks, images.paths[0].parent, sequence))]
        raise ValueError(f"{self._paths(sequence.name)[0]} is missing")

    def has(self, sequence: Sequence) -> bool:
        """Whether there is anything to `read`."""
        return bool(self.find(sequence.name) or self._images(sequence))

    def find(self, name: str) -> list[Path]:
        """The files of regions that a sequence has, one for each repetition."""
        for parent in (self._experiment, self.folder):
            files = (parent / name).glob("[!.]*_[0-9][0-9][0-9].*")
            if paths := {path.stem: path for path in sorted(files) if path.suffix in (".bin", ".txt")}:
                return list(paths.values())
        if self._flat is None:
            self._flat = {_plain(path.stem): path for path in self.folder.glob("*.txt")}
        exact = self.folder / f"{name}.txt"
        spellings = _plain(name), _LEGACY_NAMES.get(_plain(name), "")
        return [exact] if exact.is_file() else [self._flat[key] for key in spellings if key in self._flat][:1]

    def write(self, name: str, runs: list[Run]) -> None:
        """Each repetition's regions, and beside them its confidence, flags, times and masks."""
        for path, run in zip(self._paths(name, len(runs)), runs, strict=True):
            notes = {"confidence": run.confidence, "present": run.reported, "cpu": run.cpu_seconds}
            for kind, values in {**notes, "time": run.seconds}.items():
                if values is None:
                    self._beside(path, kind).unlink(missing_ok=True)
                else:
                    write_text(self._beside(path, kind), values_text(values))
            if run.masks is None:
                self._beside(path, "masks").unlink(missing_ok=True)
            else:
                write_text(self._beside(path, "masks"), masks_text(run.masks))
            write_text(path, regions_text(run.regions, self._origin))

    def _paths(self, name: str, repetitions: int = 1) -> list[Path]:
        """A benchmark that has no repetitions of its own gets GOT-10k's arrangement for them."""
        if self._dataset.layout == "vot" or self._dataset.protocol != "one-pass":
            parent = self._experiment
        elif self._dataset.layout == "got10k" or repetitions > 1:
            parent = self.folder
        else:
            return [self.folder / f"{name}.txt"]
        return [parent / name / f"{name}_{number + 1:03d}.txt" for number in range(repetitions)]

    def _beside(self, path: Path, kind: str) -> Path:
        if kind == "time" and path.parent.parent != self._experiment:
            return path.with_name(self._time_file(path))
        return path.with_name(f"{path.stem}_{kind}.value")

    def _time_file(self, path: Path) -> str:
        return f"{path.stem if path.parent == self.folder else path.stem.removesuffix('_001')}_time.txt"

    def _read(self, path: Path, sequence: Sequence) -> Run:
        regions = read_regions(path, self._origin)[: self._most_rows(sequence)]
        if len(regions) != len(sequence):
            raise ValueError(
                f"{path} has {len(regions)} rows, but {sequence.name} has {len(sequence)} frames"
            )
        confidence, present, cpu = (
            self._notes(path, kind, sequence) for kind in ("confidence", "present", "cpu")
        )
        reported = None if present is None else present > 0
        return Run(
            regions, confidence, reported, self._times(path, sequence), cpu, masks=self._masks(path, sequence)
        )

    def _masks(self, path: Path, sequence: Sequence) -> list[Mask | None] | None:
        if not sequence.masks or not (source := self._beside(path, "masks")).is_file():
            return None
        return self._checked(read_masks(source, sequence.frame_size()), source, sequence)

    def _images(self, sequence: Sequence) -> MaskImages | None:
        """DAVIS's own form of results: an indexed image for each frame, named as the true ones are."""
        truth = sequence.masks
        if not isinstance(truth, MaskImages):
            return None
        paths = tuple(self.folder / sequence.video / path.name for path in truth.paths)
        if not any(map(Path.is_file, paths)):
            return None
        return MaskImages(paths, truth.target if sequence.scene else EVERYTHING)

    def _read_images(self, images: MaskImages) -> list[Mask | None]:
        """The first and the last may be missing, since DAVIS does not score them."""
        ends = images.paths[0], images.paths[-1]
        return [None if path in ends and not path.exists() else images.read(path) for path in images.paths]

    def _checked(self, masks: list[Mask | None], source: Path, sequence: Sequence) -> list[Mask | None]:
        if len(masks) != len(sequence):
            raise ValueError(
                f"{source} has {len(masks)} masks, but {sequence.name} has {len(sequence)} frames"
            )
        if any(mask is not None and mask.frame_size != sequence.frame_size() for mask in masks):
            raise ValueError("{} has masks that are not {} x {}".format(source, *sequence.frame_size()))
        return masks

    def _notes(self, path: Path, kind: str, sequence: Sequence) -> Floats | None:
        if not (source := self._beside(path, kind)).is_file():
            return None
        values = self._column(source, sequence)
        if len(values) != len(sequence):
            raise ValueError(
                f"{source} has {len(values)} values, but {sequence.name} has {len(sequence)} frames"
            )
        return np.array(values)

    def _times(self, path: Path, sequence: Sequence) -> Floats | None:
        """Toolkits keep them in several places, some with a column for each repetition."""
        name = self._time_file(path)
        for source in (self._beside(path, "time"), path.with_name(name), path.parent / "times" / name):
            if source.is_file() and len(seconds := np.array(self._column(source, sequence))) == len(sequence):
                return np.where(seconds > 0, seconds, np.nan)
        return None

    def _column(self, path: Path, sequence: Sequence) -> list[float]:
        """The first number of each line. Toolkits leave a line empty where a frame has no value."""
        rows = read_rows(path, keep_empty=True)[: self._most_rows(sequence)]
        while len(rows) > len(sequence) and not rows[-1]:
            rows.pop()
        return [row[0] if row else np.nan for row in rows]

    def _most_rows(self, sequence: Sequence) -> int | None:
        """LaSOT's toolkit ignores rows after the last true box. Elsewhere they make a file unfit."""
        return len(sequence) if self._dataset.layout == "lasot" else None


class Store(ResultFolder):
    """Our own runs. The folder is named after all that the results depend on, but for the footage:
    a stamp, written last, says which footage each result came from."""

    def __init__(
        self, root: Path, dataset: Dataset, spec: TrackerSpec, repetitions: list[Repetition]
    ) -> None:
        key = repr((spec.key, dataset.layout, dataset.protocol, repetitions[1:]))
        name = re.sub(r"[^\w.-]+", "-", spec.name)[:60]
        suffix = hashlib.sha256((key if spec.key else key + spec.name).encode()).hexdigest()[:_KEY_DIGITS]
        super().__init__(root / dataset.name / f"{name}-{suffix}", dataset)
        OutputFolder(self.folder, overwrite=True).check()  # before any tracker has run
        self._spec, self._repetitions = spec, len(repetitions)

    def recall(self, sequence: Sequence, digest: str) -> list[Run] | None:
        """The stored repetitions, if they are whole and came from footage with this digest."""
        try:
            if self._spec.key is not None and self._stamp(sequence).read_text() == digest:
                paths = self._paths(sequence.name, self._repetitions)
                runs = [replace(self._read(path, sequence), timing=REUSED) for path in paths]
                lost_masks = sequence.masks and not all(run.masks for run in runs) and self._spec.makes_masks
                return None if lost_masks else runs
        except (OSError, ValueError):  # not run yet, or damaged since
            pass
        return None

    def keep(self, sequence: Sequence, digest: str, runs: list[Run]) -> None:
        """Store a sequence's repetitions, for `recall`."""
        self._stamp(sequence).unlink(missing_ok=True)
        self.write(sequence.name, runs)
        if self._spec.is_current():  # the model may have been trained again during the run
            write_text(self._stamp(sequence), digest)

    def _stamp(self, sequence: Sequence) -> Path:
        return self.folder / ".stamps" / sequence.name


def tracker_name(folder: Path) -> str:
    """Whose results a folder holds, going by its name. The key that a `Store` adds is left off."""
    return re.sub(rf"(?<=.)-[0-9a-f]{{{_KEY_DIGITS}}}$", "", folder.name)


def _plain(name: str) -> str:
    """Toolkits write Jogging-1, jogging_1 and Jogging.1."""
    return re.sub(r"[._]", "-", name.casefold())
