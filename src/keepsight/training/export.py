"""From a PyTorch definition to the file that the fast engine runs."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from numpy.typing import NDArray
from torch import nn

from keepsight.features.engines import import_onnxruntime

Inputs = dict[str, NDArray[Any]]


def export(
    module: nn.Module,
    path: Path,
    samples: Sequence[Inputs],
    outputs: Sequence[str],
    *,
    free_axes: dict[str, list[int]] | None = None,
    int8: Callable[[str], bool] | None = None,
) -> None:
    """Write `module` as ONNX. Nodes whose names `int8` accepts are quantised, calibrated on `samples`."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exact = Path(scratch) / "exact.onnx" if int8 else path
        torch.onnx.export(
            module.eval(),
            tuple(torch.from_numpy(array) for array in samples[0].values()),
            exact,
            input_names=list(samples[0]),
            output_names=outputs,
            dynamic_axes={
                name: {axis: f"{name}_{axis}" for axis in axes} for name, axes in (free_axes or {}).items()
            },
            opset_version=18,
            dynamo=False,
        )
        if int8:
            _quantise(exact, path, samples, int8)


def _quantise(source: Path, path: Path, samples: Iterable[Inputs], accepts: Callable[[str], bool]) -> None:
    import_onnxruntime()
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        remaining = iter(samples)

        def get_next(self) -> Inputs | None:
            return next(self.remaining, None)

    nodes, quantised = [], set[str]()
    for node in onnx.load(source).graph.node:
        # Sums, ReLUs and pooling stay in int8 where they follow convolutions, and are left alone elsewhere.
        follows = node.op_type in ("Add", "Relu", "MaxPool") and quantised.issuperset(node.input)
        if accepts(node.name) and (node.op_type == "Conv" or follows):
            nodes.append(node.name)
            quantised.update(node.output)
    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            source,
            path,
            Reader(),
            quant_format=quantization.QuantFormat.QOperator,
            nodes_to_quantize=nodes,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            # Weights within +-64: without VNNI, x86 adds two products in 16 bits, and 2 x 255 x 64 fits.
            reduce_range=True,
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
        )
    finally:
        logging.disable(logging.NOTSET)
