"""A long table split by some columns and by method, and its results as a table again."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from _simdoe.description import Description
from _simdoe.names import names, require, unused_name

from ..core.columns import method_codes
from ..core.groups import Floats, codes, crossed, first_rows
from ..core.means import Cells, Means
from ..core.units import Units

_OURS = ("method", "measure", "value", "mcse", "low", "high", "count", "dropped", "pvalue")


class MethodCells(Cells):
    """A cell for each method in each group of the `by` columns."""

    def __init__(self, table: pd.DataFrame, by: str | Iterable[str]) -> None:
        by = [name for name in names(by) if name != "method"]
        require(table, by)
        self.method, self.methods = method_codes(table)
        self.order = Description.of(table).methods
        cell = crossed(codes(table, by), self.method)
        super().__init__(Units.of(table, () if "point" in table else by), cell)
        self.keys = table[[*by, "method"]].iloc[first_rows(cell)].reset_index(drop=True)
        self.keys.columns = [unused_name(n, (*_OURS, *by)) if n in _OURS else n for n in by] + [
            "method"
        ]

    def table(
        self, measures: dict[str, tuple[Means, Floats]], rows: dict[str, Any]
    ) -> pd.DataFrame:
        """A row for each cell and measure, from its estimates and their limits.

        A measure applies to all of a cell's rows, unless `rows` has it with those that it does.
        """
        columns = []
        for name, (found, limits) in measures.items():
            possible = np.bincount(self.of_row, rows.get(name), self.size)
            columns.append([found.value, found.error, *limits, found.count, possible, found.points])
        value, error, low, high, count, possible, points = np.transpose(columns, (1, 2, 0)).reshape(
            7, -1
        )
        cell, measure = np.divmod(np.arange(len(value)), len(measures))
        result = pd.DataFrame(
            {name: column.array.take(cell) for name, column in self.keys.items()}
            | {"measure": pd.array(list(measures), dtype="str").take(measure), "value": value}
            | {"mcse": error, "low": low, "high": high, "count": count.astype(int)}
            | {"dropped": (possible - count).astype(int), **self.words(points.astype(int))}
        )
        result.attrs["methods"] = self.order
        return result if possible.all() else result[possible > 0].reset_index(drop=True)
