"""One curve's results, summed up at each simulated value of the factor."""

import numpy as np
from scipy import special, stats

from .scale import Floats, Scale

_POOLING = 0.07  # the kernel's width on the unit interval: half the first round's spacing


class Cells:
    """The cells of values `y` at `x`, none of them missing.

    A quantile equals the target where the share of values above the target is 1 − `quantile`.
    So it is solved as a rate, which takes no density and is immune to skewness.
    """

    def __init__(
        self, x: Floats, y: Floats, scale: Scale, target: float, quantile: float | None = None
    ) -> None:
        self.x, self._cell, self.count = np.unique(x, return_inverse=True, return_counts=True)
        self.unit = scale.unit(self.x)
        self.quantile = quantile
        self.goal = target if quantile is None else 1 - quantile
        self.is_rate = quantile is not None or bool(0 < target < 1 and np.all((y == 0) | (y == 1)))
        if quantile is not None:
            self._sorted = y[np.lexsort([y, self._cell])]
            # A value at the target has reached it, from whichever side the curve comes.
            side = np.sign(y - target)
            rises = (self.unit[self._cell] @ (side - side.mean())) >= 0
            y = (side > 0) + (side == 0) * (float(rises) if side.any() else 0.5)
        #: Of the values, or for a quantile the share above the target.
        self.mean = np.bincount(self._cell, y) / self.count
        if not self.is_rate:
            self._find_variances(y)

    def _find_variances(self, y: Floats) -> None:
        df = self.count - 1
        own = np.bincount(self._cell, (y - self.mean[self._cell]) ** 2) / np.maximum(df, 1)
        varies = own > (1e-12 * self.mean) ** 2
        if varies.any():
            # Weights from a cell's own variance would bias the mean of a skewed metric.
            distance = ((self.unit[:, None] - self.unit[varies]) / _POOLING) ** 2
            kernel = df[varies] * np.exp((distance.min(axis=1, keepdims=True) - distance) / 2)
            self.pooled = np.exp(kernel @ np.log(own[varies]) / kernel.sum(axis=1))
        else:
            size = np.abs(self.mean - self.goal).max() or 1.0
            self.pooled = np.full(len(own), (1e-9 * size) ** 2)
        self.variance = np.where(varies, own, self.pooled)
        self.cautious = np.maximum(self.variance, self.pooled)

    def scores(self) -> Floats:
        """How many standard errors each cell lies above the target."""
        if self.is_rate:
            return np.sign(self.mean - self.goal) * np.sqrt(self.deviances(self.goal))
        t = (self.mean - self.goal) / np.sqrt(self.cautious / self.count)
        # Student's t as a normal deviate, by Wallace's (1959) bound.
        df = np.maximum(self.count - 1, 1)
        return np.sign(t) * np.sqrt((df - 0.5) * np.log1p(t**2 / df))

    def deviances(self, rate: Floats | float, kept: slice = slice(None)) -> Floats:
        seen = self.mean[kept]
        each = special.rel_entr(seen, rate) + special.rel_entr(1 - seen, 1 - rate)
        return 2 * self.count[kept] * np.maximum(each, 0)

    def estimates(self) -> Floats:
        """Each cell's mean, rate or quantile."""
        if self.quantile is None:
            return self.mean
        position = self.quantile * (self.count - 1)
        with np.errstate(invalid="ignore"):
            return (self._ranked(np.floor(position)) + self._ranked(np.ceil(position))) / 2

    def limits(self, z: float) -> tuple[Floats, Floats]:
        """Limits that each fail as rarely as a normal deviate exceeds `z`."""
        tail, n = special.ndtr(-z), self.count
        if self.quantile is not None:
            below, above = stats.binom.ppf(tail, n, [[self.quantile], [1 - self.quantile]])
            return (
                np.where(below > 0, self._ranked(below - 1), -np.inf),
                np.where(above > 0, self._ranked(n - above), np.inf),
            )
        if self.is_rate:  # Clopper and Pearson's
            hits = np.round(self.mean * n)
            return (
                np.where(hits > 0, special.betaincinv(hits, n - hits + 1, tail), 0.0),
                np.where(hits < n, special.betaincinv(hits + 1, n - hits, 1 - tail), 1.0),
            )
        reach = -special.stdtrit(np.maximum(n - 1, 1), tail) * np.sqrt(self.cautious / n)
        return self.mean - reach, self.mean + reach

    def _ranked(self, rank: Floats) -> Floats:
        starts = self.count.cumsum() - self.count
        return self._sorted[starts + np.clip(rank, 0, self.count - 1).astype(int)]
