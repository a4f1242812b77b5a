"""A monotone curve through the cells near the target, and its root."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .cells import Cells
from .scale import Floats, Scale
from .shape import Crossing

_MISFIT = 0.02  # the p-value below which the window narrows
_ROUGH = 0.01  # and that below which the narrowest one counts as rough
_TRUSTED = 5.0  # so many radii of the narrowest window away, a cell has half its weight
_FEWEST = 4
_NARROWING = 0.7


class Root(NamedTuple):
    """On the unit interval. `noise` is the error that one data set at the root would give."""

    at: float
    low: float
    high: float
    se: float
    noise: float


@dataclass(frozen=True)
class Curve:
    """a + b (exp(λt) − 1)/λ, with t the distance from `centre`: Box and Tidwell's (1962) power.

    It gives the distance from the target: of the probit for a rate, or else in units of `size`.
    """

    cells: Cells
    kept: slice
    centre: float
    size: float
    parameters: Floats
    covariance: Floats
    misfit: float
    df: int

    def predict(self, unit: Floats) -> Floats:
        """The mean or the rate."""
        height = _heights(self.parameters, unit - self.centre)[0]
        if self.cells.is_rate:
            return special.ndtr(special.ndtri(self.cells.goal) + height)
        return self.cells.goal + self.size * height

    def root(self, z: float) -> Root | None:
        """With Fieller's (1954) interval; None if the slope there is in doubt."""
        a, b, bend = self.parameters.tolist()
        if not b or not math.isfinite(t := _unbent(-a / b, bend)) or abs(bend * t) > 30:
            return None
        growth = math.exp(bend * t)
        at_root = _heights(self.parameters, np.array([t]))[1][0]
        gradients = np.array([at_root, [0, growth, b * t * growth]])
        (of_height, joint), (_, of_slope) = gradients @ self.covariance @ gradients.T
        slope = abs(b * growth)
        lead = slope**2 - z**2 * of_slope
        if not (lead > 0 and of_height > 0):
            return None
        middle = z**2 * joint / lead
        half = math.sqrt(middle**2 + z**2 * of_height / lead)
        at, cells = self.centre + t, self.cells
        if cells.is_rate:
            noise = math.sqrt(cells.goal * (1 - cells.goal)) / _density(special.ndtri(cells.goal))
        else:
            noise = math.sqrt(np.interp(at, cells.unit, cells.pooled)) / self.size
        low, high = (at + _unbent(middle + side * half, bend) for side in (-1, 1))
        return Root(at, low, high, math.sqrt(of_height) / slope, float(noise) / slope)


def local_curve(cells: Cells, scale: Scale, crossing: Crossing, fewest: float) -> Curve:
    """The curve on the widest window around the crossing in which it fits.

    Each window is tested against the narrowest, which holds `fewest` values. If the curve doesn't
    fit even there, as with the saw-toothed power of an exact test, its variance is multiplied by
    the dispersion.
    """
    distance = np.abs(cells.unit - crossing.guess)
    distance[max(crossing.gap - 1, 0) : crossing.gap + 1] = 0
    order = np.argsort(distance, kind="stable")
    enough = max(_FEWEST, int(np.searchsorted(cells.count[order].cumsum(), fewest)) + 1)
    narrowest = distance[order[min(enough, len(order)) - 1]]

    def within(radius: float, trust: Floats) -> Curve:
        inside = np.flatnonzero(distance <= radius)
        return _fit(cells, scale, slice(inside[0], inside[-1] + 1), crossing.guess, trust)

    alike = np.ones(len(distance))
    curve = core = within(narrowest, alike)
    dispersion = core.misfit / core.df if special.chdtrc(core.df, core.misfit) < _ROUGH else 1.0
    radius = distance.max()
    while radius > narrowest:
        wider = within(radius, alike)
        added = max(wider.misfit - core.misfit, 0) / dispersion
        if special.chdtrc(max(wider.df - core.df, 1), added) >= _MISFIT:
            # A misfit that the test misses must not pull the root: far cells count for less.
            curve = within(radius, 1 / (1 + (distance / (_TRUSTED * narrowest)) ** 2))
            break
        radius = distance[distance <= _NARROWING * radius].max()
    return replace(curve, covariance=curve.covariance * dispersion)


