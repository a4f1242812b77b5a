"""Bias, precision, coverage and power, where the user names an estimate and its truth."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import analysis

from ..formats import listing, number
from ..page import Section
from .draft import ALPHA, Draft, attempt, datasets_of, is_grid, panels

_TABLES = {
    "accuracy": (("bias", "empirical_se", "mse"), "Bias, spread and mean squared error"),
    "precision": (
        ("relative_precision", "model_se", "model_se_error"),
        "Gain in precision over the first method (%), the claimed SE, and its excess over the "
        "empirical SE (%)",
    ),
    "inference": (
        ("coverage", "bias_eliminated_coverage", "power"),
        "Coverage of 95% intervals, and the share of rejections at the 5% level",
    ),
}
_PLOTTED = ("bias", "empirical_se", "coverage", "power")
_TARGETS = {"bias": 0.0, "relative_precision": 0.0, "coverage": 0.95, "power": None}
_DEPARTURES = {
    "bias": "Bias differs from zero",
    "relative_precision": "The % gain in precision over the first method differs from zero",
    "coverage": "Coverage differs from 95%",
}
_ZIPS = 6
_LOOP_SETTINGS = 200
_FEWEST_REPLICATES = 10


def add_performance(
    draft: Draft, table: pd.DataFrame, factors: list[str], columns: dict[str, Any]
) -> None:
    """`columns` holds the arguments of `analysis.performance` that the user gave."""
    datasets = datasets_of(table, factors)
    points = datasets["point"].nunique()
    by_point = points > 1 and len(datasets) >= _FEWEST_REPLICATES * points
    by = (factors or ["point"]) if by_point else []
    # The user named these columns, so a fault in them is an error and no mere note.
    measures = analysis.performance(table, by=by, **columns)
    section = draft.report.section("Performance measures")
    if "estimate" in columns:
        section.text(
            f"The estimate is {columns['estimate']}, its true value is {columns['truth']}, and the "
            f"first method is {table['method'].iloc[0]}."
        )
    draft.used(
        "Performance measures and Monte Carlo errors follow Morris, White and Crowther (2019)."
    )
    if points > 1 and not by_point:
        section.text("There are few replicates at each point, so the measures cover the design.")
    for measure, target in _TARGETS.items():
        rows = measures[measures["measure"] == measure].dropna(subset="value")
        if len(rows) and (measure != "power" or "estimate" not in columns or "pvalue" in columns):
            draft.report.finding(_verdict(rows, measure, target, bool(by), by_point or points == 1))
    for name, (wanted, caption) in _TABLES.items():
        parts = {
            column: rows[source]
            for measure in wanted
            if len(rows := measures[measures["measure"] == measure].set_index([*by, "method"]))
            for column, source in ((measure, "value"), (f"{measure}_mcse", "mcse"))
        }
        if parts:
            order = measures.set_index([*by, "method"]).index.unique()
            wide = pd.DataFrame(parts).reindex(order)
            section.table(f"performance-{name}", wide, f"{caption}, with Monte Carlo errors.")
    plotted = [name for name in _PLOTTED if (measures["measure"] == name).any()]
    with attempt(section, "Plots of the measures"):
        if not by:
            axes = panels(len(plotted), columns=2, height=1.2 + 0.3 * table["method"].nunique())
            for ax, measure in zip(axes, plotted, strict=True):
                analysis.plot_performance(measures, measure, ax=ax)
            section.figure("performance", axes[0], "The main measures, with 95% intervals.")
        elif is_grid(datasets, factors) and points <= _LOOP_SETTINGS:
            for measure in plotted:
                ax = analysis.plot_nested_loop(measures, measure, factors)
                caption = (
                    f"The measure {measure} at every point; the steps show the factors' levels."
                )
                section.figure(f"performance-{measure}", ax, caption)
    if "se" in columns:
        with attempt(section, "Zip plots"):
            _add_zips(section, table, columns)


def _add_zips(section: Section, table: pd.DataFrame, columns: dict[str, Any]) -> None:
    methods = table.dropna(subset=[columns["estimate"], columns["se"]])["method"].unique()[:_ZIPS]
    if not len(methods):
        raise ValueError("No row has both an estimate and a standard error.")
    given = {name: columns[name] for name in ("estimate", "truth", "se", "df") if name in columns}
    axes = panels(len(methods), height=3.4, sharex=True, sharey=True)
    for ax, method in zip(axes, methods, strict=True):
        analysis.plot_zip(table, method=method, ax=ax, **given)
    caption = "Each data set's 95% interval, ranked by how far it lies from the truth."
    section.figure("zip", axes[0], caption)


def _verdict(
    rows: pd.DataFrame, measure: str, target: float | None, several: bool, independent: bool
) -> str:
    def described(part: pd.DataFrame) -> str:
        if several:
            return f"{number(part['value'].min())} to {number(part['value'].max())}"
        return f"{number(part['value'].iloc[0])}, MCSE {number(part['mcse'].iloc[0], 2)}"

    groups = rows.groupby("method", sort=False)
    if target is None:
        parts = [f"{method} ({described(part)})" for method, part in groups]
        return f"The share of rejections at the 5% level is, by method: {listing(parts)}."
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.abs(rows["value"] - target) / rows["mcse"]
        if measure == "relative_precision":  # a ratio of variances is nearer normal as a log
            ratio = 1 + rows["value"] / 100
            scores = np.abs(np.log(ratio)) * ratio / (rows["mcse"] / 100)
    pvalues = 2 * special.stdtr(rows["count"] - 1, -scores)
    if measure == "coverage" and independent:  # a share near 1 is far from normal
        hits, tries = (rows["value"] * rows["count"]).round(), rows["count"]
        tails = stats.binom.cdf(hits, tries, target), stats.binom.sf(hits - 1, tries, target)
        pvalues = pd.Series(2 * np.minimum(*tails), index=rows.index)
    off = pvalues < ALPHA / len(rows)
    wrong: list[str] = []
    right: list[str] = []
    for method, part in groups:
        count = off[part.index].sum()
        where = f"at {count} of {len(part)} points; " if several and count else ""
        (wrong if count else right).append(f"{method} ({where}{described(part)})")
    goal = _DEPARTURES[measure]
    if not wrong:
        return f"{goal} by no more than Monte Carlo error for {listing(right)}."
    text = f"{goal} for {listing(wrong)}"
    return f"{text}, but not detectably for {listing(right)}." if right else f"{text}."
