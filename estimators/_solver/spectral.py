"""Ridge with next to no penalty, where the optimality conditions can't tell fits apart."""

import numpy as np

from .data import Array
from .penalty import Weights


class Ridgeless:
    """One singular value decomposition for any α. At 0 it gives the least penalised best fit."""

    def __init__(self, features: Array, response: Array, weights: Weights) -> None:
        self._features = features
        self._response = response
        self._free = np.flatnonzero(~weights.barred & (weights.ridge == 0))
        self._held = np.flatnonzero(~weights.barred & (weights.ridge > 0))
        self._root = np.sqrt(weights.ridge[self._held])
        columns = np.vstack([features[self._held], response]).T
        if len(self._free):
            columns = columns - features[self._free].T @ self._free_fit(columns)
        # The rank is judged on standardised columns, so that a small scale is no dependence.
        left, values, right = np.linalg.svd(columns[:, :-1], full_matrices=False)
        size = max(values.max(initial=0), np.sqrt(len(columns)))
        real = values > np.finfo(float).eps * max(columns.shape) * size
        self._reduced, self._target = (
            values[real, None] * right[real],
            columns[:, -1] @ left[:, real],
        )
        self._parts = None
        if real.sum() < len(self._held):
            self._parts = np.linalg.svd(self._reduced / self._root, full_matrices=False)

    def at(self, alpha: float) -> Array:
        coef = np.zeros(len(self._features))
        penalty = len(self._response) * alpha
        if self._parts is None:
            stacked = np.vstack([self._reduced, np.diag(np.sqrt(penalty) * self._root)])
            target = np.append(self._target, 0 * self._root)
            coef[self._held] = np.linalg.lstsq(stacked, target, rcond=0)[0]
        else:
            left, values, right = self._parts
            shrunk = self._target @ left * values / np.maximum(values**2 + penalty, 1e-300)
            coef[self._held] = shrunk @ right / self._root
        if len(self._free):
            coef[self._free] = self._free_fit(self._response - coef @ self._features)
        return coef

    def _free_fit(self, values: Array) -> Array:
        return np.linalg.lstsq(self._features[self._free].T, values)[0]
