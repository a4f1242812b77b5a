"""Batches on a Dask cluster."""

import contextlib
import multiprocessing
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from typing import Any

from ..tasks.batches import Batch, Outcome
from .packing import Package
from .workers import Worker

# An adaptive cluster asks for a worker for each 5 s of waiting work, and a batch takes 0.4 s.
_WAITING_PER_THREAD = 40
_MOST_WAITING = 2000
_FETCH_SECONDS = 30


class DaskPool:
    """Dask carries the batches, and each of its threads supervises one process.

    So a method that crashes costs no Dask worker, and a lost Dask worker blames no method.
    """

    def __init__(self, package: Package, time_limit: float | None, client: Any) -> None:
        self._client = client
        self._run_id = uuid.uuid4().hex
        self._time_limit = time_limit
        self._pending: set[Any] = set()
        self._package = package
        self._sent: Any = None
        self._threads, self._counted = 0, -float("inf")

    def workers(self) -> int:
        if time.monotonic() - self._counted > 1:  # the cluster may grow and shrink
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def backlog(self) -> int:
        return max(min(_WAITING_PER_THREAD * self.workers(), _MOST_WAITING), self.workers())

    def submit(self, batch: Batch) -> Future[Outcome]:
        if self._sent is None or self._sent.status in ("error", "cancelled"):
            # A task and not scattered data, so that Dask can make it again after a worker dies.
            self._sent = self._client.submit(Package, *self._package, pure=False)
        arguments = self._run_id, self._sent, self._time_limit
        task = self._client.submit(_run_on_dask, *arguments, _Opaque(batch), pure=False)
        future: Future[Outcome] = Future()
        self._pending.add(task)
        task.add_done_callback(lambda _: self._fetch(task, future))
        return future

    def _fetch(self, task: Any, future: Future[Outcome]) -> None:
        """Dask's own executor waits for ever if a finished result can't be fetched."""
        try:
            future.set_result(task.result(timeout=_FETCH_SECONDS))
        except BaseException as error:
            future.set_exception(error if task.status == "error" else CancelledError())
        self._pending.discard(task)

    def is_lost(self, future: Future[Outcome]) -> bool:
        from distributed import KilledWorker

        lost = isinstance(future.exception(), KilledWorker | CancelledError)
        return lost and self._client.status == "running"

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be gone; idle processes end anyway
            self._client.cancel(list(self._pending))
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
        _on_this_dask_worker[key] = Worker(package, limit, cores=1)
    return _on_this_dask_worker[key].run(work.batch)


def _close_on_dask(run_id: str) -> None:
    for key in [key for key in _on_this_dask_worker if key[0] == run_id]:
        _on_this_dask_worker.pop(key).close()
