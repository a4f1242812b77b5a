"""A long results table lined up by data set, with a column for each method."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from _simdoe.description import Better, Description, usual_direction
from _simdoe.limits import check_limit
from _simdoe.names import DATASET_KEYS, contrast_name, names, require

from .columns import Table, TooLittleDataError, extended, method_codes, table_of
from .groups import Codes, Floats, codes, first_rows
from .means import is_rate
from .units import Units

MAX_VALUES = 500_000_000
_MAX_PAIRED_METHODS = 1000
_EVENTS_FOR_A_RATE = 2.5  # expected at a point; with fewer, a rate of 0 or 1 looks the nearest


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

    def scores(self, values: Floats, cell: Codes | None = None) -> Floats:
        """What is compared: the values, or their distances from a target.

        A rate has no distance on one data set, so its values take the sign of its own gap: at the
        point, if the replicates can show that, and else in the whole `cell`.
        """
        if isinstance(self.better, str):
            return values
        if not self.rates:
            return abs(values - self.better)
        group = self.units.point
        rarer = min(self.better, 1 - self.better)
        usual = len(group) / len(np.unique(group)) if self.units.even else self.units.planned.min()
        if rarer * usual < _EVENTS_FOR_A_RATE:
            group = 0 * group if cell is None else cell
        gaps = pd.DataFrame(values - self.better)
        weighted = gaps.mul(self.units.weights, axis=0)
        signs = np.where(weighted.groupby(group).transform("mean") < 0, -1, 1)
        return (signs * gaps.to_numpy()).reshape(values.shape)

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
    """As the caller says, or the table's description, or the metric's name; else lower."""
    if higher_is_better is not None:
        return "higher" if higher_is_better else "lower"
    better = Description.of(table).better.get(metric)
    if better is None and metric in table:
        better = usual_direction(table[metric])
    return "lower" if better is None else better


def warn_if_stripped(table: pd.DataFrame, metric: str) -> None:
    """Of a run's table, known by its 15-digit ids, whose direction can only be assumed."""
    is_ours = "point" in table and len(str(table["point"].iloc[0])) == 15
    if is_ours and not Description.of(table).methods and usual_direction(table[metric]) is None:
        warnings.warn(
            "This run's table has lost its description, as happens in a merge or a CSV file, so "
            f"lower {metric} is taken as better. Pass higher_is_better, or restore it with "
            "table.attrs = results.table.attrs.",
            stacklevel=3,
        )
