"""Plots of which method wins where."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _simdoe.figures import GREY, axes, color, literal
from _simdoe.words import distinct, number

from ..core.drawing import key_above, method_order, named_rows, slant
from .contest import UNDECIDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .recommendation import Recommendation

_PALE = "#E8E8E8"


def plot_winner_map(cells: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """`winner_map`: each cell in its winner's colour, deeper for a larger lead, or else hatched."""
    from matplotlib.patches import Patch, Rectangle

    ax, cells_run = axes(ax, (5.5, 4.4)), cells[cells["points"] > 0]
    winners = cells.loc[cells["winner"] != UNDECIDED, "winner"]
    styles: dict[Any, dict[str, Any]] = {
        name: {"facecolor": color(at)} for name, at in method_order(cells, winners).items()
    }
    styles[UNDECIDED] = {"facecolor": _PALE, "hatch": "///"}
    reach = cells["mean"][winners.index].abs().max()
    for cell in cells_run.itertuples():
        # No win fades to white, so that the faintest still shows whose it is.
        depth = 1.0 if cell.winner == UNDECIDED else 0.35 + 0.55 * abs(cell.mean) / reach
        corner = cell.x_bin, cell.y_bin
        ax.add_artist(
            Rectangle(corner, 1, 1, alpha=depth, edgecolor="white", **styles[cell.winner])
        )
        if cell.winner != UNDECIDED and cells["x_bin"].max() < 7:
            ax.text(
                cell.x_bin + 0.5,
                cell.y_bin + 0.5,
                number(cell.mean, 2),
                ha="center",
                va="center",
                size="small",
            )
    ax.set(xlim=(0, cells["x_bin"].max() + 1), ylim=(0, cells["y_bin"].max() + 1))
    for axis, prefix in ((ax.xaxis, "x_"), (ax.yaxis, "y_")):
        bins = cells.drop_duplicates(f"{prefix}bin")
        low, high = bins[f"{prefix}bin_low"].to_numpy(), bins[f"{prefix}bin_high"].to_numpy()
        if (low == high).all():
            ticks, labels = np.arange(len(bins)) + 0.5, bins[f"{prefix}label"].tolist()
        else:
            edges = np.arange(0, len(bins) + 1, 1 + (len(bins) > 6))
            ticks, labels = 1.0 * edges, distinct(np.append(low, high[-1])[edges], 2)
        slanted = slant(labels) if axis is ax.xaxis else {}
        axis.set_ticks(ticks, [literal(label) for label in labels], **slanted)
        axis.set_label_text(literal(bins[f"{prefix}factor"].iloc[0]))
    shown = set(cells_run["winner"])
    key_above(
        ax, {n: Patch(edgecolor="white", **style) for n, style in styles.items() if n in shown}
    )
    return ax


def plot_rules(rules: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each rule of `winner_rules`, with its held-out mean and interval."""
    ax = named_rows(ax, rules["rule"], height=0.6)
    if rules.empty:
        ax.text(0.5, 0.5, "No rule was confirmed.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    _intervals(
        ax, rules, "mean", rules["winner"].map(method_order(rules, rules["winner"])).map(color)
    )
    ax.set_xlabel(f"held-out mean of {literal(rules['response'].iloc[0])}")
    return ax


def plot_recommendation(advice: Recommendation, *, ax: Axes | None = None) -> Axes:
    """Each method's gap to the best; grey where it is not surely worse."""
    rows = advice.table
    ax = named_rows(ax, rows["method"], height=0.4)
    colors = rows["verdict"].map({"best": color(0), "worse": color(1), UNDECIDED: GREY})
    _intervals(ax, rows, "gap", colors)
    ax.set_xlabel(literal(f"{advice.metric}: worse than {advice.best} by"))
    if advice.outside:
        ax.set_title("The point is outside the design", fontsize="medium")
    return ax


def _intervals(ax: Axes, rows: pd.DataFrame, value: str, colors: pd.Series) -> None:
    ax.axvline(0, color=GREY, lw=0.8)
    ax.hlines(np.arange(len(rows)), rows["low"], rows["high"], colors=list(colors))
    ax.scatter(rows[value], np.arange(len(rows)), c=list(colors), zorder=3)
