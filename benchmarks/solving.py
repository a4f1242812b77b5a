"""`solve` against exact answers and the bound on its error, and what choosing a round costs."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from doe import Integer, Real
from estimators import LogisticNet
from studies import Study, metrics, models, solve
from studies.adaptive.solving.procedure import in_rounds
from studies.adaptive.solving.question import Question
from studies.adaptive.solving.scale import Scale
from studies.adaptive.solving.search import Search
from studies.adaptive.solving.solution import smoothed
from studies.running.rounds import Rounds

from .harness import Measurement


@dataclass(frozen=True)
class Case:
    """A metric with a known curve. `sd` is √n times the standard error of its statistic."""

    over: Integer | Real
    target: float
    curve: Callable[[float], float]
    draw: Callable[[np.random.Generator, float, int], np.ndarray]
    sd: Callable[[float], float]
    quantile: float | None = None
    step: float = 1e-4  # to either side of the root, for the slope

    @functools.cached_property
    def root(self) -> float:
        return optimize.brentq(lambda x: self.curve(x) - self.target, self.over.low, self.over.high)

    def bound(self, budget: int) -> float:
        """The error if every data set were drawn at the root, and the slope were known."""
        step = self.step
        slope = (self.curve(self.root + step) - self.curve(self.root - step)) / (2 * step)
        return self.sd(self.root) / np.sqrt(budget) / abs(slope)

    def search(self, rng: np.random.Generator, budget: int) -> Search:
        search = Search(Scale(self.over), self.target, budget, quantile=self.quantile)
        x, y = [], []
        while search.wishes:
            for value, count in search.wishes.items():
                x.append(np.full(count, value))
                y.append(self.draw(rng, value, count))
            search.update(np.concatenate(x), np.concatenate(y))
        return search


def rate(over: Integer | Real, target: float, curve: Callable[[float], float]) -> Case:
    curve = functools.cache(curve)
    return Case(
        over,
        target,
        curve,
        lambda rng, x, count: (rng.random(count) < curve(x)).astype(float),
        lambda x: np.sqrt(target * (1 - target)),
    )


def t_power(n: float, d: float) -> float:
    """Of the two-sided two-sample test at 5%, with n in each group."""
    df = 2 * n - 2
    return float(stats.ncf.sf(special.fdtri(1, df, 0.95), 1, df, d**2 * n / 2))


def proportions_power(n: float, p: float, q: float) -> float:
    """Of the χ² test for two groups of n, by enumeration; linear between whole numbers."""
    if n % 1:
        return (1 - n % 1) * proportions_power(n // 1, p, q) + n % 1 * proportions_power(
            n // 1 + 1, p, q
        )
    a = np.arange(n + 1)
    b = a[:, None]
    rejects = 2 * n * (a - b) ** 2 > stats.chi2.isf(0.05, 1) * (a + b) * (2 * n - a - b)
    return float(stats.binom.pmf(a, n, q) @ rejects @ stats.binom.pmf(a, n, p))


def interval_width(n: float) -> float:
    """The expected width of the 95% t interval for the mean of n standard normal values."""
    mean_sd = np.sqrt(2 / (n - 1)) * special.poch((n - 1) / 2, 0.5)
    return 2 * special.stdtrit(n - 1, 0.975) * mean_sd / np.sqrt(n)


def _width_sd(n: float) -> float:
    return np.sqrt(4 * special.stdtrit(n - 1, 0.975) ** 2 / n - interval_width(n) ** 2)


def _widths(rng: np.random.Generator, n: float, count: int) -> np.ndarray:
    return 2 * special.stdtrit(n - 1, 0.975) * np.sqrt(rng.chisquare(n - 1, count) / (n - 1) / n)


_CHI = stats.chi2(1)
CASES = {
    "t test, d = 0.5, power 0.8": rate(Integer(10, 500), 0.8, lambda n: t_power(n, 0.5)),
    "t test, d = 0.3, power 0.9": rate(Integer(10, 1000, log=True), 0.9, lambda n: t_power(n, 0.3)),
    "t test on 4 to 30 clusters": rate(Integer(4, 30), 0.8, lambda n: t_power(n, 1.4)),
    "t test, the d that n = 40 detects": rate(Real(0, 2), 0.8, lambda d: t_power(40, d)),
    "Proportions 0.2 and 0.35, power 0.8": replace(
        rate(Integer(20, 500, log=True), 0.8, lambda n: proportions_power(n, 0.2, 0.35)),
        step=20,  # this power is saw-toothed, and one tooth's slope is not the curve's
    ),
    "Mean width of a t interval": Case(
        Integer(5, 500, log=True), 0.5, interval_width, _widths, _width_sd
    ),
    "Median squared error of a mean": Case(
        Integer(5, 1000, log=True),
        0.004,
        lambda n: _CHI.median() / n,
        lambda rng, n, count: rng.chisquare(1, count) / n,
        lambda n: 0.5 / _CHI.pdf(_CHI.median()) / n,
        quantile=0.5,
    ),
}


def _clustered(icc: float) -> Case:
    d = 0.3 / np.sqrt(icc + (1 - icc) / 20)
    return rate(Integer(4, 200, log=True), 0.8, lambda n: t_power(n, d))


def _effect(d: float) -> Case:
    return rate(Integer(10, 1000, log=True), 0.8, lambda n: t_power(n, d))


LINES = {
    "ten effect sizes": {d: _effect(d) for d in np.linspace(0.2, 0.8, 10)},
    "ten intraclass correlations": {icc: _clustered(icc) for icc in np.linspace(0.01, 0.28, 10)},
}


def repeated(case: Case, rng: np.random.Generator, budget: int, runs: int) -> np.ndarray:
    """The value and its limits in each of some searches."""
    answers = [case.search(rng, budget).answer for _ in range(runs)]
    return Scale(case.over).value([[each.at, each.low, each.high] for each in answers]).T


def along_a_line(
    line: dict[float, Case], rng: np.random.Generator, budget: int, runs: int, *, borrows: bool
) -> tuple[float, np.ndarray]:
    """The relative root mean squared error, and whether each interval covers, by setting."""
    found = []
    for _ in range(runs):
        searches = [case.search(rng, budget) for case in line.values()]
        better = smoothed(np.array(list(line)), searches)[0] if borrows else {}
        answers = [better.get(at, search.answer) for at, search in enumerate(searches)]
        found.append(searches[0].scale.value([[a.at, a.low, a.high] for a in answers]).T)
    value, low, high = np.swapaxes(found, 0, 1)
    roots = np.array([case.root for case in line.values()])
    return float(np.sqrt(np.mean((value / roots - 1) ** 2))), (low <= roots) & (roots <= high)


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    yield from errors(rng, 2000, 100 if quick else 1000)
    yield from errors(rng, 10_000, 50 if quick else 400)
    yield from borrowing(rng, 10 if quick else 100)
    yield choosing(rng, 500 if quick else 2000)
    yield calibration_slope(rng, 500 if quick else 4000)


def errors(rng: np.random.Generator, budget: int, runs: int) -> Iterator[Measurement]:
    for name, case in CASES.items():
        value, low, high = repeated(case, rng, budget, runs)
        error = np.sqrt(np.nanmean((value - case.root) ** 2))
        ratio = error / case.bound(budget)
        coverage = np.mean((low <= case.root) & (case.root <= high))
        yield Measurement(
            f"`solve`, budget {budget:,}, {runs:,} searches",
            f"{name}: {case.root:.4g}",
            accuracy=f"error {error:.3g}, {ratio:.2f} × the bound; covers {coverage:.1%}; "
            f"{np.isnan(value).sum()} without a number",
            target="1.15 ×, 93%",
            met=bool(ratio <= 1.15 and coverage >= 0.93),
        )


def borrowing(rng: np.random.Generator, runs: int) -> Iterator[Measurement]:
    for name, line in LINES.items():
        error, covers = along_a_line(line, rng, 2000, runs, borrows=True)
        separate, _ = along_a_line(line, rng, 4000, runs, borrows=False)
        yield Measurement(
            f"Borrowing at budget 2,000, {runs} lines",
            name,
            accuracy=f"error {error:.2%}, against {separate:.2%} for separate searches at 4,000; "
            f"covers {covers.mean():.1%}, and {covers.mean(axis=0).min():.0%} at the worst setting",
            target="no larger, 93%",
            met=bool(error <= separate and covers.mean() >= 0.93),
        )


def choosing(rng: np.random.Generator, budget: int) -> Measurement:
    """Everything that `solve` does between rounds, against the whole run on two workers."""

    def z_test(x: np.ndarray) -> dict[str, bool]:
        time.sleep(0.01)
        return {"rejects": x.sum() > 1.96 * np.sqrt(len(x))}

    study = Study(
        pd.DataFrame({"n": [10]}),
        lambda rng, n: rng.normal(0.3, size=n),
        {"z": z_test},
        seed=int(rng.integers(10**6)),
    )
    question = Question(
        factor="n", over=Integer(10, 500), metric="rejects", target=0.8, budget=budget
    )
    computing = []
    with tempfile.TemporaryDirectory() as folder, Rounds(folder, n_jobs=2) as rounds:

        def compute(study: Study, note: str) -> object:
            start = time.perf_counter()
            results = rounds.compute(study, note)
            computing.append(time.perf_counter() - start)
            return results

        start = time.perf_counter()
        in_rounds(study, question, compute)
        whole = time.perf_counter() - start
    seconds = whole - sum(computing)
    return Measurement(
        "Choosing the rounds",
        f"{budget:,} tasks of 10 ms, two workers",
        seconds,
        accuracy=f"{seconds / whole:.1%} of a run of {whole:.1f} s",
        target="10%",
        met=seconds < 0.1 * whole,
    )


def calibration_slope(rng: np.random.Generator, budget: int) -> Measurement:
    """The README of the R package samplesizedev gives 535, and 517 to 553 within one error."""
    study = Study(
        pd.DataFrame({"n": [300], "p": 10, "prevalence": 0.2, "auc": 0.85}),
        models.logistic_regression,
        {"maximum likelihood": LogisticNet(alpha=0)},
        {"slope": metrics.calibration_slope},
        seed=int(rng.integers(10**6)),
    )
    question = {"factor": "n", "over": Integer(150, 2000, log=True), "metric": "slope"}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        solution = solve(
            study, folder, **question, target=0.9, statistic="median", budget=budget, n_jobs=2
        )
    value, low, high = solution.table.loc[0, ["value", "low", "high"]]
    return Measurement(
        f"`solve`, budget {budget:,}",
        "n for a median calibration slope of 0.9",
        time.perf_counter() - start,
        accuracy=f"{value:.0f} ({low:.0f} to {high:.0f}); samplesizedev has 535 ± 18",
        target="agrees within both errors",
        met=bool(abs(value - 535) <= np.hypot(1.96 * 18, (high - low) / 2)),
    )
