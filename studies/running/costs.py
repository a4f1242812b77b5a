"""Model the cost of a task on the factors, from the tasks timed so far."""

import itertools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MOST_TRAINING_POINTS = 128
_MOST_LEVELS = 20


class CostModel:
    """A Gaussian process for log seconds, around a trend that is linear in the features.

    With logs among the features, the trend holds any power law, such as n·p².
    """

    def __init__(self, points: pd.DataFrame) -> None:
        self._features = _features(points)
        self._factors = points.shape[1]
        self._seconds = np.zeros(len(points))
        self._tasks = np.zeros(len(points))

    def probes(self, candidates: NDArray[np.intp]) -> NDArray[np.intp]:
        """A few points far apart, starting from the one with the largest values."""
        features = self._features[candidates]
        count = min(len(candidates), 10 + 2 * min(self._factors, 10))
        chosen = [int(features.sum(axis=1).argmax())]
        distance = np.full(len(candidates), np.inf)
        while len(chosen) < count:
            distance = np.minimum(distance, ((features - features[chosen[-1]]) ** 2).sum(axis=1))
            distance[chosen] = -1
            chosen.append(int(distance.argmax()))
        return candidates[chosen]

    def observe(self, points: NDArray[np.intp], seconds: NDArray[np.float64]) -> None:
        np.add.at(self._seconds, points, seconds)
        np.add.at(self._tasks, points, 1)

    def predict(self) -> NDArray[np.float64] | None:
        """Seconds for one task at each point; None before any timing."""
        timed = np.flatnonzero(self._tasks)
        if not len(timed):
            return None
        means = np.maximum(self._seconds[timed] / self._tasks[timed], 1e-6)
        step = -(-len(timed) // _MOST_TRAINING_POINTS)
        logs = _regress(self._features[timed[::step]], np.log(means[::step]), self._features)
        # A trend is trusted only a little way past the costs that were seen.
        predicted = np.exp(np.clip(logs, np.log(means.min() / 5), np.log(means.max() * 5)))
        predicted *= means.sum() / predicted[timed].sum()  # a mean of logs is too low
        predicted[timed] = means
        return predicted


def _features(points: pd.DataFrame) -> NDArray[np.float64]:
    columns = [np.zeros(len(points))]
    for _, column in points.items():
        if pd.api.types.is_numeric_dtype(column) and np.isfinite(column).all():
            values = column.to_numpy(dtype=float)
            columns += [values, np.log(values)] if values.min() > 0 else [values]
        elif column.nunique() <= _MOST_LEVELS:
            columns += list(pd.get_dummies(column).to_numpy(dtype=float).T)
    features = np.column_stack(columns)
    spread = features.std(axis=0)
    return (features - features.mean(axis=0)) / np.where(spread > 1e-12, spread, 1)


def _regress(known: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The posterior mean, with the most likely of a few amounts of curvature and noise."""
    centred = values - values.mean()

    def covariance(features: np.ndarray, curvature: float) -> np.ndarray:
        products = features @ known.T
        squared = (features**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * products
        return 4 + products + curvature * np.exp(-squared / (2 * known.shape[1]))

    fits = []
    for curvature, noise in itertools.product((0.0, 0.1, 1.0), (1e-3, 1e-2, 1e-1, 1.0)):
        matrix = covariance(known, curvature) + noise * np.eye(len(known))
        weights = np.linalg.solve(matrix, centred)
        fits.append((centred @ weights + np.linalg.slogdet(matrix)[1], curvature, weights))
    _, curvature, weights = min(fits, key=lambda fit: fit[0])
    panels = np.array_split(wanted, 1 + len(wanted) // 10_000)
    return values.mean() + np.concatenate([covariance(p, curvature) @ weights for p in panels])
