"""The report that chooses its sections from the results."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd

from analysis._columns import names, require

from ..reading.outside import RESERVED
from ..reading.tables import folded
from ..results import Results
from .formats import number
from .page import Report, page_path
from .sections.account import add_caveats, add_methods, design_of
from .sections.comparison import add_comparison
from .sections.draft import Draft, Subject, attempt
from .sections.influence import add_influence, add_main_effects
from .sections.performance import add_performance
from .sections.ratios import add_ratios
from .sections.regions import add_advice, add_regions
from .sections.stability import add_stability
from .sections.vectors import add_elements
from .tables import flat, is_vector

# Only names that leave no doubt. Not bias, coverage or power, which may have a target instead.
_HIGHER_IS_BETTER = {
    **dict.fromkeys(["mse", "rmse", "mae", "mspe", "relative_mse", "estimation_error"], False),
    **dict.fromkeys(["log_loss", "false_positives", "false_negatives", "fpr", "seconds"], False),
    **dict.fromkeys(["accuracy", "auc", "f1", "tpr", "sign_recovery"], True),
}
_IN_FULL = 3  # metrics; more would bury the findings
_TYPE: Any = {"font.size": 9}


def write_report(results: Results, path: str | os.PathLike[str], **options: Any) -> Path:
    """Analyse the results and write one offline HTML page; the options are `build_report`'s.

    The figures and tables are also saved beside the page, as `Report.write` describes.
    """
    path = page_path(path)
    return build_report(results, **options).write(path)


def build_report(
    results: Results,
    *,
    title: str = "Simulation study",
    metrics: str | Iterable[str] | None = None,
    factors: str | Iterable[str] | None = None,
    lower_is_better: bool | str | Iterable[str] = (),
    higher_is_better: bool | str | Iterable[str] = (),
    at: Mapping[str, Any] | None = None,
    estimate: str | None = None,
    truth: float | str | None = None,
    se: str | None = None,
    interval: tuple[str, str] | None = None,
    pvalue: str | None = None,
    df: float | str | None = None,
    rng: int | np.random.Generator | None = 0,
) -> Report:
    """The sections that fit the design, as a `Report` that can be added to before it is written.

    `metrics` and `factors` default to all; `"bias[3]"` is one element of a vector metric.
    `lower_is_better` and `higher_is_better` name metrics, or are True for all. Apart from a few
    plain names such as mse and auc, a metric in neither is only called lower or higher, never
    better. `at` is a point for which to recommend a method. `estimate`, `truth`, `se`,
    `interval`, `pvalue` and `df` go to `analysis.performance`.

    >>> from studies import read_results
    >>> wide = pd.DataFrame({"mse_ridge": [1.0, 2.0, 3.0], "mse_lasso": [1.5, 2.6, 3.4]})
    >>> print(build_report(read_results(wide, metrics="mse")).findings[0])  # doctest: +ELLIPSIS
    On mean mse (lower is better), ridge beats lasso by 0.5 (95% interval 0.252 to 0.748; ...
    """
    if not isinstance(results, Results):
        raise TypeError("A report needs Results. For a table of your own, call read_results first.")
    table = results.table
    if table.empty:
        raise ValueError("There are no results yet to report on.")
    given = {"estimate": estimate, "truth": truth, "se": se, "pvalue": pvalue, "df": df}
    columns: dict[str, Any] = {
        role: _spelt(table, [name])[0] if isinstance(name, str) else name
        for role, name in given.items()
        if name is not None
    }
    taken = list(columns.values())
    if interval is not None:
        columns["interval"] = _spelt(table, interval)
        taken += columns["interval"]
    if metrics is None:
        metrics = [name for name in results.metrics if name not in taken]
    table = _with_elements(table, names(metrics))
    metrics = _spelt(table, metrics)
    factors = _spelt(table, results.factors if factors is None else factors)
    if both := set(factors) & {*metrics, *RESERVED}:
        raise ValueError(f"{both.pop()!r} has another role, so it can't be a factor.")
    directions = _directions(table, metrics, lower_is_better, higher_is_better)
    varying = [name for name in factors if table[name].nunique() > 1]
    table = table.assign(**{name: _finite(table[name]) for name in varying})
    if at is not None:
        _check_point(at, factors, varying, directions)

    seed = int(np.random.default_rng(rng).integers(2**63))
    draft = Draft(Report(title, design_of(table, varying)), seed)
    with matplotlib.rc_context(_TYPE):
        if columns:
            add_performance(draft, table, varying, columns)
        for position, metric in enumerate(metrics):
            try:
                _add_metric(draft, table, metric, varying, directions[metric], at, position)
            except ValueError as reason:
                draft.report.finding(f"{metric} could not be analysed. {reason}")
    add_caveats(draft, results, varying)
    draft.report.provenance(results)
    add_methods(draft, results, varying)
    return draft.report


def _add_metric(
    draft: Draft,
    table: pd.DataFrame,
    metric: str,
    factors: list[str],
    higher_is_better: bool | None,
    at: Mapping[str, Any] | None,
    position: int,
) -> None:
    in_full, is_element = position < _IN_FULL, is_vector(table[metric])
    if is_element:
        element = add_elements(draft, table, metric, factors)
        if not (in_full and factors):
            return
        draft.report.sections[-1].text(
            f"Of these, {element} varies most over the design, and is analysed below; that choice "
            "flatters its factors' effects. To choose another, name it among the metrics."
        )
        table, metric = _with_elements(table, [element]), element
    subject = Subject(table, metric, factors, higher_is_better)
    if subject.extent[0] == subject.extent[1]:
        draft.report.finding(
            f"{metric} is {number(subject.extent[0])} in every row that has a value, so there is "
            "nothing to compare or explain."
        )
        return
    add_comparison(draft, subject)
    section = draft.report.sections[-1]
    if at is not None and higher_is_better is not None:
        add_advice(draft, subject, at)
    if not factors:
        section.note("No factor is named that varies, so nothing is said about factors or regions.")
    elif not in_full:
        with attempt(section, "Main effects"):
            add_main_effects(draft, section, subject, {})
        section.note(f"Only the first {_IN_FULL} metrics get every analysis. Name this one first.")
    else:
        terms = add_influence(draft, subject)
        if subject.contrasts:
            add_regions(draft, subject, terms)
        if len(factors) > 1:
            add_ratios(draft, subject)
    if in_full and (factors or subject.contrasts):
        add_stability(draft, subject)


def _spelt(table: pd.DataFrame, wanted: str | Iterable[str]) -> list[str]:
    """Names as the table spells them, where only the letter case differs."""
    present = {folded(name): name for name in reversed(table.columns)}
    present |= {name: name for name in table.columns}
    # read_results gives an outside metric called "error" a capital, to keep it from our column.
    present |= {name: name.title() for name in RESERVED if name.title() in table}
    found = [present.get(name) or present.get(folded(name), name) for name in names(wanted)]
    require(table, found)
    return list(dict.fromkeys(found))


def _with_elements(table: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    for name in metrics:
        vector = re.sub(r"\[[0-9]+\]$", "", name)
        if name not in table and vector in table:
            elements = flat(table[[vector]])
            require(elements, name)
            table = table.assign(**{name: elements[name].to_numpy()})
    return table


def _finite(values: pd.Series) -> pd.Series:
    """A factor with an infinite level, such as a t distribution's df, as labels in order."""
    if not values.isin([np.inf, -np.inf]).any():
        return values
    return values.astype("category").cat.rename_categories("{:.12g}".format)


def _directions(
    table: pd.DataFrame, metrics: list[str], lower: Any, higher: Any
) -> dict[str, bool | None]:
    """For each metric, whether higher is better, or None if that is not known."""
    if higher is False and not lower:  # as the analyses take it
        lower = True
    lower, higher = (
        metrics if said is True else _spelt(table, said or ()) for said in (lower, higher)
    )
    if both := [name for name in lower if name in higher]:
        raise ValueError(f"{both[0]!r} can't be better both when lower and when higher.")
    said = dict.fromkeys(lower, False) | dict.fromkeys(higher, True)
    directions = {name: said.get(name, _HIGHER_IS_BETTER.get(folded(name))) for name in metrics}
    for name in metrics:
        # scikit-learn's scores negate the errors, and a negative "mse" is such a score or a log.
        if name not in said and table[name].dtype.kind in "if" and (table[name] < 0).any():
            directions[name] = None
    return directions


def _check_point(
    at: Mapping[str, Any], factors: list[str], varying: list[str], directions: dict[str, Any]
) -> None:
    if not set(varying) <= set(at) <= set(factors):
        raise ValueError(f"The point needs a value for each of {varying}, and has {list(at)}.")
    if all(direction is None for direction in directions.values()):
        raise ValueError("To recommend a method, say whether lower or higher values are better.")
