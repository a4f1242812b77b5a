"""Lists of close pairs, in linear memory and in any number of dimensions."""

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from .layout import squared_distances

BLOCK = 64
PROBES = 16


def close_pairs(
    points: NDArray[np.float64], movable: int, caps: NDArray[np.float64], rng: np.random.Generator
) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    """The closest pairs that hold one of the first `movable` points, and their distances."""
    width, total = points.shape
    neighbours = min(8 * width, 80, total - 1)
    single, caps32 = points.astype(np.float32), caps.astype(np.float32)
    probed = squared_distances(single, rng.integers(movable, size=PROBES), caps32)
    limit = np.partition(probed, PROBES * neighbours, axis=None)[PROBES * neighbours]

    order = _nearby_together(single, np.arange(total), 0)
    padded = np.pad(single[:, order], ((0, 0), (0, -total % BLOCK)), mode="edge")
    blocks = padded.reshape(width, -1, BLOCK)
    pairs = np.empty((2 * neighbours * total, 2), np.uint32)
    squares = np.empty(len(pairs), np.float32)
    found = _list_pairs(
        padded,
        blocks.min(axis=2),
        blocks.max(axis=2),
        caps32,
        order,
        movable,
        limit,
        pairs,
        squares,
    )
    return pairs[:found], np.sqrt(squares[:found], dtype=float)


def _nearby_together(
    points: NDArray[np.float32], rows: NDArray[np.int64], depth: int
) -> NDArray[np.int64]:
    """`rows` in the order of a k-d tree whose leaves are whole blocks."""
    if len(rows) <= BLOCK:
        return rows
    rows = rows[np.argsort(points[depth % len(points), rows], kind="stable")]
    halves = np.split(rows, [-(-len(rows) // (2 * BLOCK)) * BLOCK])
    return np.concatenate([_nearby_together(points, half, depth + 1) for half in halves])


@kernel()
def _list_pairs(
    points: NDArray[np.float32],
    lows: NDArray[np.float32],
    highs: NDArray[np.float32],
    caps: NDArray[np.float32],
    labels: NDArray[np.int64],
    movable: int,
    limit: np.float32,
    pairs: NDArray[np.uint32],
    squares: NDArray[np.float32],
) -> int:
    """Fill in the pairs whose squared distance is below `limit`, skipping blocks out of reach."""
    width, blocks = lows.shape
    to_block, to_point = np.empty(blocks, np.float32), np.empty(BLOCK, np.float32)
    zero, found = np.float32(0), 0
    for a in range(len(labels)):
        earlier = a // BLOCK + 1
        for block in range(earlier):
            to_block[block] = zero
        for j in range(width):
            x, cap = points[j, a], caps[j]
            for block in range(earlier):
                gap = min(max(lows[j, block] - x, x - highs[j, block], zero), cap)
                to_block[block] += gap * gap
        for block in range(earlier):
            if to_block[block] >= limit:
                continue
            first = block * BLOCK
            for k in range(BLOCK):
                to_point[k] = zero
            for j in range(width):
                x, cap = points[j, a], caps[j]
                for k in range(BLOCK):
                    gap = min(abs(points[j, np.uint64(first + k)] - x), cap)
                    to_point[k] += gap * gap
            for k in range(min(BLOCK, a - first)):
                if to_point[k] < limit and min(labels[a], labels[first + k]) < movable:
                    if found == len(pairs):
                        return found
                    pairs[found, 0], pairs[found, 1] = labels[a], labels[first + k]
                    squares[found] = to_point[k]
                    found += 1
    return found
