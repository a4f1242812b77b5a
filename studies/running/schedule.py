"""Decide which tasks go next, and how many go together."""

import numpy as np
from numpy.typing import NDArray

from ..tasks.batches import Batch, Outcome
from .costs import CostModel
from .work import Work

_BATCH_SECONDS = 0.4
_MOST_TASKS_IN_BATCH = 10_000
_TASKS_PER_AUDIT = 100
_LONGEST_START_UP = 30  # seconds; a first task that takes longer says something about its cost


class Schedule:
    """Hands out a few probes that span the design, then the rest with the largest first.

    A study that was `tried` in an earlier round needs no audits.
    """

    def __init__(self, work: Work, *, probes_only: bool, tried: bool = False) -> None:
        self.work = work
        study = work.study
        self._point_of = study.layout.point_of
        self._probes_only = probes_only
        self._model = CostModel(study.points)
        tasks = np.flatnonzero(work.wanted.any(axis=1))
        points, firsts = np.unique(self._point_of(tasks), return_index=True)
        probes = firsts[np.searchsorted(points, self._model.probes(points))]
        self._probes = tasks[probes].tolist()
        self._queue = np.delete(tasks, probes)
        self._left = np.bincount(self._point_of(tasks), minlength=len(study.points))
        self._costs: NDArray[np.float64] | None = None
        self._replan_at = 1
        self.total = len(self._probes) if probes_only else len(tasks)
        self.probes = 0 if tried else len(self._probes)
        self._audits = max(len(tasks) // _TASKS_PER_AUDIT, 1)
        self.done = 0
        self.seconds_spent = self.longest_seconds = self.one_off_seconds = 0.0

    def take(self, workers: int) -> tuple[NDArray[np.intp], Batch] | None:
        """The next tasks, or None if all have been handed out."""
        if self._probes:
            tasks, self._audits = np.array([self._probes.pop(0)]), self._audits - 1
            audit = None if not self.probes else "always" if self._audits >= 0 else "if quick"
            options = {"audit": audit, "summarise": True, "for_forecast": self._probes_only}
            return tasks, self.work.batch(tasks, **options)
        if not len(self._queue) or self._probes_only:
            return None
        tasks, self._queue = np.split(self._queue, [self._batch_size(workers)])
        return tasks, self.work.batch(tasks)

    def finish(self, tasks: NDArray[np.intp], outcome: Outcome) -> None:
        """Learn from a batch, and take back the tasks that it did not reach."""
        finished, unreached = np.split(tasks, [len(outcome.task_seconds)])
        if len(unreached):
            self._queue = np.concatenate([unreached, self._queue])
        points = self._point_of(finished)
        np.subtract.at(self._left, points, 1)
        self.done += len(finished)
        self.seconds_spent += sum(outcome.task_seconds)
        self.longest_seconds = max(self.longest_seconds, *outcome.task_seconds)
        self.one_off_seconds = max(self.one_off_seconds, outcome.one_off_seconds)
        seconds = np.array(outcome.task_seconds)
        steady = np.ones(len(seconds), dtype=bool)
        steady[list(outcome.cold)] = seconds[list(outcome.cold)] > _LONGEST_START_UP
        self._model.observe(points[steady], seconds[steady])
        if self.done >= self._replan_at and not self._probes:
            self._replan()

    def seconds_left(self) -> tuple[float, float] | None:
        """One worker's seconds for all unfinished tasks, and for the longest one."""
        if self._costs is None:
            return None
        return float(self._costs @ self._left), float(self._costs[self._left > 0].max(initial=0))

    def _replan(self) -> None:
        self._costs = self._model.predict()
        if self._costs is not None:
            order = np.argsort(-self._costs[self._point_of(self._queue)], kind="stable")
            self._queue = self._queue[order]
            self._replan_at = self.done + (1 if self._probes_only else self.done // 2)

    def _batch_size(self, workers: int) -> int:
        if self._costs is None:
            return 1
        # Batches shrink near the end, so that all workers finish together.
        most = min(_MOST_TASKS_IN_BATCH, len(self._queue) // (2 * workers))
        seconds = np.cumsum(self._costs[self._point_of(self._queue[:most])])
        return max(1, int(np.searchsorted(seconds, _BATCH_SECONDS)))
