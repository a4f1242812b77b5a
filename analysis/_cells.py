"""Means and Monte Carlo errors for many cells of a table at once, one cell a method and group."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ._columns import names, require
from ._groups import codes, crossed, first_rows, stream_codes
from ._means import Codes, Floats, check_level, critical, group_moments
from ._paired import method_codes

_RESULT_COLUMNS = ("method", "measure", "value", "mcse", "low", "high", "count")


@dataclass(frozen=True)
class Estimates:
    """One measure in every cell, with the rows and the independent units behind it."""

    value: Floats
    error: Floats
    count: Codes
    units: Codes
    limits: Floats | None = None  # in place of the t interval


class Cells:
    """The rows of a long table, split by the `by` columns and by method.

    A cell's independent units are its rows if it has one design point, and else its points.
    Points that err together, as on one stream, are one unit; if all do, the replicates are.
    """

    def __init__(self, table: pd.DataFrame, by: str | Iterable[str], level: float) -> None:
        check_level(level)
        by = list(dict.fromkeys(names(by)))
        require(table, by)
        if clash := [name for name in by if name in _RESULT_COLUMNS]:
            raise ValueError(f"The result has its own column {clash[0]!r}, so by can't name it.")
        self.method, self.methods = method_codes(table)
        self.level = level
        self.of_row: Codes = crossed(codes(table, by), self.method)
        first = first_rows(self.of_row)
        self.keys = table[[*by, "method"]].iloc[first].reset_index(drop=True)
        self.size = len(first)
        self.one_point = np.ones(self.size, dtype=bool)
        if "point" in table and "point" not in by:
            point = codes(table, ["point"])
            self.one_point = self._constant(point, first)
        if not self.one_point.all():
            row = np.arange(len(table))
            streams = stream_codes(table, point)
            stream = None if streams is None else streams[point]
            point = unit = np.where(self.one_point[self.of_row], row, point)
            if stream is not None:
                replicate = codes(table, ["replicate"] if "replicate" in table else [])
                shared = np.where(self._constant(stream, first)[self.of_row], replicate, stream)
                unit = np.where(self.one_point[self.of_row], row, shared)
            self._points, self._units = self._within_cells(point), self._within_cells(unit)

    def _constant(self, labels: Codes, first: Codes) -> np.ndarray:
        """Whether each cell's rows all have one label."""
        return np.bincount(self.of_row, labels != labels[first][self.of_row]) == 0

    def _within_cells(self, labels: Codes) -> tuple[Codes, Codes]:
        """Each row's group of one label in one cell, and each such group's cell."""
        groups = crossed(self.of_row, labels)
        return groups, self.of_row[first_rows(groups)]

    def mean(self, values: Floats) -> Estimates:
        """Each cell's mean of its points' means, skipping NaN."""
        counts, means, variances = group_moments(values, self.of_row, self.size)
        if self.one_point.all():
            return Estimates(means, np.sqrt(variances / counts), counts, counts)
        (point, cell_of_point), (unit, cell_of_unit) = self._points, self._units
        sizes, point_means, _ = group_moments(values, point, len(cell_of_point))
        points, means, _ = group_moments(point_means, cell_of_point, self.size)
        parts = (values - means[self.of_row]) / (sizes[point] * points[self.of_row])
        rows, unit_means, _ = group_moments(parts, unit, len(cell_of_unit))
        units, _, variances = group_moments(rows * unit_means, cell_of_unit, self.size)
        return Estimates(means, np.sqrt(variances * units), counts, units)

    def error(self, normal_theory: Floats, influence: Callable[[], Floats]) -> Floats:
        """The published formula at one point; over a mixture of points, the delta method."""
        if self.one_point.all():
            return normal_theory
        return np.where(self.one_point, normal_theory, self.mean(influence()).error)

    def proportion(self, hits: Floats) -> Estimates:
        """A share, with Wilson's interval, which has width even at 0 and 1."""
        found = self.mean(hits)
        share, units = found.value, found.units
        spread = share * (1 - share)
        error = np.where(self.one_point & (units > 1), np.sqrt(spread / units), found.error)
        size = np.where(error > 0, spread / error**2, units)
        pull = critical(self.level) ** 2 / size
        centre, half = share + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
        limits = np.clip(np.array([centre - half, centre + half]) / (1 + pull), 0, 1)
        return replace(found, error=error, limits=limits)

    def table(self, measures: dict[str, Estimates]) -> pd.DataFrame:
        """A row for each cell and measure."""
        columns = []
        for found in measures.values():
            units, inverse = np.unique(found.units, return_inverse=True)
            half = critical(self.level, units - 1)[inverse] * found.error
            limits = found.value + [[-1], [1]] * half if found.limits is None else found.limits
            columns.append([found.value, found.error, *limits, found.count])
        value, error, low, high, count = np.transpose(columns, (1, 2, 0)).reshape(5, -1)
        cell, measure = np.divmod(np.arange(len(value)), len(measures))
        return pd.DataFrame(
            {name: column.array.take(cell) for name, column in self.keys.items()}
            | {"measure": pd.array(list(measures), dtype="str").take(measure), "value": value}
            | {"mcse": error, "low": low, "high": high, "count": count.astype(int)}
        )
