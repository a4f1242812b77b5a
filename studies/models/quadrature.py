"""The law of a linear predictor as weighted nodes, and the sums that are taken over them."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .features import GaussianFeatures
from .real import RealFeatures

Vector = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Law:
    """A standardised variable: its increasing `values`, and `weights` that add up to 1.

    It is `smooth` if those are a density on an even grid.
    """

    values: Vector
    weights: Vector
    smooth: bool


def _normal() -> Law:
    # On an even grid the error falls exponentially, also for the steep curves of a high AUC.
    values = np.linspace(-11, 11, 353)
    density = np.exp(-(values**2) / 2)
    return Law(values, density / density.sum(), smooth=True)


NORMAL = _normal()


def law_of(features: GaussianFeatures | RealFeatures, beta: Vector) -> tuple[Law, float, float]:
    """The law of x·beta once it is standardised, with its mean and its SD."""
    if isinstance(features, GaussianFeatures):
        return NORMAL, 0.0, math.sqrt(features.variance(beta))
    return _law_over_rows(features, beta.tobytes())


@functools.lru_cache(maxsize=8)
def _law_over_rows(features: RealFeatures, beta: bytes) -> tuple[Law, float, float]:
    # A BLAS may round equal rows differently, which would break their ties.
    predictor = np.einsum("ij,j->i", features.X, np.frombuffer(beta))
    mean = float(predictor.mean())
    values, counts = np.unique(predictor, return_counts=True)
    sd = float(predictor.std()) if len(values) > 1 else 0.0
    return Law((values - mean) / (sd or 1), counts / len(predictor), smooth=False), mean, sd


def lead(cases: Vector, controls: Vector, smooth: bool = False) -> float:
    """The mass of pairs in which the case is higher, less that in which the control is.

    Both give the mass at each of the same increasing values, along their last axis.
    """
    below = np.cumsum(controls, axis=-1)
    margin = 2 * below - controls - below[..., -1:]
    if smooth:  # Euler and Maclaurin's correction takes the error from h² to h⁴
        margin[..., 1:-1] -= (controls[..., 2:] - controls[..., :-2]) / 12
    return float(np.vdot(cases, margin))


def logistic_intercept(eta: Vector, weights: Vector, share: float) -> float:
    """The a at which expit(a + eta) has the weighted mean `share`, by Newton's method."""
    if share > 0.5:  # small risks are the accurate ones
        return -logistic_intercept(-eta, weights, 1 - share)
    centre = math.log(share / (1 - share))
    low = centre - float(eta.max())
    high = centre - float(eta.min())
    a = centre - float(weights @ eta)
    for _ in range(200):
        risks = expit(a + eta)
        cases = weights * risks
        mean = float(cases.sum())
        slope = mean - float(cases @ risks)
        step = mean * math.log(share / mean) / slope if slope > 0 else math.inf
        if abs(step) < 1e-7:  # what is left after this step is of the order of its square
            return a + step
        if mean > share:
            high = a
        else:
            low = a
        a = a + step if low < a + step < high else (low + high) / 2
    return a
