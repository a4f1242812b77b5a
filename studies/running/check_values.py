"""Whether the cells of a row that was computed again are the stored ones, up to rounding."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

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


class Comparer:
    """`compared` gathers the names of the results that it has seen."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._sizes: dict[str, float] = {}
        self.compared: set[str] = set()

    def source_of(self, row: int) -> Plan:
        return self._selection.sources[self._selection.source[row]]

    def differences(self, row: int, fresh: Cells, rounding: float) -> Iterator[Difference]:
        if "error" in fresh:
            yield Difference(row, "error", "no error", fresh["error"])
            return
        (cells,) = self._selection.rows.slice(row, 1).to_pylist()
        stored = {name: value for name, value in cells.items() if value is not None}
        for column in stored | fresh:
            kind, _, name = column.partition(":")
            if kind in VALUES:
                pending = self._selection.pending.get(name)
                # Format 1 recorded less, and a value that was lost is no result to go by.
                unknown = self.source_of(row).is_format_1 or f"lost:{name}" in stored
                if (pending is not None and pending[row]) or (unknown and column not in stored):
                    continue
                self.compared.add(name)
            elif kind not in ("tuning", "choice", "data") or column not in stored.keys() & fresh:
                continue
            if not self.close(column, stored.get(column), fresh.get(column), rounding):
                yield Difference(row, column, stored.get(column), fresh.get(column))

    def close(self, column: str, first: Any, second: Any, rounding: float) -> bool:
        if first is None or second is None or isinstance(first, str):
            return type(first) is type(second) and first == second
        if np.shape(first) != np.shape(second):
            return False
        # A value that cancels to nearly zero has the rounding of its usual size.
        usual = np.abs(np.nan_to_num(first, posinf=0, neginf=0)).sum() / max(np.size(first), 1)
        usual = self._usual_size(column) if np.ndim(first) == 0 else usual
        return np.allclose(second, first, rounding, rounding * usual + _SMALLEST, equal_nan=True)

    def _usual_size(self, column: str) -> float:
        rows = self._selection.rows
        if column not in self._sizes and column in rows.column_names:
            median = pc.approximate_median(pc.abs(rows[column])).as_py()
            self._sizes[column] = median if median and np.isfinite(median) else 0.0
        return self._sizes.get(column, 0.0)
