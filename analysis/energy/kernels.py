"""The compiled loops of DISCO's permutation test. Each row of an array is one permutation."""

import numpy as np
from numpy.typing import NDArray

from _simdoe.kernels import kernel

from ..core.groups import Floats

Labels = NDArray[np.int32]


@kernel()
def shuffle_runs(rows: Labels, ends: Labels, state: np.uint64) -> None:
    """Shuffle each row in place, within the runs that stop at `ends` (Fisher and Yates).

    The draws are SplitMix64's, inline: a call to NumPy's generator costs several times the swap.
    """
    for row in range(rows.shape[0]):
        start = 0
        for run in range(ends.size):
            for i in range(start + 1, ends[run]):
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                uniform = np.int64(bits >> np.uint64(11)) * 2.0**-53
                j = np.uint64(start + np.int64(uniform * (i - start + 1)))
                rows[row, np.uint64(i)], rows[row, j] = rows[row, j], rows[row, np.uint64(i)]
            start = ends[run]


@kernel(error_model="numpy")
def scalar_within(
    values: Floats, owners: Labels, labels: Labels, squared: bool, groups: Floats, within: Floats
) -> None:
    """Add the within dispersion of scalars to `within`, in one pass for each row.

    `values[r, i]` is in group `labels[r, owners[r, i]]`, and an array of one row serves every
    `r`. `groups` is scratch space with four columns. With exponent 1 the values must rise, and
    only their gaps are summed; `squared` is exponent 2, by Welford's update. Nothing cancels.
    """
    count, anchor, to_earlier, total = 0, 1, 2, 3  # the anchor is the last value, or the mean
    for row in range(within.size):
        value, owner = values[row % len(values)], owners[row % len(owners)]
        label = labels[row % len(labels)]
        for i in range(value.size):
            k, x = np.uint32(label[np.uint32(owner[i])]), value[i]
            earlier, gap = groups[k, count], x - groups[k, anchor]
            groups[k, count] = earlier + 1.0
            if squared:
                groups[k, anchor] += gap / (earlier + 1.0)
                groups[k, total] += gap * (x - groups[k, anchor])
            else:
                groups[k, anchor] = x
                groups[k, to_earlier] += earlier * gap
                groups[k, total] += groups[k, to_earlier]
        for group in range(len(groups)):
            if groups[group, count]:
                within[row] += groups[group, total] / (1.0 if squared else groups[group, count])
            for column in range(4):
                groups[group, column] = 0.0


@kernel(fastmath=True)
def tile_within(
    tile: Floats, top: int, left: int, labels: Labels, weights: Floats, within: Floats
) -> None:
    """Add to `within` the weighted distances of a tile's pairs that share a group.

    The tile starts at (`top`, `left`) of the distance matrix. Comparing labels costs the same
    for any number of groups, which a product with indicator columns does not.
    """
    for row in range(len(labels)):
        columns = labels[row, left:]
        for i in range(len(tile)):
            group = labels[row, top + i]
            total = 0.0
            for j in range(tile.shape[1]):
                distance = tile[i, j]
                total += distance if columns[j] == group else 0.0
            within[row] += weights[group] * total
