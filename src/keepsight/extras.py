"""The one message for an optional dependency that is not installed."""

from importlib.util import find_spec


class MissingExtraError(ImportError):
    """A feature needs a package that one of keepsight's extras installs."""


def require(module: str, extra: str, feature: str) -> None:
    """Refuse a feature whose optional dependency is missing.

    Args:
        module: The top-level module that it needs.
        extra: The extra that installs that module.
        feature: What the message calls the feature, such as "the plot".

    Raises:
        MissingExtraError: `module` is not installed.
    """
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{feature} needs {module}, which the '{extra}' extra installs: "
            f'in the keepsight folder, run pip install ".[{extra}]"'
        )
