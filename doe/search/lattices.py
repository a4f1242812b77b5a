"""Periodic designs for two factors, where they beat what annealing finds.

The second column is the ranks of (s + i·p) mod m over the rows i, with m near the size. With
more factors, periodic designs fall into stripes when seen two factors at a time.
"""

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .layout import Ranks

MAX_ENTRIES = 1_000_000


def best_lattice(size: int, entries: int, rng: np.random.Generator) -> Ranks:
    """The best of `entries / size` periodic Latin hypercubes, in a random orientation."""
    count = min(entries, MAX_ENTRIES) // size + 1
    moduli = size + rng.integers(-1, 3, (count, 1))
    periods = rng.integers(1, moduli // 2 + 1)
    # Starting at one period leaves out the lattice's corner point, which wastes room.
    starts = np.where(rng.random((count, 1)) < 0.5, periods, rng.integers(moduli))
    rows = np.arange(size)
    # Where a period returns to a value, the later row goes above or below the earlier.
    keys = (starts + rows * periods) % moduli * 2 * size + rng.choice([-1, 1], (count, 1)) * rows
    # The sort order is the design with its two columns exchanged, which is just as good.
    columns = np.argsort(keys, axis=1)
    ranks = rng.permutation([rows, columns[_most_separated(columns)]])
    return np.where(rng.random((2, 1)) < 0.5, ranks, size - 1 - ranks)


@kernel()
def _most_separated(columns: NDArray[np.int64]) -> int:
    """Which column, set against the row number, keeps its closest two points farthest apart."""
    count, size = columns.shape
    winner, record = 0, 0
    for candidate in range(count):
        least, a = 2 * size * size, 0
        while a < size and least > record:
            b = a + 1
            while b < size and (b - a) * (b - a) < least:
                gap = columns[candidate, a] - columns[candidate, b]
                least = min(least, (b - a) * (b - a) + gap * gap)
                b += 1
            a += 1
        if least > record:
            winner, record = candidate, least
    return winner
