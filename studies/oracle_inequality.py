"""The lasso's oracle inequality and the asymmetric lasso's bound, over n, p, s and A.

Shows how often each holds and how loose it is, and asks whether s·log(p)/n can stand in for its
parts.
"""

import math
from argparse import Namespace
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from doe import constant_ratio, full_factorial
from estimators import (
    AsymmetricLasso,
    Lasso,
    asymmetric_bound,
    asymmetric_penalty,
    theoretical_penalty,
)
from studies import Study, ratio_pilot, run, study_main, study_parser
from studies.models import GaussianFeatures, RegressionData, regression_data
from studies.papers.inequality import write_inequality_report

TAU = 0.2


@dataclass(frozen=True)
class Problem:
    data: RegressionData
    A: float


def simulate(
    rng: np.random.Generator, n: int, p: int, s: int, A: float, design_seed: int | None = None
) -> Problem:
    """The theorem's model. With `design_seed`, X is fixed and only the noise is drawn afresh."""
    source = rng if design_seed is None else np.random.default_rng(design_seed)
    X = GaussianFeatures([p]).draw(source, n)
    X -= X.mean(axis=0)
    X /= np.sqrt(np.vecdot(X.T, X.T) / n)
    beta = np.where(np.arange(p) < s, 2 * (-1) ** np.arange(p), 0)
    return Problem(regression_data(rng, X, X, beta, sigma=1), A)


def lasso(problem: Problem) -> dict[str, float]:
    """The theorem's loss, whether Ω₀ occurred, and both sides of the proof's middle step."""
    data = problem.data
    n, p = data.X.shape
    alpha = theoretical_penalty(n, p, sigma=data.sigma, A=problem.A)
    error = Lasso(alpha, standardize=False).fit(data.X, data.y).coef_ - data.beta
    prediction = np.mean((data.X @ error) ** 2)
    return {
        "penalty": alpha,
        "prediction": prediction,
        "loss": prediction + alpha * np.abs(error).sum(),
        "event": float(2 * np.abs(data.noise @ data.X).max() / n <= alpha),
        "step_loss": prediction + alpha * np.abs(error[~data.support]).sum(),
        "step_bound": 3 * alpha * np.abs(error[data.support]).sum(),
    }


def asymmetric(problem: Problem) -> dict[str, float]:
    """Both sides of the corrected bound, at the penalty that makes its event Ω₀."""
    data = problem.data
    alpha = asymmetric_penalty(*data.X.shape, sigma=data.sigma, A=problem.A, tau=TAU)
    error = AsymmetricLasso(alpha, TAU, standardize=False).fit(data.X, data.y).coef_ - data.beta
    return {"loss": np.mean((data.X @ error) ** 2) / 2, "bound": asymmetric_bound(alpha, data.beta)}


def declare(replicates: int, seed: int) -> Study:
    return Study(
        design=full_factorial(
            {"n": [100, 400], "p": [50, 200, 800], "s": [2, 6], "A": [1, 2, 3, 4]}
        ),
        simulate=partial(simulate, design_seed=seed),
        methods={"lasso": lasso, "asymmetric": asymmetric},
        replicates=replicates,
        seed=seed,
        common_random_numbers=("A",),
    )


def rate(s: int, p: int, n: int) -> float:
    return s * math.log(p) / n


def main(options: Namespace) -> None:
    study = declare(options.replicates, options.seed)
    results = run(study, Path(options.out, "bounds"), n_jobs=options.jobs)
    pilot = ratio_pilot(
        partial(simulate, A=3),
        {"lasso": lasso},
        settings=constant_ratio({"s": 2, "p": 50, "n": 100}, [1, 2, 3, 4], ratio=rate, solve="n"),
        responses=["prediction", "loss"],
        name="s·log(p)/n",
        same_numbers=0,
        folder=Path(options.out, "ratio"),
        replicates=options.replicates,
        seed=options.seed,
        n_jobs=options.jobs,
    )
    write_inequality_report(study, results, pilot, options.out)


if __name__ == "__main__":
    study_main(study_parser(__doc__, out="runs/oracle_inequality", replicates=200), main)
