"""Periodic designs, which in few dimensions beat what annealing finds.

A column is the ranks of frac(s + i·α) over the rows i. This family takes in rank-1 lattices
(α = p/n) and many of the periodic designs of Husslage, Rennen, van Dam and den Hertog (2011).
"""

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .layout import Ranks

POOL_ENTRIES = 500_000


def best_lattice(width: int, size: int, tries: int, rng: np.random.Generator) -> Ranks:
    """The best of about `tries` periodic Latin hypercubes, in a random orientation."""
    count = min(POOL_ENTRIES // size, max(tries // 10, 1))
    moduli = size + rng.integers(-1, 3, (count, 1))
    periods = rng.integers(1, moduli // 2 + 1)
    # Starting at one period leaves out the lattice's corner point, which wastes room.
    starts = np.where(rng.random((count, 1)) < 0.5, periods, rng.integers(moduli))
    rows = np.arange(size)
    # Where a period returns to a value, the later row goes above or below the earlier.
    keys = (starts + rows * periods) % moduli * 2 * size + rng.choice([-1, 1], (count, 1)) * rows
    pool = np.argsort(np.argsort(keys, axis=1), axis=1).astype(np.int32)

    best, record = np.zeros(width - 1, np.int64), 0
    for _ in range(max(tries // (count * (width - 1)), 1) if width > 2 else 1):
        chosen = rng.integers(count, size=width - 1)
        separation = _improve(pool, chosen)
        if separation > record:
            best, record = chosen, separation
    ranks = rng.permutation(np.vstack([rows, pool[best]]))
    return np.where(rng.random((width, 1)) < 0.5, ranks, size - 1 - ranks)


@kernel()
def _improve(pool: NDArray[np.int32], chosen: NDArray[np.int64]) -> int:
    """Replace each column in turn by the pool's best, and give the squared separation."""
    count, size = pool.shape
    record = 0
    for column in range(len(chosen)):
        winner = chosen[column]
        for candidate in range(count):
            chosen[column] = candidate
            least = 2**62
            # A period repeats its distances, so a poor candidate fails in the first rows.
            for a in range(size):
                for b in range(a + 1, size):
                    square = (b - a) * (b - a)
                    if square >= least or least <= record:
                        break
                    for j in range(len(chosen)):
                        gap = pool[chosen[j], a] - pool[chosen[j], b]
                        square += gap * gap
                    least = min(least, square)
                if least <= record:
                    break
            if least > record:
                winner, record = candidate, least
        chosen[column] = winner
    return record
