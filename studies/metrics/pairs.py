"""Weighted pairs of an outcome and its prediction, from test rows or from quadrature nodes."""

import functools
import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from _simdoe.survival import time_and_event

from ..models import GaussianFeatures, OutcomeData
from ..models.quadrature import Vector
from ..tasks.fitting import part_of, row_values, steps_of, takes
from .basics import needed
from .pipelines import coefficients_of

_FAMILIES = ("gaussian", "binomial", "poisson", "cox")
_LEAST = np.finfo(float).eps  # stands in for a predicted 0, as in scikit-learn's log_loss
_SATURATED = 1e-7  # nearer to 0 or 1, a risk has too few digits left for its logit
_NODES, _STRIDE = 2584, 1597  # neighbouring Fibonacci numbers
_RADIUS = 6  # SDs
_INVERSE_LINKS: dict[str, Callable[[Vector], Vector]] = {"binomial": expit, "poisson": np.exp}


class Prediction(NamedTuple):
    """A fit that only ranks the rows has no `mean`, and an impossible mean has no `eta`."""

    score: Vector  # in the order of the predictions
    mean: Vector | None = None
    eta: Vector | None = None  # the linear predictor, with any offset


class Pairs(NamedTuple):
    family: str
    y: Vector  # the outcome, or its expectation if `is_truth`; for "cox", the time
    predicted: Prediction
    weights: Vector  # they add up to 1
    offset: Vector | float = 0.0
    event: Vector | None = None
    is_truth: bool = False
    are_nodes: bool = False


def stated_family(data: Any) -> str | None:
    stated = part_of(data, "family")
    return stated if isinstance(stated, str) and stated in _FAMILIES else None


def family_of(fitted: Any, data: Any) -> str:
    """What the data say that they are, or else what they and the fit look like."""
    if stated := stated_family(data):
        return stated
    y = np.asarray(needed(data, "y_test", "the test set's outcomes"))
    if y.dtype.names or y.shape[1:] == (2,):
        return "cox"
    if hasattr(fitted, "classes_") or hasattr(fitted, "predict_proba") or y.dtype.kind not in "iuf":
        return "binomial"
    return "poisson" if ((y >= 0) & (y == np.round(y))).all() else "gaussian"


def pairs_of(fitted: Any, data: Any, family: str) -> Pairs:
    """Nodes for a linear fit on normal features, which are exact; otherwise the test rows."""
    last = steps_of(fitted)[-1]
    if not (hasattr(last, "coef_") and _is_integrable(data)):
        return rows_of(fitted, data, family)
    try:
        known = weakref.ref(fitted)
        hash(known)
    except TypeError:
        return _nodes_or_rows(fitted, data)
    learnt = (last.coef_, getattr(last, "intercept_", 0))
    return _remembered(known, weakref.ref(data), *(np.asarray(each).tobytes() for each in learnt))


@functools.lru_cache(maxsize=1)
def _remembered(fitted: Callable[[], Any], data: Callable[[], Any], *learnt: bytes) -> Pairs:
    """A row's metrics share one prediction. `learnt` tells a fit from its own refit."""
    return _nodes_or_rows(fitted(), data())


def _is_integrable(data: Any) -> bool:
    return (
        isinstance(data, OutcomeData)
        and data.family in _INVERSE_LINKS
        and data.mean_test is not None
        and data.offset_test is None
        and data.population is not None
        and isinstance(data.population.features, GaussianFeatures)
    )


def _nodes_or_rows(fitted: Any, data: Any) -> Pairs:
    rows = rows_of(fitted, data, data.family)
    b = coefficients_of(fitted, data)
    out_of_range = rows.predicted.eta is None and rows.predicted.mean is not None
    if b is None or len(b) != len(data.beta) or out_of_range:
        return rows
    # A coef_ proves nothing about the link, and the test set may have been edited: try both.
    inverse_link = _INVERSE_LINKS[data.family]
    eta = rows.predicted.score if rows.predicted.eta is None else rows.predicted.eta
    intercepts = eta - data.X_test @ b
    if not np.ptp(intercepts) <= 1e-8 * (1 + np.abs(eta).max()):
        return rows
    if not (np.abs(inverse_link(data.intercept + data.X_test @ data.beta) - rows.y) < 1e-8).all():
        return rows
    variance = data.population.variance
    sd = math.sqrt(variance(b))
    true_sd = math.sqrt(variance(data.beta))
    # An exponential moves the mass of the integrand outwards by its SD.
    reach = math.ceil(max(sd, true_sd)) if data.family == "poisson" else 0
    if reach > _RADIUS:
        return rows
    gap = variance(b / sd - data.beta / true_sd) if sd and true_sd else 2.0
    correlation = max(1 - gap / 2, -1.0)
    u, v, weights = _lattice(_RADIUS + reach)
    truth = data.intercept + true_sd * (correlation * u + math.sqrt(1 - min(correlation**2, 1)) * v)
    eta = intercepts.mean() + sd * u
    if rows.predicted.eta is None:
        predicted = Prediction(eta)
    else:
        predicted = Prediction(eta, inverse_link(eta), eta)
    return Pairs(
        data.family, inverse_link(truth), predicted, weights, is_truth=True, are_nodes=True
    )


