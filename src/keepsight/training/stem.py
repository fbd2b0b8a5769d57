"""Rewriting a quantised network's first convolution, so that ONNX Runtime has a fast kernel for it.

Its fast int8 kernels need a multiple of four input channels, and an image has three. With the channels last,
four pixels side by side are one pixel of twelve channels, at no cost. The results are the same, bit for bit.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

GROUP = 4  # input pixels, which give two output pixels at a stride of 2
WEIGHTS, PER_CHANNEL = 3, (4, 5, 8)  # of QLinearConv's inputs; the latter are scale, zero point and bias


def group_stem_pixels(path: Path) -> None:
    """Rewrite the file. Its first QLinearConv is 3 x 3 at a stride of 2, on a width that 4 divides."""
    model = onnx.load(path)
    graph = model.graph
    place, stem = next((i, node) for i, node in enumerate(graph.node) if node.op_type == "QLinearConv")
    tensors = {tensor.name: tensor for tensor in graph.initializer}

    def replace(index: int, values: np.ndarray) -> None:
        tensors[stem.input[index]].CopyFrom(numpy_helper.from_array(values, stem.input[index]))

    weights = numpy_helper.to_array(tensors[stem.input[WEIGHTS]])
    outputs, colors = weights.shape[:2]
    grouped = np.zeros((2, outputs, GROUP, colors, 3, 2), weights.dtype)
    for output, tap in np.ndindex(2, 3):
        group, pixel = divmod(GROUP + 2 * output + tap - 1, GROUP)  # group 0 is the one to the left
        grouped[output, :, pixel, :, :, group] = weights[..., tap]
    replace(WEIGHTS, grouped.reshape(2 * outputs, GROUP * colors, 3, 2))
    for index in PER_CHANNEL:
        replace(index, np.tile(numpy_helper.to_array(tensors[stem.input[index]]), 2))
    for attribute in stem.attribute:
        if values := {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 0]}.get(attribute.name):
            attribute.ints[:] = values
    before = _regrouping(graph, stem.input[0], "stem/grouped_input", GROUP * colors)
    after = _regrouping(graph, "stem/grouped_output", stem.output[0], outputs)
    stem.input[0], stem.output[0] = "stem/grouped_input", "stem/grouped_output"
    for offset, node in [*enumerate(after, 1), *enumerate(before)]:
        graph.node.insert(place + offset, node)
    onnx.save(model, path)


def _regrouping(graph: onnx.GraphProto, source: str, target: str, channels: int) -> list[onnx.NodeProto]:
    """Reads each row as pixels of so many channels. ONNX Runtime cancels the transposes against its own."""
    shape, last, regrouped = (f"{target}/{name}" for name in ("shape", "channels_last", "regrouped"))
    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, channels], np.int64), shape))
    return [
        helper.make_node("Transpose", [source], [last], perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", [last, shape], [regrouped]),
        helper.make_node("Transpose", [regrouped], [target], perm=[0, 3, 1, 2]),
    ]
