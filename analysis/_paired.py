"""A long results table lined up by data set, with a column for each method."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ._columns import names, numbers, require
from ._groups import codes, first_rows, stream_codes
from ._means import Codes, Floats, Mean, design_mean


def method_codes(table: pd.DataFrame) -> tuple[Codes, list[Hashable]]:
    """Each row's method as a number, and the methods in order of first appearance."""
    require(table, "method")
    if table.empty:
        raise ValueError("The table has no rows.")
    numbered, methods = pd.factorize(table["method"])
    if (numbered < 0).any():
        row = table.index[numbered.argmin()]
        raise ValueError(f"Row {row} names no method. Fill it in, or drop the row.")
    return numbered, list(methods)


def contrast_name(a: Hashable, b: Hashable) -> str:
    """The label of W_AB."""
    return f"{a} − {b}"


@dataclass(frozen=True)
class Paired:
    """One row for each data set: what identifies it, and every method's value or NaN."""

    datasets: pd.DataFrame
    methods: list[Hashable]
    values: Floats
    points: Codes
    replicates: Codes
    streams: Codes | None  # the groups of points that err together, if any do

    @classmethod
    def of(cls, table: pd.DataFrame, metric: str, keep: str | Iterable[str] = ()) -> Self:
        """Line up `metric`. Without a `point` column, the `keep` columns identify a point."""
        keep = names(keep)
        require(table, keep)
        method, methods = method_codes(table)
        point = ["point"] if "point" in table else keep
        replicate = ["replicate"] if "replicate" in table else []
        dataset = codes(table, list(dict.fromkeys(point + replicate)))
        cell = dataset * len(methods) + method
        repeated = np.bincount(cell)[cell] > 1
        if repeated.any():
            raise ValueError(
                f"Method {methods[method[repeated.argmax()]]!r} has several rows for one data "
                f"set (see row {table.index[repeated.argmax()]}), so the methods can't be paired. "
                "The columns 'point' and 'replicate' must tell the data sets apart."
            )
        values = np.full((dataset.max() + 1, len(methods)), np.nan)
        values[dataset, method] = numbers(table, metric)
        columns = [name for name in ("point", "replicate", "stream") if name in table]
        columns = list(dict.fromkeys(columns + keep))
        first = first_rows(dataset)
        datasets = table[columns].iloc[first].reset_index(drop=True)
        for name in keep:
            levels = pd.factorize(table[name])[0]
            if (levels != levels[first][dataset]).any():
                raise ValueError(
                    f"Column {name!r} differs between the methods of one data set, so it is no "
                    "factor. Name only columns that describe the data set."
                )
        points, replicates = codes(datasets, point), codes(datasets, replicate)
        shared = stream_codes(table, points[dataset])
        streams = None if shared is None else shared[points]
        return cls(datasets, methods, values, points, replicates, streams)

    def mean(self, values: Floats, rows: Any = slice(None), *, fixed: bool = False) -> Mean:
        """The design's mean of a value for each data set, over some of the data sets."""
        streams = None if self.streams is None else self.streams[rows]
        return design_mean(
            values[rows], self.points[rows], self.replicates[rows], streams=streams, fixed=fixed
        )

    def pairs(self) -> Iterator[tuple[Hashable, Hashable, Floats]]:
        """A, B and W_AB for each pair of methods, the later minus the earlier."""
        for b, earlier in enumerate(self.methods):
            for a in range(b + 1, len(self.methods)):
                yield self.methods[a], earlier, self.values[:, a] - self.values[:, b]

    def require_pairs(self) -> None:
        """Refuse a table in which no two methods meet."""
        if len(self.methods) < 2:
            raise ValueError(
                f"There is only one method, {self.methods[0]!r}, so no pair to compare."
            )
        if (np.sum(~np.isnan(self.values), axis=1) < 2).all():
            raise ValueError("No data set has a value for two methods, so none can be compared.")
        if self.streams is not None and not (self.streams.any() or self.replicates.any()):
            raise ValueError(
                "All points share one draw of random numbers, so the noise can't be measured. "
                "Add replicates."
            )

    def require_replicates(self) -> None:
        """Refuse a table in which the noise at a point can't be measured."""
        if np.bincount(self.points).max() < 2:
            raise ValueError("fixed_design=True needs replicates, and each point has one data set.")
