"""Least-squares fits that are additive in the factors, with a spline for each binned one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import fdtri

from ..core.groups import Floats


@dataclass(frozen=True)
class Fit:
    """`fitted` maps a response, or one in each row, to its fitted values."""

    fitted: Callable[[Floats], Floats]
    rank: int


class Additive:
    """One cross-product of all the bases serves the fit on any subset of the factors.

    With `spread`, the fit is weighted: it takes and gives responses divided by that.
    """

    def __init__(self, bases: Sequence[sparse.csr_array], spread: Floats | None = None) -> None:
        constant = sparse.csr_array(np.ones((bases[0].shape[0], 1)))
        self.basis = sparse.hstack([constant, *bases], format="csr")
        if spread is not None:
            self.basis = sparse.diags_array(1 / spread) @ self.basis
        self.owner = np.repeat(np.arange(-1, len(bases)), [1, *(b.shape[1] for b in bases)])
        self.products = (self.basis.T @ self.basis).toarray()

    def fit(self, without: int | None = None) -> Fit:
        used = self.owner != without
        spectrum, vectors = np.linalg.eigh(self.products * np.outer(used, used))
        kept = spectrum > 1e-11 * spectrum[-1]
        inverse = (vectors[:, kept] / spectrum[kept]) @ vectors[:, kept].T

        def fitted(values: Floats) -> Floats:
            return (self.basis @ (inverse @ (self.basis.T @ values.T))).T

        return Fit(fitted, int(kept.sum()))


def fitted_spread(values: Floats, bases: Sequence[sparse.csr_array], log_spread: Fit) -> Floats:
    """Each run's noise scale around the additive fit, as a product of one term for each factor.

    It is refined only while the residuals are clearly uneven, or it would add noise of its own.
    """
    spread = np.ones(len(values))
    df, left = log_spread.rank - 1, len(values) - log_spread.rank
    for _ in range(3):
        sizes = np.abs(values / spread - Additive(bases, spread).fit().fitted(values / spread))
        # The offset keeps small residuals from ruling the logarithm; later rounds undo its damping.
        logs = np.log(sizes + 0.1 * sizes.mean())
        step = log_spread.fitted(logs)
        if step.var() / df <= fdtri(df, left, 0.999) * (logs - step).var() / left:
            break
        spread *= np.exp(step - step.mean())
    return spread
