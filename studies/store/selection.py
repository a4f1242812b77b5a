"""From stored shards to the cells of one plan: no foreign rows, and no duplicates."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..tasks.evaluation import VALUES
from ..tasks.layout import Layout
from .folder import Store, stack
from .lineage import Lineage
from .plans import Plan, metric_part

_OF_A_RESULT = (*VALUES, "lost", "trace")


@dataclass(frozen=True)
class Stored:
    """What a folder holds, by plan id, in the order in which they began to write."""

    plans: dict[str, Plan]
    rows: dict[str, pa.Table]
    orphans: int = 0  # rows whose plan is not there

    @classmethod
    def of(cls, store: Store, *, set_damaged_aside: bool = False) -> "Stored":
        store.current()  # refuses a newer format
        rows = store.rows(set_damaged_aside=set_damaged_aside)
        # After the rows, so that every shard's plan is there.
        plans = {plan_id: plan for plan_id, (plan, _) in store.plans().items()}
        known = {plan_id: table for plan_id, table in rows.items() if plan_id in plans}
        return cls(plans, known, sum(map(len, rows.values())) - sum(map(len, known.values())))

    @cached_property
    def worked(self) -> dict[str, set[str]]:
        """For each plan, the methods that gave a value."""
        return {plan_id: methods_with_values(rows) for plan_id, rows in self.rows.items()}


class Selection:
    """A plan's stored rows in table order, each with the metrics that were added to it.

    Attributes
    ----------
    cells
        Each row's place in the array of the `layout`'s tasks by methods.
    pending
        For each metric, the rows that have a fit but were not measured with it yet.
    source
        Each row's position in `sources`, the plans under which rows were computed.
    """

    def __init__(self, plan: Plan, points: pd.DataFrame, stored: Stored) -> None:
        self.plan, self.points, self.lineage = plan, points, Lineage(plan, stored.plans)
        self.layout = Layout.of(points, plan.replicates)
        self._stored = stored
        self._all, self._source, self.sources = self.agreed(stored.rows)
        self._cells = self.cells_of(self._all)
        self._added = filled(self._all, ["added"])
        failed = filled(self._all, ["error"])
        marred = filled(self._all, named(self._all, "lost"))
        usable = ~self._added
        if plan.records_value:  # a row that was stored beside metrics alone lacks its value
            recorded = np.array([each.records_value for each in self.sources], dtype=bool)
            usable &= recorded[self._source] | failed | self._has_own_values()
        best = self._best(usable, np.where(failed, 2, marred))
        self.cells, self._base = self._cells[best], best
        self.source = self._source[best]
        self.pending: dict[str, np.ndarray] = {}
        self.rows = self._assembled(~failed[best])

    def agreed(self, tables: dict[str, pa.Table]) -> tuple[pa.Table, np.ndarray, list[Plan]]:
        """Those of some stored rows that have this plan's model and methods, and their plans."""
        kept, sources = [], []
        for plan_id, rows in tables.items():
            other = self._stored.plans.get(plan_id)
            if other and (methods := self.lineage.methods_of(other)):
                kept.append(rows.filter(pc.is_in(rows["method"], pa.array(methods))))
                sources.append(other)
        return stack(kept), np.repeat(np.arange(len(kept)), list(map(len, kept))), sources

    def cells_of(self, rows: pa.Table) -> np.ndarray:
        """Each row's place, or −1 if the plan doesn't ask for it."""
        point = self.points.index.get_indexer(rows["point"].to_numpy())
        tasks = self.layout.tasks(point, rows["replicate"].to_numpy())
        method = pc.index_in(rows["method"], pa.array(list(self.plan.methods))).to_numpy()
        return np.where(tasks >= 0, tasks * len(self.plan.methods) + method, -1)

    @property
    def versions(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for source in self.sources:
            for name, version in source.versions.items():
                found[name] = sorted({*found.get(name, []), version})
        return found

    def _best(self, usable: np.ndarray, flaws: np.ndarray) -> np.ndarray:
        """For each cell that has one, its oldest flawless row, or else its newest least flawed."""
        age = np.arange(len(self._all))
        rank = np.where(flaws == 0, age, (flaws + 1) * len(age) - age)
        asked = np.flatnonzero(usable & (self._cells >= 0))
        by_rank = asked[np.argsort(rank[asked], kind="stable")]
        return by_rank[np.unique(self._cells[by_rank], return_index=True)[1]]

    def _beside(self, rows: np.ndarray) -> np.ndarray:
        """For each selected row, the one among `rows` that is of its cell, or −1."""
        return np.append(rows, -1)[pd.Index(self._cells[rows]).get_indexer(self.cells)]

    def _is_own(self, name: str) -> np.ndarray:
        """The rows in which the method itself gave a result of this name."""
        is_metric = np.array([name in each.measures for each in self.sources], dtype=bool)
        given = filled(self._all, [f"{kind}:{name}" for kind in _OF_A_RESULT])
        return filled(self._all, [f"own:{name}"]) | (given & ~is_metric[self._source])

    def _names(self) -> list[str]:
        return sorted({name.partition(":")[2] for name in named(self._all, *_OF_A_RESULT)})

    def _has_own_values(self) -> np.ndarray:
        return np.any([np.zeros(len(self._all), bool), *map(self._is_own, self._names())], axis=0)

    def _assembled(self, fitted: np.ndarray) -> pa.Table:
        every, base = self._all, self._base
        others = [n for n in every.column_names if n.partition(":")[0] not in _OF_A_RESULT]
        columns = {name: every[name].take(base) for name in others}
        if (timed := self._added & filled(every, ["seconds"])).any():
            again = self._beside(self._best(timed, 0 * timed))
            columns["seconds"] = every["seconds"].take(np.where(again < 0, base, again))
        for name in dict.fromkeys([*self._names(), *self.plan.measures]):
            chosen = np.where(self._is_own(name)[base], base, -1)
            if name in self.plan.measures:
                same = [self.lineage.same(metric_part(name), each) for each in self.sources]
                measured = ~filled(every, ["error"]) & np.array(same, dtype=bool)[self._source]
                measured &= ~self._added | filled(every, [f"asked:{name}"])
                best = self._beside(self._best(measured, 1 * filled(every, [f"lost:{name}"])))
                chosen = np.where(fitted & (chosen < 0), best, chosen)
                self.pending[name] = fitted & (chosen < 0)
            for kind in _OF_A_RESULT:
                if (stored_name := f"{kind}:{name}") in every.column_names:
                    columns[stored_name] = every[stored_name].take(
                        pa.array(chosen, mask=chosen < 0)
                    )
        return pa.table(columns)


def named(rows: pa.Table, *kinds: str) -> list[str]:
    """The columns of these kinds."""
    return [name for name in rows.column_names if ":" in name and name.partition(":")[0] in kinds]


def filled(rows: pa.Table, columns: Iterable[str]) -> np.ndarray:
    """The rows that have something in any of these columns, which need not exist."""
    found = np.zeros(len(rows), dtype=bool)
    for name in columns:
        if rows.schema.get_field_index(name) >= 0 and rows[name].null_count < len(rows):
            found |= rows[name].is_valid().to_numpy()
    return found


def methods_with_values(rows: pa.Table) -> set[str]:
    return set(pc.unique(rows["method"].filter(filled(rows, named(rows, *VALUES)))).to_pylist())
