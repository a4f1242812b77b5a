"""Means of metrics, and performance measures of estimators and tests, with their errors."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from _simdoe.names import names

from ..core.columns import Table, TooLittleDataError, numbers, rows_of, table_of
from ..core.groups import Floats, group_moments
from ..core.inference import check_level
from ..core.means import Means
from ..core.paired import dataset_codes
from ..core.units import Units
from .cells import MethodCells
from .outcomes import covers, outcomes

Measure = tuple[Means, Floats]  # with its limits


def metric_means(
    table: Table,
    metric: str,
    *,
    by: str | Iterable[str] = (),
    level: float = 0.95,
    null: float | None = None,
) -> pd.DataFrame:
    """Each method's mean of a metric and its Monte Carlo error, in the shape of `performance`.

    With `null`, each row also has the `pvalue` of the hypothesis that its mean is that.

    >>> table = pd.DataFrame({"method": "ols", "mse": [1.0, 2.0, 3.0]})
    >>> metric_means(table, "mse")[["method", "measure", "value", "mcse"]].round(3)
      method measure  value   mcse
    0    ols     mse    2.0  0.577
    """
    table = table_of(table)
    check_level(level)
    if np.isnan(values := numbers(table, metric)).all():
        raise TooLittleDataError(f"Column {metric!r} has no values.")
    cells = MethodCells(table, by)
    found = cells.summary(values)
    result = cells.table({metric: (found, found.interval(level))}, {})
    if null is not None:
        alike = pd.factorize(cells.keys["method"])[0]
        result["pvalue"] = found.among_many(alike, null).pvalue(null)
    return result


def performance(
    table: Table,
    estimate: str | None = None,
    *,
    by: str | Iterable[str] | None = None,
    reference: str | None = None,
    level: float = 0.95,
    **columns: Any,
) -> pd.DataFrame:
    """The measures of Morris, White and Crowther (2019) that the named columns allow.

    Parameters
    ----------
    estimate, truth, se, interval, pvalue, df, null
        As for `outcomes`. A study's own estimand needs only its name.
    by
        The columns to group by; by default each replicated point, or else the whole design.
    reference
        The method that `relative_precision` is the % gain over; by default the first.

    Returns
    -------
    A row for each group, method and `measure`, with its `value`, `mcse`, an interval (`low`,
    `high`), and how many rows it `count`s and has `dropped`. The share of rejections is `size`
    where the truth is the null, and `power` elsewhere.

    >>> table = pd.DataFrame({"method": "ols", "b": [0.9, 1.1, 1.3], "se": [0.1, 0.1, None]})
    >>> result = performance(table, "b", truth=1, se="se").set_index("measure")
    >>> result.loc[["bias", "model_se"], ["value", "mcse", "count"]].round(3)
              value   mcse  count
    measure...
    bias        0.1  0.115      3
    model_se    0.1  0.000      2
    """
    table = table_of(table)
    given = outcomes(table, estimate, level=level, **columns)
    fits = {name: column.to_numpy() for name, column in given.items()}
    if by is None:
        by = ["point"] if "point" in table and Units.of(table).replicated else []
    cells = MethodCells(table, by)
    found: dict[str, Measure] = {}
    rows: dict[str, Any] = {}

    def add(name: str, means: Means) -> None:
        found[name] = means, means.interval(level)

    with np.errstate(invalid="ignore", divide="ignore"):  # an empty or constant cell gives NaN
        if (errors := fits.get("error")) is not None:
            add("bias", cells.mean(errors))
            found["empirical_se"] = _root(cells, _variance(cells, errors), None, 0.5, level)
            add("mse", cells.mean(errors**2))
            if (base := _baseline(table, cells, names(by), errors, reference)) is not None:
                rows["relative_precision"], other = base
                both = 0 * (errors + other)
                pair = _variance(cells, other + both), _variance(cells, errors + both)
                found["relative_precision"] = _root(cells, *pair, 1, level)
            if "se" in fits:
                squares = fits["se"] ** 2 + 0 * errors
                found["model_se"] = _root(cells, squares, None, 0.5, level)
                spread = _variance(cells, errors + 0 * squares)
                found["model_se_error"] = _root(cells, squares, spread, 0.5, level)
        if "covers" in fits:
            add("coverage", cells.rate(fits["covers"]))
            if errors is not None:
                bias = found["bias"][0]
                pooled = (bias.points > 1)[cells.of_row] & cells.units.replicated
                own = errors - _deviations(cells, errors)
                centre = np.where(pooled, own, bias.value[cells.of_row])
                add(
                    "bias_eliminated_coverage",
                    cells.rate(covers(fits["low"], fits["high"], centre)),
                )
        if "rejects" in fits:
            null = fits.get("null_holds", np.zeros(len(table), dtype=bool))
            for name, where in {"size": null, "power": ~null}.items():
                if where.any():
                    rows[name] = where
                    add(name, cells.rate(np.where(where, fits["rejects"], np.nan)))
    result = cells.table(found, rows)
    if not result["count"].any():
        raise TooLittleDataError("Every row has a missing value in the columns named.")
    return result


def _deviations(cells: MethodCells, errors: Floats) -> Floats:
    """From the point's own bias, or the cell's without replicates; squared, they are unbiased."""
    group = cells.points if cells.units.replicated else cells.of_row
    counts, means, _ = group_moments(errors, group)
    return (errors - means[group]) * np.sqrt(counts / (counts - 1))[group]


def _variance(cells: MethodCells, errors: Floats) -> Floats:
    return _deviations(cells, errors) ** 2


def _root(
    cells: MethodCells, top: Floats, bottom: Floats | None, power: float, level: float
) -> Measure:
    """mean(top)^power; or the % by which (mean(top) / mean(bottom))^power exceeds 1.

    The error is from the influence values of its logarithm, on which the interval is made too.
    """
    value = cells.average(top)
    influence = top / value[cells.of_row]
    if bottom is None:
        influence[value[cells.of_row] == 0] = 0
    else:
        below = cells.average(bottom)
        value, influence = (
            np.where(below > 0, value / below, np.nan),
            influence - bottom / below[cells.of_row],
        )
    logs = cells.mean(power * influence)
    scale, shift = (1, 0) if bottom is None else (100, 100)
    value = scale * value**power
    limits = value * np.exp(logs.interval(level) - logs.value) - shift
    count = np.bincount(cells.of_row, ~np.isnan(top), cells.size).astype(np.intp)
    error = value * logs.error.round(14)  # proportional estimates leave only rounding
    return replace(logs, value=value - shift, error=error, count=count), limits


def _baseline(
    table: pd.DataFrame, cells: MethodCells, by: list[str], errors: Floats, reference: str | None
) -> tuple[Any, Floats] | None:
    """The other methods' rows, and the reference's error on each row's data set."""
    dataset = dataset_codes(table, by)
    if np.bincount(dataset * len(cells.methods) + cells.method).max() > 1:
        if reference is not None:
            raise ValueError("To pair the methods, a 'replicate' column must number the data sets.")
        return None
    if reference is not None:
        rows_of(table, reference)
    chosen = cells.method == (0 if reference is None else cells.methods.index(reference))
    baseline = np.full(dataset.max() + 1, np.nan)
    baseline[dataset[chosen]] = errors[chosen]
    return ~chosen, baseline[dataset]
