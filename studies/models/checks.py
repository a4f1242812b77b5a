"""Checks on a model's arguments, which a study runs on every point before it simulates."""

import functools
import inspect
import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from _simdoe.limits import check_limit, length

MAX_FEATURES = 10_000_000
MAX_VALUES = 1_000_000_000  # in one data set: 8 GB

Model = TypeVar("Model", bound=Callable[..., Any])


class Rows(NamedTuple):
    training: int
    test: int
    validation: int  # 0 for none


def checked_by(check: Callable[..., object]) -> Callable[[Model], Model]:
    """Give a model a `check(**point)`, which hands `check` the point with defaults filled in."""

    def attach(model: Model) -> Model:
        parameters = inspect.signature(model).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        model.check = functools.partial(check, **defaults)  # type: ignore[attr-defined]
        return model

    return attach


def count(name: str, value: Any, least: int, most: int = MAX_VALUES) -> int:
    """A whole number; 100.0 passes, since a design may have come from a file."""
    check_limit(name, value, most, "Lower it.")
    if not (isinstance(value, Real) and float(value).is_integer() and not value < least):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(float(value))


def number(name: str, value: Any, low: float, high: float = math.inf, ends: str = "()") -> float:
    """A number in an interval, whose brackets `ends` say which ends belong to it."""
    if isinstance(value, Real) and (
        low < float(value) < high
        or (value == low and ends[0] == "[")
        or (value == high and ends[1] == "]")
    ):
        return float(value)
    raise ValueError(f"{name} must lie in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}.")


def row_counts(n: Any, n_test: Any, n_val: Any, p: int) -> Rows:
    """The sizes of the three sets. By default the test set is as large as the training set."""
    training = count("n", n, 2)
    test = count("n_test", n if n_test is None else n_test, 2)
    validation = 0 if n_val is None or n_val == 0 else count("n_val", n_val, 2)
    what = "(n + n_test + n_val) × p" if validation else "(n + n_test) × p"
    check_limit(what, (training + test + validation) * p, MAX_VALUES, "Use fewer rows or features.")
    return Rows(training, test, validation)


def check_lengths(**lists: Any) -> None:
    """Refuse a list with more values than there can be features, before it is read."""
    for name, values in lists.items():
        check_limit(f"The length of {name}", length(values), MAX_FEATURES, "Give fewer.")
