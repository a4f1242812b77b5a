"""What a study still lacks of each row, and the batches that ask for it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..store.selection import Selection, filled, named
from ..study import Study
from ..tasks.batches import TIMING, WHOLE_ROW, Batch

_MOST_SUMMARIES = 1000  # of the data at a point, for later spot checks


@dataclass
class Work:
    """`wanted` has a row for each task, a column for each method, and a code in each cell.

    Tasks are numbered by the study's `layout`.
    """

    study: Study
    wanted: NDArray[np.int32]
    metric_sets: list[list[str]] = field(default_factory=list)
    fits: pa.ChunkedArray | None = None

    @cached_property
    def fit_of(self) -> NDArray[np.intp]:
        """Each cell's position in `fits`, or −1."""
        return np.full(self.wanted.shape, -1)

    @classmethod
    def left_by(cls, study: Study, selection: Selection, *, retry_failed: bool) -> Self:
        rows, cells = selection.rows, selection.cells
        shape = study.layout.total, len(study.methods)
        work = cls(study, np.full(shape, WHOLE_ROW, dtype=np.int32))
        work.wanted.flat[cells] = 0
        if pending := {name: each for name, each in selection.pending.items() if each.any()}:
            lacks = np.column_stack(list(pending.values()))
            sets, which = np.unique(lacks[lacks.any(axis=1)], axis=0, return_inverse=True)
            work.metric_sets = [np.array(list(pending))[each].tolist() for each in sets]
            work.wanted.flat[cells[lacks.any(axis=1)]] = TIMING + 1 + which.ravel()
        if retry_failed:
            work.wanted.flat[cells[filled(rows, ["error", *named(rows, "lost")])]] = WHOLE_ROW
        elif work.wanted.any():
            # In format 1 a metric's error erased its whole row, and new rows must not join those.
            old = np.array([each.is_format_1 for each in selection.sources], dtype=bool)
            work.wanted.flat[cells[old[selection.source] & filled(rows, ["traceback"])]] = WHOLE_ROW
        return work

    def use_fits(self, kept: pa.Table, cells: np.ndarray) -> None:
        self.fits = kept["fit"]
        self.fit_of.flat[cells[cells >= 0]] = np.flatnonzero(cells >= 0)

    def batch(self, tasks: NDArray[np.intp], wanted: Any = None, **options: Any) -> Batch:
        """Of what these tasks lack, or of other `wanted` codes."""
        wanted = self.wanted[tasks] if wanted is None else wanted
        positions, replicates = self.study.layout.split(tasks)
        positions, inverse = np.unique(positions, return_inverse=True)
        step = len(self.study.points) // _MOST_SUMMARIES + 1
        points = self.study.points_at(positions)
        for at in np.flatnonzero(positions % step == 0).tolist():
            points[at] = points[at]._replace(summarised=True)
        batch = Batch(
            [points[position] for position in inverse.tolist()],
            replicates.tolist(),
            wanted.tolist(),
            self.metric_sets,
            **options,
        )
        if self.fits is not None:
            kept = self.fit_of[tasks]
            for task, method in np.argwhere((kept >= 0) & (wanted > TIMING)).tolist():
                batch.fits[task, method] = self.fits[int(kept[task, method])].as_py()
        return batch
