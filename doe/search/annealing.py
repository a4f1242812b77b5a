"""Simulated annealing by swaps within a column.

The energy is the sum, over pairs, of how far the squared distance falls short of a target. The
target follows the design, so that there is about one such pair for each point. Distances are
integers: sums then vectorise exactly, and a seed gives one design on any processor.
"""

import math

import numpy as np
from numba import int32, int64, uint64
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .layout import Layout, Ranks, squared_distances

FAR = 2**30  # the squared distance of a pair that doesn't count
LANES = 32
STAGES = 60
REACH = 3  # swaps between nearby ranks are the ones that get accepted
HOT, COLD = 0.9, 0.1  # temperatures, in units of what the smallest swap does to a close pair
CONTACTS = 0.8  # pairs below the target, for each point; many more would form clumps
EXPONENTIAL_QUANTILES = -np.log((np.arange(1024) + 0.5) / 1024)


def anneal(
    layout: Layout, start: Ranks, moves: int, rng: np.random.Generator, *, hot: float = HOT
) -> tuple[int, Ranks]:
    """The best design seen in `moves` trial swaps, and a score that rises with its separation."""
    size, total = layout.size, layout.total
    scale = math.isqrt(2**27 // layout.width)
    scale = scale // (2 * total) * (2 * total) or scale  # cell centres then fall on integers
    caps = np.rint(layout.caps * scale).astype(np.int32)
    points = np.zeros((layout.width, -(-total // LANES) * LANES), np.int32)
    points[:, :total] = np.rint(layout.points(start) * scale)
    squares = squared_distances(points, np.arange(size), caps)
    squares[:, total:] = FAR
    np.fill_diagonal(squares, FAR)

    levels = layout.levels
    columns = np.flatnonzero(layout.free & (levels > 1))
    stride = max(1.0, levels[columns].max() / 100)  # fine strata call for longer swaps at first
    reach = np.minimum(int(REACH * stride) * size // levels, size - 1)
    step = scale / levels[columns].max()
    # A pair of new points appears twice in the matrix.
    contacts = min(int(CONTACTS * size * (1 + size / total)), size * (total - 1) - 1)
    order = np.argsort(start, axis=1).astype(np.uint32)
    best, record = order.copy(), -1
    for temperature in np.geomspace(hot * stride, COLD, STAGES):
        close = int(np.partition(squares, contacts, axis=None)[contacts])
        unit = step * max(2 * math.sqrt(close / layout.width), step)
        allowances = (EXPONENTIAL_QUANTILES * temperature * unit).astype(np.int64)
        # With discrete factors many pairs tie, and must fall well short of the target to count.
        beyond = int(squares.min(where=squares > close, initial=FAR))
        target = math.ceil(min(max(beyond, close + unit / 10), close + unit))
        seed = rng.integers(2**63, dtype=np.uint64)
        record = _swap(
            points, caps, squares, order, columns, reach,
            target, allowances, moves // STAGES, seed, best, record,
        )  # fmt: skip
        if squares.min() == record:  # of two equals, the colder has fewer close pairs
            best[:] = order
    return record, np.argsort(best, axis=1)


@kernel(error_model="numpy")
def _swap(
    points: NDArray[np.int32],
    caps: NDArray[np.int32],
    squares: NDArray[np.int32],
    order: NDArray[np.uint32],
    columns: NDArray[np.int64],
    reach: NDArray[np.int64],
    target: int,
    allowances: NDArray[np.int64],
    moves: int,
    state: np.uint64,
    best: NDArray[np.uint32],
    record: int,
) -> int:
    """Metropolis swaps at one temperature. Each design that beats `record` is copied to `best`.

    The `int32` casts stop numba from widening, which would halve the vector lanes.
    """
    size, padded = squares.shape
    shifts = np.empty(padded, np.int32)
    blocking = 0  # pairs that keep the design from beating the record
    for a in range(size):
        for k in range(a, padded):
            blocking += squares[a, k] <= record
    for move in range(moves + 1):
        if blocking == 0:
            record = FAR
            for a in range(size):
                for k in range(a, padded):
                    if squares[a, k] < record:
                        record, blocking = squares[a, k], 0
                    blocking += squares[a, k] == record
                for j in range(len(order)):
                    best[j, a] = order[j, a]
        if move == moves:
            break

        # One step of Knuth's 64-bit generator picks the column, the rows and the allowance.
        state = state * uint64(6364136223846793005) + uint64(1442695040888963407)
        bits = int64((state ^ (state >> uint64(32))) >> uint64(1))
        j = columns[(bits & 0xFFFF) * len(columns) >> 16]
        step = 1 + ((bits >> 16 & 0xFFFF) * reach[j] >> 16)
        rank = (bits >> 32 & 0xFFFFF) * (size - step) >> 20
        a, b = order[j, rank], order[j, rank + step]
        xa, xb, cap = points[j, a], points[j, b], caps[j]
        if xa == xb:  # free, and it lets equal values meet other partners
            order[j, rank], order[j, rank + step] = b, a
            continue

        between = squares[a, b]  # the one distance that the swap leaves alone
        squares[a, b] = squares[b, a] = FAR
        change, zero = int32(0), int32(0)
        for k in range(padded):
            to_a = min(int32(abs(int32(xa - points[j, k]))), cap)
            to_b = min(int32(abs(int32(xb - points[j, k]))), cap)
            shift = shifts[k] = int32(to_b * to_b - to_a * to_a)
            short_a, short_b = int32(target - squares[a, k]), int32(target - squares[b, k])
            after = max(int32(short_a - shift), zero) + max(int32(short_b + shift), zero)
            change = int32(change + after - max(short_a, zero) - max(short_b, zero))
        if change <= allowances[bits >> 53]:
            freed, bar = int32(0), int32(record)
            for k in range(padded):
                old_a, old_b = squares[a, k], squares[b, k]
                new_a, new_b = int32(old_a + shifts[k]), int32(old_b - shifts[k])
                freed = int32(freed + (old_a <= bar) + (old_b <= bar))
                freed = int32(freed - (new_a <= bar) - (new_b <= bar))
                squares[a, k], squares[b, k] = new_a, new_b
            blocking -= int(freed)
            for k in range(size):
                squares[k, a], squares[k, b] = squares[a, k], squares[b, k]
            squares[a, a] = squares[b, b] = FAR
            points[j, a], points[j, b] = xb, xa
            order[j, rank], order[j, rank + step] = b, a
        squares[a, b] = squares[b, a] = between
    return record
