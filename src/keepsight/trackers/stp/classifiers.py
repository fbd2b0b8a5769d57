"""The linear algebra of FilterParts: patches, their one-against-all classifiers, and correlation."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import conv2d, pad

Cells = NDArray[np.intp]  # (n, 2) columns and rows


def patches(features: Tensor, cells: Cells, side: int) -> Tensor:
    """Cut square patches from a feature map, with zeros beyond its edges.

    Args:
        features: (rows, columns, C).
        cells: (n, 2) centres, as columns and rows.
        side: A patch's side in cells; odd.

    Returns:
        (n, side, side, C).
    """
    half = side // 2
    padded = pad(features, (0, 0, half, half, half, half))
    span = np.arange(side)
    index = (cells[:, 1, None, None] + span[:, None]) * padded.shape[1] + cells[:, 0, None, None] + span
    chosen = padded.flatten(0, 1).index_select(0, torch.as_tensor(index.ravel(), device=features.device))
    return chosen.view(len(cells), side, side, -1)


def one_against_all(data: Tensor, count: int, ridge: float) -> Tensor:
    """Ridge classifiers that each tell one patch from all the others: c_i = D^T (D D^T + lambda I)^-1 y_i.

    Args:
        data: D, as (n, k), with a flattened patch in each row.
        count: The first `count` rows get a classifier.
        ridge: The regularisation, lambda.

    Returns:
        (count, k).
    """
    identity = torch.eye(len(data), dtype=data.dtype, device=data.device)
    factor = torch.linalg.cholesky(data @ data.T + ridge * identity)
    return torch.cholesky_solve(identity[:, :count], factor).T @ data


def balanced(classifiers: Tensor, data: Tensor) -> Tensor:
    """Rescale classifiers as if each one's positive patch had weighed as much as all n: theta_i = q_i c_i.

    Args:
        classifiers: (count, k), from `one_against_all`.
        data: The (n, k) matrix D that they were fitted to.

    Returns:
        (count, k).
    """
    n = len(data)
    own = (classifiers * data[: len(classifiers)]).sum(1, keepdim=True)
    return classifiers * (n / (1 + (n - 1) * own))


def responses(features: Tensor, filters: Tensor) -> Tensor:
    """Each of (n, side, side, C) filters at each cell of a (rows, columns, C) map, as (n, rows, columns)."""
    image = features[None].permute(0, 3, 1, 2)
    return conv2d(image, filters.permute(0, 3, 1, 2), padding=filters.shape[1] // 2)[0]


def correlate(features: Tensor, kernel: Tensor) -> Tensor:
    """A (rows, columns, C) map against a (height, width, C) kernel with odd sides, as (rows, columns).

    One matrix product and a sum along diagonals: four times as fast as `conv2d` with one output channel.
    """
    (rows, columns, _), (height, width, _) = features.shape, kernel.shape
    taps = (kernel.flatten(0, 1) @ features.flatten(0, 1).T).view(height, width, rows, columns)
    taps = pad(taps, (width // 2, width // 2, height // 2, height // 2))
    down, across, row, column = taps.stride()
    return taps.as_strided((height, width, rows, columns), (down + row, across + column, row, column)).sum(
        (0, 1)
    )
