"""Small networks that stand in for NanoTrack's files, which the project may not ship.

They have its names for inputs and outputs, its window sizes and its grids, and they really track. The
backbone only shrinks its window. The head finds the template in it by normalised cross-correlation at several
scales, and every cell gives the distances to that box, with a score that falls away from it.
"""

import numpy as np
import onnx

from keepsight.evaluation.baselines import NANOS

GRIDS = {"nano": 16, "nano3": 15}  # cells a side, 16 pixels apart
POOL = 3  # pixels to a feature
TEMPLATE, SEARCH, KERNEL = 127 // POOL, 255 // POOL, 35  # features a side
SCALES = 1.06 ** np.arange(-3, 4)
ASPECT = 1.2  # of every box; before 5.1, OpenCV lowers the score of one whose shape changes
SPREAD = 4.0, 8.0  # features across and down, of the weight on a template's middle
HEADER = '<ir_version: 7, opset_import: ["": 14]>'
BACKBONE = f"""{HEADER}
backbone (float[1,3,255,255] input) => (float[1,3,{SEARCH},{SEARCH}] output) {{
    output = AveragePool<kernel_shape=[{POOL},{POOL}], strides=[{POOL},{POOL}]>(input)
}}"""
HEAD = """
head (float[1,3,{template},{template}] input1, float[1,3,{search},{search}] input2)
    => (float[1,2,{grid},{grid}] output1, float[1,4,{grid},{grid}] output2) {{
    tall = MatMul(resize_rows, input1)
    resized = MatMul(tall, resize_columns)
    mean = Conv<kernel_shape=[{kernel},{kernel}]>(resized, weights)
    centered = Sub(resized, mean)
    weighted = Mul(centered, weights)
    squares = Mul(centered, weighted)
    energy = ReduceSum(squares, last_axes)
    length = Sqrt(energy)
    kernels = Div(weighted, length)

    products = Conv<kernel_shape=[{kernel},{kernel}]>(input2, kernels)
    local_mean = Conv<kernel_shape=[{kernel},{kernel}]>(input2, weights)
    input_squares = Mul(input2, input2)
    mean_square = Conv<kernel_shape=[{kernel},{kernel}]>(input_squares, weights)
    squared_mean = Mul(local_mean, local_mean)
    variance = Sub(mean_square, squared_mean)
    padded = Add(variance, noise)
    deviation = Sqrt(padded)
    correlation = Div(products, deviation)
    preferred = Sub(correlation, distance_penalty)

    flat = Flatten(preferred)
    sharpened = Mul(flat, sharpness)
    choice = Softmax<axis=1>(sharpened)
    edges = MatMul(choice, boxes)
    peak = ReduceMax<axes=[1]>(flat)

    box = Reshape(edges, box_shape)
    from_cells = Sub(box, cells)
    output2 = Mul(from_cells, outwards)
    off_center = Conv<kernel_shape=[1,1]>(output2, to_offsets)
    far = Abs(off_center)
    cell_logits = Conv<kernel_shape=[1,1]>(far, to_logits)
    margin = Sub(peak, least_peak)
    level = Reshape(margin, one_shape)
    bounded = Min(level, most_margin)
    match_logits = Mul(bounded, gain)
    output1 = Add(cell_logits, match_logits)
}}"""


def write_networks(folder):
    """The backbone and the head of both versions, under their files' names."""
    for name, version in NANOS.items():
        backbone, head = (folder / file for file in version.files)
        onnx.save(onnx.parser.parse_model(BACKBONE), backbone)
        text = HEAD.format(template=TEMPLATE, search=SEARCH, kernel=KERNEL, grid=GRIDS[name])
        model = onnx.parser.parse_model(HEADER + text)
        for key, value in _constants(GRIDS[name]).items():
            kind = np.int64 if key.endswith(("shape", "axes")) else np.float32
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value, kind), key))
        onnx.save(model, head)
    return folder


def _constants(grid):
    line = np.arange(KERNEL) - KERNEL // 2
    places = (127 / POOL - 1) / 2 + line / SCALES[:, None]
    resize = (1 - np.abs(places[:, None, :, None] - np.arange(TEMPLATE))).clip(
        0
    )  # (scales, 1, kernel, template)
    weights = np.exp(-((line / SPREAD[0]) ** 2 + (line[:, None] / SPREAD[1]) ** 2) / 2)
    shifts = POOL * (np.arange(SEARCH - KERNEL + 1) - (SEARCH - KERNEL) / 2)
    scale, y, x = np.meshgrid(SCALES, shifts, shifts, indexing="ij")
    half = scale * 127 / 4  # a square target fills half of the template's side
    across, down = half * ASPECT**0.5, half / ASPECT**0.5
    return {
        "resize_rows": resize,
        "resize_columns": resize.swapaxes(2, 3),
        "weights": np.broadcast_to(weights / weights.sum() / 3, (1, 3, KERNEL, KERNEL)),
        "noise": 4,
        "distance_penalty": (np.hypot(x, y) / 200)[None] ** 2,
        "sharpness": 150,
        "boxes": np.stack([x - across, y - down, x + across, y + down], -1).reshape(-1, 4),
        "cells": np.tile(16 * (np.indices((grid, grid))[::-1] - grid // 2), (1, 2, 1, 1)),
        "outwards": np.reshape([-1, -1, 1, 1], (1, 4, 1, 1)),
        "to_offsets": np.reshape([[-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]], (2, 4, 1, 1)),
        "to_logits": np.reshape([[0, 0], [-0.5, -0.5]], (2, 2, 1, 1)),  # background, then target
        "least_peak": 0.2,
        "most_margin": 0.4,
        "gain": np.reshape([0, 40], (1, 2, 1, 1)),
        "last_axes": [1, 2, 3],
        "box_shape": [1, 4, 1, 1],
        "one_shape": [1, 1, 1, 1],
    }
