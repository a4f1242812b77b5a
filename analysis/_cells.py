"""Means and Monte Carlo errors for many cells of a table at once, one cell a method and group."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import special

from ._columns import names, require
from ._means import Codes, Floats, check_level, group_moments
from ._paired import codes, first_rows, method_codes

_RESULT_COLUMNS = ("method", "measure", "value", "mcse", "low", "high", "count")


class Cells:
    """The rows of a long table, split by the `by` columns and by method.

    A cell's independent units are its rows if it has one design point, and else its points.
    """

    def __init__(self, table: pd.DataFrame, by: str | Iterable[str], level: float) -> None:
        check_level(level)
        by = list(dict.fromkeys(names(by)))
        require(table, by)
        if clash := [name for name in by if name in _RESULT_COLUMNS]:
            raise ValueError(f"The result has its own column {clash[0]!r}, so by can't name it.")
        method, self.methods = method_codes(table)
        self.level = level
        self.of_row: Codes = pd.factorize(codes(table, by) * len(self.methods) + method)[0]
        self.keys = table[[*by, "method"]].iloc[first_rows(self.of_row)].reset_index(drop=True)
        self.size = len(self.keys)
        point = codes(table, ["point"] if "point" in table else [])
        self.one_point = np.ones(self.size, dtype=bool)
        self.one_point[self.of_row[point != point[first_rows(self.of_row)][self.of_row]]] = False
        unit = np.where(self.one_point[self.of_row], np.arange(len(table)), point)
        self._unit: Codes = pd.factorize(self.of_row * len(table) + unit)[0]
        self._cell_of_unit = self.of_row[first_rows(self._unit)]

    def moments(self, values: Floats) -> tuple[Codes, Floats, Floats]:
        """Each cell's count, mean and variance."""
        return group_moments(values, self.of_row, self.size)

    def mean(self, values: Floats) -> tuple[Floats, Floats, Codes]:
        """Each cell's mean of its units' means, the error of that, and the number of units."""
        unit_means = group_moments(values, self._unit, len(self._cell_of_unit))[1]
        units, means, variances = group_moments(unit_means, self._cell_of_unit, self.size)
        return means, np.sqrt(variances / units), units

    def average(self, measure: str, values: Floats) -> pd.DataFrame:
        """The result rows for a plain mean."""
        mean, error, _ = self.mean(values)
        return self.rows(measure, mean, error, values)

    def proportion(self, measure: str, hits: Floats) -> pd.DataFrame:
        """The result rows for a share, with Wilson's interval, which has width even at 0 and 1."""
        share, error, units = self.mean(hits)
        spread = share * (1 - share)
        error = np.where(self.one_point & (units > 1), np.sqrt(spread / units), error)
        size = np.where(error > 0, spread / error**2, units)
        pull = special.ndtri((1 + self.level) / 2) ** 2 / size
        centre, half = share + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
        low, high = np.clip(np.array([centre - half, centre + half]) / (1 + pull), 0, 1)
        return self.rows(measure, share, error, hits).assign(low=low, high=high)

    def rows(self, measure: str, value: Floats, error: Floats, used: Floats) -> pd.DataFrame:
        """A result row for each cell; `used` is NaN in the table's rows that played no part."""
        units, inverse = np.unique(self.mean(used)[2], return_inverse=True)
        half = special.stdtrit(units - 1, (1 + self.level) / 2)[inverse] * error
        return self.keys.assign(
            measure=measure,
            value=value,
            mcse=error,
            low=value - half,
            high=value + half,
            count=self.moments(used)[0],
        )
