"""A penalised likelihood in float64: proximal Newton steps, each a least-squares problem."""

import numpy as np

from .data import Array, Data
from .least_squares import LeastSquares, Solution, combined, violations
from .loss import Loss
from .penalty import Weights
from .separation import free_features, is_separated

_MOST_STEPS = 200
_SETTLED = 1e-3  # a step in the linear predictor that leaves about its square to go
# Near a maximum, Newton's steps shrink with the gradient. Where there is none, they stay long,
# and some rows lose all their curvature.
_FLAT, _LONG, _SATURATED = 1e-9, 0.1, 1e-7
_LARGE = 5_000_000  # values in X, from which reading it again is better than a copy
_CONDITION = 1e-8  # of a Hessian whose steps can be trusted


class Likelihood:
    """The present fit of a `Loss`. Violations are in units of the null model's curvature."""

    def __init__(self, data: Data, loss: Loss) -> None:
        self.features = data.features
        self.coef = np.zeros(len(data.features))
        self._data = data
        self._loss = loss
        self._gradient: Array | None = None
        self._shares = data.weights / len(data.weights)
        self._moves = data.fit_intercept and loss.has_intercept
        self._intercept = loss.first_intercept(self._shares) if self._moves else 0.0
        self._go_to(loss.offset + self._intercept)
        self.curvature = float(self._curvatures.sum())

    def gradient(self) -> Array:
        if self._gradient is None:
            self._gradient = self.features @ self._slopes
        return self._gradient

    def solve(self, weights: Weights, tol: float, max_sweeps: int, rough: bool = False) -> Solution:
        """Step until the optimality conditions hold and the steps are short. `rough` takes one."""
        free = free_features(weights)
        moved = np.inf if len(free) else 0.0
        sweeps, separated = 0, None
        for _ in range(_MOST_STEPS):
            off = violations(self.gradient(), *weights, self.coef)
            worst = max(off.max(), abs(self._slopes.sum()) * self._moves) / self.curvature
            if separated is None and len(free) and worst < _FLAT and _LONG < moved < np.inf:
                separated = self._is_separated(weights)
            goal = max(tol, 1e-15 * np.abs(self.coef).sum())
            converged = bool(worst <= goal and (moved <= _SETTLED or separated is False))
            if converged or separated or sweeps >= max_sweeps:
                break
            working = np.flatnonzero((self.coef != 0) | (off > 0))
            forcing = max(min(worst, 0.03), 1e-4)
            moved, used = self._step(weights, working, off, forcing, max_sweeps - sweeps, rough)
            sweeps += max(used, 1)
            if rough:
                break
        if separated is None and len(free) and not (rough or (converged and self._is_firm(free))):
            separated = self._is_separated(weights)
        converged = converged and not separated
        return Solution(
            self.coef.copy(), worst, sweeps, converged, self._intercept, bool(separated)
        )

    def _is_firm(self, free: Array) -> bool:
        """Whether a short step proves a maximum: along a flat direction, steps are damped."""
        if (self._curvatures / self._shares).min() > _SATURATED * self.curvature:
            return True
        columns = self.features[free]
        self._loss.root_of_hessian(columns, self._shares, self._eta, self._curvatures, self._moves)
        spectrum = np.linalg.eigvalsh(columns @ columns.T)
        return bool(spectrum[0] > _CONDITION * self.curvature)

    def _is_separated(self, weights: Weights) -> bool:
        free = free_features(weights)
        if np.all((weights.upper + weights.lower)[free] == 0):
            eta = self.coef[free] @ self.features[free] + self._intercept
            if (margins := self._loss.gains(eta[:, None])).size and margins.min() > 0:
                return True  # the fit itself separates every row
        return is_separated(self._data, weights)

    def _go_to(self, eta: Array) -> None:
        self._eta = eta
        self._slopes, self._curvatures = self._loss.derivatives(self._shares, eta)
        self._gradient = None

    def _step(
        self,
        weights: Weights,
        working: Array,
        off: Array,
        forcing: float,
        max_sweeps: int,
        rough: bool,
    ) -> tuple[float, int]:
        """Solve the quadratic model until its violations fall by `forcing`, and go that way.

        Gives the largest change in the linear predictor, and the number of sweeps.
        """
        in_place = self.features.size > _LARGE and 2 * len(working) > len(self.coef)
        if in_place:
            working = np.arange(len(self.coef))
        gradient, total = self.gradient(), self._curvatures.sum()
        columns = self.features if in_place else self.features[working]
        centres = self._loss.root_of_hessian(
            columns, self._shares, self._eta, self._curvatures, self._moves
        )
        size = np.sqrt(np.einsum("ij,ij->i", columns, columns))
        unfelt = size <= 1e-12 * np.sqrt(total)
        size[unfelt] = 1.0
        pull = self._slopes.sum() * self._moves
        upper, lower, ridge = own = Weights(*(each[working] for each in weights))
        now, step, sweeps = self.coef[working], np.zeros(len(self.coef)), 0
        if len(working):
            columns *= (np.sqrt(columns.shape[1]) / size)[:, None]
            start = now * size
            # The model is centred on the present fit, so its gradient shifts the L1 weights.
            slope = np.where(unfelt, 0.0, gradient[working] - centres * pull)
            shifted = Weights((upper - slope) / size, (lower + slope) / size, ridge / size**2)
            for side in shifted[:2]:
                side[unfelt & (now == 0)] = np.inf
            model = LeastSquares(columns, start @ columns, start.copy())
            tol = max(forcing * float((off[working] / size).max()), 1e-16 * np.sqrt(total))
            sweeps = model.solve(shifted, tol, max_sweeps, rough).sweeps
            step[working] = model.coef / size - now
        if in_place:
            self._data.fill()
        rise = pull / total - centres @ step[working]
        change = combined(self.features, step) + rise
        share, longest = 1.0, float(np.abs(change).max())
        if longest > 0.5:  # a shorter step can't overshoot: see `Loss`
            before = self._objective(own, now, self._eta)
            while share * longest > 0.5 and not (
                self._objective(own, now + share * step[working], self._eta + share * change)
                <= before
            ):
                share /= 2
        self.coef += share * step
        self._intercept += share * rise
        self._go_to(self._eta + share * change)
        return longest, sweeps

    def _objective(self, weights: Weights, coef: Array, eta: Array) -> float:
        sided = np.where(coef > 0, weights.upper, np.where(coef < 0, -weights.lower, 0.0))
        deviance = self._loss.deviance(self._shares, self._shares, eta)[1]
        return deviance / 2 + coef @ (sided + weights.ridge * coef / 2)
