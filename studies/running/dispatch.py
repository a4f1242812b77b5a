"""The loop of a run: hand out batches, save what comes back, and stop cleanly."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field

import numpy as np

from ..tasks.batches import Batch, Outcome
from .pools import Pool
from .recording import Recorder
from .schedule import Schedule
from .signals import signals_deferred
from .trial import Trial


@dataclass
class Dispatched:
    peak_memory: int = 0  # of a worker
    cold_cells: list[int] = field(default_factory=list)  # whose seconds may hold one-off costs


def dispatch(
    schedule: Schedule,
    pool: Pool,
    recorder: Recorder | None,
    *,
    unproven: bool,
    show: Callable[[int], None],
) -> Dispatched:
    """Run the schedule. If its `Trial` fails, nothing is saved, so a mended study starts anew."""
    trial = Trial(schedule.work.study, schedule.total, schedule.probes, unproven=unproven)
    running: dict[Future[Outcome], tuple[np.ndarray, Batch]] = {}
    held: list[Outcome] = []
    found, failures = Dispatched(), 0

    def save_held() -> None:
        while held and recorder:
            recorder.add(held.pop(0))

    with signals_deferred() as received:
        try:
            while schedule.done < schedule.total and not received:
                workers = pool.workers()
                while len(running) < workers + pool.backlog() and (work := schedule.take(workers)):
                    work[1].keep_fits = recorder is not None and recorder.wants_fits
                    running[pool.submit(work[1])] = work
                for future in wait(running, 0.1, FIRST_COMPLETED).done:
                    tasks, batch = running.pop(future)
                    if pool.is_lost(future):
                        running[pool.submit(batch)] = tasks, batch
                        continue
                    trial.see(batch, outcome := future.result())
                    schedule.finish(tasks, outcome)
                    held.append(outcome)
                    failures += outcome.failed
                    found.peak_memory = max(found.peak_memory, outcome.peak_memory)
                    methods = len(batch.wanted[0])
                    found.cold_cells += [tasks[t] * methods + m for t, m in outcome.cold_rows]
                    if trial.passed:
                        save_held()
                        trial.check_names()
                if trial.passed:
                    save_held()
                if recorder:
                    recorder.flush(if_due=True)
                show(failures)
            if not trial.unproven:
                save_held()
        finally:
            if recorder:
                recorder.flush()
    return found
