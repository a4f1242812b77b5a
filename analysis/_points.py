"""A table's rows as design points, and its factors as bins or on the unit scale."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ._columns import names, numbers, require, require_one_method
from ._groups import codes, first_rows, ranks_within, stream_codes
from ._means import Floats, Mean, design_mean, group_moments, is_constant, pooled_variance

MAX_LEVELS = 100
MIN_STREAMS = 20
_SHARING = "share common random numbers, or repeat the points of a sampled design"


@dataclass(frozen=True)
class Points:
    """The rows that have a response and every factor, grouped by design point."""

    response: str
    factors: pd.DataFrame  # one row a point, in order of first appearance
    values: Floats  # the response in each row
    index: NDArray[np.intp]  # the point of each row
    # The replicate of each row, numbered from 0; each row is its own if the table names none.
    replicates: NDArray[np.intp]
    streams: NDArray[np.intp] | None = None  # of each point, if some err together

    def __len__(self) -> int:
        return len(self.factors)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.index)

    @cached_property
    def means(self) -> Floats:
        return self.by_point(self.values)

    def by_point(self, values: Floats) -> Floats:
        """The mean at each point of values given by row."""
        return np.bincount(self.index, values) / self.counts

    @cached_property
    def variances(self) -> Floats:
        """The variance within each point; the pooled one at a point with one row, else NaN."""
        counts, _, variances = group_moments(self.values, self.index)
        return np.where(counts > 1, variances, pooled_variance(counts, variances))

    @cached_property
    def replicated(self) -> bool:
        """Whether most points have several rows, so that the noise can be measured."""
        return bool(np.mean(self.counts > 1) > 0.5)

    @cached_property
    def cells(self) -> int:
        """The size of the full factorial on the factors' values."""
        return prod(int(levels) for levels in self.factors.nunique())

    @cached_property
    def on_grid(self) -> bool:
        """Whether this is a replicated full factorial, give or take a few lost cells.

        Such points are the whole population and only the replicates are random. The points of
        any other design are a sample of the space, and their replicates are not independent
        evidence about it.
        """
        nearly_full = 0.8 * self.cells <= len(self) <= self.cells
        return self.replicated and nearly_full and not self.factors.duplicated().any()

    @cached_property
    def groups(self) -> NDArray[np.intp]:
        """A number for each point, which it shares with those that err with it."""
        if self.streams is None:
            return np.arange(len(self))
        return np.unique(self.streams, return_inverse=True)[1]

    @cached_property
    def draws(self) -> NDArray[np.intp]:
        """A number for each row, which it shares with those made from the same random numbers."""
        pairs = self.groups[self.index] * (self.replicates.max() + 1) + self.replicates
        return np.unique(pairs, return_inverse=True)[1]

    def errors(self, residuals: Floats | None = None) -> sparse.csr_array:
        """Independent parts × points, so that ‖errors @ w‖² estimates the variance of w @ means.

        The parts come from the points' `residuals`, or without them from the replicates.
        """
        if residuals is None and self.streams is not None:
            return self.deviations(self.draws)
        sizes = np.sqrt(self.variances / self.counts) if residuals is None else residuals
        return sparse.csr_array((sizes, (self.groups, np.arange(len(self)))))

    def deviations(self, groups: NDArray[np.intp]) -> sparse.csr_array:
        """Like `errors`, from the replicates, where rows in one group may be correlated."""
        scale = np.sqrt(np.maximum(self.counts * (self.counts - 1), 1))[self.index]
        return sparse.csr_array(
            ((self.values - self.means[self.index]) / scale, (groups, self.index))
        )

    def folds(self, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
        """A random fold for each row: whole replicates on a grid, else whole points or streams."""
        whole = self.groups if self.groups.max() >= count else np.arange(len(self))
        units = self.replicates if self.on_grid else whole[self.index]
        if self.on_grid and units.max() >= 2 * self.counts.max():
            # No replicates span the points, so deal out each point's rows in turn.
            order = np.lexsort((rng.random(len(units)), rng.permutation(len(self))[self.index]))
            return np.argsort(order) % count
        return (rng.permutation(units.max() + 1) % count)[units]

    def take(self, rows: NDArray[np.bool_]) -> tuple["Points", NDArray[np.intp]]:
        """The points made of some rows only, and their positions among these points."""
        kept, index = np.unique(self.index[rows], return_inverse=True)
        factors = self.factors.iloc[kept].reset_index(drop=True)
        streams = None if self.streams is None else self.streams[kept]
        return Points(
            self.response, factors, self.values[rows], index, self.replicates[rows], streams
        ), kept

    def independent(self, rng: np.random.Generator, fewest: int) -> "Points":
        """For analyses that can't cluster: of the values that err together, one is kept.

        On a grid a stream's points take its replicates in turn. Elsewhere one point keeps them all.
        """
        if self.streams is None:
            return self
        units = (self.draws if self.on_grid else self.groups).max() + 1
        fewest = max(fewest, len(self)) if self.on_grid else fewest
        if units < fewest:
            raise ValueError(
                f"The points {_SHARING}, which leaves {units} independent value(s) of "
                f"{self.response!r}, and this needs {fewest}."
            )
        ranks = ranks_within(self.groups, rng.permutation(len(self)))[self.index]
        sizes = np.bincount(self.groups)[self.groups[self.index]]
        kept, _ = self.take(ranks == (self.replicates % sizes if self.on_grid else 0))
        return replace(kept, streams=None)

    def mean_of(self, rows: NDArray[Any] | slice, values: Floats | None = None) -> Mean:
        """The mean over some rows' points, of the response or of other values by row."""
        values = self.values if values is None else values
        index = np.unique(self.index[rows], return_inverse=True)[1]
        streams = None if self.streams is None else self.streams[self.index[rows]]
        return design_mean(
            values[rows], index, self.replicates[rows], streams=streams, fixed=self.on_grid
        )

    def require_streams(self) -> None:
        """Refuse a sample of points whose noise is too much the same to be told from effects."""
        if self.streams is not None and not self.on_grid and self.groups.max() + 1 < MIN_STREAMS:
            raise ValueError(
                f"The points {_SHARING}, so their noise looks like an effect. They form "
                f"{self.groups.max() + 1} group(s), and this needs {MIN_STREAMS} streams or "
                "sampled points, or a replicated full factorial."
            )

    def require_variation(self) -> None:
        """Refuse a response that is constant, to within rounding."""
        if is_constant(self.values):
            raise ValueError(f"{self.response!r} is constant, so no factor can explain it.")


def design_points(table: pd.DataFrame, response: str, factors: str | Iterable[str]) -> Points:
    """Group rows by their factor values and, if the table has one, by its `point` column.

    Rows that lack the response or a factor are left out. Factors that never vary are kept.
    """
    factors = list(dict.fromkeys(names(factors)))
    if not factors or response in factors:
        raise ValueError(f"Name at least one factor, other than the response {response!r}.")
    require(table, factors)
    require_one_method(table, factors)
    values = numbers(table, response)
    complete = ~np.isnan(values) & table[factors].notna().all(axis=1).to_numpy()
    if not complete.any():
        raise ValueError(f"No row has a value for {response!r} and for every factor.")
    keys = [*factors, "point"] if "point" in table and "point" not in factors else factors
    rows = table.loc[complete, keys].reset_index(drop=True)
    index = codes(rows, keys)
    replicates = np.arange(len(rows))
    if "replicate" in table and "replicate" not in factors:
        labelled = codes(table.loc[complete, ["replicate"]], ["replicate"])
        # A label that recurs within a point, as when a factor is left out, marks no single row.
        if not pd.Index(index * len(rows) + labelled).has_duplicates:
            replicates = labelled
    distinct = rows[factors].iloc[first_rows(index)].reset_index(drop=True)
    if "stream" in table:
        rows["stream"] = table["stream"].array[complete]
    streams = stream_codes(rows, index, factors)
    return Points(response, distinct, values[complete], index, replicates, streams)


def is_categorical(column: pd.Series) -> bool:
    """Whether a factor's values are labels: text, booleans or a pandas category."""
    column = column.infer_objects()
    return pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column)


