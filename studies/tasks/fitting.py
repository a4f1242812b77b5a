"""Estimators in scikit-learn's form: their seeds, their training set, and what they chose."""

import numbers
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .streams import Streams

_TUNING_ATTRIBUTES = ("alpha_", "l1_ratio_", "tau_", "gamma_", "C_", "at_grid_end_")


def is_estimator(method: Any) -> bool:
    return hasattr(method, "fit") and hasattr(method, "get_params")


def steps_of(fitted: Any) -> list[Any]:
    """A pipeline's estimators in order; anything else is its own only step."""
    if not hasattr(type(fitted), "named_steps"):
        return [fitted]
    steps = (step for _, step in fitted.steps if not isinstance(step, str | None))
    return [inner for step in steps for inner in steps_of(step)] or [fitted]


def unfitted(method: Any) -> Any:
    """An estimator without what it learnt by hand, which a run never uses; a function as it is."""
    if not is_estimator(method):
        return method
    from sklearn.base import clone

    return clone(method)


def seeded_clone(estimator: Any, streams: Streams) -> Any:
    """An unfitted copy, with every empty `random_state` filled from the data set's streams."""
    fresh, common = unfitted(estimator), streams.integer("random_state")
    parameters = fresh.get_params()
    for value in parameters.values():
        if hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = common  # splitters have no set_params
    seeds = {
        name: common if is_common else streams.integer(name)
        for name, is_common in unseeded(parameters).items()
    }
    return fresh.set_params(**seeds) if seeds else fresh


def unseeded(parameters: Mapping[str, Any]) -> dict[str, bool]:
    """Each empty `random_state`, and whether it takes the seed that all methods have in common.

    Those that draw folds do, unless their like has it already; if none does, the last one does.
    """
    empty = [
        name
        for name, value in parameters.items()
        if value is None and name.rpartition("__")[2] == "random_state"
    ]
    folding: dict[type, str] = {}
    for name in empty:
        owner = name.removesuffix("random_state")
        if f"{owner}cv" in parameters:
            folding.setdefault(type(parameters.get(owner.removesuffix("__"))), name)
    common = list(folding.values()) or empty[-1:]
    return {name: name in common for name in empty}


def training_set(data: Any) -> tuple[Any, Any]:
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


def tuning_of(fitted: Any) -> dict[str, Any]:
    """The cells for the tuning values that a method's result shows."""
    last = steps_of(fitted)[-1]
    searched = getattr(last, "best_params_", None)
    cells: dict[str, Any] = {}
    for name in _TUNING_ATTRIBUTES:
        value = getattr(last, name, None)
        if isinstance(value, np.ndarray) and len(np.unique(value)) == 1:  # one for each class
            value = value.flat[0]
        if isinstance(value, numbers.Real | np.bool_ | str):
            cells |= _choice(name, value)
    for name, value in searched.items() if isinstance(searched, Mapping) else ():
        cells |= {} if isinstance(value, np.ndarray) else _choice(f"{name}_", value)
    return cells


def without_addresses(text: str) -> str:
    """Printed objects without their memory addresses, which differ in every process."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _choice(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, numbers.Real | np.bool_):
        return {f"tuning:{name}": float(value)}
    return {f"choice:{name}": without_addresses(str(value))}
