"""The one description of a tracker, which every job, experiment and browser session holds."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

from keepsight.trackers import DEFAULT_TRACKER, create
from keepsight.tracking.calls import makes_masks

AnyTracker = str | Callable[..., Any]  # a name, or a class or function that makes a tracker, such as a spec


@dataclass(frozen=True)
class TrackerSpec:
    """How to make a tracker, in this process or another. Call it to get a new one.

    Specs compare equal if their names, keys and options do.

    Attributes:
        name: The tracker's name, or its label in tables and plots.
        make: Gives a new object with `init(frame, box)` and `update(frame)`.
        key: Text that changes whenever its results could. Without one, `evaluate` reuses no stored results.
        threads: How many it may use.
        rebuild: Gives the spec again, from the code and weights that are on the machine at that time.
        options: The keyword arguments that `make` passes on.
    """

    name: str
    make: Callable[[], Any] = field(compare=False)
    key: str | None = None
    threads: int = 1
    rebuild: "Callable[[], TrackerSpec] | None" = field(default=None, compare=False)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)  # a value may be a list

    @classmethod
    def of(cls, tracker: AnyTracker = DEFAULT_TRACKER, /, **options: Any) -> Self:
        """The spec of a tracker as `keepsight.track` is given it. Nothing is loaded until it is called.

        Args:
            tracker: A name for `keepsight.create`, or a class or function that makes a tracker.
            **options: For `keepsight.create`, or for that class or function. `masks=True` asks for a tracker
                that makes masks, and is passed on only if the class or function takes it.

        Raises:
            ValueError: `tracker` is neither.
        """
        if options.get("masks") is False:
            del options["masks"]
        if isinstance(tracker, str):
            return cls(tracker, partial(create, tracker, **options), options=options)
        if not callable(tracker):
            raise ValueError(
                f"tracker is {tracker!r:.80}; expected a name, or a function that makes a tracker"
            )
        maker = getattr(tracker, "func", tracker)
        name = getattr(maker, "name", None) or getattr(maker, "__name__", type(tracker).__name__)
        passed = {key: value for key, value in options.items() if key != "masks" or _takes(tracker, key)}
        return cls(str(name), partial(tracker, **passed), options=options)

    def __call__(self) -> Any:
        """A new tracker. Raises a ValueError if masks are asked for, and it makes none."""
        tracker = self.make()
        if self.options.get("masks") and not makes_masks(tracker):
            raise ValueError(
                f"{self.name} makes no masks; choose the tracker hybrid or sam2, or leave masks off"
            )
        return tracker

    @cached_property
    def makes_masks(self) -> bool:
        """Whether its trackers' present results have masks."""
        return makes_masks(self())

    @property
    def portable(self) -> bool:
        """Whether a new process can make it. One from a script, a notebook or a lambda stays in this one."""
        maker = self.make
        while isinstance(maker, partial | TrackerSpec):
            maker = maker.func if isinstance(maker, partial) else maker.make
        return getattr(maker, "__module__", "") != "__main__" and "<" not in getattr(
            maker, "__qualname__", ""
        )

    def is_current(self) -> bool:
        """Whether `key` describes the code and weights that are on this machine now."""
        return self.rebuild is None or self.rebuild().key == self.key


def _takes(maker: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(maker).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())
