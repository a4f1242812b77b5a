"""A long results table lined up by data set, with a column for each method."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from _simdoe.description import Better, Description
from _simdoe.limits import check_limit
from _simdoe.names import DATASET_KEYS, contrast_name, names, require

from .columns import Table, TooLittleDataError, extended, method_codes, table_of
from .groups import Codes, Floats, codes, first_rows
from .means import is_rate
from .units import Units

MAX_VALUES = 500_000_000
_MAX_PAIRED_METHODS = 1000


def dataset_codes(table: pd.DataFrame, factors: list[str]) -> Codes:
    """Number the data sets. Without a `point` column, the factors identify a point."""
    point = ["point"] if "point" in table else names([*Description.of(table).factors, *factors])
    return codes(table, [name for name in names([*point, "replicate"]) if name in table])


@dataclass(frozen=True)
class Paired:
    """One row for each data set: what identifies it, and every method's value."""

    datasets: pd.DataFrame
    methods: list[Hashable]
    given: Floats  # NaN where a value or its row is missing
    units: Units
    better: Better

    @classmethod
    def of(
        cls,
        results: Table,
        metric: str,
        keep: str | Iterable[str] | None = (),
        higher_is_better: bool | None = None,
    ) -> Self:
        """Line up `metric`, and carry the `keep` columns and the described factors along."""
        table, keep = table_of(results), names(keep)
        require(table, keep)
        said = Description.of(table)
        method, methods = method_codes(table)
        dataset = dataset_codes(table, keep)
        size, mend = (dataset.max() + 1) * len(methods), "Check that 'method' names the methods."
        check_limit("Data sets × methods", size, MAX_VALUES, mend, TooLittleDataError)
        cell = dataset * len(methods) + method
        if (repeated := np.bincount(cell)[cell] > 1).any():
            raise ValueError(
                f"Method {methods[method[repeated.argmax()]]!r} has several rows for one data "
                f"set (see row {table.index[repeated.argmax()]}), so the methods can't be paired. "
                "The columns 'point' and 'replicate' must tell the data sets apart."
            )
        values = np.full((dataset.max() + 1, len(methods)), np.nan)
        values[dataset, method] = extended(table, metric)
        first = first_rows(dataset)
        for name in keep:
            levels = pd.factorize(table[name])[0]
            if (levels != levels[first][dataset]).any():
                raise ValueError(
                    f"Column {name!r} differs between the methods of one data set, so it is no "
                    "factor. Name only columns that describe the data set."
                )
        columns = [name for name in names([*DATASET_KEYS, *keep, *said.factors]) if name in table]
        datasets = table[columns].iloc[first].reset_index(drop=True)
        units = Units.of(datasets, () if "point" in table else keep)
        return cls(datasets, methods, values, units, direction(table, metric, higher_is_better))

    @cached_property
    def values(self) -> Floats:
        """With NaN for the infinite ones too."""
        return np.where(np.isinf(self.given), np.nan, self.given)

    @cached_property
    def rates(self) -> bool:
        return is_rate(self.values)

    def take(self, rows: Any) -> Self:
        kept = self.datasets[rows].reset_index(drop=True)
        return replace(self, datasets=kept, given=self.given[rows], units=self.units.take(rows))

    def with_values(self) -> Self:
        """Without the methods that have no value at all."""
        kept = np.flatnonzero(~np.isnan(self.values).all(axis=0))
        return replace(self, methods=[self.methods[at] for at in kept], given=self.given[:, kept])

    def pairs(self) -> Iterator[tuple[str, int, int]]:
        """The name of W_AB, A and B for each pair of methods, where A is the later."""
        count, mend = len(self.methods), "Pass the rows of fewer, or use best_method."
        check_limit("The number of methods", count, _MAX_PAIRED_METHODS, mend, TooLittleDataError)
        for b, a in combinations(range(count), 2):
            yield contrast_name(self.methods[a], self.methods[b]), a, b

    def scores(self, values: Floats) -> Floats:
        """What is compared: the values, or their distances from a target."""
        return values if isinstance(self.better, str) or self.rates else abs(values - self.better)

    def contrast(self, a: int, b: int) -> Floats:
        return self.scores(self.values[:, a]) - self.scores(self.values[:, b])

    @property
    def sign(self) -> int:
        """The sign of W_AB where B is better."""
        return -1 if self.better == "higher" else 1

    def require_pairs(self) -> None:
        """Refuse a table in which no two methods meet."""
        if len(self.methods) < 2:
            raise TooLittleDataError("There is only one method with values, so no pair to compare.")
        if (np.sum(~np.isnan(self.values), axis=1) < 2).all():
            raise TooLittleDataError(
                "No data set has a value for two methods, so none can be compared."
            )
        if not self.units.replicated and self.units.point.any() and not self.units.group.any():
            raise TooLittleDataError(
                "All points share one draw of random numbers, so the noise can't be measured. "
                "Add replicates."
            )


def direction(table: pd.DataFrame, metric: str, higher_is_better: bool | None) -> Better:
    """As the caller says, or else as the table's description does, or else lower."""
    if higher_is_better is None:
        return Description.of(table).better.get(metric, "lower")
    return "higher" if higher_is_better else "lower"
