"""Work through a batch of tasks, turning every failure into a row."""

import contextlib
import math
import sys
import time
import warnings
from collections.abc import Callable, MutableSequence, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .audit import Audit, state_of
from .evaluation import VALUES, Cells, Parts, copied
from .failures import message_of, storable, traceback_of
from .fitting import is_estimator, seeded_clone
from .kept_fits import NotKept, keep, restored
from .streams import Streams
from .summaries import summary_of

SIMULATING = -1  # stands in for a method's position while the data are drawn
AUDITING = -2
NOTHING, WHOLE_ROW, TIMING = 0, 1, 2  # what is wanted of a method; higher codes are sets of metrics
_RETURN_AFTER = 1.0  # seconds; a batch that was sized too large must not hold results back
_LEAP, _MOST_LEAPS = 20, 5  # a call so many times as long as the last may have been compiled anew
_FREE_TO_AUDIT = 0.05  # seconds of simulation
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
    summarised: bool = False  # its first replicate's data are


@dataclass
class Batch:
    """Tasks as parallel lists: a task is one data set and what each method still lacks of it."""

    points: list[Point]
    replicates: list[int]
    wanted: list[list[int]]
    metric_sets: Sequence[Sequence[str]] = ()  # for the codes after TIMING
    fits: dict[tuple[int, int], bytes] = field(default_factory=dict)  # kept, by task and method
    keep_fits: bool = False
    summarise: bool = False  # the data, in each row
    data_only: bool = False  # no method is applied
    audit: str | None = None  # "always", or "if quick"
    new_process: bool = False
    for_forecast: bool = False
    # (task, method) -> error, for calls that already hung or killed a process
    fatal: dict[tuple[int, int], str] = field(default_factory=dict)


@dataclass
class Outcome:
    """The rows of a batch's first tasks, by column, and what those tasks cost."""

    columns: dict[str, list[Any]]
    task_seconds: list[float]
    cold: set[int] = field(default_factory=set)  # tasks that may have paid for imports or caches
    cold_rows: list[tuple[int, int]] = field(default_factory=list)  # the same, by task and method
    one_off_seconds: float = 0.0  # what a forecast found that to cost
    failed: int = 0  # rows with an error and no value
    verdict: str | None = None  # of an audit
    culprit: str | None = None  # the method that keeps state, if it is not the model
    peak_memory: int = 0
    versions: dict[str, str] | None = None  # if the worker may have other libraries
    processor: str | None = None


