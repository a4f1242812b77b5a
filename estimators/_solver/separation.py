"""Whether a likelihood has no maximum, by Konis's (2007) linear program."""

import numpy as np

from .data import Array, Data
from .penalty import Weights

_LEAST_GAIN = 1e-6


def free_features(weights: Weights) -> Array:
    """Those that can grow for nothing, with one sign at least."""
    return np.flatnonzero((np.minimum(weights.upper, weights.lower) == 0) & (weights.ridge == 0))


def is_separated(data: Data, weights: Weights) -> bool:
    """Whether the free features have a direction in which some row gains and none loses."""
    from scipy.linalg import orth
    from scipy.optimize import linprog

    free = free_features(weights)
    if data.loss is None or not len(free):
        return False
    columns = np.column_stack([data.features[free].T, np.ones((len(data.rows), 1))])
    reach = np.array([weights.lower[free] == 0, weights.upper[free] == 0])
    bounds: Array = np.vstack([reach.T, [data.fit_intercept] * 2]) * [-1.0, 1.0]
    if reach.all():  # then only their span matters, and polynomials can be set at right angles
        columns = orth(columns * bounds[:, 1]) * np.sqrt(len(columns))
        bounds = np.array([-1.0, 1.0])
    gains = data.loss.gains(columns)
    options = {"primal_feasibility_tolerance": 1e-10}
    best = linprog(-gains.sum(axis=0), -gains, np.zeros(len(gains)), bounds=bounds, options=options)
    return bool(best.success and -best.fun > _LEAST_GAIN)
