"""Saving one picture."""

import io
from pathlib import Path
from typing import Any

from PIL import Image


def save_picture(image: Image.Image, path: Path, **options: Any) -> None:
    """Save in the format that the suffix names. Pillow's own `save` can leave a short file on a full disk."""
    encoded = io.BytesIO()
    encoded.name = path.name  # from which Pillow takes the format
    image.save(encoded, **options)
    path.write_bytes(encoded.getbuffer())