class BatchRunner:
    """Runs batches in this process, and keeps the call in progress in `position`."""

    def __init__(self, load: Callable[[], Parts], position: MutableSequence[int]) -> None:
        self.load, self.parts, self.position = load, load(), position
        self.called: dict[str, float] = {}  # each method's last time
        self.leaps = 0
        self.heard: list[str] = []

    def run(self, batch: Batch) -> Outcome:
        rows: list[Cells] = []
        self.batch, self.outcome = batch, Outcome({}, [])
        last_fatal = max((task for task, _ in batch.fatal), default=0)
        with warnings.catch_warnings():
            # "always", or whether a row shows a warning would depend on its worker's past.
            warnings.simplefilter("always")
            for category in _NOT_ABOUT_THE_DATA:
                warnings.simplefilter("ignore", category)
            warnings.showwarning = self._hear
            state = state_of(self.parts) if batch.audit == "always" else None
            start = time.perf_counter()
            for task in range(len(batch.points)):
                own, seconds, cold = self._timed(task)
                rows += own
                if batch.audit and not batch.fatal:
                    self._audit(task, own, state)
                if batch.for_forecast:
                    seconds, cold = self._steady_seconds(task, own, seconds, cold), False
                self.outcome.task_seconds.append(seconds)
                if cold:
                    self.outcome.cold.add(task)
                if time.perf_counter() - start > _RETURN_AFTER and task >= last_fatal:
                    break
        names = dict.fromkeys(name for row in rows for name in row)
        self.outcome.columns = {name: [row.get(name) for row in rows] for name in names}
        if any(name.startswith(("error", "lost:")) for name in names):
            self.outcome.failed = sum(map(_is_failure, rows))
        return self.outcome

    def _timed(self, task: int) -> tuple[list[Cells], float, bool]:
        before, start = self._one_offs(), time.perf_counter()
        rows = self._task(task)
        return rows, time.perf_counter() - start, self._one_offs() != before

    def _one_offs(self) -> int:
        """A count that grows with each import, first call, or sudden slow call."""
        return len(sys.modules) + len(self.called) + self.leaps

    def _steady_seconds(self, task: int, rows: list[Cells], first: float, cold: bool) -> float:
        """Time a task again, and its rows, where one reading may be mostly start-up or noise."""
        if first > (60 if cold else 0.25):
            return first
        self.batch.summarise, spent, repeats = False, 0.0, 0
        while spent < 0.02:
            again, seconds, _ = self._timed(task)
            spent, repeats = spent + seconds, repeats + 1
        for row, repeat in zip(rows, again, strict=True):
            row |= {"seconds": repeat["seconds"]} if "seconds" in row.keys() & repeat else {}
        self.outcome.one_off_seconds += cold * max(first - spent / repeats, 0)
        return spent / repeats

    def _task(self, task: int) -> list[Cells]:
        batch, parts = self.batch, self.parts
        point, replicate = batch.points[task], batch.replicates[task]
        streams = Streams(parts.seed, point.stream, replicate)
        self.heard.clear()
        summary, no_data = {}, self._enter(task, SIMULATING)
        if not no_data:
            try:
                start = time.perf_counter()
                data = parts.dataset(point.arguments, streams)
                self.simulated_in = time.perf_counter() - start
            except BaseException as error:
                no_data = _failure(error, "simulate: ")
        if (batch.summarise or (point.summarised and not replicate)) and not no_data:
            with contextlib.suppress(Exception):  # the data may be any object
                summary = summary_of(data)
        from_simulate = len(self.heard)
        rows = []
        for method, (name, code) in enumerate(zip(parts.methods, batch.wanted[task], strict=True)):
            if code == NOTHING:
                continue
            del self.heard[from_simulate:]
            row = {"point": point.id, "replicate": replicate, "method": name}
            only = None if code == WHOLE_ROW else () if code == TIMING else self._metrics(code)
            cells = no_data or self._enter(task, method)
            if not cells and not batch.data_only:
                cells = self._apply((task, method), name, data, streams, only)
            if only is not None:
                row |= _as_addition(cells, only)
            else:
                row |= cells | summary
                if self.heard:
                    row["warning"] = storable("; ".join(list(dict.fromkeys(self.heard))[:3]))
            rows.append(row)
        return rows

    def _metrics(self, code: int) -> Sequence[str]:
        return self.batch.metric_sets[code - TIMING - 1]

    def _enter(self, task: int, method: int) -> Cells:
        self.position[:3] = task, method, self.position[2] + 1
        fatal = self.batch.fatal
        return {"error": fatal[task, method]} if (task, method) in fatal else {}

    def _apply(
        self,
        call: tuple[int, int],
        name: str,
        data: Any,
        streams: Streams,
        only: Sequence[str] | None,
    ) -> Cells:
        parts = self.parts

        def private() -> Any:  # a method that edits its data must not change what others see
            return data if name in parts.leave_data_alone else copied(data)

        try:
            if only and (kept := self.batch.fits.get(call)):
                with contextlib.suppress(NotKept, Exception):  # then the real fit decides
                    streams.seed_globals("method")
                    fitted = restored(seeded_clone(parts.methods[name], streams), kept)
                    return parts.measure(fitted, private(), only, strict=True) | {"restored": True}
            if only == ():  # this may be another worker than the one that paid
                parts.fit(name, private(), streams)
                self._enter(*call)
            own, before = private(), self._one_offs()
            self.called.setdefault(name, math.inf)
            start = time.perf_counter()
            fitted = parts.fit(name, own, streams)
            seconds = time.perf_counter() - start
            if seconds > 0.02 + _LEAP * self.called[name] and self.leaps < _MOST_LEAPS:
                self.leaps += 1
            self.called[name] = seconds
            cells: Cells = {} if only else {"seconds": seconds}
            if only is None and self._one_offs() != before:
                self.outcome.cold_rows.append(call)
            if only is None and self.batch.keep_fits and is_estimator(parts.methods[name]):
                with contextlib.suppress(Exception):  # it only saves time later
                    cells["fit"] = keep(fitted)
            return cells | parts.measure(fitted, own, only)
        except BaseException as error:  # sys.exit() in a method is a failure like any other
            return _failure(error)

    def _audit(self, task: int, rows: list[Cells], state: bytes | None) -> None:
        whole = [row for row in rows if "added" not in row]
        if not whole or not (summary := {n: v for n, v in whole[0].items() if n[:5] == "data:"}):
            return
        if self.batch.audit == "always" or self.simulated_in < _FREE_TO_AUDIT:
            point = self.batch.points[task]
            streams = Streams(self.parts.seed, point.stream, self.batch.replicates[task])
            audit = Audit(self.parts, point.arguments, streams)
            self._enter(task, AUDITING)
            changed = state is not None and state != state_of(self.parts)
            with contextlib.suppress(Exception, SystemExit):  # a failure shows in its own row
                self.outcome.verdict = audit.of_model(summary, whole)
                if changed and self.outcome.verdict != "unrepeatable":
                    self.outcome.culprit = audit.stateful_method(whole, self.load)

    def _hear(self, message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        self.heard.append(f"{category.__name__}: {message}")


def _failure(error: BaseException, prefix: str = "") -> Cells:
    return {"error": prefix + message_of(error), "traceback": traceback_of(error)}


def _as_addition(cells: Cells, metrics: Sequence[str]) -> Cells:
    """Cells that add to a stored row. That row stands, so an error costs only these."""
    if "error" in cells:
        reasons = {"lost": cells["error"], "trace": cells.get("traceback")}
        cells = {f"{kind}:{name}": text for name in metrics for kind, text in reasons.items()}
    return cells | {"added": True} | {f"asked:{name}": True for name in metrics}


def _is_failure(row: Cells) -> bool:
    kinds = {name.partition(":")[0] for name in row}
    return "error" in kinds or ("lost" in kinds and kinds.isdisjoint(VALUES))