def _fit(cells: Cells, scale: Scale, kept: slice, centre: float, trust: Floats) -> Curve:
    """By Fisher's scoring. The power is no linear term, so this is no GLM."""
    t, n, seen = cells.unit[kept] - centre, cells.count[kept] * trust[kept], cells.mean[kept]
    # A wide normal prior keeps the bend finite where the cells say nothing about it.
    bend_sd = max(3 / np.ptp(t), 1.5 * scale.span * scale.is_log)
    prior = np.diag([0, 0, bend_sd**-2])
    if cells.is_rate:
        size, origin = 1.0, special.ndtri(cells.goal)
        shrunk = (cells.count[kept] * seen + 0.5) / (cells.count[kept] + 1)
        heights = special.ndtri(shrunk) - origin
        weights = n * _density(heights + origin) ** 2 / (shrunk * (1 - shrunk))
    else:
        size = float(np.abs(seen - cells.goal).max()) or 1.0
        heights = (seen - cells.goal) / size
        weights = n * size**2 / cells.pooled[kept]

    def state(parameters: Floats) -> tuple[float, Floats, Floats, Floats]:
        """The penalised deviance, and the working residuals, weights and gradients."""
        fitted, gradients = _heights(parameters, t)
        penalty = (parameters[2] / bend_sd) ** 2
        if not cells.is_rate:
            return weights @ (heights - fitted) ** 2 + penalty, heights - fitted, weights, gradients
        probit = np.clip(origin + fitted, -7, 7)
        rate, density = special.ndtr(probit), _density(probit)
        information = n * density**2 / (rate * (1 - rate)) * (np.abs(probit) < 7)
        deviance = cells.deviances(rate, kept) @ trust[kept]
        return deviance + penalty, (seen - rate) / density, information, gradients

    line = np.column_stack([np.ones(len(t)), t])
    parameters = np.append(_inverse(line.T * weights @ line) @ (line.T * weights) @ heights, 0)
    loss, residuals, working, gradients = state(parameters)
    for _ in range(40):
        weighted = gradients.T * working
        step = _inverse(weighted @ gradients + prior) @ (weighted @ residuals - prior @ parameters)
        for _ in range(12):
            if (tried := state(parameters + step))[0] <= loss:
                break
            step /= 2
        else:
            break
        gain = loss - tried[0]
        parameters = parameters + step
        loss, residuals, working, gradients = tried
        if gain < 1e-3:
            break
    own = working * trust[kept]
    if cells.is_rate:
        cells_that_tell = int((working > 0.5).sum())
    else:
        own = own * cells.variance[kept] / cells.pooled[kept]
        loss = (working * cells.pooled[kept] / cells.cautious[kept]) @ residuals**2
        cells_that_tell = len(t)
    # The sandwich, as the weights are not the inverses of the cells' own variances.
    bread = _inverse(gradients.T * working @ gradients + prior)
    covariance = bread @ (gradients.T * own @ gradients + prior) @ bread
    df = max(cells_that_tell - 3, 1)
    return Curve(cells, kept, centre, size, parameters, covariance, float(loss), df)


def _heights(parameters: Floats, t: Floats) -> tuple[Floats, Floats]:
    """The curve at `t`, and its gradient in the parameters."""
    a, b, bend = parameters
    power = np.clip(bend * t, -60, 60)
    ratio = special.exprel(power)
    is_small = np.abs(power) < 1e-4
    change = np.where(is_small, 0.5, (np.exp(power) - ratio) / np.where(is_small, 1, power))
    return a + b * t * ratio, np.array([np.ones(len(t)), t * ratio, b * t**2 * change]).T


def _unbent(height: float, bend: float) -> float:
    """The t at which (exp(λt) − 1)/λ is `height`; infinite beyond its asymptote."""
    if bend * height <= -1:
        return math.copysign(math.inf, height)
    return math.log1p(bend * height) / bend if bend else height


def _inverse(information: Floats) -> Floats:
    """Huge, and never an error, in a direction that the cells don't determine."""
    size = np.sqrt(information.diagonal()) + 1e-30
    sizes = np.outer(size, size)
    return np.linalg.inv(information / sizes + 1e-12 * np.eye(len(size))) / sizes


def _density(z: Any) -> Any:
    return np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
