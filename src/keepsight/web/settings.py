"""What the user has set for measuring and rendering. It is saved beside the keyframes at every change."""

import json
import threading
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from keepsight.files import write_text

MOST_ZONES = 100
LONGEST_TEXT = 4000  # characters


@dataclass(frozen=True)
class Settings:
    """Each is text as it was typed, so that half-finished work is kept. The library checks it on use.

    Coordinates are pixels of the picture, and empty text means that a setting is not given.
    """

    line: str = ""  # X1,Y1,X2,Y2
    length: str = ""  # of the line
    unit: str = "m"
    origin: str = ""  # X,Y
    capture_fps: str = ""
    zones: tuple[tuple[str, str], ...] = ()  # a name, and a shape such as "rect:X,Y,W,H"
    effect: str = "overlay"  # or "blur", "follow" or "stabilize"
    style: str = "blur"
    shape: str = "box"
    aspect: str = "9:16"
    zoom: str = ""

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """With these values from JSON. A ValueError names one that is unknown or of the wrong type."""
        known = [field.name for field in fields(self)]
        if unknown := changes.keys() - set(known):
            raise ValueError(f"there is no setting {min(unknown)!r:.40}; expected one of {', '.join(known)}")
        checked: dict[str, Any] = {
            name: _zones(value) if name == "zones" else _text(name, value) for name, value in changes.items()
        }
        return replace(self, **checked)


class SettingsFile:
    """Keeps `settings` equal to the file at `path`, which is made at the first change. For any thread.

    Raises:
        ValueError: The file exists, and holds something else.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self.settings = self._read(Settings())

    def change(self, changes: Mapping[str, Any]) -> None:
        """Save these values, and keep what another run has saved of the others. A failure changes nothing."""
        with self._lock:
            settings = self._read(self.settings).changed(changes)
            write_text(self.path, json.dumps(asdict(settings), indent=2) + "\n")
            self.settings = settings

    def _read(self, otherwise: Settings) -> Settings:
        if not self.path.exists():
            return otherwise
        try:
            stored = json.loads(self.path.read_bytes())
            if not isinstance(stored, dict):
                raise ValueError("expected a JSON object")
            return Settings().changed(stored)
        except ValueError as error:
            raise ValueError(f"{self.path} cannot be read as settings ({error}); mend or move it") from None


def _text(name: str, value: object) -> str:
    if not isinstance(value, str) or len(value) > LONGEST_TEXT:
        raise ValueError(f"{name} is {value!r:.40}; expected text of up to {LONGEST_TEXT} characters")
    return value


def _zones(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, list) or not all(isinstance(zone, list) and len(zone) == 2 for zone in value):
        raise ValueError(f"zones is {value!r:.40}; expected pairs of a name and a shape")
    if len(value) > MOST_ZONES:
        raise ValueError(f"the limit is {MOST_ZONES} zones")
    return tuple((_text("a zone's name", name), _text("a zone's shape", shape)) for name, shape in value)
