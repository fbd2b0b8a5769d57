"""Names for new files."""

import os
from itertools import chain, count
from pathlib import Path


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    """`stem` and `suffix`, with a number between them if that name is taken."""
    numbers = chain([""], (f"-{number}" for number in count(2)))
    return next(path for n in numbers if not os.path.lexists(path := folder / f"{stem}{n}{suffix}"))
