"""One response at the points of a design, as the analyses of factors take it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from _simdoe.description import Description
from _simdoe.limits import check_limit
from _simdoe.names import contrast_name, names, require

from .columns import Table, TooLittleDataError, has_several_methods, numbers, rows_of, table_of
from .groups import (
    Codes,
    Floats,
    Mask,
    codes,
    crossed,
    first_rows,
    group_moments,
    is_constant,
    pooled_variance,
    ranks_within,
)
from .means import Cells, noise_parts
from .paired import Paired
from .scales import Scale, scale_of
from .units import Units

Factors = str | Iterable[str] | None
Method = Hashable | tuple[Hashable, Hashable] | None

MIN_GROUPS = 20
_MAX_FACTORS = 1000
_SHARING = "share common random numbers, or repeat the points of a sampled design"


@dataclass(frozen=True)
class Points:
    """Rows of a response, grouped by design point."""

    response: str
    factors: pd.DataFrame  # one row a point, in order of first appearance
    values: Floats  # the response in each row
    units: Units  # whose `point` is a row's position in `factors`
    dropped: int = 0  # rows without a finite response or a factor

    def __len__(self) -> int:
        return len(self.factors)

    @property
    def index(self) -> Codes:
        return self.units.point

    @cached_property
    def counts(self) -> Codes:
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
    def scales(self) -> list[Scale]:
        """Of the factors that take more than one value."""
        scales = [scale_of(self.factors, name) for name in self.factors]
        if not (varying := [scale for scale in scales if len(scale.levels) > 1]):
            raise TooLittleDataError(
                f"None of the factors {list(self.factors)} takes more than one value."
            )
        return varying

    @property
    def fixed(self) -> bool:
        """Whether these are fixed scenarios whose replicates measure the noise."""
        return self.units.fixed and self.counts.max() > 1

    @cached_property
    def on_grid(self) -> bool:
        """Whether the scenarios form a factorial, so that a model needn't interpolate them."""
        cells = prod(int(levels) for levels in self.factors.nunique())
        return self.fixed and 0.8 * cells <= len(self.factors.drop_duplicates())

    def as_surface(self) -> "Points":
        """For a model of the whole space, to which any design but a factorial is a sample."""
        return self if self.on_grid else replace(self, units=replace(self.units, sampled=True))

    @cached_property
    def groups(self) -> Codes:
        """A number for each point, which it shares with those tied to it."""
        return self.units.group[first_rows(self.index)]

    def lines(self, factors: Iterable[str]) -> Codes:
        """A number for each point, which it shares with those that differ only in `factors`."""
        others = (levels for name, levels in self._levels.items() if name not in factors)
        return crossed(np.zeros(len(self), dtype=np.intp), *others)

    @cached_property
    def _levels(self) -> dict[str, Codes]:
        return {name: codes(self.factors, [name]) for name in self.factors}

    def noise(self, clusters: Codes | None = None) -> sparse.csr_array:
        """Independent parts × points: ‖noise @ w‖² is the variance that noise gives w @ means."""
        clusters = self.units.cluster if clusters is None else clusters
        parts = noise_parts(self.values, self.index, self.counts, self.means)
        if (lone := self.counts[self.index] == 1).any() and self.counts.max() > 1:
            parts = np.where(lone, np.sqrt(self.variances[self.index]), parts)
            clusters = np.where(lone, clusters.max() + 1 + self.index, clusters)
        return sparse.csr_array((parts, (clusters, self.index)))

    def cells(self, cell: Codes | None = None, size: int = 1) -> Cells:
        """For means over the design, or over the `cell` that each point is in."""
        return Cells(self.units, None if cell is None else cell[self.index], size)

    def folds(self, count: int, rng: np.random.Generator) -> Codes:
        """A random fold for each row: whole replicates of fixed scenarios, else whole groups."""
        if not self.fixed:
            whole = self.groups if self.groups.max() >= count else np.arange(len(self))
            return (rng.permutation(whole.max() + 1) % count)[whole[self.index]]
        replicate = crossed(0 * self.index, self.units.replicate)
        if replicate.max() < 2 * self.counts.max():
            return (rng.permutation(replicate.max() + 1) % count)[replicate]
        # No replicates span the points, so deal out each point's rows in turn.
        order = np.lexsort((rng.random(len(replicate)), rng.permutation(len(self))[self.index]))
        return np.argsort(order) % count

    def take(self, rows: Mask) -> tuple["Points", Codes]:
        """The points made of some rows only, and their positions among these points."""
        kept, index = np.unique(self.index[rows], return_inverse=True)
        factors = self.factors.iloc[kept].reset_index(drop=True)
        units = replace(self.units.take(rows), point=index)
        return replace(self, factors=factors, values=self.values[rows], units=units), kept

    def complete(self) -> "Points":
        """Without the rows that lack a value."""
        if (missing := np.isnan(self.values)).all():
            raise TooLittleDataError(
                f"No row has a value for {self.response!r} and for every factor."
            )
        if not missing.any():
            return self
        return replace(self.take(~missing)[0], dropped=self.dropped + int(missing.sum()))

    def independent(self, rng: np.random.Generator, fewest: int) -> "Points":
        """For analyses that can't cluster: of the values that are tied, one is kept.

        On a grid a stream's points take its replicates in turn. Elsewhere one point keeps them all.
        These analyses can't weigh rows either, so no point keeps more than the thinnest has.
        """
        if not self.units.even:
            return self._levelled().independent(rng, fewest)
        if self.groups.max() + 1 == len(self):
            return self
        replicate = self.units.replicate
        units = (crossed(self.units.group, replicate) if self.on_grid else self.groups).max() + 1
        fewest = max(fewest, len(self)) if self.on_grid else fewest
        if units < fewest:
            raise TooLittleDataError(
                f"The points {_SHARING}, which leaves {units} independent value(s) of "
                f"{self.response!r}, and this needs {fewest}."
            )
        ranks = ranks_within(self.groups, rng.permutation(len(self)))[self.index]
        sizes = np.bincount(self.groups)[self.groups[self.index]]
        return self.take(ranks == (replicate % sizes if self.on_grid else 0))[0]

    def _levelled(self) -> "Points":
        fewest = self.units.planned.min()
        kept = self.take(ranks_within(self.index, self.units.replicate) < fewest)[0]
        units = replace(kept.units, planned=np.full(len(kept.values), fewest))
        return replace(kept, units=replace(units, replicated=units.replicated and fewest > 1))

    def require_groups(self) -> None:
        """Refuse a sample of points whose noise is too much the same to be told from effects."""
        if not self.fixed and self.groups.max() + 1 < min(MIN_GROUPS, len(self)):
            raise TooLittleDataError(
                f"The points {_SHARING}, so their noise looks like an effect. They form "
                f"{self.groups.max() + 1} group(s), and this needs {MIN_GROUPS} streams or "
                "sampled points, or a replicated full factorial."
            )

    def require_variation(self) -> None:
        """Refuse a response that is constant, to within rounding."""
        if is_constant(self.values):
            raise TooLittleDataError(f"{self.response!r} is constant, so no factor can explain it.")

    @property
    def basis(self) -> dict[str, Any]:
        """The independent unit, what a result speaks of, and how many rows it leaves out."""
        return self.units.words(len(self)) | {"dropped": self.dropped}

    def noted(self, result: pd.DataFrame) -> pd.DataFrame:
        """The result, with `basis` as its `attrs`."""
        result.attrs = self.basis
        return result


