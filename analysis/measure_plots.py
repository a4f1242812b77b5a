"""Plots of performance measures: intervals, nested loops and zip plots."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _simdoe.figures import GREY, axes, color, literal

from ._columns import names, numbers, require
from ._drawing import key_above, named_rows
from ._groups import codes, first_rows
from ._points import number_labels, scale_of
from .measures import critical_values, metric_means, number_or_column, performance, standard_errors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 40
_MOST_LEVELS = 12
_MOST_INTERVALS = 1000
_LABELS = {
    "bias": "Bias",
    "empirical_se": "Empirical SE",
    "relative_precision": "Gain in precision, %",
    "model_se": "Model SE",
    "model_se_error": "Error of the model SE, %",
    "coverage": "Coverage",
    "bias_eliminated_coverage": "Bias-eliminated coverage",
    "power": "Power",
}


def _one_measure(measures: pd.DataFrame, measure: str) -> pd.DataFrame:
    require(measures, ["method", "measure", "value"])
    rows = measures[measures["measure"] == measure]
    if rows.empty:
        present = list(measures["measure"].unique())
        raise ValueError(f"There is no measure {measure!r}. The measures are {present}.")
    return rows


def _ideal(measure: str, level: float) -> float | None:
    if measure in ("coverage", "bias_eliminated_coverage"):
        return level
    return 0 if measure in ("bias", "relative_precision", "model_se_error") else None


def plot_performance(
    measures: pd.DataFrame, measure: str, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """One measure of `performance` or `metric_means`, with its Monte Carlo intervals.

    A line marks the ideal value, which for coverage is `level`.
    """
    rows = _one_measure(measures, measure)
    by = list(rows.columns[: rows.columns.get_loc("method")])
    group = codes(rows, by or ["method"])
    if group.max() >= _MOST_GROUPS:
        raise ValueError(
            f"{group.max() + 1} groups are too many to list. Use plot_nested_loop, or fewer "
            "columns in by."
        )
    keys = rows.iloc[first_rows(group)]
    labels = [
        ", ".join(
            f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in zip(by, key, strict=True)
        )
        for key in keys[by].itertuples(index=False)
    ]
    ax = named_rows(ax, labels if by else keys["method"])
    if (ideal := _ideal(measure, level)) is not None:
        ax.axvline(ideal, color=GREY, linewidth=0.8)
    methods = list(measures["method"].unique())
    handles: dict[object, object] = {}
    for index, method in enumerate(methods):
        chosen = (rows["method"] == method).to_numpy()
        if chosen.any():
            places = group[chosen] + bool(by) * 0.7 * ((index + 0.5) / len(methods) - 0.5)
            ax.hlines(places, rows["low"][chosen], rows["high"][chosen], color=color(index))
            marker = "os^Dv"[index % 5]
            (handles[method],) = ax.plot(
                rows["value"][chosen], places, marker, color=color(index), ms=4
            )
    if by:
        key_above(ax, handles, 4)
    ax.set_xlabel(literal(_LABELS.get(measure, measure)))
    return ax


def plot_nested_loop(
    table: pd.DataFrame,
    value: str,
    factors: str | Iterable[str],
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Every point of a factorial in one line for each method, the first factor changing slowest.

    `value` is a metric of a long table, or a measure of `performance(..., by=factors)`. The grey
    steps underneath show each factor's level.
    """
    factors = names(factors)
    require(table, factors)
    scales = [scale for name in factors if len((scale := scale_of(table[name])).levels) > 1]
    if not scales or max(len(scale.levels) for scale in scales) > _MOST_LEVELS:
        raise ValueError(
            f"A nested-loop plot needs a factorial design, with 2 to {_MOST_LEVELS} levels of "
            "each factor."
        )
    if "measure" in table and "mcse" in table:
        table = _one_measure(table, value)
        if table.duplicated([*factors, "method"]).any():
            raise ValueError("Name every column that the measures are grouped by as a factor.")
        means = table["value"]
    else:
        # Plain names, so that a factor may be called "value" or "count".
        plain = {f"factor {index}": table[name] for index, name in enumerate(factors)}
        require(table, "method")
        long = pd.DataFrame({**plain, "method": table["method"], "y": numbers(table, value)})
        table = metric_means(long, "y", by=plain)
        means, table = (
            table["value"],
            table[[*plain, "method"]].set_axis([*factors, "method"], axis=1),
        )
    known = table[factors].notna().all(axis=1)
    table, means = table[known], means[known].to_numpy()
    levels = np.column_stack([scale.codes(table[scale.name]) for scale in scales])
    loops, place = np.unique(levels, axis=0, return_inverse=True)
    edges = np.arange(len(loops) + 1)

    ax = axes(ax, (8.0, 3.2 + 0.4 * len(scales)))
    handles: dict[object, object] = {}
    for index, method in enumerate(table["method"].unique()):
        chosen, heights = (table["method"] == method).to_numpy(), np.full(len(loops), np.nan)
        heights[place[chosen]] = means[chosen]
        handles[method] = _steps(ax, edges, heights, color=color(index), linewidth=1.2)
    if (ideal := _ideal(value, level)) is not None:
        ax.axhline(ideal, color=GREY, linewidth=0.8)
    bottom, top = ax.get_ylim()
    ticks = [tick for tick in ax.get_yticks() if bottom <= tick <= top]
    band = 0.16 * (top - bottom)
    for index, scale in enumerate(scales):
        floor = bottom - band * (index + 1)
        heights = floor + 0.4 * band * loops[:, index] / (len(scale.levels) - 1)
        _steps(ax, edges, heights, color=GREY, linewidth=0.8)
        shown = map(str, scale.levels) if scale.categorical else number_labels(scale.levels)
        ax.text(0, floor + 0.5 * band, literal(f" {scale.name}: {', '.join(shown)}"), size="small")
    ax.set(yticks=ticks, xticks=[], xlim=(0, len(loops)), xlabel=f"{len(loops):,} design points")
    ax.set(
        ylim=(bottom - band * (len(scales) + 0.2), top), ylabel=literal(_LABELS.get(value, value))
    )
    key_above(ax, handles, 4)
    return ax


