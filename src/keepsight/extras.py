"""The one message for an optional dependency that is not installed."""

from importlib.util import find_spec


class MissingExtraError(ImportError):
    """A feature needs a package that one of keepsight's extras installs."""


def require(module: str, extra: str, feature: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{feature} needs {module}, which the '{extra}' extra installs: "
            f'in the keepsight folder, run pip install ".[{extra}]"'
        )
