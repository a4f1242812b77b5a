"""The gap between two methods, and whether a win survives the values that are missing.

A method is a column of `Paired.values`: the same one in all cells, or one for each cell.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .groups import Floats, Mask
from .means import Cells, Means
from .paired import Paired

_ENOUGH_FOR_A_WORST = 10  # values at a point


def gap(paired: Paired, cells: Cells, a: Any, b: Any) -> Means:
    """W_AB in each cell, on the data sets where both methods have a value."""
    return _gap(paired, cells, _of(paired.values, cells, a), _of(paired.values, cells, b))


def worst_pvalue(paired: Paired, cells: Cells, winner: Any, loser: Any) -> Floats:
    """The p-value of a win in its `worst_cases`: 0 if nothing is missing, 1 if the win is gone."""

    def anywhere(rows: Mask) -> Mask:
        return np.bincount(cells.of_row, rows, cells.size) > 0

    own, rival = (_of(paired.given, cells, method) for method in (winner, loser))
    pvalue = np.zeros(cells.size)
    for case in worst_cases(paired, own, rival):
        found = _gap(paired, cells, *case)
        pvalue = np.maximum(pvalue, np.where(paired.sign * found.value < 0, found.pvalue(), 1))
    # An infinite value is no unknown one: it settles the mean.
    lost = np.isinf(own)
    if isinstance(paired.better, str):
        lost = (own == paired.sign * np.inf) | (rival == -paired.sign * np.inf)
    pvalue[anywhere(lost)] = 1
    return np.where(anywhere(~np.isfinite(own) | ~np.isfinite(rival)), pvalue, 0)


def worst_cases(paired: Paired, first: Floats, second: Floats) -> Iterator[Floats]:
    """Two methods' values, with each missing one as bad as the worst that either of them gave.

    That is the worst at its point, or over all points if its own has too few to show it. Where
    bad may be high or low, there is a case for each.
    """
    both, point = np.array([first, second]), paired.units.point
    if (present := np.isfinite(both)).all() or not present.any():
        return
    enough = np.bincount(point, present.any(axis=0)) >= _ENOUGH_FOR_A_WORST
    for end in {"lower": [1], "higher": [-1]}.get(str(paired.better), [1, -1]):
        worst = np.full(len(enough), -np.inf)
        np.maximum.at(worst, point, np.where(present, end * both, -np.inf).max(axis=0))
        yield np.where(present, both, end * np.where(enough, worst, worst.max())[point])


def _gap(paired: Paired, cells: Cells, first: Floats, second: Floats) -> Means:
    first, second = (paired.scores(values, cells.of_row) for values in (first, second))
    found = cells.difference(first - second, of_rates=paired.rates)
    if isinstance(paired.better, str) or not paired.rates:
        return found
    # Either rate may truly lie on the other side of the target, which would give this error.
    side = cells.difference(first + second, of_rates=True)
    error, df = np.maximum(found.error, side.error), np.minimum(found.df, side.df)
    return replace(found.times(0), value=found.value, error=error, df=df)


def _of(values: Floats, cells: Cells, method: Any) -> Floats:
    if np.ndim(method) == 0:
        return values[:, method]
    return values[np.arange(len(values)), method[cells.of_row]]