@functools.cache
def _lattice(radius: int) -> tuple[Vector, Vector, Vector]:
    """Two independent normals on a Fibonacci lattice, where no two nodes tie as on a grid."""
    steps = np.arange(_NODES) + 0.5
    u, v = radius * (2 * np.array([steps, steps * _STRIDE % _NODES]) / _NODES - 1)
    inside = u**2 + v**2 < radius**2
    density = np.exp(-(u**2 + v**2) / 2)[inside]
    return u[inside], v[inside], density / density.sum()


def rows_of(fitted: Any, data: Any, family: str) -> Pairs:
    """The test rows, with their true means in place of their outcomes where the data have them."""
    y = np.asarray(needed(data, "y_test", "the test set's outcomes"))
    weights = np.full(len(y), 1 / len(y))
    given = row_values(data, "offset_test", y)
    offset = 0.0 if given is None else given
    if family == "cox":
        time, event = time_and_event(y)
        eta = predicted_by(fitted, "predict", data).reshape(len(y))
        return Pairs(family, time, Prediction(eta, None, eta), weights, offset, event)
    y = y.reshape(len(y))
    if family == "binomial":
        label = _event_label(fitted, y)
        predicted = _risks(fitted, data, label)
        y = y == label
    else:
        mean = predicted_by(fitted, "predict", data).reshape(len(y))
        if family == "gaussian":
            predicted = Prediction(mean, mean, mean)
        elif mean.min() < 0:
            predicted = Prediction(mean, mean)
        else:
            predicted = Prediction(mean, mean, np.log(np.where(mean > 0, mean, _LEAST)))
    truth = row_values(data, "mean_test", y)
    y = (y if truth is None else truth).astype(float)
    return Pairs(family, y, predicted, weights, offset, is_truth=truth is not None)


def predicted_by(fitted: Any, method: str, data: Any) -> Vector:
    """What a method of the fit gives for the test set, with its offset."""
    X = needed(data, "X_test", "the test set's features")
    if (offset := row_values(data, "offset_test", X)) is None:
        values = getattr(fitted, method)(X)
    else:
        *earlier, last = steps_of(fitted)
        if not takes(getattr(last, method), "offset"):
            raise TypeError(
                f"The data have offset_test, which {type(last).__name__}.{method} does not take. "
                f"Have the method return an object with {method}(X, offset)."
            )
        for step in earlier:
            X = step.transform(X)
        values = getattr(last, method)(X, offset=offset)
    values = np.asarray(values, dtype=float)
    if np.isnan(values).any():
        raise ValueError(f"The fit's {method} gives NaN for some test rows.")
    return values


def _event_label(fitted: Any, y: np.ndarray) -> Any:
    """The greater of the two labels, as in scikit-learn; 1 if both sets have nothing but 0."""
    seen = {y[0], *y[y != y[0]].tolist(), *np.asarray(getattr(fitted, "classes_", ())).tolist()}
    if len(seen) > 2:
        raise ValueError(
            f"This metric is for two classes, but y_test and the fit have {len(seen)} labels. "
            "For other outcomes, there are deviance and concordance."
        )
    return 1 if seen == {0} else max(seen)


def _risks(fitted: Any, data: Any, label: Any) -> Prediction:
    classes = np.asarray(getattr(fitted, "classes_", [None, label])).tolist()

    def decision() -> Vector:
        values = predicted_by(fitted, "decision_function", data).ravel()
        return values if classes[-1] == label else -values

    if hasattr(fitted, "predict_proba"):
        table = predicted_by(fitted, "predict_proba", data)
        if table.ndim == 1:
            risks = table
        else:
            risks = table[:, classes.index(label)] if label in classes else np.zeros(len(table))
    elif hasattr(fitted, "decision_function"):
        return Prediction(decision())
    elif hasattr(fitted, "classes_"):
        return Prediction(1.0 * (fitted.predict(part_of(data, "X_test")) == label))
    else:  # a regression on 0 and 1
        risks = predicted_by(fitted, "predict", data).ravel()
    lowest = risks.min()
    highest = risks.max()
    if lowest < 0 or highest > 1:
        return Prediction(risks, risks)
    if min(lowest, 1 - highest) < _SATURATED and hasattr(fitted, "decision_function"):
        eta = decision()
        if np.allclose(expit(eta), risks, 0, 1e-12):
            return Prediction(eta, risks, eta)
    return Prediction(risks, risks, logit(np.clip(risks, _LEAST, 1 - _LEAST)))
