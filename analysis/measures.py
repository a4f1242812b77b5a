"""Performance measures of estimators and tests, each with its Monte Carlo error."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy import special

from ._cells import Cells
from ._columns import names, numbers
from ._means import Floats
from ._paired import Paired, codes, method_codes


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
    parts: list[pd.DataFrame] = []
    limits = None if interval is None else _given_limits(table, interval)
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty or constant cell gives NaN
        if estimate is not None and truth is not None:
            estimates, true = numbers(table, estimate), number_or_column(table, truth)
            errors = estimates - true
            spread = _Spread(cells, errors)
            parts += [
                cells.average("bias", errors),
                cells.rows("empirical_se", spread.sd, spread.sd * spread.relative_error, errors),
                cells.average("mse", errors**2),
                *_relative_precision(table, cells, errors, reference),
            ]
            if se is not None:
                claimed = standard_errors(table, se)
                parts += _model_se(cells, errors, claimed)
                if limits is None:
                    half = critical_values(table, df, level) * claimed
                    limits = estimates - half, estimates + half
            if limits is not None:
                centre = true + cells.mean(errors)[0][cells.of_row]
                parts.append(cells.proportion("coverage", _covers(limits, true)))
                parts.append(cells.proportion("bias_eliminated_coverage", _covers(limits, centre)))
        if pvalue is not None:
            parts.append(cells.proportion("power", _rejects(table, pvalue, level)))
        elif limits is not None:
            parts.append(cells.proportion("power", 1 - _covers(limits, null)))
    result = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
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
    return cells.average(metric, values)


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
    degrees = number_or_column(table, np.inf if df is None else df)
    _refuse(table, degrees <= 0, "df is not positive")
    distinct, inverse = np.unique(degrees, return_inverse=True)
    return special.stdtrit(distinct, (1 + level) / 2)[inverse]


def _refuse(table: pd.DataFrame, bad: np.ndarray, fault: str) -> None:
    if bad.any():
        raise ValueError(f"{fault} in row {table.index[bad.argmax()]}. Check the columns named.")


def _default_groups(table: pd.DataFrame) -> list[str]:
    method_codes(table)
    replicated = "point" in table and table.duplicated(["point", "method"]).any()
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
    """Each cell's SD of some errors, with each row's influence on the log of that SD."""

    def __init__(self, cells: Cells, errors: Floats) -> None:
        self.count = cells.moments(errors)[0]
        self.centred = errors - cells.mean(errors)[0][cells.of_row]
        variance = cells.mean(self.centred**2)[0]
        self.sd = np.sqrt(variance * self.count / (self.count - 1))
        self.influence = self.centred**2 / (2 * variance[cells.of_row])
        # The normal-theory formula is far too small for a mixture of design points.
        self.relative_error = np.where(
            cells.one_point, 1 / np.sqrt(2 * (self.count - 1)), cells.mean(self.influence)[1]
        )


def _model_se(cells: Cells, errors: Floats, claimed: Floats) -> Iterator[pd.DataFrame]:
    variance, error, _ = cells.mean(claimed**2)
    yield cells.rows("model_se", np.sqrt(variance), error / (2 * np.sqrt(variance)), claimed)

    errors, claimed = _where_both(errors, claimed)
    variance, error, _ = cells.mean(claimed**2)
    spread = _Spread(cells, errors)
    ratio = np.where(spread.sd > 0, np.sqrt(variance) / spread.sd, np.nan)
    relative_error = np.where(
        cells.one_point,
        np.hypot(error / (2 * variance), spread.relative_error),
        cells.mean(claimed**2 / (2 * variance[cells.of_row]) - spread.influence)[1],
    )
    yield cells.rows("model_se_error", 100 * (ratio - 1), 100 * ratio * relative_error, errors)


def _relative_precision(
    table: pd.DataFrame, cells: Cells, errors: Floats, reference: str | None
) -> Iterator[pd.DataFrame]:
    point = ["point"] if "point" in table else list(cells.keys.columns[:-1])
    identity = list(dict.fromkeys(name for name in (*point, "replicate") if name in table))
    if reference is None:
        if len(cells.methods) < 2 or table.duplicated([*identity, "method"]).any():
            return
    elif reference not in cells.methods:
        raise ValueError(f"There is no method {reference!r}. The methods are {cells.methods}.")
    base = 0 if reference is None else cells.methods.index(reference)
    dataset = codes(table, identity)
    long = pd.DataFrame({"point": dataset, "method": table["method"], "error": errors})
    errors, baseline = _where_both(errors, Paired.of(long, "error").values[dataset, base])
    own, other = _Spread(cells, errors), _Spread(cells, baseline)
    ratio = np.where(own.sd > 0, other.sd / own.sd, np.nan) ** 2
    covariance = cells.mean(own.centred * other.centred)[0] * own.count / (own.count - 1)
    unshared = np.maximum(1 - (covariance / (own.sd * other.sd)) ** 2, 0)
    relative_error = 2 * np.where(
        cells.one_point,
        np.sqrt(unshared / (own.count - 1)),
        cells.mean(other.influence - own.influence)[1],
    )
    rows = cells.rows("relative_precision", 100 * (ratio - 1), 100 * ratio * relative_error, errors)
    yield rows[rows["method"] != cells.methods[base]]


def _where_both(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    missing = np.isnan(first + second)
    return np.where(missing, np.nan, first), np.where(missing, np.nan, second)