def _steps(ax: Axes, edges: np.ndarray, heights: np.ndarray, **style: Any) -> object:
    return ax.plot(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), **style)[0]


def plot_zip(
    table: pd.DataFrame,
    estimate: str,
    *,
    truth: float | str,
    se: str,
    method: str | None = None,
    df: float | str | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """One method's intervals around the truth, ranked by how nearly each misses it.

    With correct coverage, the colour changes at the dashed line. Past 1,000 intervals, evenly
    spaced ranks are drawn; the coverage printed is that of all.
    """
    require(table, "method")
    methods = list(table["method"].unique())
    if method not in methods and (method is not None or len(methods) != 1):
        raise ValueError(f"Choose one of the methods {methods} with method=.")
    table = table if method is None else table[table["method"] == method]
    measures = performance(table, estimate, truth=truth, se=se, df=df, by=(), level=level)
    coverage = measures.set_index("measure").loc["coverage"]
    if not coverage["count"]:
        raise ValueError(f"No row has both {estimate!r} and {se!r}.")
    errors = numbers(table, estimate) - number_or_column(table, truth)
    half = critical_values(table, df, level) * standard_errors(table, se)
    known = ~np.isnan(errors + half)
    errors, half = errors[known], half[known]
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(np.where(errors == 0, 0, np.abs(errors) / half))
    ranks = np.linspace(0, len(order) - 1, min(len(order), _MOST_INTERVALS)).round().astype(int)
    errors, half, centiles = (
        errors[order[ranks]],
        half[order[ranks]],
        100 * (ranks + 0.5) / len(order),
    )

    ax = axes(ax, (4.2, 4.4))
    covers = np.abs(errors) <= half
    width = np.clip(250 / len(ranks), 0.4, 2)
    handles: dict[object, object] = {}
    for index, (label, chosen) in enumerate({"covers": covers, "misses": ~covers}.items()):
        ends = (errors - half)[chosen], (errors + half)[chosen]
        ax.hlines(centiles[chosen], *ends, color=color(index), linewidth=width)
        (handles[label],) = ax.plot([], [], color=color(index))
    ax.axvline(0, color="black", linewidth=0.8)
    handles[f"{100 * level:g}%"] = ax.axhline(
        100 * level, color="black", linestyle="--", linewidth=0.8
    )
    ax.set(xlabel=literal(f"{estimate} − truth"), ylabel="Centile of |error| / SE", ylim=(0, 100))
    title = (
        f"{table['method'].iloc[0]}: covers {coverage['value']:.1%} (MCSE {coverage['mcse']:.1%})"
    )
    ax.set_title(literal(title), loc="left", size="medium", pad=18)
    key_above(ax, handles)
    return ax
