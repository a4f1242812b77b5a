"""The map of a refinement: winners, boundary, band and points."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from _simdoe.figures import axes, color, legend, literal
from _simdoe.names import CHOSEN, require_known
from _simdoe.words import distinct, setting
from doe import Levels

from .space import Factor
from .verdicts import MOST_MISSING, UNDECIDED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .refinement import Refinement

_CELLS = 160
_MOST_DOTS = 3000
_BAND = "#CFCFCF"
_DOTS: dict[str, dict[str, Any]] = {
    "design": {"s": 7, "facecolors": "white", "edgecolors": "#444444", "linewidths": 0.4},
    "chosen": {"s": 3, "color": "#222222", "alpha": 0.55, "linewidths": 0},
}


def draw_map(
    found: Refinement,
    x: str | None,
    y: str | None,
    at: Mapping[str, Any],
    level: float,
    ax: Axes | None,
) -> Axes:
    factors = found._space.varying
    named = [name for name in (x, y) if name is not None]
    require_known([*named, *at], factors, "plot")
    if len({*named, *at}) < len(named) + len(at) or len(at) == len(factors):
        raise ValueError("x, y and at must name different factors, and leave one to draw.")
    spare = iter(name for name in _by_importance(found) if name not in (*named, *at))
    x = x or next(spare, None)
    y = y or next(spare, None)
    shown = [name for name in (x, y) if name is not None]
    held = _held(found, shown, at)
    grid = _grid(found, shown, held, _CELLS)
    cells = found.compare(grid, level=level)
    cells[~found._space.feasible(grid)] = np.nan
    ax = axes(ax, (6.2, 4.8))
    if len(shown) == 2:
        keys = _regions(found, cells, ax) | _dots(found, shown, held, ax)
    else:
        keys = _curve(found, cells, ax)
    for name, axis in zip(shown, (ax.xaxis, ax.yaxis), strict=False):
        ticks, labels = _ticks(factors[name])
        axis.set_ticks(ticks, [literal(label) for label in labels])
        axis.set_label_text(literal(name))
    ax.set_xlim(0, 1)
    if held := {name: value for name, value in held.items() if name in factors}:
        ax.set_title(literal(textwrap.fill(f"At {setting(held)}", 70)), fontsize="medium")
    placing = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14), "ncols": 3}
    legend(ax, keys.values(), keys, fontsize="small", **placing)
    return ax


def _by_importance(found: Refinement) -> list[str]:
    """The factors, by how much of the contrast's variance a shuffle of each one changes."""
    points = found._reference.sample(1000, random_state=0)
    mean = found.predict(points)
    changes = {
        name: np.var(found.predict(points.assign(**{name: np.roll(points[name], 1)})) - mean)
        for name in found._space.varying
    }
    return sorted(changes, key=lambda name: -changes[name])


def _held(found: Refinement, shown: list[str], at: Mapping[str, Any]) -> dict[str, Any]:
    """The middle of the other factors, or else a setting at which the winner does change."""
    others = {name: factor for name, factor in found._space.factors.items() if name not in shown}
    middle = {name: factor.from_unit([0.5]).iloc[0] for name, factor in others.items()} | dict(at)
    grid = _grid(found, shown, middle, 25)
    means = found.predict(grid)[found._space.feasible(grid)]
    wins = found._everywhere["winner"].eq(found.shares.index[found.shares.iloc[:2].argmin()])
    if len(means) and (means.min() < 0 < means.max() or not wins.any()):
        return middle
    points = found._reference[wins] if wins.any() else found._reference
    x = found._space.coordinates(points)
    typical = points.iloc[[np.abs(x - np.median(x, axis=0)).sum(axis=1).argmin()]]
    return {name: typical[name].iloc[0] for name in others} | dict(at)


def _centres(size: int) -> np.ndarray:
    return (np.arange(size) + 0.5) / size


def _grid(found: Refinement, shown: list[str], held: dict[str, Any], size: int) -> pd.DataFrame:
    units = np.meshgrid(*[_centres(size)] * len(shown))
    factors = found._space.factors
    columns = {n: factors[n].from_unit(unit.ravel()) for n, unit in zip(shown, units, strict=True)}
    return pd.DataFrame(columns | held)


