"""What a fit gives besides its coefficients."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class CoefficientPath:
    """Fits at decreasing `alphas`: `coefs` has a row for each, on the data's own scale."""

    alphas: NDArray[np.float64]
    coefs: NDArray[np.float64]
    intercepts: NDArray[np.float64]


@dataclass(frozen=True)
class CVCurve:
    """The cross-validated mean squared error and its standard error at decreasing `alphas`.

    `alpha_min` has the least error, and `alpha_1se` is the largest penalty within one standard
    error of that.
    """

    alphas: NDArray[np.float64]
    mean: NDArray[np.float64]
    se: NDArray[np.float64]
    alpha_min: float
    alpha_1se: float
