"""A worker process and its supervisor, which outlives any hang or crash in the user's code."""

import contextlib
import ctypes
import dataclasses
import os
import signal
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Future, wait
from multiprocessing.reduction import ForkingPickler
from multiprocessing.sharedctypes import RawArray
from typing import Any

import loky
import psutil

from ..tasks.batches import SIMULATING, Batch, BatchRunner, Outcome
from .packing import Package

# One thread each, or the number of workers would change the rounding; and one order for sets.
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "VECLIB_MAXIMUM_THREADS": "1"} | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
}
_IDLE = -1
_POLL_SECONDS = 0.02


class Worker:
    """One process in a pool of its own, so that its death has one suspect and no bystanders."""

    def __init__(self, package: Package, time_limit: float | None) -> None:
        self.peak_memory = 0
        self._package = package
        self._time_limit = time_limit
        self._position = RawArray("q", [_IDLE, 0, 0, 0])  # task, method, calls so far, process id
        self._executor: Any = None
        self._closed = False
        self._lock = threading.Lock()

    @property
    def is_working(self) -> bool:
        return self._position[0] != _IDLE

    def run(self, batch: Batch) -> Outcome:
        """Run the batch. A call that hangs, or twice kills the process, becomes a failed row."""
        batch = dataclasses.replace(batch, fatal={})
        deaths: list[tuple[int, int]] = []
        while True:
            try:
                future = self._submit(batch)
                if self._finishes(future):
                    outcome: Outcome = future.result()
                    outcome.peak_memory = self.peak_memory
                    return outcome
                call = self._stop()
                error = f"TimeoutError: still running after the limit of {self._time_limit:g} s"
            except BrokenExecutor as broken:
                call = self._stop()
                deaths.append(call)
                if deaths.count(call) < 2:  # the first death may have come from outside
                    continue
                if call[0] == _IDLE:
                    raise RuntimeError(f"A worker died twice while starting: {broken}") from None
                error = "WorkerDied: the process crashed, exited or ran out of memory, twice"
            batch.fatal[call] = f"simulate: {error}" if call[1] == SIMULATING else error

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _submit(self, batch: Batch) -> Future[Outcome]:
        with self._lock:
            if self._closed:
                raise RuntimeError("The run has stopped.")
            if self._executor is None:
                self._executor = loky.ProcessPoolExecutor(
                    max_workers=1,
                    timeout=300,
                    initializer=_start,
                    initargs=(self._package, _Shared(self._position), os.getpid()),
                    env=_ENVIRONMENT,
                )
            return self._executor.submit(_run, batch)

    def _finishes(self, future: Future[Outcome]) -> bool:
        """Watch the process until the batch ends, or one call passes the time limit."""
        calls, waited, before = -1, 0.0, time.monotonic()
        while not wait([future], _POLL_SECONDS).done:
            self._note_memory()
            now = time.monotonic()
            # A long gap is a suspended job or laptop, which is not the method's doing.
            waited, before = waited + min(now - before, 1.0), now
            if self._position[2] != calls or not self.is_working:
                calls, waited = self._position[2], 0.0
            elif self._time_limit is not None and waited > self._time_limit:
                return False
        self._note_memory()
        return True

    def _note_memory(self) -> None:
        if self._position[3]:
            with contextlib.suppress(psutil.Error):
                used = psutil.Process(self._position[3]).memory_info().rss
                self.peak_memory = max(self.peak_memory, used)

    def _stop(self) -> tuple[int, int]:
        """End the process, and give the call that it was in."""
        with self._lock:
            call = (self._position[0], self._position[1]) if self.is_working else (_IDLE, 0)
            if self._executor is not None:
                self._executor.shutdown(kill_workers=True)
            self._executor, self._position[3], self._position[0] = None, 0, _IDLE
            return call


class _Shared:
    """Hands shared memory to a starting process, which loky's own pickler can't."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __reduce__(self) -> tuple[Any, ...]:
        return ForkingPickler.loads, (bytes(ForkingPickler.dumps(self.array)),)


# The rest runs in the worker process.
_state: dict[str, Any] = {}


def _start(package: Package, position: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    if sys.platform == "linux":  # works even while compiled code holds the interpreter
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    position[3] = os.getpid()
    _state.update(package=package, position=position)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent and psutil.pid_exists(parent):
        time.sleep(0.5)
    os._exit(1)


def _run(batch: Batch) -> Outcome:
    if "runner" not in _state:
        try:
            parts = _state["package"].unpack()
        except Exception as error:
            raise RuntimeError(f"A worker could not load the study: {error!r}") from None
        if "estimators" in sys.modules:  # compilation must not count against a time limit
            sys.modules["estimators"].warm_up()
        _state["runner"] = BatchRunner(parts, _state["position"])
    try:
        return _state["runner"].run(batch)
    finally:
        _state["position"][0] = _IDLE
