"""Plots of DISCO's effects."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ..core.drawing import effect_bars

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_energy_distances(pairs: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The largest distances from `energy_distances`, with the pairs that differ in colour."""
    labels = pairs["group_a"].astype(str) + " vs " + pairs["group_b"].astype(str)
    return effect_bars(ax, pairs.assign(pair=labels), "pair", "distance", "Energy distance")


def plot_disco_factors(terms: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The largest effects from `disco_factors`, with the significant ones in colour."""
    title = "Share of the dispersion that other factors leave"
    return effect_bars(ax, terms, "term", "effect", title)
