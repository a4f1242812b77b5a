"""Work through a batch of tasks, turning every failure into a row."""

import copy
import time
import traceback
import warnings
from collections.abc import MutableSequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .evaluation import Parts
from .streams import Streams

SIMULATING = -1  # stands in for a method's position while the data are drawn
_RUNNER = Path(__file__).parent  # its frames tell the user nothing
_RETURN_AFTER = 1.0  # seconds; a batch that was sized too large must not hold results back
_NOT_ABOUT_THE_DATA = (
    DeprecationWarning,
    PendingDeprecationWarning,
    ImportWarning,
    ResourceWarning,
)


class Point(NamedTuple):
    id: int
    stream: int
    arguments: dict[str, Any]


@dataclass
class Batch:
    """Tasks as parallel lists: a task is one data set and the methods that still need it."""

    points: list[Point]
    replicates: list[int]
    wanted: list[list[bool]]
    for_forecast: bool = False
    # (task, method) -> error, for calls that already hung or killed a process
    fatal: dict[tuple[int, int], str] = field(default_factory=dict)


@dataclass
class Outcome:
    """The rows of a batch's first tasks, by column, and what those tasks cost."""

    columns: dict[str, list[Any]]
    task_seconds: list[float]
    cold: bool  # the first task also paid for imports and caches
    peak_memory: int = 0


class BatchRunner:
    """Runs batches in this process, and keeps the call in progress in `position`."""

    def __init__(self, parts: Parts, position: MutableSequence[int]) -> None:
        self.parts = parts
        self.position = position
        self.cold = True
        self.heard: list[str] = []

    def run(self, batch: Batch) -> Outcome:
        rows: list[dict[str, Any]] = []
        seconds: list[float] = []
        last_fatal = max((task for task, _ in batch.fatal), default=0)
        cold, self.cold = self.cold, False
        with warnings.catch_warnings():
            # "always", or whether a row shows a warning would depend on its worker's past.
            warnings.simplefilter("always")
            for category in _NOT_ABOUT_THE_DATA:
                warnings.simplefilter("ignore", category)
            warnings.showwarning = self._hear
            start = before = time.perf_counter()
            for task in range(len(batch.points)):
                rows += self._task(batch, task)
                seconds.append(time.perf_counter() - before)
                if batch.for_forecast:
                    seconds[-1] = self._steady_seconds(batch, task, seconds[-1], cold)
                    cold = False
                before = time.perf_counter()
                if before - start > _RETURN_AFTER and task >= last_fatal:
                    break
        names = dict.fromkeys(name for row in rows for name in row)
        return Outcome({name: [row.get(name) for row in rows] for name in names}, seconds, cold)

    def _steady_seconds(self, batch: Batch, task: int, first: float, cold: bool) -> float:
        """Time a task again where one reading is mostly start-up or noise."""
        if first > (3.0 if cold else 0.02):
            return first
        start, repeats = time.perf_counter(), 0
        while time.perf_counter() - start < 0.02:
            self._task(batch, task)
            repeats += 1
        return (time.perf_counter() - start) / repeats

    def _task(self, batch: Batch, task: int) -> list[dict[str, Any]]:
        parts, point, replicate = self.parts, batch.points[task], batch.replicates[task]
        streams = Streams(parts.seed, point.stream, replicate)
        wanted = [(m, name) for m, name in enumerate(parts.methods) if batch.wanted[task][m]]
        self.heard.clear()
        no_data = self._enter(batch, task, SIMULATING)
        if not no_data:
            try:
                data = parts.dataset(point.arguments, streams)
            except BaseException as error:
                no_data = _failure(error, "simulate: ")
        from_simulate = len(self.heard)
        rows = []
        for method, name in wanted:
            del self.heard[from_simulate:]
            row = {"point": point.id, "replicate": replicate, "method": name}
            row |= no_data or self._enter(batch, task, method)
            if "error" not in row:
                row |= self._apply(name, data, streams)
            if self.heard:
                row["warning"] = _storable("; ".join(list(dict.fromkeys(self.heard))[:3]))
            rows.append(row)
        return rows

    def _enter(self, batch: Batch, task: int, method: int) -> dict[str, Any]:
        self.position[:3] = task, method, self.position[2] + 1
        return {"error": batch.fatal[task, method]} if (task, method) in batch.fatal else {}

    def _apply(self, name: str, data: Any, streams: Streams) -> dict[str, Any]:
        try:
            # A method that edits its data in place must not change what any other call sees.
            own = data if name in self.parts.leave_data_alone else _copied(data)
            start = time.perf_counter()
            fitted = self.parts.fit(name, own, streams)
            return {"seconds": time.perf_counter() - start} | self.parts.measure(fitted, own)
        except BaseException as error:  # sys.exit() in a method is a failure like any other
            return _failure(error)

    def _hear(self, message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        self.heard.append(f"{category.__name__}: {message}")


def _copied(data: Any) -> Any:
    try:
        return copy.deepcopy(data)
    except TypeError as error:
        raise TypeError(
            f"Each method gets a copy of the data, but these can't be copied ({error}). "
            "Have simulate return arrays, lists or tables."
        ) from None


def _failure(error: BaseException, prefix: str = "") -> dict[str, Any]:
    """Errors travel as text, since an exception may not survive pickling."""
    told = traceback.TracebackException.from_exception(error)
    told.stack[:] = [frame for frame in told.stack if Path(frame.filename).parent != _RUNNER]
    return {
        "error": _storable(f"{prefix}{type(error).__name__}: {error}"),
        "traceback": _storable("".join(told.format())),
    }


def _storable(text: str) -> str:
    return text[:20_000].encode(errors="backslashreplace").decode()
