"""One description for every penalty, and its weights on the solver's scale."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .data import Array, Data, Moments


class Weights(NamedTuple):
    """The penalty Σ upper·max(b, 0) + lower·max(−b, 0) + ridge·b²/2; infinity bars a sign."""

    upper: Array
    lower: Array
    ridge: Array

    def times(self, alpha: float) -> "Weights":
        if alpha == 0:
            return Weights(*(np.where(np.isinf(each), np.inf, 0.0) for each in self))
        return Weights(*(alpha * each for each in self))

    @property
    def barred(self) -> Array:
        return np.isinf(self.upper) & np.isinf(self.lower)

    @property
    def is_ridge(self) -> bool:
        """Whether the problem is linear: no L1 part and no constraint on a sign."""
        return bool(np.all(self.barred | (self.upper + self.lower == 0)))


@dataclass(frozen=True)
class Penalty:
    """α Σ w_j [r (|β_j| + (2τ − 1) β_j) + (1 − r)/2 β_j²], without its level α."""

    factor: Array  # w: one for each feature, or a row of them for each training set
    l1_ratio: float = 1.0
    tau: float = 0.5
    positive: bool = False
    summed_loss: bool = False  # α stands beside the sum of squares, as in scikit-learn's Ridge

    def weights(self, data: Data, moments: Moments | None = None) -> Weights:
        """The weights at α = 1: for all the data, or a row for each training set of `moments`."""
        if moments is None:
            return Weights(*(each[0] for each in self.weights(data, data.whole)))
        barred = (moments.variance[:, :-1] == 0) | np.isinf(self.factor)
        unit, y_unit = moments.unit[:, :-1], moments.unit[:, -1:]
        size = np.where(barred, 1.0, self.factor) * unit / data.scale[-1]
        l1 = np.where(barred, np.inf, size * self.l1_ratio)
        ridge = size * unit * ((1 - self.l1_ratio) / y_unit)
        if self.summed_loss:
            ridge /= moments.total[:, None]
        negative = np.full_like(l1, np.inf) if self.positive else l1 * (2 - 2 * self.tau)
        return Weights(l1 * (2 * self.tau), negative, ridge)
