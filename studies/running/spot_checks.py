"""Compute a few stored rows again, and say which of their values come out differently."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from ..store.selection import Selection
from ..tasks.batches import TIMING, WHOLE_ROW
from ..tasks.evaluation import VALUES, Cells
from .check_order import MOST_TASKS, CheckOrder
from .check_values import ROUNDING, Comparer, Difference
from .pools import Pool, compute
from .work import Work

_TASKS_PER_CHECK = 50
_MOST_REQUIRED = 5  # tasks
_SPARE_SECONDS = 1.5
_FEWEST_REPEATS = 4
_ROUNDING_ELSEWHERE = 1e-4
_TASKS_PER_TIE = 10  # on another processor, rounding may tip a close choice in one of so many
_UNLUCKY = ("TimeoutError", "WorkerDied", "simulate: TimeoutError", "simulate: WorkerDied")


class SpotCheck:
    """A value that also differs between repeats is a timing, or is random beyond its seed.

    `differences` are those that remain, and `fresh` has the new cells of each row checked.
    """

    def __init__(self, selection: Selection, work: Work, pool: Pool) -> None:
        self.selection, self._work, self._pool = selection, work, pool
        self._order, self.comparer = CheckOrder(selection), Comparer(selection)
        self.fresh: dict[int, Cells] = {}
        self.differences: list[Difference] = []
        self.processor: str | None = None
        self._random: set[tuple[int, str]] = set()  # method and column
        self._seconds: list[float] = []

    def run(self, *, sure: bool) -> None:
        """Unless it must be `sure`, two repeats are enough to believe a difference."""
        if not (required := self._order.for_each_method()):
            return
        self._fewest_repeats = _FEWEST_REPEATS if sure else 2
        count = min(self._work.wanted.any(axis=1).sum() // _TASKS_PER_CHECK, _MOST_REQUIRED)
        spread = [task for task in self._order.spread() if task not in required]
        self._check([*required, *spread][: max(count, len(required))])
        if not self.differences and not self._work.metric_sets:  # a new metric is to be cheap
            affordable = int(_SPARE_SECONDS / (np.mean(self._seconds) + 1e-6))
            self._check(self._unchecked(spread)[:affordable], hurried=True)
        if self._random and not self.differences:  # then only the data can show another model
            self._check(self._order.with_summaries()[:2], summarise=True)
        if self.differences and all(self._is_from_elsewhere(d.row) for d in self.differences):
            self._allow_for_ties(self._unchecked(spread))

    def methods_restored_wrongly(self) -> set[int]:
        """Those whose kept fits don't give the new metrics that a real fit gives."""
        wanted, kept = (
            each.flat[self.selection.cells] for each in (self._work.wanted, self._work.fit_of)
        )
        rows = sorted(row for row in self.fresh if wanted[row] > TIMING and kept[row] >= 0)
        wrong = set()
        for row, added in self._computed(rows, wanted):
            values = [name for name in added if name.partition(":")[0] in VALUES]
            real = self.fresh[row]
            alike = all(self.comparer.close(n, added[n], real.get(n), ROUNDING) for n in values)
            raised = any(name.startswith("trace:") for name in added)
            if not raised and not (added.get("restored") and alike):
                wrong.add(int(self._order.method[row]))
        return wrong

    def _check(self, tasks: list[int], *, hurried: bool = False, summarise: bool = False) -> None:
        rows = self._order.rows_of(tasks)
        for row, fresh in self._computed(rows, hurried=hurried, summarise=summarise):
            if not fresh.get("error", "").startswith(_UNLUCKY):
                rounding = _ROUNDING_ELSEWHERE if self._is_from_elsewhere(row) else ROUNDING
                self.fresh[row] = fresh
                self.differences += self.comparer.differences(row, fresh, rounding)
        self._drop_what_is_random(summarise=summarise)

    def _drop_what_is_random(self, *, summarise: bool) -> None:
        """Repeat a differing row of each method in turn, the second time in a new process."""
        method, deadline = self._order.method, np.inf
        for repeat in range(MOST_TASKS + 1):
            self.differences = [
                each
                for each in self.differences
                if (method[each.row], each.column) not in self._random
            ]
            deadline = time.monotonic() + _SPARE_SECONDS if repeat in (0, 2) else deadline
            out_of_time = repeat >= self._fewest_repeats and time.monotonic() > deadline
            if not self.differences or out_of_time or repeat == MOST_TASKS:
                return
            turned = np.roll(list(dict.fromkeys(each.row for each in self.differences)), repeat)
            rows = sorted({method[row]: row for row in turned.tolist()}.values())
            for row, again in self._computed(rows, new_process=repeat == 1, summarise=summarise):
                for column in [each.column for each in self.differences if each.row == row]:
                    first = self.fresh[row].get(column)
                    if not self.comparer.close(column, first, again.get(column), 1e-12):
                        self._random.add((method[row], column))

    def _allow_for_ties(self, unchecked: list[int]) -> None:
        while (
            tipped := len({self._order.task[d.row] for d in self.differences})
        ) <= _MOST_REQUIRED:
            needed = tipped * _TASKS_PER_TIE - len(set(self._order.task[list(self.fresh)]))
            if needed <= 0:
                self.differences = []
            if needed <= 0 or not unchecked:
                return
            self._check(unchecked[:needed])
            unchecked = unchecked[needed:]

    def _unchecked(self, tasks: list[int]) -> list[int]:
        checked = set(self._order.task[list(self.fresh)])
        return [task for task in tasks if task not in checked]

    def _is_from_elsewhere(self, row: int) -> bool:
        return self.comparer.source_of(row).processor != self.processor

    def _computed(
        self, rows: list[int], codes: Any = None, *, hurried: bool = False, **options: Any
    ) -> Iterator[tuple[int, Cells]]:
        """Fresh cells for rows that come task by task; if `hurried`, for a second at most."""
        while rows:
            tasks = {task: list(own) for task, own in groupby(rows, self._order.task.__getitem__)}
            wanted = np.zeros((len(tasks), self._work.wanted.shape[1]), dtype=np.int32)
            for at, own in enumerate(tasks.values()):
                wanted[at, self._order.method[own]] = WHOLE_ROW if codes is None else codes[own]
            batch = self._work.batch(np.array(list(tasks)), wanted, **options)
            outcome = compute(self._pool, batch)
            self.processor, options["new_process"] = outcome.processor, False
            self._seconds += outcome.task_seconds
            done = len(outcome.columns["point"])
            for at, row in enumerate(rows[:done]):
                yield row, {n: v[at] for n, v in outcome.columns.items() if v[at] is not None}
            rows = [] if hurried else rows[done:]
