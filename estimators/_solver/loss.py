"""The seam for a loss other than least squares: what a family must say, and what it inherits."""

import functools
from typing import Any, ClassVar

import numpy as np
from numba import types
from numpy.typing import NDArray

Array = NDArray[Any]


class Loss:
    """A negative log-likelihood as a function of the linear predictor, for one set of rows.

    A family writes two kernels with the operations of `lanes`, so that they serve sixteen folds
    in either precision, and the final fit:

    - `slopes(table, weights, eta, gradient, curvature)` fills in each row's derivative of the
      weighted log-likelihood, and a bound on its second derivative's size.
    - `deviances(table, train, test, eta, out)` gives what the `test` weights add to the deviance,
      and then the deviance under the `train` weights.

    A change of d in every linear predictor may change the curvature by exp(d) at most.
    """

    slopes: ClassVar[Any]
    deviances: ClassVar[Any]
    has_intercept: ClassVar[bool] = True
    # The folds stop at tol · leeway · (training deviance / held-out deviance) ** tightening. Both
    # are set for CV curves as accurate as glmnet's, and change no solution that is converged to.
    leeway: ClassVar[float]
    tightening: ClassVar[float]

    def __init__(self, y: Array, offset: Array | None) -> None:
        self.y = y
        self.offset = np.zeros(len(y)) if offset is None else offset
        self.table = self.tabulate(y)

    @staticmethod
    def order(y: Array) -> Array | None:
        """The order of the rows that the kernels need, if any."""
        return None

    @staticmethod
    def strata(y: Array) -> Array:
        """Labels that the folds should spread evenly."""
        return y

    def tabulate(self, y: Array) -> Array:
        """What the kernels read of y, with a row for each observation."""
        raise NotImplementedError

    def lacks(self, weights: Array) -> str | None:
        """What is missing for a finite fit under some row of `weights`, such as "no events"."""
        raise NotImplementedError

    def gains(self, changes: Array) -> Array:
        """For changes in the linear predictor (first axis), margins that are all at least zero
        just where the likelihood never falls, however far the change goes."""
        raise NotImplementedError

    def first_intercept(self, weights: Array) -> float:
        """A start for the intercept, under weights that sum to one."""
        return 0.0

    def sizes(self, test: Array) -> Array:
        """What each fold's held-out deviance is divided by."""
        return test.sum(axis=1)

    def root_of_hessian(
        self, columns: Array, weights: Array, eta: Array, curvature: Array, centre: bool
    ) -> Array:
        """Turn the features in `columns` into Z, with ZZᵀ the Hessian; give their centres.

        With `centre`, the Hessian is that with the intercept at its best.
        """
        centres = columns @ curvature * (centre / curvature.sum())
        columns -= centres[:, None]
        columns *= np.sqrt(curvature)
        return centres

    def derivatives(self, weights: Array, eta: Array) -> Array:
        found = np.empty((2, len(eta)))
        type(self).slopes(self.table, weights, eta, found[0], found[1])
        return found

    def deviance(self, train: Array, test: Array, eta: Array) -> Array:
        found = np.empty(2)
        type(self).deviances(self.table, train, test, eta, found)
        return found


@functools.cache
def on_lanes(family: Any, dtype: type) -> tuple[Any, Any]:
    """A family's two kernels by address, so that one compiled solver serves every family."""
    signature = (types.Array(getattr(types, dtype.__name__), 2, "C"),) * 5
    for each in (family.slopes, family.deviances):
        each.compile(signature)
    slopes = types.CompileResultWAP(family.slopes.overloads[signature])
    return slopes, types.CompileResultWAP(family.deviances.overloads[signature])
