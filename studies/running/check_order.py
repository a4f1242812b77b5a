"""The stored tasks that a spot check takes, in order. The same folder always gives the same."""

import numpy as np
from numpy.typing import NDArray

from ..store.selection import Selection, filled, named

MOST_TASKS = 200


class CheckOrder:
    """Over the rows that did not fail, since a failure may have been an accident."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.usable = np.flatnonzero(~filled(selection.rows, ["error"]))
        self.summarised = filled(selection.rows, named(selection.rows, "data"))
        self.task, self.method = np.divmod(selection.cells, len(selection.plan.methods))

    def for_each_method(self) -> list[int]:
        """As few quick tasks as have a row of every method."""
        tasks: list[int] = []
        for method in np.unique(self.method[self.usable]):
            rows = self.usable[self.method[self.usable] == method]
            if not np.isin(tasks, self.task[rows]).any():
                tasks += self._quickest(rows)[:1]
        return tasks

    def spread(self) -> list[int]:
        """A task of every plan and of every point, before any has a second."""
        rows = np.random.default_rng(0).permutation(self.usable)[: 100 * MOST_TASKS]
        groups = self._selection.source[rows], self._selection.layout.point_of(self.task[rows])
        firsts = [rows[np.sort(np.unique(each, return_index=True)[1])] for each in groups]
        return list(dict.fromkeys(self.task[np.concatenate([*firsts, rows])].tolist()))[:MOST_TASKS]

    def with_summaries(self) -> list[int]:
        """The tasks whose data were summed up."""
        tasks = np.unique(self.task[self.usable[self.summarised[self.usable]]])
        return np.random.default_rng(0).permutation(tasks).tolist()

    def beside(self, task: int) -> list[int]:
        """Two other tasks at the same point, if it has them."""
        tasks, point_of = np.unique(self.task[self.usable]), self._selection.layout.point_of
        return tasks[(point_of(tasks) == point_of(task)) & (tasks != task)][:2].tolist()

    def rows_of(self, tasks: list[int]) -> list[int]:
        place = {task: at for at, task in enumerate(tasks)}
        rows = self.usable[np.isin(self.task[self.usable], tasks)]
        return sorted(rows.tolist(), key=lambda row: place[self.task[row]])

    def _quickest(self, rows: NDArray[np.intp]) -> list[int]:
        seconds = np.nan_to_num(self._selection.rows["seconds"].to_numpy())
        cost, tasks = np.bincount(self.task, seconds), np.unique(self.task[rows])
        return tasks[np.argsort(cost[tasks], kind="stable")[:MOST_TASKS]].tolist()
