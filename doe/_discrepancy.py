"""The centred L2 discrepancy, with its sum over pairs vectorised."""

import math

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

PANEL = 512  # points whose running products stay in the fastest cache


def centred_discrepancy(unit: NDArray[np.float64]) -> float:
    """Hickernell's (1998) closed form, for points in the rows of `unit`."""
    size, width = unit.shape
    centred = np.ascontiguousarray(unit.T) - 0.5
    singles = np.prod(1 + np.abs(centred) / 2 - centred**2 / 2, axis=0).sum()
    pairs = np.prod(1 + np.abs(centred), axis=0).sum() + 2 * math.fsum(_pair_sums(centred))
    return math.sqrt(max((13 / 12) ** width - 2 * singles / size + pairs / size**2, 0))


@kernel(fastmath=True)
def _pair_sums(centred: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each point x, the sum over earlier points y of Π 1 + (|x| + |y| − |x − y|)/2."""
    width, size = centred.shape
    sums, products = np.empty(size), np.empty(PANEL)
    for a in range(size):
        total = 0.0
        for first in range(0, a, PANEL):
            count = min(PANEL, a - first)
            for k in range(count):
                products[k] = 1.0
            for j in range(width):
                x = centred[j, a]
                for k in range(count):
                    y = centred[j, np.uint64(first + k)]
                    products[k] *= 1 + 0.5 * (abs(x) + abs(y) - abs(x - y))
            for k in range(count):
                total += products[k]
        sums[a] = total
    return sums