def factors_of(table: pd.DataFrame, factors: Factors, response: str | None = None) -> list[str]:
    """As named, or else as the table's description has them."""
    chosen = Description.of(table).factors if factors is None else names(factors)
    if not chosen or response in chosen:
        raise ValueError(f"Name at least one factor, other than the response {response!r}.")
    check_limit(
        "The number of factors", len(chosen), _MAX_FACTORS, "Name fewer.", TooLittleDataError
    )
    require(table, chosen)
    return chosen


def points_of(table: pd.DataFrame, response: str, values: Floats, factors: list[str]) -> Points:
    """Every row that has all the factors, whether or not it has a value."""
    units = Units.of(table, factors)
    design = table[factors].iloc[first_rows(units.point)].reset_index(drop=True)
    points = Points(response, design, values, units)
    if (known := design.notna().all(axis=1).to_numpy()[units.point]).all():
        return points
    return replace(points.take(known)[0], dropped=int(np.sum(~known)))


def all_points(results: Table, response: str, factors: Factors, method: Method = None) -> Points:
    """`points_of` one `method` of a long table, of the contrast (A, B), or of a wide table."""
    table = table_of(results)
    factors = factors_of(table, factors, response)
    if isinstance(method, tuple):
        paired = Paired.of(rows_of(table, *method), response, factors)
        values = paired.contrast(*map(paired.methods.index, method))
        return points_of(paired.datasets, contrast_name(*method), values, factors)
    table = table if method is None else rows_of(table, method)
    if "method" not in factors and has_several_methods(table):
        raise ValueError(
            "The table mixes several methods. Choose one with method=, or the difference between "
            "two with method=(A, B)."
        )
    return points_of(table, response, numbers(table, response), factors)


def design_points(results: Table, response: str, factors: Factors, method: Method = None) -> Points:
    """`all_points`, less the rows that lack a value."""
    return all_points(results, response, factors, method).complete()
