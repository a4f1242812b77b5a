"""What a study's results mean: which way a metric is better, and what is being estimated."""

import functools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pandas as pd

from _simdoe.description import Better
from _simdoe.formulas import Formula
from _simdoe.names import unused_name


@dataclass(frozen=True)
class Metric:
    """A metric, and which of its values are better.

    Parameters
    ----------
    function
        `function(fitted, data)`. Without it, this describes a number that the methods return.
    better
        "lower", "higher", or a target such as 1.0 for a calibration slope.

    Examples
    --------
    >>> Metric(better=1).better
    1
    """

    function: Callable[..., Any] | None = None
    _: KW_ONLY
    better: Better | None = None

    def __post_init__(self) -> None:
        if self.better not in (None, "lower", "higher") and not _is_number(self.better):
            raise ValueError(f"better must be 'lower', 'higher' or a number, not {self.better!r}.")
        if self.function is not None and not callable(self.function):
            raise TypeError(
                f"A Metric's first argument is its function, not {self.function!r}. For a number "
                "that the methods return, write Metric(better=...)."
            )


@dataclass(frozen=True)
class Estimand:
    """A quantity that the methods estimate or test, and the columns in which they do so.

    Parameters
    ----------
    estimate
        The name under which the methods return their estimate; None for a test alone.
    truth
        A number, a column, or a function whose arguments are named after the design's columns.
    se, df
        The column of standard errors, and a number or column for a t interval around them.
    interval
        The columns of the lower and the upper limit, which take precedence over `se`.
    pvalue
        The column of p-values. Without it, a test rejects where the interval excludes `null`.
    null
        The value under the null hypothesis; 0 if there is a `pvalue`. Where the truth equals it,
        the share of rejections is the size, and elsewhere the power.
    level
        The level that the intervals claim; tests are at 1 − `level`.

    Examples
    --------
    >>> Estimand("b", truth=lambda delta: delta, se="b_se", null=0).se
    'b_se'
    """

    estimate: str | None = None
    truth: float | str | Callable[..., float] | None = None
    _: KW_ONLY
    se: str | None = None
    df: float | str | None = None
    interval: tuple[str, str] | None = None
    pvalue: str | None = None
    null: float | None = None
    level: float = 0.95

    def __post_init__(self) -> None:
        if self.estimate is not None and self.truth is None:
            raise ValueError(f"The estimate {self.estimate!r} needs a truth to be judged against.")
        if self.estimate is None and (self.se or not (self.pvalue or self.interval)):
            raise ValueError("Name an estimate and its truth, or, for a test alone, a pvalue.")
        limits = ("", "") if self.interval is None else self.interval
        if isinstance(limits, str) or len(limits) != 2:
            raise ValueError("interval names two columns: the lower limit and the upper.")
        for name in (self.estimate, self.se, self.pvalue, *limits):
            if not isinstance(name, str | None):
                raise TypeError(f"An Estimand takes the names of columns, not {name!r}.")
        if not (
            isinstance(self.truth, str | None) or callable(self.truth) or _is_number(self.truth)
        ):
            raise ValueError(f"truth is a number, a column or a function, not {self.truth!r}.")
        if self.null is not None and not _is_number(self.null):
            raise ValueError(f"null must be a number, not {self.null!r}.")
        if not (isinstance(self.df, str | None) or self.df > 0):
            raise ValueError(f"df must be a positive number or a column, not {self.df!r}.")
        if not 0 < self.level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {self.level!r}.")


def directions(metrics: Mapping[str, Any]) -> dict[str, Better]:
    """Which way each metric is better, where its `Metric` or its function says so."""
    found: dict[str, Better] = {}
    for name, metric in metrics.items():
        function = metric.function if isinstance(metric, Metric) else metric
        while isinstance(function, functools.partial):
            function = function.func
        for better in (getattr(function, "better", None), getattr(metric, "better", None)):
            if better is not None:
                found[name] = better if isinstance(better, str) else float(better)
    return found


def functions(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """The metrics that have to be computed."""
    each = {name: m.function if isinstance(m, Metric) else m for name, m in metrics.items()}
    return {name: f for name, f in each.items() if f is not None or metrics[name] is None}


def resolved(
    estimands: Mapping[str, Estimand], points: pd.DataFrame, taken: Iterable[str] = ()
) -> tuple[dict[str, dict[str, Any]], pd.DataFrame]:
    """The estimands as plain arguments, and a column for each truth that is a function."""
    if not isinstance(estimands, Mapping) or not all(
        isinstance(name, str) and isinstance(each, Estimand) for name, each in estimands.items()
    ):
        raise TypeError("estimands must be a dict: {'name': Estimand(...)}.")
    arguments, truths = {}, pd.DataFrame(index=points.index)
    for name, estimand in estimands.items():
        given = {key: value for key, value in vars(estimand).items() if value is not None}
        if callable(estimand.truth):
            title = f"The truth of {name!r}"
            values = Formula(estimand.truth, points.columns, title).over(points)
            if odd := [value for value in values if not _is_number(value)]:
                raise ValueError(
                    f"{title} must be one finite number at each point, not {odd[0]!r}."
                )
            given["truth"] = unused_name(f"{name}_truth", [*points, *taken])
            truths[given["truth"]] = pd.Series(values, index=points.index, dtype=float)
        given = {key: float(v) if isinstance(v, numbers.Real) else v for key, v in given.items()}
        given |= {"interval": list(estimand.interval)} if estimand.interval else {}
        arguments[name] = {"null": 0.0 if estimand.pvalue else None} | given
    return arguments, truths


def columns_of(estimands: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """The columns that serve some resolved estimands."""
    values = [value for given in estimands.values() for value in given.values()]
    flat = [part for value in values for part in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(part for part in flat if isinstance(part, str)))


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
