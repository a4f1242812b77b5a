"""Figures for DISCO and for the ratio test."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _simdoe.figures import GREY, axes, color, literal

from ._columns import names, numbers
from ._drawing import effect_bars, key_above, named_rows
from .equivalence import setting_codes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VERDICTS = {
    "interchangeable": (color(0), "o"),
    "different": (color(1), "s"),
    "inconclusive": (GREY, "D"),
}


def plot_settings(
    table: pd.DataFrame,
    response: str,
    *,
    setting: str | Iterable[str],
    pvalue: float | None = None,
    reference_lines: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Boxplots of a response in each setting, under DISCO's `pvalue` if it is given.

    `reference_lines` adds the overall median and a dotted line at zero, as suits a contrast.
    """
    values = numbers(table, response)
    settings, labels = setting_codes(table, setting)
    ax = axes(ax)
    ax.boxplot(
        [values[(settings == k) & ~np.isnan(values)] for k in range(len(labels))],
        tick_labels=[literal(label.replace(", ", "\n")) for label in labels],
        widths=0.6,
        patch_artist=True,
        boxprops={"facecolor": color(5), "linewidth": 0.8},
        medianprops={"color": "black"},
        flierprops={"markersize": 2.5, "markeredgecolor": GREY},
    )
    if reference_lines:
        ax.axhline(np.nanmedian(values), color=color(1), linewidth=1.2)
        ax.axhline(0, color="black", linestyle=":", linewidth=1)
    if pvalue is not None:
        ax.margins(y=0.12)  # room for the text; fixed limits would clip panels that share the axis
        ax.text(0.98, 0.02, f"DISCO p = {pvalue:.3g}", transform=ax.transAxes, ha="right")
    ax.set(xlabel=literal(", ".join(map(str, names(setting)))), ylabel=literal(response))
    return ax


def plot_ratio_effects(tests: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each response's effect and bounds from `ratio_test`, against the margin."""
    ax = named_rows(ax, tests["response"], height=0.35)
    tests = tests.reset_index(drop=True)
    handles = {"margin": ax.axvline(tests["margin"][0], color="black", linestyle="--", lw=1)}
    for verdict, rows in tests.groupby("verdict"):
        shade, marker = _VERDICTS[verdict]
        ax.hlines(rows.index, rows["effect_low"], rows["effect_high"], color=shade, linewidth=2)
        (handles[verdict],) = ax.plot(
            rows["effect"], rows.index, marker, color=shade, clip_on=False, zorder=3
        )
    ax.set_xlim(0, 1.08 * max(tests["effect_high"].max(), 1.5 * tests["margin"][0]))
    ax.set_xlabel("Share of dispersion between settings")
    key_above(ax, handles, 4)
    return ax


def plot_energy_distances(pairs: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The largest distances from `energy_distances`, with the pairs that differ in colour."""
    labels = pairs["group_a"].astype(str) + " vs " + pairs["group_b"].astype(str)
    return effect_bars(ax, pairs.assign(pair=labels), "pair", "distance", "Energy distance")


def plot_disco_factors(terms: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The largest effects from `disco_factors`, with the significant ones in colour."""
    title = "Share of the dispersion that other factors leave"
    return effect_bars(ax, terms, "term", "effect", title)
