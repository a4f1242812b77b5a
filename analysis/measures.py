"""Performance measures of estimators and tests, each with its Monte Carlo error."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ._cells import Cells, Estimates
from ._columns import names, numbers, require
from ._groups import codes
from ._means import Floats, critical


def performance(
    table: pd.DataFrame,
    estimate: str | None = None,
    *,
    truth: float | str | None = None,
    se: str | None = None,
    interval: tuple[str, str] | None = None,
    pvalue: str | None = None,
    df: float | str | None = None,
    null: float = 0.0,
    by: str | Iterable[str] | None = None,
    reference: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The measures of Morris, White and Crowther (2019) that the named columns allow.

    - `estimate` and `truth` (a number or a column): `bias`, `empirical_se`, `mse`, and
      `relative_precision`, the % gain over `reference` (the first method by default).
    - `se`: `model_se`, and `model_se_error`, its % excess over the empirical SE.
    - `interval`, or else `se` with a normal or t(`df`) quantile: `coverage` and
      `bias_eliminated_coverage`.
    - `pvalue`, or else an interval that excludes `null`: `power`.

    There is a row for each group, method and measure, with its `value`, `mcse`, an interval
    (`low`, `high`), and the `count` of rows used. The groups are the values of the `by` columns;
    by default each design point if points are replicated, and else the whole design.

    >>> table = pd.DataFrame({"method": "ols", "b": [0.9, 1.1, 1.3], "se": [0.1, 0.1, None]})
    >>> result = performance(table, "b", truth=1, se="se").set_index("measure")
    >>> result.loc[["bias", "model_se"], ["value", "mcse", "count"]].round(3)
              value   mcse  count
    measure...
    bias        0.1  0.115      3
    model_se    0.1  0.000      2
    """
    if (estimate is None) != (truth is None):
        raise ValueError("Give estimate and truth together; truth is a number or a column.")
    if estimate is None and (se is not None or (pvalue is None and interval is None)):
        raise ValueError("Name an estimate and its truth, or, for power alone, a pvalue column.")
    cells = Cells(table, _default_groups(table) if by is None else by, level)
    found: dict[str, Estimates] = {}
    limits = None if interval is None else _given_limits(table, interval)
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty or constant cell gives NaN
        if estimate is not None and truth is not None:
            estimates, true = numbers(table, estimate), number_or_column(table, truth)
            errors = estimates - true
            spread = _Spread(cells, errors)
            found["bias"] = spread.mean
            found["empirical_se"] = replace(
                spread.mean, value=spread.sd, error=spread.sd * spread.relative_error()
            )
            found["mse"] = cells.mean(errors**2)
            if (baseline := _baseline(table, cells, errors, reference)) is not None:
                found["relative_precision"] = _relative_precision(spread, baseline)
            if se is not None:
                claimed = standard_errors(table, se)
                found |= _model_se(spread, claimed)
                if limits is None:
                    half = critical_values(table, df, level) * claimed
                    limits = estimates - half, estimates + half
            if limits is not None:
                centre = true + spread.mean.value[cells.of_row]
                found["coverage"] = cells.proportion(_covers(limits, true))
                found["bias_eliminated_coverage"] = cells.proportion(_covers(limits, centre))
        if pvalue is not None:
            found["power"] = cells.proportion(_rejects(table, pvalue, level))
        elif limits is not None:
            found["power"] = cells.proportion(1 - _covers(limits, null))
    result = cells.table(found)
    own = result["method"] == (cells.methods[0] if reference is None else reference)
    result = result[~(own & (result["measure"] == "relative_precision"))].reset_index(drop=True)
    if not result["count"].any():
        raise ValueError("Every row has a missing value in the columns named.")
    return result


def metric_means(
    table: pd.DataFrame, metric: str, *, by: str | Iterable[str] = (), level: float = 0.95
) -> pd.DataFrame:
    """Each method's mean of a metric and its Monte Carlo error, in the shape of `performance`.

    >>> table = pd.DataFrame({"method": "ols", "mse": [1.0, 2.0, 3.0]})
    >>> metric_means(table, "mse")[["method", "measure", "value", "mcse"]].round(3)
      method measure  value   mcse
    0    ols     mse    2.0  0.577
    """
    values = numbers(table, metric)
    cells = Cells(table, by, level)
    if np.isnan(values).all():
        raise ValueError(f"Column {metric!r} has no values.")
    return cells.table({metric: cells.mean(values)})


def number_or_column(table: pd.DataFrame, given: float | str) -> Floats:
    """A value for each row."""
    return numbers(table, given) if isinstance(given, str) else np.full(len(table), float(given))


def standard_errors(table: pd.DataFrame, column: str) -> Floats:
    """A column that may not be negative."""
    values = numbers(table, column)
    _refuse(table, values < 0, f"The standard error {column!r} is negative")
    return values


