"""Forecast the wall time and memory of a run from a few timed tasks."""

import os
import time
from dataclasses import dataclass

import psutil

from ..store.folder import ShardWriter, Store
from ..study import Study
from .dispatch import dispatch
from .packing import pack
from .pools import LocalPool, worker_count, workers_that_fit
from .progress import clock, is_watched, progress_bar
from .runner import memory_budget, outstanding
from .schedule import Schedule

_BYTES_PER_ROW = 400  # the parent's peak while it assembles the table


@dataclass(frozen=True)
class Forecast:
    """What a run has left to do, and what that will cost on `workers` workers."""

    tasks: int
    timed_tasks: int
    workers: int
    core_seconds: float
    wall_seconds: float
    peak_memory_gb: float

    def __str__(self) -> str:
        if not self.tasks:
            return "Nothing is left to compute."
        return (
            f"{self.tasks:,} tasks to run: about {clock(self.wall_seconds)} on {self.workers} "
            f"worker{'s' * (self.workers > 1)} ({self.core_seconds / 3600:.3g} core-hours), with "
            f"at most about {self.peak_memory_gb:.2g} GB. From {self.timed_tasks} timed tasks."
        )


def forecast(
    study: Study,
    folder: str | os.PathLike[str] | None = None,
    *,
    n_jobs: int | None = None,
    memory_gb: float | None = None,
    progress: bool | None = None,
) -> Forecast:
    """Time 10 to 30 tasks that span the design, and model their cost on the factors.

    With a `folder`, the timed tasks are saved there, and the forecast is for what is left.
    `n_jobs` may exceed this machine's cores; memory then caps it only if `memory_gb` is given.
    """
    workers, memory, cores = worker_count(n_jobs), memory_budget(memory_gb), worker_count(None)
    store = None if folder is None else Store(folder)
    plan, wanted, trial_tasks = outstanding(study, store)
    tasks = int(wanted.any(axis=1).sum())
    if not tasks:
        return Forecast(0, 0, workers, 0.0, 0.0, 0.0)
    pool = LocalPool(pack(study.parts), study.time_limit, min(workers, cores), memory)
    writer = ShardWriter(store, store.begin(plan, study.points_with_truths)) if store else None
    schedule = Schedule(study, wanted, probes_only=True)
    trial_tasks = trial_tasks and min(trial_tasks, schedule.total)
    with progress_bar("forecast", schedule, is_watched() if progress is None else progress) as show:
        start = time.monotonic()
        peak = dispatch(schedule, pool, writer, trial_tasks=trial_tasks, show=show)
    seconds, longest = schedule.seconds_left() or (0.0, 0.0)
    if store is None:
        seconds += schedule.seconds_spent
        longest = max(longest, schedule.longest_seconds)
    else:
        tasks -= schedule.done
    if workers <= cores or memory_gb is not None:
        workers = workers_that_fit(workers, memory, peak)
    workers = max(1, min(workers, tasks))
    start_up = (pool.first_started or start) - start
    parent = psutil.Process().memory_info().rss + _BYTES_PER_ROW * wanted.size
    wall = start_up + max(seconds / workers, longest)
    return Forecast(tasks, schedule.done, workers, seconds, wall, (parent + workers * peak) / 1e9)
