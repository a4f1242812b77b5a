"""The mean over a design and its error, where rows that share a point are not independent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

# Evidence needed before replicates are taken to share their random numbers across points.
_SHARED_NOISE_LEVEL = 0.01


def check_level(level: float) -> None:
    """Refuse a confidence level that is no probability."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def critical(level: float, df: Any = np.inf) -> Any:
    """The multiple of its standard error that a t or normal interval reaches to either side."""
    return special.stdtrit(df, (1 + level) / 2)


def is_constant(values: Floats) -> bool:
    """To within rounding."""
    return bool(np.ptp(values) <= 1e-14 * np.abs(values).max())


def group_moments(values: Floats, groups: Codes, size: int = 0) -> tuple[Codes, Floats, Floats]:
    """The count, mean and variance of each group, skipping NaN; NaN where a group has too few."""
    size = max(size, int(groups.max(initial=-1)) + 1)
    if (missing := np.isnan(values)).any():
        values, groups = values[~missing], groups[~missing]
    counts = np.bincount(groups, minlength=size)
    with np.errstate(invalid="ignore"):
        means = np.bincount(groups, values, size) / counts
        squares = np.bincount(groups, (values - means[groups]) ** 2, size)
    return counts, means, np.where(counts > 1, squares / np.maximum(counts - 1, 1), np.nan)


def pooled_variance(counts: Codes, variances: Floats) -> float:
    """The variance within groups; NaN if no group has two values."""
    replicated = counts > 1
    if not replicated.any():
        return np.nan
    return float(np.average(variances[replicated], weights=counts[replicated] - 1))


@dataclass(frozen=True)
class Mean:
    """An estimate with its standard error, on `df` degrees of freedom."""

    value: float
    error: float
    df: float
    points: int
    shared: float = 0.0  # the part of error² that common random numbers add

    def interval(self, level: float) -> tuple[float, float]:
        half = critical(level, self.df) * self.error
        return self.value - half, self.value + half

    def pvalue(self, margin: float = 0.0) -> float:
        """Of the hypothesis that the mean lies within `margin` of zero."""
        if np.isnan(self.error):
            return np.nan
        excess = abs(self.value) - margin
        if excess <= 0:
            return 1.0
        if self.error <= 1e-12 * abs(self.value):
            # With no spread, t is infinite however few the values are; the sign test is exact.
            return float(0.5**self.df)
        return float(2 * special.stdtr(self.df, -excess / self.error))


def design_mean(
    values: Floats,
    points: Codes,
    replicates: Codes,
    *,
    streams: Codes | None = None,
    fixed: bool = False,
) -> Mean:
    """The mean of the points' means, and its error.

    The error comes from the spread between points, or between `streams`, the groups of points
    that share their random numbers. If the design is `fixed`, or has one point or one stream, it
    comes from the spread between replicates.
    """
    present = ~np.isnan(values)
    values, points, replicates = values[present], points[present], replicates[present]
    counts, means, variances = group_moments(values, points)
    used = counts > 0
    size = int(used.sum())
    if len(values) < 2:
        return Mean(float(values[0]) if size else np.nan, np.nan, np.nan, size)
    mean = float(means[used].mean())
    several = size if streams is None else np.count_nonzero(np.bincount(streams[present]))
    if fixed or several == 1:
        variances = np.where(counts > 1, variances, pooled_variance(counts, variances))
        parts, dfs = variances[used] / counts[used] / size**2, np.maximum(counts[used] - 1.0, 1)
    else:
        parts, dfs = np.array([means[used].var(ddof=1) / size]), np.array([size - 1.0])
    variance, df = _combined(parts, dfs)

    # Each row's part in the error of the mean, as far as its point's replicates can show it.
    noise = (values - means[points]) / np.sqrt(np.maximum(counts * (counts - 1), 1))[points] / size
    if streams is None:
        if shared := _undeclared_sharing(noise, replicates, counts.max() - 1):
            whole = _combined(np.append(parts, shared), np.append(dfs, counts.max() - 1))
        else:
            whole = variance, df
    elif fixed or several == 1:
        each, each_df = _stream_noise(noise, streams[present], replicates)
        unreplicated = np.sum(parts[counts[used] == 1])
        whole = _combined(np.append(each, unreplicated), np.append(each_df, df))
    else:
        sums = np.bincount(streams[present], (values - mean) / counts[points] / size)
        whole = float(sums @ sums) * several / (several - 1), several - 1.0
    return Mean(mean, whole[0] ** 0.5, whole[1], size, max(0.0, whole[0] - variance))


def _combined(parts: Floats, dfs: Floats) -> tuple[float, float]:
    """A sum of variances, and Satterthwaite's degrees of freedom for it."""
    total = float(parts.sum())
    return total, float(1 / np.sum((parts / total) ** 2 / dfs) if total > 0 else dfs.max())


def _stream_noise(noise: Floats, streams: Codes, replicates: Codes) -> tuple[Floats, Floats]:
    """Each stream's part in the variance of the mean, and its degrees of freedom."""
    width = replicates.max() + 1
    draws, draw = np.unique(streams * width + replicates, return_inverse=True)
    parts = np.bincount(draws // width, np.bincount(draw, noise) ** 2).astype(float)
    return parts, np.maximum(np.bincount(draws // width) - 1.0, 1)


def _undeclared_sharing(noise: Floats, replicates: Codes, df: int) -> float:
    """The variance that points add by sharing one seed for each replicate, if clearly they do.

    Such noise cancels from the spread between points, yet stays in their mean.
    """
    sums = np.bincount(replicates, noise)
    together, separate = float(sums @ sums), float(noise @ noise)
    clear = separate > 0 and special.chdtrc(df, df * together / separate) < _SHARED_NOISE_LEVEL
    return together - separate if clear else 0.0


def holm(pvalues: Floats) -> Floats:
    """Holm's adjustment, over the tests that could be made.

    statsmodels' version runs the garbage collector at each call, which is too slow for a loop.
    """
    order = np.argsort(pvalues)  # NaN sorts last
    tests_left = np.sum(~np.isnan(pvalues)) - np.arange(len(pvalues))
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.minimum(np.maximum.accumulate(tests_left * pvalues[order]), 1)
    return adjusted
