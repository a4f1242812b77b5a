"""Compute a few stored rows again, and say which of their values come out differently."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from ..store.selection import Selection
from ..tasks.batches import TIMING, WHOLE_ROW
from ..tasks.evaluation import VALUES, Cells
from ..tasks.fitting import is_estimator
from .check_order import MOST_TASKS, CheckOrder
from .check_values import ROUNDING, Comparer, Difference
from .pools import Pool, compute
from .work import Work

_TASKS_PER_CHECK = 50
_MOST_REQUIRED = 5  # tasks
_SPARE_SECONDS = 1.5
_SPARE_SHARE = 0.02  # of the stored fits' time
_FEWEST_REPEATS, _FEWEST_IF_WHOLE = 4, 30
_LONGEST_DOUBT = 60  # seconds of repeats on whole numbers
_ROUNDING_ELSEWHERE = 1e-4
_TASKS_PER_TIE = 10  # on another processor, rounding may tip a close choice in one of so many
_UNLUCKY = ("TimeoutError", "WorkerDied", "simulate: TimeoutError", "simulate: WorkerDied")


class SpotCheck:
    """A value that also differs between repeats is a timing, or is random beyond its seed.

    `differences` are those that remain, in results or in the data's summaries. `fresh` has the new
    cells of each row that was fitted again.
    """

    def __init__(self, selection: Selection, work: Work, pool: Pool) -> None:
        self.selection, self._work, self._pool = selection, work, pool
        self._order, self.comparer = CheckOrder(selection), Comparer(selection)
        self.fresh: dict[int, Cells] = {}
        self.differences: list[Difference] = []
        self.processor: str | None = None
        self._random: set[tuple[int, str | None]] = set()  # method and column
        self._seconds: list[float] = []

    def run(self, *, sure: bool) -> None:
        """Unless it must be `sure`, two repeats are enough to believe a difference."""
        if not (required := self._order.for_each_method()):
            return
        self._sure = sure
        to_fit = (self._work.wanted == WHOLE_ROW).any(axis=1).sum()
        count = min(to_fit // _TASKS_PER_CHECK, _MOST_REQUIRED)
        spread = [task for task in self._order.spread() if task not in required]
        self._check([*required, *spread][: max(count, len(required))])
        task_seconds = np.mean(self._seconds) + 1e-6
        stored = np.nansum(self.selection.rows["seconds"].to_numpy())
        spare = max(_SPARE_SECONDS, min(_SPARE_SHARE * stored, _MOST_REQUIRED * task_seconds))
        if not self.differences:
            # A new metric is to cost an estimator next to no fit, and the data are checked anyway.
            methods = self._work.study.methods.values()
            spared = [bool(self._work.metric_sets) and is_estimator(each) for each in methods]
            rows = self._order.rows_of(self._unchecked(spread)[: int(spare / task_seconds)])
            self._check_rows([row for row in rows if not spared[self._order.method[row]]], spare)
        if self.differences and all(map(self._could_be_a_tie, self.differences)):
            self._allow_for_ties(self._unchecked(spread))
        if not self.differences:
            self._check_data(spare / 5 if self._work.metric_sets else spare)

    def methods_restored_wrongly(self) -> set[int]:
        """Those whose kept fits don't give the new metrics that a real fit gives."""
        work, method = self._work, self._order.method
        kept = np.flatnonzero(work.fit_of.flat[self.selection.cells] >= 0)
        chosen = {
            method[row]: row
            for row in [*kept[::-1].tolist(), *np.intersect1d(kept, list(self.fresh)).tolist()]
        }
        rows = sorted(map(int, chosen.values()))
        unfitted = [row for row in rows if row not in self.fresh]
        real = self.fresh | dict(self._computed(unfitted))
        work.metric_sets.append(sorted({name for each in work.metric_sets for name in each}))
        wrong = set()
        for row, added in self._computed(rows, TIMING + len(work.metric_sets)):
            values = [name for name in added if name.partition(":")[0] in VALUES]
            alike = all(
                self.comparer.close(row, n, added[n], real[row].get(n), ROUNDING) for n in values
            )
            raised = any(name.startswith("trace:") for name in added)
            if not (alike and (raised or added.get("restored"))):
                wrong.add(int(method[row]))
        return wrong

    def _check_data(self, seconds: float) -> None:
        """Draw data without fitting, which reaches more points; then fit where they differ."""
        fitting = sum(cells.get("seconds", 0) for cells in self.fresh.values())
        drawing = max(sum(self._seconds) - fitting, 1e-6) / len(self._seconds)
        tasks = self._order.with_summaries()[: max(int(seconds / drawing), 2 * bool(self._random))]
        rows = {
            self._order.task[row]: row
            for row in self._order.rows_of(tasks)
            if self._order.summarised[row]
        }
        self._check_rows(list(rows.values()), seconds, summarise=True, data_only=True)
        ignored = self.selection.lineage.accepted_data
        self.differences = [each for each in self.differences if each.name not in ignored]
        if of_data := self.differences:
            self.differences = []
            self._check(
                list(dict.fromkeys(self._order.task[d.row] for d in of_data))[:_MOST_REQUIRED]
            )
            self.differences += of_data

    def _check(self, tasks: list[int]) -> None:
        self._check_rows(self._order.rows_of(tasks), np.inf)

    def _check_rows(self, rows: list[int], seconds: float, **options: Any) -> None:
        for row, fresh in self._computed(rows, seconds=seconds, **options):
            if not fresh.get("error", "").startswith(_UNLUCKY):
                rounding = _ROUNDING_ELSEWHERE if self._is_from_elsewhere(row) else ROUNDING
                self.differences += self.comparer.differences(
                    row, fresh, rounding, of_data=bool(options)
                )
                self.fresh |= {} if options else {row: fresh}
        self._drop_what_is_random(options)

    def _drop_what_is_random(self, options: dict[str, Any]) -> None:
        """Repeat a differing row of each method in turn, the second time in a new process."""
        method, start = self._order.method, time.monotonic()
        for repeat in range(MOST_TASKS + 1):
            self.differences = [each for each in self.differences if not self._is_random(each)]
            start = time.monotonic() if repeat == 2 else start
            spent, whole = time.monotonic() - start, all(d.is_whole for d in self.differences)
            in_doubt = self._sure and whole and repeat < _FEWEST_IF_WHOLE and spent < _LONGEST_DOUBT
            enough = repeat >= (_FEWEST_REPEATS if self._sure else 2) and spent > _SPARE_SECONDS
            if not self.differences or (enough and not in_doubt) or repeat == MOST_TASKS:
                return
            turned = np.roll(list(dict.fromkeys(each.row for each in self.differences)), repeat)
            rows = sorted({method[row]: row for row in turned.tolist()}.values())
            for row, again in self._computed(rows, new_process=repeat == 1, **options):
                for each in [each for each in self.differences if each.row == row]:
                    if not self.comparer.close(
                        row, each.column, each.fresh, again.get(each.column), 1e-12
                    ):
                        self._random.add((method[row], each.column))
                        if each.is_whole and each.fresh in (
                            0,
                            1,
                        ):  # no timing, so the method is random
                            self._random.add((method[row], None))

    def _is_random(self, difference: Difference) -> bool:
        method = self._order.method[difference.row]
        wholly = (method, None) in self._random and difference.is_whole
        return wholly or (method, difference.column) in self._random

    def _could_be_a_tie(self, difference: Difference) -> bool:
        return self._is_from_elsewhere(difference.row) and self.comparer.could_be_a_tie(difference)

    def _allow_for_ties(self, unchecked: list[int]) -> None:
        """Forgive differences that are rare, and that don't recur at their own points."""
        task = self._order.task
        while len(tipped := {task[each.row] for each in self.differences}) <= _MOST_REQUIRED:
            points = set(self.selection.layout.point_of(list(tipped)))
            if len(points) < len(tipped) or not all(map(self._could_be_a_tie, self.differences)):
                return
            needed = max(len(tipped) * _TASKS_PER_TIE - len(set(task[list(self.fresh)])), 0)
            beside = self._unchecked(
                [other for each in tipped for other in self._order.beside(each)]
            )
            if not beside and not needed:
                self.differences = []
            if not (more := beside or self._unchecked(unchecked)[:needed]):
                return
            checked = len(self.fresh)
            self._check(more)
            if len(self.fresh) == checked:  # they all timed out
                return

    def _unchecked(self, tasks: list[int]) -> list[int]:
        checked = set(self._order.task[list(self.fresh)])
        return [task for task in tasks if task not in checked]

    def _is_from_elsewhere(self, row: int) -> bool:
        return self.comparer.source_of(row).processor != self.processor

    def _computed(
        self, rows: list[int], code: int = WHOLE_ROW, seconds: float = np.inf, **options: Any
    ) -> Iterator[tuple[int, Cells]]:
        """Fresh cells for rows that come task by task, for about so many `seconds`."""
        deadline = time.monotonic() + seconds - 1  # a batch returns after a second
        while rows:
            tasks = {task: list(own) for task, own in groupby(rows, self._order.task.__getitem__)}
            wanted = np.zeros((len(tasks), self._work.wanted.shape[1]), dtype=np.int32)
            for at, own in enumerate(tasks.values()):
                wanted[at, self._order.method[own]] = code
            batch = self._work.batch(np.array(list(tasks)), wanted, **options)
            outcome = compute(self._pool, batch)
            self.processor, options["new_process"] = outcome.processor, False
            self._seconds += outcome.task_seconds
            done = len(outcome.columns["point"])
            for at, row in enumerate(rows[:done]):
                yield row, {n: v[at] for n, v in outcome.columns.items() if v[at] is not None}
            rows = rows[done:] if time.monotonic() < deadline else []
