"""The rows that speak for a design, and their weights where its points' replicates differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .names import CHOSEN


def is_chosen(table: pd.DataFrame) -> np.ndarray:
    """The rows at points that were picked for their results."""
    if CHOSEN not in table:
        return np.zeros(len(table), dtype=bool)
    return table[CHOSEN].eq(True).to_numpy(dtype=bool, na_value=False)


def of_design(table: pd.DataFrame) -> pd.DataFrame:
    """The table without those rows."""
    chosen = is_chosen(table)
    return table[~chosen] if chosen.any() else table


def row_weights(table: pd.DataFrame) -> pd.Series:
    """For a run's long table: what makes each point count equally. All 1 if replicates are."""
    counts = table.groupby("point")["replicate"].transform("nunique")
    return counts.max() / counts


def average(values: Any, weights: Any) -> float:
    """The weighted mean of those that are not NaN."""
    values = np.asarray(values, dtype=float)
    present = ~np.isnan(values)
    if not present.any():
        return np.nan
    return float(np.average(values[present], weights=np.asarray(weights)[present]))


def quantiles(values: Any, weights: Any, shares: Sequence[float]) -> np.ndarray:
    """Weighted quantiles of those that are not NaN; NumPy's own if the weights are equal."""
    values = np.asarray(values, dtype=float)
    present = ~np.isnan(values)
    if not present.any():
        return np.full(len(shares), np.nan)
    values = values[present]
    weights = np.asarray(weights, dtype=float)[present]
    if not np.ptp(weights):
        return np.array([np.median(values) if s == 0.5 else np.quantile(values, s) for s in shares])
    order = np.argsort(values, kind="stable")
    middles = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.interp(shares, middles, values[order])
