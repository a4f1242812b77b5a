"""Where batches run: on this machine's cores, or on a Dask cluster."""

import contextlib
import multiprocessing
import numbers
import queue
import threading
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import loky
import psutil

from ..tasks.batches import Batch, Outcome
from .packing import Package
from .workers import Worker


class Pool(Protocol):
    def capacity(self) -> int:
        """How many batches may be under way now."""

    def submit(self, batch: Batch) -> Future[Outcome]: ...

    def close(self) -> None: ...


def worker_count(n_jobs: int | None) -> int:
    """`n_jobs`, or every core that this process is allowed for None and −1."""
    if n_jobs is None or n_jobs == -1:
        return loky.cpu_count()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs < 1:
        raise ValueError(f"The number of jobs must be at least 1, or -1 for all, not {n_jobs!r}.")
    return int(n_jobs)


def usable_memory() -> int:
    """Bytes that workers may fill: most of what is free, within a container's or job's limit."""
    limits = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, name = line.split(":", 2)
            root = Path("/sys/fs/cgroup", controller)
            for group in (Path(name[1:]), *Path(name[1:]).parents):
                for file in (root / group / "memory.max", root / group / "memory.limit_in_bytes"):
                    if file.exists() and (text := file.read_text().strip()).isdigit():
                        limits.append(int(text))
    return int(0.85 * min(limits))


def workers_that_fit(workers: int, memory: float, peak_memory: int) -> int:
    return max(1, min(workers, int(memory // max(peak_memory, 1))))


class LocalPool:
    """Supervised processes on this machine, as many as its memory holds."""

    def __init__(
        self, package: Package, time_limit: float | None, size: int, memory: float
    ) -> None:
        self._workers = [Worker(package, time_limit) for _ in range(size)]
        self._memory = memory
        self._threads = ThreadPoolExecutor(size)
        # Last in, first out: under a memory cap the same few processes do all the work.
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in reversed(self._workers):
            self._idle.put(worker)
        self._first: Future[Outcome] | None = None
        self.first_started: float | None = None

    def capacity(self) -> int:
        peak = max(worker.peak_memory for worker in self._workers)
        if not self._first_task_is_measured():
            peak = max(peak, _ASSUMED_MEMORY)
        return workers_that_fit(len(self._workers), self._memory, peak)

    def submit(self, batch: Batch) -> Future[Outcome]:
        future = self._threads.submit(self._run, batch)
        self._first = self._first or future
        return future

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
        if self.first_started is None and self._workers[0].is_working:
            self.first_started = time.monotonic()
        long_enough = self.first_started and time.monotonic() - self.first_started > 10
        return bool(long_enough or (self._first and self._first.done()))


_ASSUMED_MEMORY = 4 * 10**9  # for each worker, until the first task has shown what it needs


class DaskPool:
    """Dask carries the batches, and each of its threads supervises one process.

    So a method that crashes costs no Dask worker, and a lost Dask worker blames no method.
    """

    def __init__(self, package: Package, time_limit: float | None, client: Any) -> None:
        self._client = client
        self._run_id = uuid.uuid4().hex
        self._time_limit = time_limit
        self._executor = client.get_executor(pure=False)
        # A task and not scattered data, so that Dask can make it again after a worker dies.
        self._package = client.submit(Package, *package, pure=False)
        self._threads, self._counted = 0, -float("inf")

    def capacity(self) -> int:
        if time.monotonic() - self._counted > 1:  # the cluster may grow and shrink
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return 2 * max(self._threads, 1)  # one batch waits while another runs

    def submit(self, batch: Batch) -> Future[Outcome]:
        arguments = self._run_id, self._package, self._time_limit
        return self._executor.submit(_run_on_dask, *arguments, _Opaque(batch))

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be gone; idle processes end anyway
            self._executor.shutdown(wait=False)
            self._client.run(_close_on_dask, self._run_id, on_error="ignore")


class _Opaque:
    """Keeps Dask from searching a batch's lists for futures, which is slow."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch


_on_this_dask_worker: dict[tuple[str, int], Worker] = {}


def _run_on_dask(run_id: str, package: Package, limit: float | None, work: _Opaque) -> Outcome:
    key = run_id, threading.get_ident()
    if key not in _on_this_dask_worker:
        # Daemons may have no children for fear of orphans, but ours end with their parent.
        multiprocessing.current_process().daemon = False
        _on_this_dask_worker[key] = Worker(package, limit)
    return _on_this_dask_worker[key].run(work.batch)


def _close_on_dask(run_id: str) -> None:
    for key in [key for key in _on_this_dask_worker if key[0] == run_id]:
        _on_this_dask_worker.pop(key).close()
