"""`refine` against even designs on surfaces with known boundaries, and the cost of its choices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from studies.adaptive.refining.choosing import Search
from studies.adaptive.refining.process import Floats
from studies.adaptive.refining.surface import Sample, Surface


@dataclass(frozen=True)
class Truth:
    """A contrast on the unit cube. `mean` and `sd` take an array for each factor."""

    factors: int
    mean: Callable[..., Floats]
    sd: Callable[..., Floats | float]
    errors: Callable[[np.random.Generator, int], Floats] = np.random.Generator.standard_normal

    def draw(self, x: Floats, rng: np.random.Generator) -> Floats:
        return self.mean(*x.T) + self.sd(*x.T) * self.errors(rng, len(x))


# Written down before the method was tuned, which was on other surfaces. Keep it so.
SURFACES = {
    "wave": Truth(2, lambda a, b: np.tanh(4 * (b - 0.5 - 0.2 * np.sin(7 * a))), lambda *_: 0.5),
    "small corner": Truth(
        2, lambda a, b: 0.3 - 1.2 * np.exp(-(a**2 + b**2) / 0.02), lambda *_: 0.3
    ),
    "ball, noise 1 to 15": Truth(
        3,
        lambda a, b, c: 0.5 - 1.5 * np.exp(-6 * ((a - 0.4) ** 2 + (b - 0.6) ** 2 + (c - 0.5) ** 2)),
        lambda a, b, c: 0.06 * 15**a,
    ),
    "saddle, t₃ noise": Truth(
        3,
        lambda a, b, c: np.tanh(8 * (a - 0.3) * (b - 0.4) + c - 0.6),
        lambda *_: 0.25,
        lambda rng, size: rng.standard_t(3, size),
    ),
    "ratio": Truth(
        4,
        lambda a, b, c, d: np.log((0.1 + a) * (0.3 + c) / (0.2 + b)) + 0.5 * np.sin(4 * d) + 0.6,
        lambda a, b, c, d: 0.3 + 0.4 * b,
    ),
    "small corner, noise 1 to 5": Truth(
        5,
        lambda a, b, c, d, e: 0.1 + 0.05 * d - (0.4 + 0.4 * c) * np.exp(-5 * (a + b)),
        lambda a, b, c, d, e: 0.03 + 0.12 * np.exp(-2 * (a + b)),
    ),
    "plane": Truth(5, lambda a, b, c, d, e: a + 0.7 * b - 0.5 * c + 0.3 * d - 0.6, lambda *_: 0.4),
}


def even(truth: Truth, size: int, rng: np.random.Generator) -> Floats:
    return qmc.Sobol(truth.factors, rng=rng).random_base2(int(np.ceil(np.log2(size))))[:size]


def evenly(truth: Truth, budget: int, rng: np.random.Generator) -> Surface:
    x = even(truth, budget, rng)
    return Surface.fit(Sample.of(x, truth.draw(x, rng)))


def refined(truth: Truth, budget: int, rng: np.random.Generator) -> Surface:
    """As `refine` does from a design with a fifth of the budget, but without the runner."""
    x = even(truth, budget // 5, rng)
    y = truth.draw(x, rng)
    search = Search(np.arange(truth.factors))
    while len(y) < budget:
        size, needed = search.sizes(len(y))
        candidates = even(truth, needed, rng)
        new = candidates[search.choose(Sample.of(x, y), candidates, size, rng)[: budget - len(y)]]
        x = np.vstack([x, new])
        y = np.append(y, truth.draw(new, rng))
    return Surface.fit(Sample.of(x, y))