def critical_values(table: pd.DataFrame, df: float | str | None, level: float) -> Floats:
    """The multiple of its standard error that each row's interval reaches to either side."""
    degrees = (
        numbers(table, df) if isinstance(df, str) else np.array([np.inf if df is None else df])
    )
    _refuse(table, degrees <= 0, "df is not positive")
    return critical(level, degrees)


def _refuse(table: pd.DataFrame, bad: np.ndarray, fault: str) -> None:
    if bad.any():
        raise ValueError(f"{fault} in row {table.index[bad.argmax()]}. Check the columns named.")


def _default_groups(table: pd.DataFrame) -> list[str]:
    require(table, "method")
    replicated = "point" in table and codes(table, ["point", "method"]).max(initial=0) + 1 < len(
        table
    )
    return ["point"] if replicated else []


def _given_limits(table: pd.DataFrame, interval: tuple[str, str]) -> tuple[Floats, Floats]:
    if len(names(interval)) != 2:
        raise ValueError("interval names two columns: the lower limit and the upper.")
    low, high = (numbers(table, column) for column in interval)
    _refuse(table, low > high, f"{interval[0]!r} is above {interval[1]!r}")
    return low, high


def _covers(limits: tuple[Floats, Floats], target: Floats | float) -> Floats:
    low, high = limits
    return np.where(np.isnan(low + high + target), np.nan, (low <= target) & (target <= high))


def _rejects(table: pd.DataFrame, pvalue: str, level: float) -> Floats:
    pvalues = numbers(table, pvalue)
    _refuse(table, (pvalues < 0) | (pvalues > 1), f"The p-value {pvalue!r} is outside [0, 1]")
    # 1 − 0.9 falls just short of 0.1, which a permutation p-value can equal.
    return np.where(np.isnan(pvalues), np.nan, pvalues <= round(1 - level, 12))


class _Spread:
    """Each cell's mean and SD of some errors."""

    def __init__(self, cells: Cells, errors: Floats) -> None:
        self.cells, self.errors, self.mean = cells, errors, cells.mean(errors)
        self.centred = errors - self.mean.value[cells.of_row]
        self.variance = cells.mean(self.centred**2).value
        self.df = self.mean.count - 1
        self.sd = np.sqrt(self.variance * self.mean.count / self.df)

    def influence(self) -> Floats:
        """Of each row on the log of its cell's SD."""
        return self.centred**2 / (2 * self.variance[self.cells.of_row])

    def relative_error(self) -> Floats:
        return self.cells.error(1 / np.sqrt(2 * self.df), self.influence)

    def beside(self, other: Floats) -> "_Spread":
        """The same, on the rows where `other` has a value."""
        missing = np.isnan(other)
        return (
            _Spread(self.cells, np.where(missing, np.nan, self.errors)) if missing.any() else self
        )


def _model_se(spread: _Spread, claimed: Floats) -> dict[str, Estimates]:
    cells, spread = spread.cells, spread.beside(claimed)
    squares = np.where(np.isnan(spread.errors), np.nan, claimed**2)
    mean = cells.mean(squares)
    model, model_error = np.sqrt(mean.value), mean.error / (2 * mean.value)
    ratio = np.where(spread.sd > 0, 100 * model / spread.sd, np.nan)
    ratio_error = cells.error(
        np.sqrt(model_error**2 + 1 / (2 * spread.df)),
        lambda: squares / (2 * mean.value[cells.of_row]) - spread.influence(),
    )
    return {
        "model_se": replace(mean, value=model, error=model * model_error),
        "model_se_error": replace(mean, value=ratio - 100, error=ratio * ratio_error),
    }


def _baseline(
    table: pd.DataFrame, cells: Cells, errors: Floats, reference: str | None
) -> Floats | None:
    """The reference method's error on each row's data set, if the methods can be paired."""
    if reference is not None and reference not in cells.methods:
        raise ValueError(f"There is no method {reference!r}. The methods are {cells.methods}.")
    point = ["point"] if "point" in table else list(cells.keys.columns[:-1])
    dataset = codes(table, [name for name in (*point, "replicate") if name in table])
    if np.bincount(dataset * len(cells.methods) + cells.method).max() > 1:
        if reference is not None:
            raise ValueError("To pair the methods, a 'replicate' column must number the data sets.")
        return None
    chosen = cells.method == (0 if reference is None else cells.methods.index(reference))
    baseline = np.full(dataset.max() + 1, np.nan)
    baseline[dataset[chosen]] = errors[chosen]
    return baseline[dataset]


def _relative_precision(spread: _Spread, baseline: Floats) -> Estimates:
    cells, own = spread.cells, spread.beside(baseline)
    other = _Spread(cells, np.where(np.isnan(own.errors), np.nan, baseline))
    ratio = np.where(own.sd > 0, 100 * other.variance / own.variance, np.nan)
    shared = cells.mean(own.centred * other.centred).value ** 2 / (own.variance * other.variance)
    error = cells.error(
        np.sqrt(np.maximum(1 - shared, 0) / own.df), lambda: other.influence() - own.influence()
    )
    return replace(own.mean, value=ratio - 100, error=2 * ratio * error)
