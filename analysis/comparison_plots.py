"""Plots of pairwise differences, replicates needed, candidate ratios and robustness."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from _simdoe.figures import GREY, axes, color, legend, literal

from ._columns import require
from ._drawing import key_above, named_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .robustness import Robustness

_MOST_CANDIDATES = 15
_MOST_CONCLUSIONS = 30


def plot_pairwise(pairs: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The table of `pairwise`: each mean difference with its interval, and the median."""
    require(pairs, ["contrast", "mean", "low", "high", "median", "better"])
    ax = named_rows(ax, pairs["contrast"])
    ax.axvline(0, color=GREY, linewidth=0.8)
    rows, decided = np.arange(len(pairs)), pairs["better"].notna().to_numpy()
    ax.hlines(rows, pairs["low"], pairs["high"], color=color(0))
    handles: dict[object, object] = {}
    for label, chosen, fill in (
        ("mean, decided", decided, color(0)),
        ("mean, undecided", ~decided, "white"),
    ):
        if chosen.any():
            handles[label] = ax.plot(
                pairs["mean"][chosen], rows[chosen], "o", color=color(0), mfc=fill
            )[0]
    handles["median"] = ax.plot(pairs["median"], rows, "|", color=color(1), ms=12, mew=1.5)[0]
    ax.set_xlabel("Paired difference")
    key_above(ax, handles)
    return ax


def plot_replicates(needed: pd.DataFrame, mcse: float, *, ax: Axes | None = None) -> Axes:
    """The table of `replicates_needed`: the error that each number of replicates leaves."""
    require(needed, ["name", "kind", "sd", "replicates"])
    needed = needed[needed["sd"] > 0]
    if needed.empty:
        raise ValueError("Nothing varies in the pilot, so one replicate is enough.")
    ax = axes(ax, (6.5, 3.6))
    sizes = np.array([1, 3 * max(float(needed["replicates"].max()), 10)])
    lines = [
        ax.loglog(sizes, sd / np.sqrt(sizes), "-" if kind == "method" else "--", color=color(row))[
            0
        ]
        for row, (sd, kind) in enumerate(zip(needed["sd"], needed["kind"], strict=True))
    ]
    ax.axhline(mcse, color=GREY, linewidth=0.8)
    ax.set(xlabel="Replicates at each point", ylabel="Monte Carlo error")
    labels = [f"{name}: {size:,}" for name, size in needed[["name", "replicates"]].to_numpy()]
    legend(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return ax


def plot_ratio_candidates(
    candidates: pd.DataFrame, *, margin: float = 0.05, ax: Axes | None = None
) -> Axes:
    """The table of `discover_ratios`: what the ratio and the best power lose, best first."""
    require(candidates, ["ratio", "loss", "power_loss", "exponent"])
    shown = candidates.dropna(subset="loss").head(_MOST_CANDIDATES)
    if shown.empty:
        raise ValueError("No two factors both matter, so there is no ratio to show.")
    ax = named_rows(
        ax, (f"{name}  (k = {k:.2g})" for name, k in shown[["ratio", "exponent"]].to_numpy())
    )
    handles: dict[object, object] = {}
    for index, (label, loss) in enumerate({"a/b": "loss", "a/b^k": "power_loss"}.items()):
        rows = np.arange(len(shown)) + 0.3 * index - 0.15
        ax.hlines(rows, shown[f"{loss}_low"], shown[f"{loss}_high"], color=color(index))
        handles[label] = ax.plot(shown[loss], rows, "os"[index], color=color(index), ms=5)[0]
    handles["margin"] = ax.axvline(margin, color=GREY, linestyle="--", linewidth=0.8)
    ax.set_xlabel("Share of the pair's effect that is lost")
    key_above(ax, handles)
    return ax


def plot_robustness(result: Robustness, *, ax: Axes | None = None) -> Axes:
    """A grid of conclusions by scenarios: pale where one holds, a cross where it is fragile."""
    from .robustness import FIRM

    table = result.scenarios
    shown = result.conclusions.sort_values("fragile", ascending=False, kind="stable")
    shown = shown.head(_MOST_CONCLUSIONS).sort_index()
    scenarios = table["scenario"].unique()
    grid = table.pivot(index=["kind", "subject"], columns="scenario", values="agreement")
    grid = grid.reindex(pd.MultiIndex.from_frame(shown[["kind", "subject"]]), columns=scenarios)
    if ax is None:
        ax = axes(None, (min(4.8 + 0.28 * len(scenarios), 9), 2.0 + 0.3 * len(shown)))
    ax = named_rows(ax, shown["conclusion"], width=7.0)
    edges = np.arange(len(scenarios) + 1) - 0.5, np.arange(len(shown) + 1) - 0.5
    mesh = ax.pcolormesh(
        *edges, grid, cmap="Oranges_r", vmin=0, vmax=1, edgecolors="0.85", linewidth=0.5
    )
    rows, columns = np.nonzero(grid.to_numpy() < FIRM)
    ax.plot(columns, rows, "X", color="black", mec="white", mew=0.6, ms=7)
    labels = [literal(scenario) for scenario in scenarios]
    ax.set_xticks(range(len(labels)), labels, rotation=50, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0, labelsize="small")
    ax.spines[:].set_visible(False)
    ax.set_facecolor("0.85")  # where a scenario does not apply
    ax.figure.colorbar(mesh, ax=ax, label="Agreement (× = fragile)")
    return ax