def _regions(found: Refinement, cells: pd.DataFrame, ax: Axes) -> dict[str, Any]:
    from matplotlib.colors import to_rgba
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    pair = (found.contrast.first, found.contrast.second)
    fills = {name: to_rgba(color(found.results.methods.index(name)), 0.4) for name in pair}
    _, wins = found.contrast.words(found.results)
    fills[UNDECIDED] = to_rgba(_BAND)
    image = np.zeros((len(cells), 4))
    keys: dict[str, Any] = {}
    for name, fill in fills.items():
        if (won := (cells["winner"] == name).to_numpy()).any():
            image[won] = fill
            keys[f"{name} is {wins}" if name in pair else name] = Patch(color=fill)
    ax.imshow(image.reshape(_CELLS, _CELLS, 4), origin="lower", extent=(0, 1, 0, 1), aspect="auto")
    mean = cells["mean"].where(cells["missing"] <= MOST_MISSING)
    if mean.min() < 0 < mean.max():
        heights = mean.to_numpy().reshape(_CELLS, _CELLS)
        ax.contour(_centres(_CELLS), _centres(_CELLS), heights, [0], colors="black", linewidths=1.3)
        keys["boundary"] = Line2D([], [], color="black", linewidth=1.3)
    ax.set_ylim(0, 1)
    return keys


def _dots(found: Refinement, shown: list[str], held: dict[str, Any], ax: Axes) -> dict[str, Any]:
    points = found.results.table.drop_duplicates("point")
    points = points[~np.isnan(found._space.coordinates(points)).any(axis=1)]
    for name, value in held.items():
        if isinstance(found._space.factors[name], Levels):
            points = points[points[name] == value]
    rng = np.random.default_rng(0)
    points = points.iloc[rng.permutation(len(points))[:_MOST_DOTS]]
    places = []
    for name in shown:
        factor = found._space.factors[name]
        width = 0.8 / len(factor.values) if isinstance(factor, Levels) else 0
        places.append(factor.to_unit(points[name]) + width * (rng.random(len(points)) - 0.5))
    chosen = points[CHOSEN].to_numpy() if CHOSEN in points else np.zeros(len(points), dtype=bool)
    keys = {}
    for kind, rows in (("design", ~chosen), ("chosen", chosen)):
        if rows.any():
            keys[f"{kind} points"] = ax.scatter(places[0][rows], places[1][rows], **_DOTS[kind])
    return keys


def _curve(found: Refinement, cells: pd.DataFrame, ax: Axes) -> dict[str, Any]:
    unit = _centres(_CELLS)
    band = ax.fill_between(unit, cells["low"], cells["high"], color=_BAND, linewidth=0)
    (line,) = ax.plot(unit, cells["mean"], color="black")
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set_ylabel(literal(f"{found.contrast.metric}: {found.contrast}"))
    return {"mean contrast": line, "interval": band}


def _ticks(factor: Factor) -> tuple[np.ndarray, list[str]]:
    """Round values, at their places on the factor's own scale."""
    from matplotlib.ticker import MaxNLocator

    if isinstance(factor, Levels):
        levels = factor.values[:: -(-len(factor.values) // 12)]
        return factor.to_unit(levels), [str(value) for value in levels]
    if factor.log and factor.high >= 8 * factor.low:
        powers = np.arange(np.floor(np.log10(factor.low)), np.log10(factor.high) + 1)
        values = np.outer(10**powers, [1, 2, 5] if len(powers) < 6 else [1]).ravel()
        values = values[~np.isnan(factor.to_unit(values))]
        values = values[:: -(-len(values) // 10)]
    elif factor.quantiles:
        even = factor.from_unit(np.linspace(0, 1, 6))
        rough = np.array([float(f"{value:.2g}") for value in even])
        values = rough if len(set(rough)) == len(set(even)) else even.to_numpy()
        values = np.unique(np.clip(values, factor.low, factor.high))
    else:
        whole = factor.from_unit([0]).dtype.kind == "i"
        locator = MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole)
        values = np.asarray(locator.tick_values(factor.low, factor.high))
        values = values[(values >= factor.low) & (values <= factor.high)]
    return factor.to_unit(values), distinct(values, 3)
