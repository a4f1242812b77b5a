"""The loop of a run: hand out batches, save what comes back, and stop cleanly."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

import numpy as np

from ..store.folder import ShardWriter
from ..tasks.batches import Outcome
from .pools import Pool
from .schedule import Schedule


class AllTasksFailedError(RuntimeError):
    """Every one of the first tasks failed, so the run stopped early."""


def dispatch(
    schedule: Schedule,
    pool: Pool,
    writer: ShardWriter | None,
    *,
    trial_tasks: int | None,
    show: Callable[[int], None],
    expected: Sequence[str] = (),
) -> int:
    """Run the schedule and give the largest memory use of a worker.

    If the first `trial_tasks` all fail, none is saved, so that a mended study starts afresh.
    If they return nothing under an `expected` name, they are saved and the run stops.
    """
    running: dict[Future[Outcome], np.ndarray] = {}
    held: list[Outcome] = []
    failures = peak_memory = 0
    check_at, returned = trial_tasks if expected else None, set[str]()

    def save_held() -> None:
        while held and writer:
            writer.add(held.pop(0).columns)

    with _signals_deferred() as received, contextlib.closing(pool):
        try:
            while schedule.done < schedule.total and not received:
                capacity = pool.capacity()
                while len(running) < capacity and (work := schedule.take(capacity)):
                    running[pool.submit(work[1])] = work[0]
                for future in wait(running, 0.1, FIRST_COMPLETED).done:
                    tasks, outcome = running.pop(future), future.result()
                    schedule.finish(tasks, outcome)
                    held.append(outcome)
                    returned.update(name.partition(":")[2] for name in outcome.columns)
                    peak_memory = max(peak_memory, outcome.peak_memory)
                    failed = sum(map(bool, outcome.columns.get("error", ())))
                    failures += failed
                    if failed < len(outcome.columns["point"]):
                        trial_tasks = None
                if trial_tasks is None:
                    save_held()
                elif schedule.done >= trial_tasks:
                    raise AllTasksFailedError(_explain(held[0].columns, schedule.done))
                if (
                    check_at
                    and schedule.done >= min(check_at, schedule.total)
                    and trial_tasks is None
                ):
                    check_at = None
                    _require_returned(expected, returned - {""})
                if writer:
                    writer.flush_if_due()
                show(failures)
            if not received:
                trial_tasks = None
        finally:
            if trial_tasks is None:
                save_held()
            if writer:
                writer.flush()
    return peak_memory


def _require_returned(expected: Sequence[str], returned: set[str]) -> None:
    for name in expected:
        if name not in returned:
            raise ValueError(
                f"The study declares {name!r}, but in the first tasks the methods returned only "
                f"{sorted(returned)}. Mend the name. If it is merely undefined in those tasks, "
                "run again to go on; their results are saved."
            )


def _explain(columns: dict[str, list[Any]], tasks: int) -> str:
    first = {name: column[0] for name, column in columns.items()}
    return (
        f"The first {tasks} tasks all failed, so the run stopped. The first error was:\n\n"
        f"{first.get('traceback') or first['error']}\n"
        f"To debug it in your own process: "
        f"study.replay({first['point']}, {first['replicate']}, {first['method']!r})"
    )


@contextlib.contextmanager
def _signals_deferred() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, and let them act only once results are saved and workers ended."""
    received: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                previous[number] = signal.signal(number, lambda sent, _: received.append(sent))
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received and previous[signal.Signals(received[0])] is signal.SIG_DFL:
            raise SystemExit(128 + received[0])
        if received:
            signal.raise_signal(received[0])
