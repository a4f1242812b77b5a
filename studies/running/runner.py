"""Run a study: compute what its folder lacks, and give the results."""

import os
import warnings
from typing import Any, NamedTuple

import numpy as np

from ..results import Results
from ..store.assembly import read, read_for, results_of, select, succeeded
from ..store.folder import ShardWriter, Store
from ..store.plans import Plan, plan_of
from ..study import Study
from .dispatch import dispatch
from .packing import pack
from .pools import DaskPool, LocalPool, Pool, usable_memory, worker_count
from .progress import is_watched, progress_bar
from .schedule import Schedule

_TRIAL_TASKS = 10


class VersionChangeWarning(UserWarning):
    """Stored rows were computed with other library versions than the new ones will be."""


class FailedRowsWarning(UserWarning):
    """Some rows of the results hold an error and no values."""


class Outstanding(NamedTuple):
    """What a study still needs: `wanted` has a row for each task and a column for each method."""

    plan: Plan
    wanted: np.ndarray
    trial_tasks: int | None


def run(
    study: Study,
    folder: str | os.PathLike[str],
    *,
    n_jobs: int | None = None,
    client: Any = None,
    shard: tuple[int, int] | None = None,
    retry_failed: bool = False,
    memory_gb: float | None = None,
    progress: bool | None = None,
) -> Results:
    """Compute the rows of `study` that `folder` lacks, saving as it goes.

    Parameters
    ----------
    n_jobs
        Worker processes; by default, every core that this process is allowed.
    client
        A Dask `Client`, to run on its cluster instead.
    shard
        `(i, n)` computes only the i-th of n parts, counting from 1, for a job array.
    retry_failed
        Compute the rows that failed before once more, on the same data sets.
    memory_gb
        What all workers may use together; by default, most of what is free.
    progress
        Show a bar with the time left; by default, only on a terminal or in a notebook.

    Raises
    ------
    StudyChangedError
        If the folder holds results of another model, method, metric or seed.
    AllTasksFailedError
        If the first ten tasks all fail.
    """
    workers, memory = worker_count(n_jobs), memory_budget(memory_gb)
    store = Store(folder)
    plan, wanted, trial_tasks = outstanding(study, store, retry_failed=retry_failed)
    if shard is not None:
        wanted[~_in_shard(len(wanted), *shard)] = False
    package = pack(study.parts)
    writer = ShardWriter(store, store.begin(plan, study.points_with_truths))
    if wanted.any():
        schedule = Schedule(study, wanted, probes_only=False)
        pool: Pool
        if client is None:
            pool = LocalPool(package, study.time_limit, workers, memory)
        else:
            pool = DaskPool(package, study.time_limit, client)
        shown = is_watched() if progress is None else progress
        with progress_bar(store.folder.name, schedule, shown) as show:
            dispatch(
                schedule, pool, writer, trial_tasks=trial_tasks, show=show, expected=study.declared
            )
    results = results_of(plan, study.points_with_truths, read(store), store.folder)
    if len(failed := results.failures()):
        first = failed.iloc[0]
        warnings.warn(
            f"{len(failed):,} of {len(results.table):,} rows failed, the first with "
            f"{first['error']!r}. results.failures() lists them, and study.replay("
            f"{first['point']}, {first['replicate']}, {first['method']!r}) repeats that one.",
            FailedRowsWarning,
            stacklevel=2,
        )
    return results


def outstanding(study: Study, store: Store | None, *, retry_failed: bool = False) -> Outstanding:
    """Compare a study with what is stored, and refuse it if the two would mix."""
    if not isinstance(study, Study):
        raise TypeError(f"Expected a Study, not {type(study).__name__}.")
    plan = plan_of(study)
    stored = read_for(plan, store, set_damaged_aside=True) if store else []
    rows, cells, versions = select(plan, study.points, stored)
    wanted = np.ones((len(study.points) * plan.replicates, len(plan.methods)), dtype=bool)
    wanted.flat[cells[rows["error"].is_null().to_numpy()] if retry_failed else cells] = False
    changed = [
        f"{name} {' and '.join(versions[name])} -> {version}"
        for name, version in plan.versions.items()
        if versions.get(name, [version]) != [version]
    ]
    if changed:
        message = f"Library versions differ from those of the stored rows: {'; '.join(changed)}."
        warnings.warn(message, VersionChangeWarning, stacklevel=3)
    # Once a method has worked, its failures say something about the data and not about the code.
    to_run = {name for column, name in enumerate(plan.methods) if wanted[:, column].any()}
    proven = retry_failed or to_run & succeeded(rows)
    return Outstanding(plan, wanted, None if proven else min(_TRIAL_TASKS, len(wanted)))


def memory_budget(memory_gb: float | None) -> float:
    if memory_gb is not None and not memory_gb > 0:
        raise ValueError(f"The memory limit must be a positive number of GB, not {memory_gb}.")
    return usable_memory() if memory_gb is None else memory_gb * 1e9


def _in_shard(tasks: int, index: int, count: int) -> np.ndarray:
    if not 1 <= index <= count:
        raise ValueError(f"Shards count from 1 to N, so there is no shard {index}/{count}.")
    return np.arange(tasks) % count == index - 1
