"""How each kind of outcome follows from a linear predictor, and the intercept and SD it needs."""

import functools
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp, ndtri

from .quadrature import Law, Vector, lead, logistic_intercept

_MOST_VALUES = 2**18  # in one block of the integral over time


class Solution(NamedTuple):
    """The linear predictor is `centre` + `sd` × the standardised x·beta."""

    sd: float
    centre: float
    censoring: float = -math.inf  # the logarithm of its hazard, on the linear predictor's scale


class Drawn(NamedTuple):
    y: NDArray[Any]
    mean: Vector | None = None
    offset: Vector | None = None


@dataclass(frozen=True)
class Binary:
    prevalence: float
    name: ClassVar[str] = "binomial"
    measure: ClassVar[str] = "auc"
    largest_sd: ClassVar[float] = 20

    def solution(self, law: Law, sd: float) -> Solution:
        return Solution(sd, logistic_intercept(sd * law.values, law.weights, self.prevalence))

    def discrimination(self, law: Law, sd: float) -> float:
        cases = law.weights * expit(self.solution(law, sd).centre + sd * law.values)
        pairs = self.prevalence * (1 - self.prevalence)
        return 0.5 + lead(cases, law.weights - cases, law.smooth) / (2 * pairs)

    def draw(self, rng: np.random.Generator, eta: Vector, solution: Solution) -> Drawn:
        risks = expit(eta)
        return Drawn((rng.random(len(eta)) < risks).astype(np.int64), risks)


@dataclass(frozen=True)
class Counts:
    mean: float
    exposure_sd: float
    name: ClassVar[str] = "poisson"
    measure: ClassVar[str] = ""
    largest_sd: ClassVar[float] = 5

    def solution(self, law: Law, sd: float) -> Solution:
        return Solution(sd, math.log(self.mean) - float(logsumexp(sd * law.values, b=law.weights)))

    def draw(self, rng: np.random.Generator, eta: Vector, solution: Solution) -> Drawn:
        offset = None
        if self.exposure_sd:  # exposures with a mean of 1
            offset = rng.normal(-(self.exposure_sd**2) / 2, self.exposure_sd, len(eta))
        means = np.exp(eta if offset is None else eta + offset)
        return Drawn(rng.poisson(means), means, offset)


@dataclass(frozen=True)
class Survival:
    """Censoring has the events' shape, so a row is censored with the chance expit(c − eta)."""

    censored: float
    shape: float
    name: ClassVar[str] = "cox"
    measure: ClassVar[str] = "concordance"
    largest_sd: ClassVar[float] = 20

    def solution(self, law: Law, sd: float) -> Solution:
        if not self.censored:
            return Solution(sd, 0.0)
        return Solution(sd, 0.0, logistic_intercept(-sd * law.values, law.weights, self.censored))

    def discrimination(self, law: Law, sd: float) -> float:
        """Harrell's C: at each time, compare those who fail with those who are still at risk."""
        eta = sd * law.values
        censoring = self.solution(law, sd).censoring
        log_times = np.arange(-max(eta[-1], censoring) - 16, 3 - max(eta[0], censoring), 0.5)
        ahead = pairs = 0.0
        for block in np.array_split(log_times, len(log_times) * len(eta) // _MOST_VALUES + 1):
            hazards = np.exp(np.minimum(block[:, None] + eta, 6))  # nobody outlives e⁶
            at_risk = law.weights * np.exp(-hazards - np.exp(block + censoring)[:, None])
            failing = at_risk * hazards
            ahead += lead(failing, at_risk, law.smooth)
            pairs += failing.sum(axis=1) @ at_risk.sum(axis=1)
        return 0.5 + ahead / (2 * pairs)

    def draw(self, rng: np.random.Generator, eta: Vector, solution: Solution) -> Drawn:
        clocks = np.log(rng.standard_exponential((2, len(eta))))
        failure = clocks[0] - eta
        censoring = clocks[1] - solution.censoring
        time = np.exp(np.minimum(failure, censoring) / self.shape)
        return Drawn(np.column_stack([time, failure <= censoring]))


Family = Binary | Counts | Survival


def solved(family: Family, law: Law, sd: float, discrimination: float | None) -> Solution:
    """The solution with this AUC or Harrell's C, if one is given, and otherwise with this SD."""
    return _solved(family, weakref.ref(law), sd if discrimination is None else 0.0, discrimination)


@functools.lru_cache(maxsize=4096)
def _solved(family: Any, known: Callable[[], Law], sd: float, target: float | None) -> Solution:
    law = known()  # held weakly, since a law over real rows is as long as they are
    if target is not None and target > 0.5:
        sd = _sd_for(family, law, target)
    if sd > family.largest_sd:
        raise ValueError(
            f"The linear predictor has an SD of {sd:.3g}, and the limit is {family.largest_sd}. "
            "Give smaller coefficients, or scale them with signal."
        )
    return family.solution(law, sd)


def _sd_for(family: Binary | Survival, law: Law, target: float) -> float:
    from scipy.optimize import brentq

    probit = ndtri(target)  # nearly proportional to the SD, so that the search is short

    @functools.cache
    def excess(sd: float) -> float:
        found = family.discrimination(law, sd) if sd else 0.5
        return ndtri(min(found, 1 - 1e-12)) - probit

    low = 0.0
    high = 2 * probit
    while excess(high) < 0:
        if high == family.largest_sd:
            raise ValueError(
                f"With these features and coefficients, {family.measure} can't exceed "
                f"{family.discrimination(law, high):.3f}. Ask for less than that, not {target:g}."
            )
        low = high
        high = min(2 * high, family.largest_sd)
    return brentq(excess, low, high, xtol=1e-9)