@dataclass(frozen=True)
class Scale:
    """How one factor maps to [0, 1]. `kind` is "linear", "log" or "categorical"."""

    name: str
    kind: str
    levels: NDArray[Any]  # the distinct values: numbers sorted, labels in the table's order

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    def codes(self, values: ArrayLike) -> NDArray[np.intp]:
        """Each value's position among the levels, or −1."""
        return pd.Index(self.levels).get_indexer(pd.Index(values))

    def to_unit(self, values: ArrayLike) -> Floats:
        """The least value maps to 0 and the greatest to 1; labels are evenly spaced."""
        if self.categorical:
            return self.codes(values) / max(len(self.levels) - 1, 1)
        low, high = self._warp(self.levels[[0, -1]])
        return (self._warp(values) - low) / (high - low or 1.0)

    def from_unit(self, unit: ArrayLike) -> Floats:
        """The inverse of `to_unit`, for a numeric factor."""
        low, high = self._warp(self.levels[[0, -1]])
        warped = low + np.asarray(unit) * (high - low)
        return np.exp(warped) if self.kind == "log" else warped

    def _warp(self, values: ArrayLike) -> Floats:
        floats = np.asarray(values, dtype=float)
        return np.log(floats) if self.kind == "log" else floats


def scale_of(column: pd.Series, *, log: bool | None = None) -> Scale:
    """A factor's scale. By default it is "log" if that spreads the values clearly more evenly."""
    name = column.name
    if is_categorical(column):
        labels = column.dropna().drop_duplicates()
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels = labels.sort_values()
        if len(labels) > MAX_LEVELS:
            raise ValueError(
                f"Factor {name!r} has {len(labels)} different labels, and the limit is "
                f"{MAX_LEVELS}. If they are numbers, convert the column with pandas.to_numeric."
            )
        return Scale(name, "categorical", labels.to_numpy(dtype=object))
    levels = np.unique(numbers(column.dropna().to_frame(name), name))
    linear, logged = Scale(name, "linear", levels), Scale(name, "log", levels)
    if log and levels[0] <= 0:
        raise ValueError(f"Factor {name!r} reaches {levels[0]:g}, so it has no log scale.")
    if log is None and levels[0] > 0 and levels[-1] >= 3 * levels[0]:
        even = np.linspace(0, 1, len(levels))
        gaps = [np.abs(scale.to_unit(levels) - even).mean() for scale in (linear, logged)]
        log = gaps[1] < 0.5 * gaps[0]
    return logged if log else linear


