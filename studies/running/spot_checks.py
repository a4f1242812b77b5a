"""Compute a few stored rows again, and say which of their values come out differently."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..store.plans import Plan
from ..store.selection import Selection, filled, named
from ..tasks.batches import TIMING, WHOLE_ROW
from ..tasks.evaluation import VALUES, Cells
from .pools import Pool, compute
from .work import Work

_TASKS_PER_CHECK = 50
_MOST_REQUIRED = 5  # tasks
_MOST_TASKS = 200
_SPARE_SECONDS = 1.5
_FEWEST_REPEATS = 4
_ROUNDING, _ROUNDING_ELSEWHERE = 1e-6, 1e-4
_ROWS_PER_TIE = 10  # on another processor, rounding may tip a close choice in one of so many tasks
_UNLUCKY = ("TimeoutError", "WorkerDied", "simulate: TimeoutError", "simulate: WorkerDied")


@dataclass(frozen=True)
class Difference:
    row: int  # in the selection
    column: str  # its stored name
    stored: Any
    fresh: Any

    @property
    def name(self) -> str:
        return self.column.partition(":")[2]


class SpotCheck:
    """A value that also differs between repeats is random beyond its seed, or a timing.

    Attributes
    ----------
    differences
        Those that remain.
    compared
        The names of the results that were compared.
    """

    def __init__(self, selection: Selection, work: Work, pool: Pool) -> None:
        self.selection, self._work, self._pool = selection, work, pool
        self._width = work.wanted.shape[1]
        self._usable = np.flatnonzero(~filled(selection.rows, ["error"]))
        self._tasks = selection.cells // self._width
        self.fresh: dict[int, Cells] = {}  # by row
        self.differences: list[Difference] = []
        self.compared: set[str] = set()
        self.processor: str | None = None
        self._random: set[tuple[int, str]] = set()  # method and column
        self._scales: dict[str, float] = {}
        self._seconds: list[float] = []

    def run(self, *, sure: bool) -> None:
        """Unless it must be `sure`, two repeats are enough to believe a difference."""
        if not len(self._usable):
            return
        required, others = self._candidates()
        self._check(required)
        if not self._work.metric_sets and not self.differences:  # a new metric is to be cheap
            self._check(
                others[: int(_SPARE_SECONDS / (np.mean(self._seconds) + 1e-6))], hurried=True
            )
        self._repeat(sure=sure)
        if self._random and not self.differences:  # then only the data can show another model
            shown = self._usable[
                filled(self.selection.rows, named(self.selection.rows, "data"))[self._usable]
            ]
            self._check(self._cheapest(shown)[:2], data=True)
            self._repeat(sure=sure)
        if self.differences and all(self._is_from_elsewhere(each.row) for each in self.differences):
            self._allow_for_ties([task for task in others if task not in self._checked()])

    def source_of(self, row: int) -> Plan:
        return self.selection.sources[self.selection.source[row]]

    def methods_restored_wrongly(self) -> set[int]:
        """Those whose kept fits don't give the new metrics that a fresh fit gives."""
        work, cells = self._work, self.selection.cells
        rows = [row for row in self.fresh if work.wanted.flat[cells[row]] > TIMING]
        rows = [row for row in rows if work.fit_of.flat[cells[row]] >= 0]
        wrong = set()
        for row, added in self._computed(np.array(rows, dtype=np.intp), own_codes=True):
            values = [name for name in added if name.partition(":")[0] in VALUES]
            alike = all(self._close(n, added[n], self.fresh[row].get(n), _ROUNDING) for n in values)
            lost = any(name.startswith("trace:") for name in added)
            if not lost and not (added.get("restored") and alike):
                wrong.add(int(cells[row] % self._width))
        return wrong

    def _candidates(self) -> tuple[list[int], list[int]]:
        """Tasks that must be checked, with each method's cheapest, and more for the time left."""
        cells, usable = self.selection.cells, self._usable
        required: list[int] = []
        for method in np.unique(cells[usable] % self._width):
            own = usable[cells[usable] % self._width == method]
            if not np.isin(required, self._tasks[own]).any():
                required += self._cheapest(own)[:1]
        # Every plan and every point comes before any has a second task, in an order that is fixed.
        rows = np.random.default_rng(0).permutation(usable)[: 100 * _MOST_TASKS]
        points = self._tasks[rows] // self.selection.plan.replicates
        firsts = [
            np.unique(each, return_index=True)[1] for each in (self.selection.source[rows], points)
        ]
        order = np.concatenate(
            [*map(np.sort, firsts), np.arange(min(len(rows), _MOST_TASKS * self._width))]
        )
        others = [
            task
            for task in dict.fromkeys(self._tasks[rows[order]].tolist())
            if task not in required
        ]
        more = min(self._work.wanted.any(axis=1).sum() // _TASKS_PER_CHECK, _MOST_REQUIRED)
        more = max(more - len(required), 0)
        return required + others[:more], others[more:_MOST_TASKS]

    def _cheapest(self, rows: np.ndarray) -> list[int]:
        seconds = np.nan_to_num(self.selection.rows["seconds"].to_numpy())[self._usable]
        cost = np.bincount(self._tasks[self._usable], seconds)
        tasks = np.unique(self._tasks[rows])
        return tasks[np.argsort(cost[tasks], kind="stable")[:_MOST_TASKS]].tolist()

    def _checked(self) -> set[int]:
        return set(self._tasks[list(self.fresh)].tolist())

    def _check(self, tasks: list[int], *, hurried: bool = False, data: bool = False) -> None:
        rows = self._usable[np.isin(self._tasks[self._usable], tasks)]
        order = {task: at for at, task in enumerate(tasks)}
        rows = np.array(sorted(rows, key=lambda row: order[self._tasks[row]]), dtype=np.intp)
        for row, fresh in self._computed(rows, hurried=hurried, summarise=data):
            if not fresh.get("error", "").startswith(_UNLUCKY):
                self.fresh[row] = fresh
                self.differences += self._compare(row, fresh)

    def _computed(
        self, rows: np.ndarray, *, hurried: bool = False, own_codes: bool = False, **options: Any
    ) -> Iterator[tuple[int, Cells]]:
        """Fresh cells for rows that come task by task; if `hurried`, for a second at most."""
        while len(rows):
            cells = self.selection.cells[rows]
            starts = np.append(True, (np.diff(cells // self._width) != 0) | (np.diff(cells) <= 0))
            place = np.cumsum(starts) - 1
            wanted = np.zeros((starts.sum(), self._width), dtype=np.int32)
            wanted[place, cells % self._width] = (
                self._work.wanted.flat[cells] if own_codes else WHOLE_ROW
            )
            outcome = compute(
                self._pool, self._work.batch(cells[starts] // self._width, wanted, **options)
            )
            self.processor, options["new_process"] = outcome.processor, False
            self._seconds += outcome.task_seconds
            done = len(outcome.columns["point"])
            for at, row in enumerate(rows[:done].tolist()):
                yield row, {n: v[at] for n, v in outcome.columns.items() if v[at] is not None}
            rows = rows[: 0 if hurried else None][done:]

    def _compare(self, row: int, fresh: Cells) -> Iterator[Difference]:
        (stored,) = self.selection.rows.slice(row, 1).to_pylist()
        stored = {name: value for name, value in stored.items() if value is not None}
        if "error" in fresh:
            yield Difference(row, "error", "no error", fresh["error"])
            return
        rounding = _ROUNDING_ELSEWHERE if self._is_from_elsewhere(row) else _ROUNDING
        for column in stored | fresh:
            kind, _, name = column.partition(":")
            pending = self.selection.pending.get(name)
            if kind in VALUES:
                # Format 1 recorded less, and a value that was lost is no result to go by.
                unknown = self.source_of(row).is_format_1 or f"lost:{name}" in stored
                if (pending is not None and pending[row]) or (unknown and column not in stored):
                    continue
                self.compared.add(name)
            elif kind not in ("tuning", "choice", "data") or column not in stored.keys() & fresh:
                continue
            if not self._close(column, stored.get(column), fresh.get(column), rounding):
                yield Difference(row, column, stored.get(column), fresh.get(column))

    def _repeat(self, *, sure: bool) -> None:
        """Drop the differences in whatever varies between repeats, the second in a new process."""
        start, repeats = time.monotonic(), 0
        while self._settle() and repeats < _MOST_TASKS:
            if (
                repeats >= (_FEWEST_REPEATS if sure else 2)
                and time.monotonic() - start > _SPARE_SECONDS
            ):
                return
            # One row of each method, in turn.
            rows = list(dict.fromkeys(each.row for each in self.differences))
            turned = np.roll(rows, -repeats)
            one_each = turned[
                np.unique(self.selection.cells[turned] % self._width, return_index=True)[1]
            ]
            data = any(each.column.startswith("data:") for each in self.differences)
            for row, again in self._computed(one_each, new_process=repeats == 1, summarise=data):
                first, method = self.fresh[row], self.selection.cells[row] % self._width
                for column in {each.column for each in self.differences if each.row == row}:
                    if not self._close(column, first.get(column), again.get(column), 1e-12):
                        self._random.add((method, column))
            repeats += 1
            start = time.monotonic() if repeats == 2 else start  # not the new process's start-up

    def _settle(self) -> list[Difference]:
        methods = self.selection.cells % self._width
        self.differences = [
            d for d in self.differences if (methods[d.row], d.column) not in self._random
        ]
        return self.differences

    def _allow_for_ties(self, unchecked: list[int]) -> None:
        def tipped() -> int:
            return len({self._tasks[each.row] for each in self.differences})

        while (
            unchecked
            and tipped() <= _MOST_REQUIRED
            and len(self._checked()) < tipped() * _ROWS_PER_TIE
        ):
            self._check(unchecked[:3])
            unchecked = unchecked[3:]
            self._settle()
        if len(self._checked()) >= tipped() * _ROWS_PER_TIE and tipped() <= _MOST_REQUIRED:
            self.differences = []

    def _is_from_elsewhere(self, row: int) -> bool:
        return self.source_of(row).processor != self.processor

    def _close(self, column: str, stored: Any, fresh: Any, rounding: float) -> bool:
        if stored is None or fresh is None or isinstance(stored, str):
            return bool(stored is fresh or (isinstance(stored, str) and stored == fresh))
        if np.shape(stored) != np.shape(fresh):
            return False
        sizes = np.abs(np.atleast_1d(stored))
        usual = (
            np.mean(sizes[np.isfinite(sizes)])
            if sizes.size > 1 and np.isfinite(sizes).any()
            else self._scale(column)
        )
        return np.allclose(fresh, stored, rounding, rounding * usual + 1e-13, equal_nan=True)

    def _scale(self, column: str) -> float:
        """A column's usual size, beside which a value that cancels to nearly zero is rounding."""
        if column not in self._scales:
            known = column.startswith("number:") and column in self.selection.rows.column_names
            median = (
                pc.approximate_median(pc.abs(self.selection.rows[column])).as_py() if known else 0
            )
            self._scales[column] = median if median and np.isfinite(median) else 0.0
        return self._scales[column]
