"""Plots of which factors matter."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _simdoe.figures import GREY, axes, color, legend, literal, marker
from _simdoe.words import distinct

from ..core.drawing import effect_bars, key_above, method_order, named_rows, slant

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .sobol import Sensitivity


def plot_main_effect(effects: pd.DataFrame, factor: str, *, ax: Axes | None = None) -> Axes:
    """One factor's rows of `main_effects`: the means with intervals, over the middle half.

    The effects of several methods, stacked with a column `method`, get a line each.
    """
    rows = effects[(effects["factor"] == factor) & (effects["points"] > 0)]
    if rows.empty:
        raise ValueError(f"No effect of {factor!r}, only of {effects['factor'].unique().tolist()}.")
    ax = axes(ax)
    if "method" in rows:
        order = method_order(effects, effects["method"])
        lines = rows.groupby("method", sort=False)
        key_above(ax, {method: _means(ax, line, "", order[method]) for method, line in lines})
        _factor_axis(ax, rows.drop_duplicates("center"), "")
        return ax
    if rows["scale"].iloc[0] == "categorical":
        ax.bar(
            rows["center"], rows["q75"] - rows["q25"], 0.4, rows["q25"], color=color(0), alpha=0.15
        )
        ax.use_sticky_edges = False
    else:
        ax.fill_between(rows["center"], rows["q25"], rows["q75"], color=color(0), alpha=0.15, lw=0)
    _means(ax, rows, "", 0)
    _factor_axis(ax, rows, "")
    return ax


def plot_interaction(effects: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """`interaction_effects`: a line, with intervals, for each range of the second factor."""
    ax, rows = axes(ax), effects[effects["points"] > 0]
    lines = [line for _, line in rows.groupby("y_bin")]
    handles = [_means(ax, line, "x_", index) for index, line in enumerate(lines)]
    _factor_axis(ax, rows.drop_duplicates("x_bin"), "x_")
    labels, title = [line["y_label"].iloc[0] for line in lines], literal(rows["y_factor"].iloc[0])
    legend(ax, handles, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_anova(terms: pd.DataFrame, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """The `top` terms of `anova` by ω²; grey where Holm's p-value is 0.05 or more."""
    shown = terms[terms["order"] > 0]
    return effect_bars(ax, shown, "term", "omega2", "Share of the variance, ω²", top)


def plot_distance_correlation(correlations: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """`distance_correlation` by factor; grey where Holm's p-value is 0.05 or more."""
    title = "Distance correlation"
    return effect_bars(ax, correlations, "factor", "dcor", title, len(correlations))


def plot_sensitivity(result: Sensitivity, *, ax: Axes | None = None) -> Axes:
    """First-order and total Sobol indices, with their intervals."""
    indices = result.indices.sort_values("total", ascending=False)
    ax, handles = named_rows(ax, indices.index, height=0.45), []
    for series, column in enumerate(("first_order", "total")):
        at = np.arange(len(indices)) + 0.36 * (series - 0.5)
        handles.append(ax.barh(at, indices[column], 0.34, color=color(5 * series)))
        ax.hlines(at, indices[f"{column}_low"], indices[f"{column}_high"], color="black", lw=1)
    ax.set_xlabel(f"Sobol index of {literal(result.response)}")
    ax.set_xlim(left=0)
    key_above(ax, dict(zip(["first order", "total"], handles, strict=True)))
    return ax


def plot_surrogate_fit(result: Sensitivity, *, ax: Axes | None = None) -> Axes:
    """The points' means against the surrogate's held-out predictions, for up to 2,000 points."""
    ax, fit = axes(ax), result.fit.sample(min(len(result.fit), 2000), random_state=0)
    opacity = 0.8 if len(fit) < 200 else 0.3
    ax.plot(fit["predicted"], fit["observed"], ".", ms=4, color=color(0), alpha=opacity, mew=0)
    ax.axline((fit["predicted"].mean(),) * 2, slope=1, color=GREY, lw=1)
    ax.set(xlabel="held-out prediction", ylabel=literal(result.response))
    ax.text(0.04, 0.96, f"R² = {result.r2:.2f}", transform=ax.transAxes, va="top")
    return ax


def _means(ax: Axes, rows: pd.DataFrame, prefix: str, series: int) -> object:
    joined = "-" if prefix or rows["scale"].iloc[0] != "categorical" else ""
    at = rows[f"{prefix}center"]
    ax.vlines(at, rows["low"], rows["high"], color=color(series), lw=1)
    return ax.plot(at, rows["mean"], marker(series) + joined, ms=3.5, lw=1.3, color=color(series))[
        0
    ]


def _factor_axis(ax: Axes, rows: pd.DataFrame, prefix: str) -> None:
    """Label both axes, with a tick at each level where the factor has few."""
    first, centers = rows.iloc[0], rows[f"{prefix}center"]
    ax.set(xlabel=literal(first[f"{prefix}factor"]), ylabel=literal(first["response"]))
    labelled, logged = (first[f"{prefix}scale"] == kind for kind in ("categorical", "log"))
    if logged:
        ax.set_xscale("log")
        ax.minorticks_off()
    if labelled or (len(rows) <= 6 and first[f"{prefix}bin_low"] == first[f"{prefix}bin_high"]):
        labels = [literal(label) for label in rows[f"{prefix}label"]]
        ax.set_xticks(centers, labels, **slant(labels))
        ax.margins(x=0.15 if labelled else 0.05)
    elif logged:
        from matplotlib.ticker import LogLocator

        low, high = rows[f"{prefix}bin_low"].min(), rows[f"{prefix}bin_high"].max()
        steps = (1, 2, 5) if high < 50 * low else (1,)
        ticks = np.asarray(LogLocator(subs=steps, numticks=6).tick_values(low, high))
        ticks = ticks[(ticks > 0.9 * low) & (ticks < 1.1 * high)]
        ax.set_xticks(ticks, distinct(ticks))
    else:
        ax.locator_params(axis="x", nbins=4)
        if centers.abs().max() >= 10_000:  # five digits would touch in a narrow panel
            from matplotlib.ticker import EngFormatter

            ax.xaxis.set_major_formatter(EngFormatter(sep=""))
