"""`refine` against even designs on surfaces with known boundaries, and the cost of its choices."""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import qmc

from doe import Real, sobol
from studies import Study, refine
from studies.adaptive.refining.choosing import Search
from studies.adaptive.refining.process import Floats
from studies.adaptive.refining.surface import Sample, Surface
from studies.running import rounds

from .harness import Measurement

BUDGET = 2000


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


def judged(truth: Truth, surface: Surface, rng: np.random.Generator) -> dict[str, float]:
    """Shares of the space: misplaced, expected to be, and covered by the 95% intervals."""
    x = even(truth, 8192, rng)
    exact = truth.mean(*x.T)
    mean, se = surface.predict(x)
    covered = np.abs(mean - exact) < 1.96 * se
    near = np.abs(exact) <= np.quantile(np.abs(exact), 0.01)
    return {
        "misplaced": np.mean(mean * exact < 0),
        "expected": special.ndtr(-np.abs(mean) / se).mean(),
        "covered": covered.mean(),
        "covered near": covered[near].mean(),
    }


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    for name, truth in SURFACES.items():
        yield against_even(name, truth, 3 if quick else 20, rng)
    yield choosing(BUDGET, rng)
    if not quick:
        start = time.perf_counter()
        refined(SURFACES["ratio"], 100_000, rng)
        case = "all fits and choices for 100,000 data sets, 4 factors"
        seconds = time.perf_counter() - start
        yield Measurement("refine", case, seconds, target="under 50 s", met=seconds < 50)


def against_even(name: str, truth: Truth, runs: int, rng: np.random.Generator) -> Measurement:
    ours, theirs = (
        pd.DataFrame([judged(truth, method(truth, budget, rng), rng) for _ in range(runs)])
        for method, budget in ((refined, BUDGET), (evenly, int(2.5 * BUDGET)))
    )
    mean = ours.mean()
    rival = theirs["misplaced"]
    accuracy = (
        f"misplaced {mean['misplaced']:.2%} ± {ours['misplaced'].sem():.2%} "
        f"(expected {mean['expected']:.2%}), even {rival.mean():.2%} ± {rival.sem():.2%}; "
        f"covers {mean['covered']:.0%}, and {mean['covered near']:.0%} at the boundary"
    )
    return Measurement(
        "refine",
        f"{name}, {truth.factors} factors, {runs} runs",
        accuracy=accuracy,
        target="no more than 2.5× as many even points",
        met=bool(mean["misplaced"] <= rival.mean()),
    )


def choosing(budget: int, rng: np.random.Generator) -> Measurement:
    """The time between rounds, in which the workers wait."""
    factors = {name: Real(0, 1) for name in "abcd"}

    def simulate(rng: np.random.Generator, a: float, b: float, c: float, d: float) -> float:
        time.sleep(0.01)
        return np.log((0.1 + a) * (0.3 + c) / (0.2 + b)) + d + rng.normal(scale=0.5)

    methods = {"one": lambda value: {"y": value}, "other": lambda _: {"y": 0.0}}
    study = Study(sobol(factors, budget // 5, rng=rng), simulate, methods)
    compute = rounds.Rounds.compute
    spans = []

    def clocked(*arguments: object) -> object:
        start = time.perf_counter()
        results = compute(*arguments)
        spans.append((start, time.perf_counter()))
        return results

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(rounds.Rounds, "compute", clocked),
    ):
        start = time.perf_counter()
        refine(study, folder, factors, metric="y", between=list(methods), budget=budget, n_jobs=2)
        whole = time.perf_counter() - start
    begins, ends = np.array(spans).T
    between = float(np.sum(begins[1:] - ends[:-1]))
    own = whole - float(np.sum(ends - begins))
    return Measurement(
        "refine",
        f"choosing rounds, {budget:,} tasks of 10 ms, 2 workers",
        between,
        accuracy=f"{between / whole:.1%} of {whole:.1f} s; with checks and last fit, {own:.2f} s",
        target="under a tenth of the run",
        met=between < whole / 10,
    )
