"""A last step's coefficients, carried back through a Pipeline to the data's own features."""

from typing import Any

import numpy as np

from ..models.quadrature import Vector
from ..tasks.fitting import steps_of
from .basics import some_rows

_PROBES = 64  # rows of the data on which a step must be affine
_MOST_VALUES = 2**22  # in one block of unit steps


def coefficients_of(fitted: Any, data: Any) -> Vector | None:
    """None if there are none, or if an earlier step is not affine."""
    *earlier, last = steps_of(fitted)
    if not hasattr(last, "coef_"):
        return None
    coefficients = np.ravel(last.coef_).astype(float)
    classes = list(getattr(last, "classes_", ()))
    if len(classes) == 2 and classes[0] > classes[1]:  # they speak of the second class
        coefficients = -coefficients
    if not earlier:
        return coefficients
    X = some_rows(data)
    try:
        return _mapped_back(earlier, coefficients, X)
    except (TypeError, ValueError):  # text, or a step that refuses values between the data's own
        return None


def _mapped_back(steps: list[Any], coefficients: Vector, X: Any) -> Vector | None:
    rows = _dense(X[:_PROBES])
    rows = np.where(np.isnan(rows), np.nan_to_num(np.fmax.reduce(rows)), rows)
    inputs = []
    for step in steps:
        inputs.append(rows)
        rows = _transformed(step, rows)
    for step, rows in zip(reversed(steps), reversed(inputs), strict=True):
        if (earlier := _before(step, rows, coefficients)) is None:
            return None
        coefficients = earlier
    return coefficients


def _before(step: Any, rows: Vector, coefficients: Vector) -> Vector | None:
    """The coefficients on a step's input that give the same predictions as these on its output."""
    if not hasattr(step, "transform"):  # a sampler, which predictions pass by
        return coefficients
    p = rows.shape[1]
    if hasattr(step, "get_support"):
        mapped = np.zeros(p)
        mapped[step.get_support()] = coefficients
        return mapped
    # Steps as large as each column's range lose no digits to its units.
    low = rows.min(axis=0)
    span = np.ptp(rows, axis=0)
    span = np.where(span > 0, span, np.maximum(np.abs(low), 1))
    # With every other column raised, a step that only swaps columns can't pass for a scaler.
    probes = np.vstack([low, low + span, low + span * (np.arange(p) % 2), rows])
    images = _transformed(step, probes)
    origin = images[0]
    moves = images - origin
    slack = 1e-8 * np.abs(moves).max(axis=0) + 1e-13 * np.abs(origin)
    if len(origin) == p and (np.abs((probes - low) / span * moves[1] - moves) <= slack).all():
        return coefficients * moves[1] / span
    midpoints = _transformed(step, (probes[1:] + probes[:-1]) / 2) - origin
    if not (np.abs((moves[1:] + moves[:-1]) / 2 - midpoints) <= slack).all():
        return None
    blocks = np.array_split(np.arange(p), min(p, p * max(p, len(origin)) // _MOST_VALUES + 1))
    slopes = []
    for columns in blocks:
        raised = low + span * (columns[:, None] == np.arange(p))
        change = _transformed(step, raised) - origin
        change[np.abs(change) <= 1e-13 * np.abs(origin)] = 0  # rounding selects no feature
        slopes.append(change @ coefficients)
    return np.concatenate(slopes) / span


def _transformed(step: Any, rows: Vector) -> Vector:
    if not hasattr(step, "transform"):
        return rows
    given: Any = rows.copy()  # a step may work in place
    if hasattr(step, "feature_names_in_"):
        import pandas as pd

        given = pd.DataFrame(given, columns=step.feature_names_in_)
    return _dense(step.transform(given))


def _dense(X: Any) -> Vector:
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)
