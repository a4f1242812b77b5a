"""Censored times as users give them, and Harrell's C: for the estimators and the metrics alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernels import kernel

Array = NDArray[Any]
_FORM = (
    "y needs two columns, the time and then 1 for an event or 0 for censoring; "
    "or scikit-survival's structured array"
)


def time_and_event(y: Any) -> tuple[Array, Array]:
    """The two columns of a survival outcome, as floats."""
    y = np.asarray(y)
    if y.dtype.names and len(y.dtype.names) == 2:
        fields = sorted((y[name] for name in y.dtype.names), key=lambda each: each.dtype == bool)
        y = np.column_stack(fields)
    if y.ndim != 2 or y.shape[1] != 2:
        raise ValueError(f"{_FORM}. Its shape is {y.shape}.")
    time, event = y.astype(float).T
    if not (known := (event == 0) | (event == 1)).all():
        raise ValueError(f"{_FORM}. The event in row {known.argmin()} is {event[known.argmin()]}.")
    if not (valid := np.isfinite(time) & (time >= 0)).all():
        row = valid.argmin()
        raise ValueError(f"A time must be finite and at least 0, but row {row} has {time[row]}.")
    return time, event


def concordance(time: Array, event: Array, risk: Array) -> float:
    """The share of comparable pairs in which the earlier event has the higher risk; NaN if none.

    Tied risks count a half. A row censored at the time of an event outlived it, and two events at
    one time are not comparable.
    """
    order = np.lexsort((event, -time))
    ranks = np.unique(risk, return_inverse=True)[1]
    agreeing, pairs = _count_pairs(time[order], event[order], ranks[order] + 1)
    return agreeing / pairs if pairs else np.nan


@kernel()
def _count_pairs(time: Array, event: Array, ranks: Array) -> tuple[float, int]:
    """From the longest time down, with a Fenwick tree of the ranks of those who lived longer."""
    tree = np.zeros(len(ranks) + 1, np.int64)
    agreeing, pairs, entered = 0.0, 0, 0
    for i in range(len(time)):
        if not event[i]:
            continue
        while time[entered] > time[i] or not event[entered]:
            node = ranks[entered]
            while node < len(tree):
                tree[node] += 1
                node += node & -node
            entered += 1
        pairs += entered
        for node in (ranks[i] - 1, ranks[i]):
            while node:
                agreeing += tree[node] / 2
                node -= node & -node
    return agreeing, pairs
