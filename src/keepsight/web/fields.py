"""The fields of a request from the browser, checked for their types."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Fields:
    """The JSON object that came with `action`."""

    action: str
    values: Mapping[str, Any]

    def required(self, name: str, kind: type[T]) -> T:
        """The field; a ValueError if it is missing or of another type."""
        value = self.values.get(name)
        if type(value) is not kind:
            raise ValueError(f"{self.action} needs {name} as {kind.__name__}; got {value!r:.40}")
        return value

    def optional(self, name: str, kind: type[T]) -> T | None:
        """As `required`, but None if it is missing or null."""
        return None if self.values.get(name) is None else self.required(name, kind)
