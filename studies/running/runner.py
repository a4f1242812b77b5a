"""Run a study: compute what its folder lacks, and give the results."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from ..results import Results
from ..store.assembly import as_stored, results_of
from ..store.folder import Store
from ..store.plans import Plan
from ..store.selection import Stored
from ..study import Study
from .dask_pool import DaskPool
from .dispatch import dispatch
from .one_offs import retime
from .packing import Package, pack
from .pools import LocalPool, Pool
from .progress import is_watched, progress_bar
from .recording import Recorder
from .resources import memory_budget, worker_count
from .resuming import outstanding
from .schedule import Schedule

Folder = str | os.PathLike[str]
# Set by a command while it reads a study's file, to answer that file's own calls of `run`.
INSTEAD_OF_RUN: ContextVar[Callable[[Study, Folder], Results | None] | None] = ContextVar(
    "instead_of_run", default=None
)


class FailedRowsWarning(UserWarning):
    """Some rows of the results hold an error and no values, or have lost some values."""


def run(
    study: Study,
    folder: Folder,
    *,
    n_jobs: int | None = None,
    client: Any = None,
    shard: tuple[int, int] | None = None,
    retry_failed: bool = False,
    accept_changes: bool = False,
    memory_gb: float | None = None,
    progress: bool | None = None,
) -> Results:
    """Compute the rows and metrics of `study` that `folder` lacks, saving as it goes.

    A few stored rows are first computed again, to check that the study is still the same.

    Parameters
    ----------
    n_jobs
        Worker processes; by default, every core that this process is allowed.
    client
        A Dask `Client`, to run on its cluster instead.
    shard
        `(i, n)` computes only the i-th of n parts, counting from 1, for a job array.
    retry_failed
        Compute the rows that failed or lost a value once more, on the same data sets.
    accept_changes
        Go on with edited code if the checked rows come out as stored. The edit is recorded.
    memory_gb
        What all workers may use together; by default, most of what is free.
    progress
        Show a bar with the time left; by default, only on a terminal or in a notebook.

    Raises
    ------
    StudyChangedError
        If the folder holds results of another model, method or seed, or that come out differently.
    IrreproducibleError
        If the model ignores `rng` or seeds itself, or if the code keeps state between calls.
    AllTasksFailedError
        If the first ten tasks all fail.
    """
    if (instead := INSTEAD_OF_RUN.get()) and (answer := instead(study, folder)):
        return answer
    workers, memory = worker_count(n_jobs), memory_budget(memory_gb)
    if shard is not None and not 1 <= shard[0] <= shard[1] < 2**31:
        raise ValueError(f"Shards count from 1 to N, so there is no shard {shard[0]}/{shard[1]}.")
    store = Store(folder)
    stored = Stored.of(store, set_damaged_aside=True)
    study, plan = as_stored(study, stored)
    package, points = package_of(study, plan), study.points_with_truths
    pool: Pool
    if client is None:
        pool = LocalPool(package, study.time_limit, workers, memory)
    else:
        pool = DaskPool(package._replace(libraries=list(plan.versions)), study.time_limit, client)
    options: Any = {"accept_changes": accept_changes, "retry_failed": retry_failed, "shard": shard}
    with contextlib.closing(pool):
        plan, work, unproven = outstanding(study, plan, store, stored, pool, **options)
        del stored
        recorder, cold = Recorder(store, plan, points, shard[1] if shard else 1), []
        if work.wanted.any():
            schedule = Schedule(work, probes_only=False)
            shown = is_watched() if progress is None else progress
            with progress_bar(store.folder.name, schedule, shown) as show:
                cold = dispatch(schedule, pool, recorder, unproven=unproven, show=show).cold_cells
        results = results_of(plan, points, Stored.of(store), store.folder)
        if cold and retime(results, cold, work, pool, recorder):
            del results
            results = results_of(plan, points, Stored.of(store), store.folder)
    _warn_of_failures(results)
    return results


def package_of(study: Study, plan: Plan) -> Package:
    levels = study.points.select_dtypes(["str", "category"])
    texts = [str(text) for name in levels for text in levels[name].unique()]
    return pack(dataclasses.replace(study.parts, records_value=plan.records_value), texts)


def _warn_of_failures(results: Results) -> None:
    failures = results.failures()
    whole = failures.iloc[:, -1].isna()
    for failed, fate in ((failures[whole], "failed"), (failures[~whole], "lost a value")):
        if len(failed):
            first = failed.iloc[0]
            warnings.warn(
                f"{failed.index.nunique():,} of {len(results.table):,} rows {fate}, the first with "
                f"{first['error']!r}. results.failures() lists them, and study.replay("
                f"{first['point']}, {first['replicate']}, {first['method']!r}) repeats that one.",
                FailedRowsWarning,
                stacklevel=3,
            )