def varying_scales(factors: pd.DataFrame) -> list[Scale]:
    """The scales of the factors that take more than one value."""
    scales = [scale_of(factors[name]) for name in factors]
    varying = [scale for scale in scales if len(scale.levels) > 1]
    if not varying:
        raise ValueError(f"None of the factors {list(factors)} takes more than one value.")
    return varying


def bin_factor(
    column: pd.Series, bins: int = 10, *, log: bool | None = None
) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """Each value's bin, and a table of the bins: label, center, bin_low, bin_high and scale.

    A categorical factor, or one with at most `bins` values, has a bin for each value. Any other
    has `bins` of equal width on its scale, some of which may be empty. No value may be missing.
    """
    if bins < 2:
        raise ValueError(f"bins must be at least 2, not {bins}.")
    scale = scale_of(column, log=log)
    if scale.categorical:
        which, labels = scale.codes(column), [str(level) for level in scale.levels]
        low = high = center = np.arange(len(labels), dtype=float)
    elif len(scale.levels) <= bins:
        which = np.searchsorted(scale.levels, column.to_numpy(dtype=float))
        labels = number_labels(scale.levels)
        low = high = center = scale.levels
    else:
        which = np.minimum((scale.to_unit(column) * bins + 1e-9).astype(np.intp), bins - 1)
        edges = scale.from_unit(np.linspace(0, 1, bins + 1))
        low, high, ends = edges[:-1], edges[1:], number_labels(edges, 2)
        center = scale.from_unit((np.arange(bins) + 0.5) / bins)
        labels = [f"{ends[bin]} to {ends[bin + 1]}" for bin in range(bins)]
    described = {"label": labels, "center": center, "bin_low": low, "bin_high": high}
    return which, pd.DataFrame({**described, "scale": scale.kind})


def number_labels(values: Floats, digits: int = 4) -> list[str]:
    """Labels of so many significant digits, or as many more as it takes to tell them apart."""
    labels = [
        f"{x:.0f}" if 10**digits <= abs(x) < 1e7 else f"{float(f'{x:.{digits}g}'):.12g}"
        for x in values
    ]
    apart = len(set(labels)) == len(labels) or digits > 12
    return labels if apart else number_labels(values, digits + 1)
