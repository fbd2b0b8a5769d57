"""The one message for an optional dependency that is not installed."""

import re
from importlib.util import find_spec


class MissingExtraError(ImportError):
    """A feature needs a package that one of keepsight's extras installs."""


def require(module: str, extra: str, feature: str, oldest: str | None = None) -> None:
    """Refuse a feature whose optional dependency is missing.

    Args:
        module: The top-level module that it needs.
        extra: The extra that installs that module.
        feature: What the message calls the feature, such as "the plot".
        oldest: The oldest version that will do, such as "5.17", if the package has the module's name.

    Raises:
        MissingExtraError: `module` is not installed, or is too old.
    """
    if find_spec(module) is None or (oldest and _is_older(module, oldest)):
        raise MissingExtraError(
            f"{feature} needs {module}{f' {oldest} or newer' if oldest else ''}, which the '{extra}' extra "
            f'installs: in the keepsight folder, run pip install ".[{extra}]"'
        )


def _is_older(package: str, oldest: str) -> bool:
    from importlib.metadata import version  # here, as it is slow to import

    installed, needed = ([int(n) for n in re.findall(r"\d+", text)] for text in (version(package), oldest))
    return installed < needed
