"""The pictures that a session serves."""

import io
import threading

import numpy as np
from footage import SIZE, number_in
from PIL import Image

from keepsight.web import pictures


def test_pictures_are_exact_in_any_order_and_few_are_kept(start, clip, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_KEPT", 8)
    shown = start(clip).pictures
    for index in [*range(59, 30, -1), *np.random.default_rng(0).integers(0, 60, 30).tolist()]:
        behind = threading.Thread(target=shown.look_behind, args=[min(index + 1, 59)])
        behind.start()
        image = Image.open(io.BytesIO(shown.jpeg(index)))
        behind.join()
        assert (image.size, number_in(np.asarray(image))) == (SIZE, index)
        assert len(shown._kept) <= 8
    assert Image.open(io.BytesIO(shown.jpeg(0, shrink=2))).size == (80, 48)
