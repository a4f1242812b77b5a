"""Within-group dispersion under many labellings at once, and the permutations that give them."""

from collections.abc import Iterator
from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _simdoe.limits import check_limit

from ..core.groups import Floats
from ..core.inference import permutation_pvalue
from .kernels import Labels, scalar_within, shuffle_runs, tile_within

Seed = int | np.random.Generator | None

ROUNDING = 1e-11  # dispersions this close, as a share of the total, are tied
MOST_ROWS_WITH_MATRIX = 100_000
_MOST_PERMUTATIONS = 10_000_000
_MOST_ROW_VISITS, _MOST_PAIR_VISITS = 10**12, 10**14  # hours of work
_FEWER = "Use fewer permutations: 9,999 resolve a p-value of 0.0001."
_TILE = (128, 512)  # distances that stay in the processor's cache while permutations stream by


def as_labels(codes: ArrayLike) -> Labels:
    """Codes as rows of the one type that the kernels are compiled for."""
    return np.array(codes, dtype=np.int32, order="C", ndmin=2)


def check_permutations(permutations: int, rows: int = 0) -> None:
    """`rows` counts a row once for each test that permutes it."""
    check_limit("permutations", permutations, _MOST_PERMUTATIONS, _FEWER)
    if not isinstance(permutations, int | np.integer) or permutations < 1:
        raise ValueError(f"permutations must be a whole number from 1 up, not {permutations!r}.")
    check_limit("permutations × rows tested", int(permutations) * rows, _MOST_ROW_VISITS, _FEWER)


def shuffles(
    labels: NDArray, strata: NDArray, count: int, rng: np.random.Generator, batch: int
) -> Iterator[Labels]:
    """`count` shuffles of `labels` within `strata`, which must be sorted, `batch` at a time."""
    ends = np.append(np.flatnonzero(np.diff(strata)) + 1, len(strata)).astype(np.int32)
    labels = as_labels(labels)
    for done in range(0, count, batch):
        rows = labels.repeat(min(batch, count - done), axis=0)
        shuffle_runs(rows, ends, rng.integers(2**64, dtype=np.uint64))
        yield rows


def within_sorted(
    values: Floats, owners: Labels, labels: Labels, groups: int, *, squared: bool = False
) -> Floats:
    """W of scalars in rising order, for each row of the arguments: see `scalar_within`."""
    within = np.zeros(max(len(values), len(labels)))
    scalar_within(values, owners, labels, squared, np.zeros((groups, 4)), within)
    return within


class Dispersion:
    """A sample, ready to give W = Σ_k (1/n_k) Σ_{i<j in k} d(x_i, x_j) for any labels."""

    def __init__(self, values: Floats, exponent: float = 1.0) -> None:
        self.values = values.reshape(len(values), -1)
        self.exponent = exponent
        self.needs_matrix = exponent != 2 and (exponent != 1 or self.values.shape[1] > 1)
        if not self.needs_matrix:
            self._owners = as_labels(np.argsort(self.values[:, 0]))
            rising = self.values[self._owners[0]]
            self._columns = np.ascontiguousarray((rising - rising[len(rising) // 2]).T)
        elif len(values) > MOST_ROWS_WITH_MATRIX:
            raise ValueError(
                f"DISCO on {len(values):,} rows needs every pairwise distance, and the limit is "
                f"{MOST_ROWS_WITH_MATRIX:,} rows. Take a sample, or use one column with exponent "
                "1, or exponent 2: those have no limit."
            )
        # Distances are computed again for each batch, so batches are large where they are needed.
        self.batch = max(1, (2**24 if self.needs_matrix else 2**17) // len(values))

    def total(self) -> float:
        return float(self.within(as_labels(np.zeros(len(self.values))), 1)[0])

    def within(self, labels: Labels, groups: int) -> Floats:
        """W for each row of `labels`; the rows must be permutations of each other."""
        if self.needs_matrix:
            return self._within_by_tiles(labels, 1 / np.bincount(labels[0]).clip(1))
        each = [
            within_sorted(column[None], self._owners, labels, groups, squared=self.exponent == 2)
            for column in self._columns
        ]
        return np.sum(each, axis=0)

    def _within_by_tiles(self, labels: Labels, weights: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        within = np.zeros(len(labels))
        height, width = _TILE
        for top in range(0, len(self.values), height):
            rows = self.values[top : top + height]
            for left in range(top, len(self.values), width):
                tile = cdist(rows, self.values[left : left + width]) ** self.exponent
                if left == top:  # the square on the diagonal holds each of its pairs twice
                    tile[:, :height] /= 2
                tile_within(tile, top, left, labels, weights, within)
        return within


def f_ratio(between: ArrayLike, df: float, within: ArrayLike, within_df: float) -> Floats:
    """The ratio of mean dispersions: 0 without any between, else infinite without any within."""
    between = np.asarray(between)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(between == 0, 0.0, between * within_df / (df * np.asarray(within)))


def permuted_within(
    sample: Dispersion, groups: NDArray, strata: NDArray, count: int, rng: np.random.Generator
) -> Floats:
    """W as observed, then under `count` shuffles of `groups` within the sorted `strata`."""
    if sample.needs_matrix:
        visits = int(count) * comb(len(groups), 2)
        check_limit("permutations × pairs of rows", visits, _MOST_PAIR_VISITS, _FEWER)
    size = int(groups.max()) + 1
    batches = shuffles(groups, strata, count, rng, sample.batch)
    observed = sample.within(as_labels(groups), size)
    return np.concatenate([observed, *(sample.within(rows, size) for rows in batches)])


def tightness_pvalue(within: Floats, total: float) -> float:
    """From `permuted_within`: how often the groups are as tight as they were observed."""
    return permutation_pvalue(-within[0] - ROUNDING * total, [-within[1:]])
