"""What the cells say with no curve fitted: where they cross the target, and if they turn back."""

from typing import NamedTuple

import numpy as np

from .cells import Cells


class Crossing(NamedTuple):
    """Gap g lies between cells g − 1 and g, so the first and the last are outside the range."""

    sign: int  # 1 if the metric rises
    gap: int
    low: float  # the cells that bracket every plausible gap, on the unit interval, or infinite
    high: float
    guess: float
    wrong_side: np.ndarray  # of the target, for each cell


def crossing(cells: Cells, z: float) -> Crossing:
    """The gap that leaves the least evidence on the wrong side, and all within `z`² of it."""
    scores = cells.scores()
    costs = {}
    for sign in (1, -1):
        early = np.append(0, np.cumsum(np.maximum(sign * scores, 0) ** 2))
        late = np.append(np.cumsum(np.minimum(sign * scores, 0)[::-1] ** 2)[::-1], 0)
        costs[sign] = early + late
    if costs[1].min() == costs[-1].min():  # as when all cells lie on one side
        ranks = np.unique(cells.estimates(), return_inverse=True)[1]
        sign = 1 if np.cov(cells.unit, ranks, fweights=cells.count)[0, 1] >= 0 else -1
    else:
        sign = 1 if costs[1].min() < costs[-1].min() else -1
    cost = costs[sign]
    gap = int(cost.argmin())
    plausible = np.flatnonzero(cost <= cost[gap] + z**2)
    edges = np.concatenate([[-np.inf], cells.unit, [np.inf]])
    if 0 < gap < len(scores):
        before, after = np.abs(cells.mean[gap - 1 : gap + 1] - cells.goal)
        share = before / (before + after) if before + after else 0.5
        guess = edges[gap] + share * (edges[gap + 1] - edges[gap])
    else:
        guess = cells.unit[min(gap, len(scores) - 1)]
    wrong_side = sign * scores * np.where(np.arange(len(scores)) < gap, 1, -1) > 0
    return Crossing(sign, gap, edges[plausible[0]], edges[plausible[-1] + 1], guess, wrong_side)


def reversal(cells: Cells, z: float) -> list[int]:
    """If the limits at `z` show both a rise and a fall, the two cells of the less certain one."""
    low, high = cells.limits(z)
    with np.errstate(invalid="ignore", divide="ignore"):
        width = high - low
        clear = (low - high[:, None]) / (width + width[:, None])  # of the column above the row
    clear[np.isnan(clear)] = -1
    weaker = min(np.triu(clear, 1), np.tril(clear, -1), key=np.max)
    return list(divmod(int(weaker.argmax()), len(low))) if weaker.max() > 0 else []
