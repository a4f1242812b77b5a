"""Checks of the estimators' arguments, each with an error that names the mend."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from _simdoe.limits import check_limit, length

from ._solver.data import Array

_POSITIVE = ("above 0", lambda x: x > 0)
_NOT_NEGATIVE = ("at least 0", lambda x: x >= 0)
_RANGES: dict[str, tuple[str, Callable[[Array], Any]]] = {
    "alpha": _NOT_NEGATIVE,
    "alphas": _POSITIVE,
    "eps": ("above 0 and below 1", lambda x: (x > 0) & (x < 1)),
    "gamma": _NOT_NEGATIVE,
    "l1_ratio": ("from 0 to 1", lambda x: (x >= 0) & (x <= 1)),
    "tau": ("above 0 and below 1", lambda x: (x > 0) & (x < 1)),
    "tol": _POSITIVE,
}
MOST_VALUES = 200_000_000  # in an array with a value for each feature of each fit
_MOST = {"alphas": 100_000, "max_iter": 10**9}
_MOST_SHAPES = 1000


def size(name: str, given: Any) -> None:
    """Refuse a count or a list that is too large, before anything is made of it."""
    check_limit(
        f"The length of {name}", length(given), _MOST.get(name, _MOST_SHAPES), "Give fewer."
    )
    if name in _MOST:
        check_limit(name, given, _MOST[name], "Lower it.")


def numbers(name: str, given: Any) -> Array:
    """The argument `name` as a non-empty vector of finite numbers in its range."""
    size(name, given)
    wanted, holds = _RANGES[name]
    values = np.atleast_1d(given)
    numeric = values.dtype.kind in "iuf" and values.ndim == 1 and values.size
    if not (numeric and np.all(np.isfinite(values) & holds(values))):
        raise ValueError(f"{name} must be finite and {wanted}, but it is {given!r}.")
    return values.astype(float)


def number(name: str, given: Any) -> float:
    size(name, given)
    if np.ndim(given):
        raise ValueError(f"{name} must be one number here, but it is {given!r}.")
    return float(numbers(name, given)[0])


def count(name: str, given: Any, least: int = 1) -> int:
    size(name, given)
    if not isinstance(given, Integral) or int(given) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, but it is {given!r}.")
    return int(given)


def choice(name: str, given: Any, *options: Any) -> Any:
    if np.ndim(given) or given not in options:
        raise ValueError(f"{name} must be {' or '.join(map(repr, options))}, but it is {given!r}.")
    return given


def flag(name: str, given: Any) -> bool:
    return bool(choice(name, given, True, False))


def penalty_factor(given: Any, features: int) -> Array:
    if given is None:
        return np.ones(features)
    factor = np.asarray(given, dtype=float)
    if factor.shape != (features,):
        raise ValueError(
            f"penalty_factor needs one value for each of the {features} features, "
            f"but its shape is {factor.shape}."
        )
    if not np.all(factor >= 0):
        raise ValueError(
            "penalty_factor must hold no negative value or NaN: "
            "0 leaves a feature unpenalised, and inf leaves it out."
        )
    return factor


def row_values(name: str, given: Any, rows: int) -> Array:
    values = np.asarray(given)
    if values.shape != (rows,):
        raise ValueError(
            f"{name} needs one value for each of the {rows} rows, but its shape is {values.shape}."
        )
    values = values.astype(float)
    if not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values))
        raise ValueError(f"{name} must be finite, but it is {values[row]} in row {row}.")
    return values


def row_weights(name: str, given: Any, rows: int) -> Array:
    if given is None:
        return np.ones(rows)
    weights = row_values(name, np.full(rows, given) if np.isscalar(given) else given, rows)
    if weights.min() < 0 or not weights.any():
        raise ValueError(f"{name} must hold no negative weight, and at least one non-zero weight.")
    return weights
