"""Whether the cells of a row that was computed again are the stored ones, up to rounding."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..store.plans import Plan
from ..store.selection import Selection
from ..tasks.evaluation import VALUES, Cells

ROUNDING = 1e-6
_SMALLEST = 1e-13  # what is left of a value that should be 0


class Difference(NamedTuple):
    row: int  # in the selection
    column: str  # its stored name
    stored: Any
    fresh: Any

    @property
    def name(self) -> str:
        return self.column.partition(":")[2]

    @property
    def is_of_data(self) -> bool:
        return self.column.startswith("data:")

    @property
    def is_whole(self) -> bool:
        """Such as a count or a rejection, which a random method may repeat many times by chance."""
        return isinstance(self.fresh, float) and self.fresh.is_integer()


class Comparer:
    """`compared` gathers the names of the results that it has seen."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.compared: set[str] = set()

    def source_of(self, row: int) -> Plan:
        return self._selection.sources[self._selection.source[row]]

    def differences(
        self, row: int, fresh: Cells, rounding: float, *, of_data: bool = False
    ) -> Iterator[Difference]:
        """In the results and tuning values, or else in the summary of the data."""
        if "error" in fresh:
            yield Difference(row, "error", "no error", fresh["error"])
            return
        (cells,) = self._selection.rows.slice(row, 1).to_pylist()
        stored = {name: value for name, value in cells.items() if value is not None}
        for column in stored | fresh:
            kind, _, name = column.partition(":")
            if (kind == "data") != of_data:
                continue
            if kind in VALUES:
                pending = self._selection.pending.get(name)
                # Format 1 recorded less, and a value that was lost is no result to go by.
                unknown = self.source_of(row).is_format_1 or f"lost:{name}" in stored
                if (pending is not None and pending[row]) or (unknown and column not in stored):
                    continue
                self.compared.add(name)
            elif kind not in ("tuning", "choice", "data") or column not in stored.keys() & fresh:
                continue
            if not self.close(row, column, stored.get(column), fresh.get(column), rounding):
                yield Difference(row, column, stored.get(column), fresh.get(column))

    def close(self, row: int, column: str, first: Any, second: Any, rounding: float) -> bool:
        if column == "error":  # its words may hold a file's name or an address
            return (first is None) == (second is None)
        if first is None or second is None or isinstance(first, str):
            return type(first) is type(second) and first == second
        if np.shape(first) != np.shape(second):
            return False
        # A value that cancels to nearly zero has the rounding of those beside it.
        beside = np.abs(first if np.ndim(first) else self._alike(row, column, at_point=True))
        usual = np.median(beside[np.isfinite(beside)]) if np.isfinite(beside).any() else 0.0
        return np.allclose(second, first, rounding, rounding * usual + _SMALLEST, equal_nan=True)

    def could_be_a_tie(self, difference: Difference) -> bool:
        """Whether another choice of tuning could give it: results within the method's range."""
        kind, fresh = difference.column.partition(":")[0], difference.fresh
        if kind != "number" or fresh is None:
            return kind in ("tuning", "choice", "vector") and fresh is not None
        seen = self._alike(difference.row, difference.column, at_point=False)
        others = np.delete(seen, np.flatnonzero(seen == difference.stored)[:1])
        ends = [end for end in (difference.stored, fresh) if end is not None]
        return all((others <= end).any() and (others >= end).any() for end in ends)

    def _alike(self, row: int, column: str, *, at_point: bool) -> np.ndarray:
        """The method's stored values of a number: at the row's point, or at all."""
        rows, cells, plan = self._selection.rows, self._selection.cells, self._selection.plan
        if column not in rows.column_names:
            return np.empty(0)
        width, (start, end) = len(plan.methods), (0, len(cells))
        if at_point:
            layout = self._selection.layout
            point = layout.point_of(cells[row] // width)
            start, end = np.searchsorted(cells, width * layout.starts[point : point + 2])
            start, end = max(start, row - 100 * width), min(end, row + 100 * width)
        same = cells[start:end] % width == cells[row] % width
        return rows[column].slice(start, end - start).to_numpy()[same]
