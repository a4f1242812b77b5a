"""Where batches run, and the pool of processes on this machine."""

import queue
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Protocol

from ..tasks.batches import Batch, Outcome
from .packing import Package
from .resources import allow_files_for, worker_count, workers_that_fit
from .signals import signals_deferred
from .workers import Worker

_ASSUMED_MEMORY = 4 * 10**9  # for each worker, until the first task has shown what it needs


class Pool(Protocol):
    def workers(self) -> int:
        """How many batches can run at once now."""

    def backlog(self) -> int:
        """How many more may wait for their turn."""

    def submit(self, batch: Batch) -> Future[Outcome]: ...

    def is_lost(self, future: Future[Outcome]) -> bool:
        """Whether a finished future's batch went down with its machine, and must go again."""

    def close(self) -> None: ...


def compute(pool: Pool, batch: Batch) -> Outcome:
    """Wait for one batch."""
    with signals_deferred() as received:
        future = pool.submit(batch)
        while not received:
            if wait([future], 0.1).done:
                if not pool.is_lost(future):
                    return future.result()
                future = pool.submit(batch)
    raise InterruptedError("A signal stopped the run.")


class LocalPool:
    """Supervised processes on this machine, as many as its memory holds."""

    def __init__(
        self, package: Package, time_limit: float | None, size: int, memory: float
    ) -> None:
        allow_files_for(size)
        share = max(worker_count(None) // size, 1)
        self._workers = [Worker(package, time_limit, share) for _ in range(size)]
        self._memory = memory
        self._threads = ThreadPoolExecutor(size)
        # Last in, first out: under a memory cap the same few processes do all the work.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in reversed(self._workers):
            self._idle.put(worker)
        self._first: Future[Outcome] | None = None
        self._submitted = self._started = 0.0

    @property
    def start_up(self) -> float:
        """The seconds until the first task began."""
        return max(self._started - self._submitted, 0)

    def workers(self) -> int:
        peak = max(worker.peak_memory for worker in self._workers)
        if not self._first_task_is_measured():
            peak = max(peak, _ASSUMED_MEMORY)
        return workers_that_fit(len(self._workers), self._memory, peak)

    def backlog(self) -> int:
        return 0

    def submit(self, batch: Batch) -> Future[Outcome]:
        future = self._threads.submit(self._run, batch)
        if self._first is None and batch.audit:  # the largest task; a spot check takes small ones
            self._first, self._submitted = future, time.monotonic()
        return future

    def is_lost(self, future: Future[Outcome]) -> bool:
        return False

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, batch: Batch) -> Outcome:
        worker = self._idle.get()
        try:
            return worker.run(batch)
        finally:
            self._idle.put(worker)

    def _first_task_is_measured(self) -> bool:
        if self._first is None:
            return False
        if not self._started and (self._workers[0].is_working or self._first.done()):
            self._started = time.monotonic()
        return self._first.done() or bool(self._started and time.monotonic() - self._started > 10)
