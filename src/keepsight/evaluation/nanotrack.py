"""NanoTrack v3 (Honglin Chu) on ONNX Runtime, with the constants of its authors' `configv3.yaml`.

A Siamese tracker: a head compares the features of the first frame's template with those of a search window,
and gives a score and a box for each cell of a grid. The best cell wins, after penalties for a change of shape
and for distance from the last position.
"""

import math
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keepsight.extras import require
from keepsight.features.engines import import_onnxruntime
from keepsight.geometry import Box

TEMPLATE_SIZE = 127  # pixels
SEARCH_SIZE = 255
GRID = 15  # cells a side
STRIDE = 16  # search pixels from one cell to the next
CONTEXT = 0.5  # the margin that a template adds to each dimension, as a share of width plus height
SHAPE_PENALTY = 0.138
WINDOW_INFLUENCE = 0.455
SIZE_RATE = 0.348
SMALLEST_SIDE = 10  # pixels

_CELLS = STRIDE * (np.indices((GRID, GRID), np.float32).reshape(2, -1)[::-1] - GRID // 2)  # (2, cells): x, y
_WINDOW = WINDOW_INFLUENCE * np.outer(np.hanning(GRID), np.hanning(GRID)).ravel().astype(np.float32)


class NanoTrack:
    """Takes BGR frames.

    Args:
        backbone: The authors' `nanotrack_backbone.onnx`.
        head: Their `nanotrack_head.onnx`.
        threads: How many ONNX Runtime may use.

    Raises:
        ValueError: If the files cannot be loaded.
    """

    def __init__(self, backbone: Path, head: Path, threads: int = 1) -> None:
        require("onnx", "benchmark", "the nano3 tracker")
        self._cv2: Any = import_module("cv2")
        try:
            self._template_backbone = _session(_with_input_size(backbone, TEMPLATE_SIZE), threads)
            self._search_backbone = _session(backbone.read_bytes(), threads)
            self._head = _session(head.read_bytes(), threads)
        except Exception as error:  # neither library's errors share a narrower class
            raise ValueError(f"ONNX Runtime cannot load NanoTrack v3's files in {head.parent}") from error

    def init(self, frame: NDArray[np.uint8], box: Iterable[float]) -> None:
        """Start on the target in `box`: x, y, width and height in pixels."""
        x, y, width, height = box
        self._center, self._size = (x + (width - 1) / 2, y + (height - 1) / 2), (width, height)
        self._fill = tuple(map(int, self._cv2.mean(frame)[:3]))
        template = self._crop(frame, _with_context(width, height), TEMPLATE_SIZE)
        (self._template,) = self._template_backbone.run(None, {"input": template})

    def update(self, frame: NDArray[np.uint8]) -> tuple[Box, float]:
        """The target's box in the next frame, and its score from 0 to 1."""
        scale = _with_context(*self._size) / TEMPLATE_SIZE  # frame pixels for each search pixel
        window = self._crop(frame, scale * SEARCH_SIZE, SEARCH_SIZE)
        (features,) = self._search_backbone.run(None, {"input": window})
        logits, distances = self._head.run(None, {"input1": self._template, "input2": features})

        background, target = logits.reshape(2, -1)
        scores = 0.5 + 0.5 * np.tanh((target - background) / 2)  # the softmax of two classes
        near, far = distances.reshape(2, 2, -1)  # from each cell to left and top; to right and bottom
        sizes = (near + far) * scale
        penalised = scores * self._shape_penalty(*sizes)
        best = np.argmax((1 - WINDOW_INFLUENCE) * penalised + _WINDOW)

        center = self._center + (_CELLS[:, best] + (far[:, best] - near[:, best]) / 2) * scale
        size = self._size + SIZE_RATE * penalised[best] * (sizes[:, best] - self._size)
        limits = frame.shape[1::-1]
        self._center = tuple(np.clip(center, 0, limits).tolist())
        self._size = tuple(np.maximum(np.minimum(size, limits), SMALLEST_SIDE).tolist())
        return Box.around(self._center, self._size), float(scores[best])

    def _shape_penalty(self, widths: Any, heights: Any) -> Any:
        """For each cell: 1 if its box has the last box's scale and aspect ratio, and less as they differ."""
        width, height = self._size
        scale = _with_context(widths, heights) / _with_context(width, height)
        aspect = widths / heights * (height / width)
        change = np.maximum(scale, 1 / scale) * np.maximum(aspect, 1 / aspect)
        return np.exp(SHAPE_PENALTY * (1 - change))

    def _crop(self, frame: NDArray[np.uint8], side: float, size: int) -> NDArray[np.float32]:
        """The square of `side` pixels around the target as (1, 3, size, size). The first frame's mean colour
        fills what lies outside. One warp does it, so the cost does not grow with the box or the frame."""
        cv2, side = self._cv2, max(round(side), 1)
        step = side / size
        left, top = (math.floor(middle - side / 2) + (step - 1) / 2 for middle in self._center)
        pixels = cv2.warpAffine(
            frame,
            np.array([[step, 0, left], [0, step, top]]),
            (size, size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=self._fill,
        )
        return np.array(cv2.split(pixels), np.float32)[None]


def _with_context(width: Any, height: Any) -> Any:
    """The side of the square that has the area of a box and its margin."""
    margin = CONTEXT * (width + height)
    return ((width + margin) * (height + margin)) ** 0.5


def _with_input_size(backbone: Path, size: int) -> bytes:
    """The published file declares the search window's size, though its layers take any."""
    model = import_module("onnx").load_from_string(backbone.read_bytes())
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = size
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def _session(model: bytes, threads: int) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
