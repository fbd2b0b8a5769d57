"""Pairing targets with candidates or detections, for the best total."""

import numpy as np
from numpy.typing import ArrayLike


def assign(gains: ArrayLike) -> list[tuple[int, int]]:
    """The one-to-one pairs with the largest total gain, by the Hungarian method.

    Args:
        gains: A (rows, columns) matrix of finite numbers. A pair whose gain is not positive is never made.

    Returns:
        The (row, column) of each pair, in order of row.
    """
    matrix = np.asarray(gains, np.float64)
    if not matrix.size:
        return []
    rows, columns = matrix.shape
    costs = np.pad(-np.maximum(matrix, 0), ((0, 0), (0, max(rows - columns, 0))))
    owners, prices = np.full(costs.shape[1], -1), np.zeros(costs.shape[1])
    for row in range(rows):
        # Dijkstra's search for the cheapest chain of exchanges that ends at a free column.
        distances, previous = costs[row] - prices, np.full(len(owners), -1)
        settled = np.zeros(len(owners), bool)
        while owners[column := int(np.where(settled, np.inf, distances).argmin())] >= 0:
            settled[column] = True
            reduced = costs[owners[column]] - prices
            onward = distances[column] + reduced - reduced[column]
            shorter = (onward < distances) & ~settled
            distances[shorter], previous[shorter] = onward[shorter], column
        prices[settled] += distances[settled] - distances[column]
        while previous[column] >= 0:
            owners[column], column = owners[previous[column]], previous[column]
        owners[column] = row
    return sorted((r, c) for c, r in enumerate(owners[:columns].tolist()) if r >= 0 and matrix[r, c] > 0)
