"""Plots of which method wins where."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _simdoe.figures import GREY, axes, color, literal

from ._drawing import key_above, named_rows, slant
from ._points import number_labels
from ._sides import UNDECIDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .recommendation import Recommendation

_PALE = "#E8E8E8"


def plot_winner_map(cells: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """`winner_map`: decided cells in the winner's colour, by their mean; undecided ones hatched."""
    from matplotlib.collections import PatchCollection
    from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
    from matplotlib.patches import Patch, Rectangle

    ax = axes(ax, (5.5, 4.4))
    decided = cells.assign(shown=cells["mean"].where(cells["sign"] != 0))
    reach = decided["shown"].abs().max() if cells["sign"].any() else 1.0
    # Neither side fades to white, so that the faintest win still shows whose it is.
    stops = [(0, color(0)), (0.5, "#BFDCEC"), (0.5, "#F7D5BA"), (1, color(1))]
    mesh = ax.pcolormesh(
        decided.pivot(index="y_bin", columns="x_bin", values="shown").to_numpy(),
        cmap=LinearSegmentedColormap.from_list("winners", stops),
        norm=TwoSlopeNorm(0, -reach, reach),
    )
    hatching: dict[str, Any] = {
        "facecolor": _PALE,
        "edgecolor": "white",
        "hatch": "///",
        "linewidth": 0,
    }
    open_cells = cells[(cells["sign"] == 0) & (cells["points"] > 0)]
    squares = [Rectangle(corner, 1, 1) for corner in open_cells[["x_bin", "y_bin"]].to_numpy()]
    ax.add_collection(PatchCollection(squares, **hatching))
    for axis, prefix in ((ax.xaxis, "x_"), (ax.yaxis, "y_")):
        bins = cells.drop_duplicates(f"{prefix}bin")
        low, high = bins[f"{prefix}bin_low"].to_numpy(), bins[f"{prefix}bin_high"].to_numpy()
        if (low == high).all():
            ticks, labels = np.arange(len(bins)) + 0.5, bins[f"{prefix}label"].tolist()
        else:
            edges = np.arange(0, len(bins) + 1, 1 + (len(bins) > 6))
            ticks, labels = 1.0 * edges, number_labels(np.append(low, high[-1])[edges], 2)
        slanted = slant(labels) if axis is ax.xaxis else {}
        axis.set_ticks(ticks, [literal(label) for label in labels], **slanted)
        axis.set_label_text(literal(bins[f"{prefix}factor"].iloc[0]))
    if cells["sign"].any():
        ax.figure.colorbar(mesh, ax=ax, label=literal(cells["response"].iloc[0]))
    winners = cells[cells["sign"] != 0].groupby("sign")["winner"].first()
    handles = [Patch(color=color(sign > 0)) for sign in winners.index] + [Patch(**hatching)]
    labels = [f"{winner} wins" for winner in winners] + [UNDECIDED]
    key_above(ax, dict(zip(labels, handles, strict=True)))
    return ax


def plot_rules(rules: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each rule of `winner_rules`, with its held-out mean and interval."""
    ax = named_rows(ax, rules["rule"], height=0.6)
    if rules.empty:
        ax.text(0.5, 0.5, "No rule was confirmed.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    _intervals(ax, rules, "mean", np.where(rules["mean"] < 0, color(0), color(1)))
    ax.set_xlabel(f"held-out mean of {literal(rules['response'].iloc[0])}")
    return ax


def plot_recommendation(advice: Recommendation, *, ax: Axes | None = None) -> Axes:
    """Each method's gap to the best; grey where it is not surely worse."""
    rows = advice.table
    ax = named_rows(ax, rows["method"], height=0.4)
    colors = rows["verdict"].map({"best": color(0), "worse": color(1), UNDECIDED: GREY})
    _intervals(ax, rows, "gap", colors.to_numpy())
    ax.set_xlabel(literal(f"{advice.metric}: worse than {advice.best} by"))
    if advice.outside:
        ax.set_title("The point is outside the design", fontsize="medium")
    return ax


def _intervals(ax: Axes, rows: pd.DataFrame, value: str, colors: np.ndarray) -> None:
    ax.axvline(0, color=GREY, lw=0.8)
    ax.hlines(np.arange(len(rows)), rows["low"], rows["high"], colors=list(colors))
    ax.scatter(rows[value], np.arange(len(rows)), c=list(colors), zorder=3)
