"""The variance of one data set's contrast, as a smooth function of the factors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .process import Basis, Floats, spread_among

_CENTRES = 40
_LENGTH = 0.6
_FLOOR = 1e-4  # of the mean variance, so that a stretch of exact ties gets no infinite weight
_PRIOR_VARIANCES = np.logspace(-3, 1, 9)
_STEPS = 12


@dataclass(frozen=True)
class Noise:
    """A penalised gamma regression of squared residuals, with a log link.

    It estimates the variance itself, whatever the distribution. Heavy tails raise the dispersion,
    and so make the fit smoother.
    """

    basis: Basis
    weights: Floats
    level: float
    limits: tuple[float, float]

    @classmethod
    def fit(cls, x: Floats, variances: Floats, counts: Floats) -> Self:
        """From an unbiased estimate of the variance at each point, made of `counts` values."""
        lengths = np.full(x.shape[1], _LENGTH)
        basis = Basis.at(spread_among(x, lengths, _CENTRES), lengths)
        level = float(np.average(variances, weights=counts)) + 1e-14
        target = variances / level + _FLOOR
        features = _features(basis, x)
        sizes, rotation = np.linalg.eigh(features.T @ (features * counts[:, None]))
        sizes = np.maximum(sizes, 0)
        rotated = features @ rotation
        weights = np.zeros(len(sizes))
        fitted = np.zeros(len(x))
        for _ in range(_STEPS):
            excess = target * np.exp(-fitted) - 1
            dispersion = max(float(np.mean(counts * excess**2)), 2.0)  # 2 for normal noise
            moments = (rotated.T @ (counts * excess) + sizes * weights) / dispersion
            # Fisher scoring, under the prior variance that has the most evidence.
            precisions = sizes / dispersion + 1 / _PRIOR_VARIANCES[:, None]
            evidence = moments**2 / precisions - np.log(precisions * _PRIOR_VARIANCES[:, None])
            step = moments / precisions[evidence.sum(axis=1).argmax()] - weights
            weights += step / max(1.0, np.abs(rotated @ step).max() / 1.5)
            fitted = rotated @ weights
        limits = (max(fitted.min(), np.log(_FLOOR)), fitted.max())
        level *= np.average(target * np.exp(-np.clip(fitted, *limits)), weights=counts)
        return cls(basis, rotation @ weights, level, limits)

    def __call__(self, x: Floats) -> Floats:
        return self.level * np.exp(np.clip(_features(self.basis, x) @ self.weights, *self.limits))


def _features(basis: Basis, x: Floats) -> Floats:
    return np.hstack([basis(x), 3 * (x - 0.5)])  # trends are the commonest, as with 1/n
