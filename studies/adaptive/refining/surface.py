"""The mean contrast over the unit cube, fitted to arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .noise import Noise
from .process import (
    Basis,
    Codes,
    Evidence,
    Floats,
    inverse_root,
    left_out,
    panels,
    spread_among,
    squares,
)

FEWEST_VALUES = 10
_MOST_TUNING_POINTS = 6000
_MOST_ENTRIES = 40_000_000  # points × basis functions
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Sample:
    """The contrasts at each distinct point."""

    x: Floats
    tried: Floats
    counts: Floats  # of finite values
    means: Floats
    within: Floats  # sums of squares
    sharing: Floats

    @classmethod
    def of(cls, x: Floats, y: Floats, sharing: Floats | None = None) -> Self:
        """From a row for each data set. `sharing` counts the points that use its random numbers."""
        point = pd.DataFrame(x).groupby(list(range(x.shape[1]))).ngroup().to_numpy()
        first = np.unique(point, return_index=True)[1]
        known = np.isfinite(y)
        counts = np.bincount(point, known)
        means = np.bincount(point, np.where(known, y, 0)) / np.maximum(counts, 1)
        within = np.bincount(point, np.where(known, y - means[point], 0) ** 2)
        tried = np.bincount(point).astype(float)
        shared = np.ones(len(tried)) if sharing is None else np.bincount(point, sharing) / tried
        return cls(x[first], tried, counts, means, within, shared)

    def take(self, rows: Codes) -> Self:
        return type(self)(
            self.x[rows],
            self.tried[rows],
            self.counts[rows],
            self.means[rows],
            self.within[rows],
            self.sharing[rows],
        )

    def missing(self, x: Floats) -> Floats:
        """The share of data sets without a value, at the points nearest to each of `x`."""
        if (self.counts == self.tried).all():
            return np.zeros(len(x))
        near = self._tree.query(x, range(1, min(_NEIGHBOURS, len(self.x)) + 1))[1]
        tried = self.tried[near]
        # A point with many replicates needs no help from its neighbours.
        needed = tried.cumsum(axis=1) - tried < _NEIGHBOURS
        return 1 - (needed * self.counts[near]).sum(axis=1) / (needed * tried).sum(axis=1)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.x)


@dataclass(frozen=True)
class Surface:
    """A Gaussian process for the mean, with noise that differs from place to place.

    The fit is a weighted mean of the values as they are: none is trimmed, since that would move
    the boundary where the noise is skewed. All but `predict` is in units of `spread`.
    """

    sample: Sample
    centre: float
    spread: float
    logs: Floats
    basis: Basis
    noise: Noise
    weights: Floats
    root: Floats  # root.T @ root is the covariance of the weights

    @classmethod
    def fit(cls, sample: Sample, owners: Codes | None = None, start: Self | None = None) -> Self:
        """`owners` numbers each column's factor. From an earlier fit, `start`, it is quicker."""
        owners = np.arange(sample.x.shape[1]) if owners is None else owners
        return cls._improved(sample, owners, start or cls._improved(sample, owners, None))

    @classmethod
    def _improved(cls, sample: Sample, owners: Codes, start: Self | None) -> Self:
        data = sample.take(np.flatnonzero(sample.counts))
        rows = data.counts.sum()
        centre = float(data.counts @ data.means / rows)
        total = data.counts @ (data.means - centre) ** 2 + data.within.sum()
        spread = float(np.sqrt(total / rows)) or abs(centre) or 1.0
        y = (data.means - centre) / spread
        within = data.within / spread**2
        worth = data.counts / data.sharing
        if start is None:
            variances = np.ones(len(y))
            logs = np.append(np.full(owners.max() + 1, -0.5), 0.0)
        else:
            variances = start.noise(data.x) * (start.spread / spread) ** 2
            logs = start.logs.copy()
            logs[-1] += 2 * np.log(start.spread / spread)

        size = int(np.clip(2 * np.sqrt(rows), 60, 250))
        kept = np.random.default_rng(0).permutation(len(y))[:_MOST_TUNING_POINTS]
        evidence = Evidence(
            data.x[kept],
            y[kept],
            (worth / variances)[kept],
            float((within / variances)[kept].sum()),
            data.counts[kept].sum(),
            owners,
            spread_among(data.x, np.exp(logs[owners]), size),
        )
        logs = evidence.best(logs, 12 if start is None else 6)

        lengths = np.exp(logs[owners])
        size = min(2 * size, _MOST_ENTRIES // len(y))
        basis = Basis.at(spread_among(data.x, lengths, size), lengths)
        features = basis(data.x)
        amplitude = np.exp(logs[-1] / 2)
        weights, root = _posterior(features, y, worth / variances, amplitude)
        leverage = np.concatenate([squares(features[at] @ root.T) for at in panels(len(y))])
        free = np.maximum(1 - leverage * worth / variances, 0.05)
        between = data.counts * (y - features @ weights) ** 2 / free
        noise = Noise.fit(data.x, (within + between) / data.counts, data.counts)
        # The evidence gave the process's variance relative to the noise, whose level has changed.
        renewed = noise(data.x)
        logs[-1] += np.log(
            np.average((within + between) / data.counts / variances, None, worth) + 1e-14
        ).round(2)
        logs[-1] = min(logs[-1], np.log(1e9 / np.sum(worth / renewed)))
        weights, root = _posterior(features, y, worth / renewed, np.exp(logs[-1] / 2))
        return cls(sample, centre, spread, logs, basis, noise, weights, root)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean contrast and its standard error."""
        mean = np.empty(len(x))
        se = np.empty(len(x))
        for rows in panels(len(x)):
            mean[rows], se[rows], _ = self.posterior(x[rows])
        return mean * self.spread, se * self.spread

    def posterior(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, its standard error, and each point's loadings on independent errors."""
        features = self.basis(x)
        loadings = features @ self.root.T
        variance = squares(loadings) + np.exp(self.logs[-1]) * left_out(features)
        return self.centre / self.spread + features @ self.weights, np.sqrt(variance), loadings


def _posterior(
    features: Floats, y: Floats, precision: Floats, amplitude: float
) -> tuple[Floats, Floats]:
    information = np.eye(features.shape[1]) / amplitude**2
    for rows in panels(len(y)):
        rooted = features[rows] * np.sqrt(precision[rows, None])
        information += rooted.T @ rooted
    root = inverse_root(information)
    return root.T @ (root @ (features.T @ (precision * y))), root
