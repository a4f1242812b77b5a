"""Simulate one data set, apply one method to it, and measure the outcome."""

import inspect
import numbers
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .streams import Streams

_TUNING_ATTRIBUTES = ("alpha_", "l1_ratio_", "tau_", "gamma_", "at_grid_end_")


@dataclass(frozen=True)
class Parts:
    """The code of a study: all that a worker needs besides the points."""

    simulate: Callable[..., Any]
    methods: dict[str, Any]
    metrics: dict[str, Callable[..., Any]]
    seed: int
    taken_names: frozenset[str]

    def dataset(self, arguments: Mapping[str, Any], streams: Streams) -> Any:
        streams.seed_globals("data")
        return self.simulate(streams.generator("data"), **arguments)

    def fit(self, name: str, data: Any, streams: Streams) -> Any:
        """The fitted estimator, or whatever the callable returns."""
        method = self.methods[name]
        streams.seed_globals("method")
        if is_estimator(method):
            estimator = _seeded_clone(method, streams.integer("random_state"))
            estimator.fit(*_training_set(data))
            return estimator
        if name in self._take_rng:
            return method(data, rng=streams.generator(f"method {name}"))
        return method(data)

    def measure(self, fitted: Any, data: Any) -> dict[str, Any]:
        """The cells of one row, each under its stored name, `kind:name`."""
        if isinstance(fitted, Mapping):
            values = dict(fitted)
        else:
            values = {} if self.metrics else {"value": fitted}
        for name, metric in self.metrics.items():
            if name not in values:
                values[name] = metric(fitted, data)
        cells = _tuning(fitted) if is_estimator(fitted) else {}
        for name, value in values.items():
            if name in self.taken_names:
                raise ValueError(f"The result {name!r} has the name of another column. Rename it.")
            if value is not None:
                kind, cell = _cell(name, value)
                cells[f"{kind}:{name}"] = cell
        return cells

    @cached_property
    def leave_data_alone(self) -> frozenset[str]:
        """Methods that need no copy of the data, since neither they nor the metrics edit it."""
        if all(map(_reads_only, self.metrics.values())):
            return frozenset(name for name, method in self.methods.items() if _reads_only(method))
        return frozenset()

    @cached_property
    def _take_rng(self) -> frozenset[str]:
        return frozenset(name for name, method in self.methods.items() if takes_rng(method))


def is_estimator(method: Any) -> bool:
    return hasattr(method, "fit") and hasattr(method, "get_params")


def signature(function: Any) -> inspect.Signature | None:
    """None for what has no signature, such as some built-in functions."""
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def takes_rng(method: Any) -> bool:
    found = signature(method)
    return found is not None and "rng" in found.parameters


def without_addresses(text: str) -> str:
    """Printed objects without their memory addresses, which differ in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _reads_only(part: Any) -> bool:
    """Whether its own module or package says so. A subclass made elsewhere inherits no promise."""
    module = str(getattr(part, "__module__", ""))
    homes = (sys.modules.get(name) for name in (module, module.partition(".")[0]))
    return any(getattr(home, "READS_DATA_ONLY", None) is True for home in homes)


def _seeded_clone(estimator: Any, seed: int) -> Any:
    from sklearn.base import clone

    fresh = clone(estimator)
    for name, value in fresh.get_params().items():
        if value is None and name.rpartition("__")[2] == "random_state":
            fresh.set_params(**{name: seed})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = seed  # splitters have no set_params
    return fresh


def _training_set(data: Any) -> tuple[Any, Any]:
    if hasattr(data, "X") and hasattr(data, "y"):
        return data.X, data.y
    if isinstance(data, Mapping) and "X" in data and "y" in data:
        return data["X"], data["y"]
    if isinstance(data, tuple) and len(data) == 2:
        return data
    raise TypeError(
        f"An estimator is fitted on data.X and data.y, but simulate returned {type(data).__name__}."
        " Return an object or a dict with X and y, or the pair (X, y)."
    )


def _tuning(fitted: Any) -> dict[str, Any]:
    if hasattr(fitted, "steps"):
        return _tuning(fitted.steps[-1][1])
    chosen = {name: getattr(fitted, name) for name in _TUNING_ATTRIBUTES if hasattr(fitted, name)}
    chosen |= {f"{name}_": value for name, value in getattr(fitted, "best_params_", {}).items()}
    cells: dict[str, Any] = {}
    for name, value in chosen.items():
        if isinstance(value, numbers.Real | np.bool_):
            cells[f"tuning:{name}"] = float(value)
        elif not isinstance(value, np.ndarray):
            cells[f"choice:{name}"] = without_addresses(str(value))
    return cells


def _cell(name: str, value: Any) -> tuple[str, Any]:
    if isinstance(value, float) and value == value:
        return "number", value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.ndim > 1:
        raise TypeError(
            f"{name!r} must be a number or a 1-D array of numbers, not {type(value).__name__}. "
            "Return a dict of those from the method, or give the study a metric that does."
        )
    if np.isnan(array).any() or np.ma.is_masked(value):
        raise ValueError(f"{name!r} is NaN. If it is merely undefined here, return None.")
    return ("vector", array.astype(float)) if array.ndim else ("number", float(array))
