"""Ridge, lasso, adaptive lasso and elastic net, over sample size and group correlation.

Puts the usual textbook claims about them to the test, and says where each one holds.
"""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from doe import full_factorial
from estimators import AdaptiveLassoCV, ElasticNetCV, LassoCV, RidgeCV
from studies import Study, metrics, run, study_main, study_parser
from studies.models import RegressionData, linear_regression
from studies.papers.selection import write_selection_report

# Five groups of ten. Groups 1 to 3 have the same coefficients, and 1 and 3 are correlated, so
# group 2 shows what would have happened to them without the correlation.
BETA = np.outer([1, 1, 1, 0, 0], [2, 1, 0.5, 0.5, 0, 0, 0, 0, 0, 0])
DENSE_BETA = np.outer([1, 1, 1, 0, 0], [0.75] * 10)  # about as long, but spread evenly
CORRELATED, CONTROL = [0, 2], 1


def grouped(rng: np.random.Generator, n: int, rho: float, beta: Any = BETA) -> RegressionData:
    rhos = [rho * (group in CORRELATED) for group in range(len(BETA))]
    return linear_regression(
        rng, n, 50, correlation="equal", rho=rhos, group_size=10, beta=beta.ravel(), sigma=3,
        n_test=1000,
    )  # fmt: skip


def large_bias(fitted: Any, data: RegressionData) -> float:
    """The mean error of the three largest coefficients."""
    return float(np.mean((fitted.coef_ - data.beta)[data.beta == 2]))


def group_pull(fitted: Any, data: RegressionData) -> float:
    """How much more often a null feature is selected in a correlated group than in the control."""
    selected = (fitted.coef_.reshape(BETA.shape)[:, BETA[CONTROL] == 0] != 0).mean(axis=1)
    return float(selected[CORRELATED].mean() - selected[CONTROL])


def wrong_leader(fitted: Any, data: RegressionData) -> float:
    """How much more often a null feature has a correlated group's largest estimate."""
    leaders = np.abs(fitted.coef_.reshape(BETA.shape)).argmax(axis=1)
    wrong = BETA[CONTROL, leaders] == 0
    return float(wrong[CORRELATED].mean() - wrong[CONTROL])


def declare(replicates: int, seed: int) -> dict[str, Study]:
    sparse = Study(
        design=full_factorial({"n": [30, 60, 120, 480], "rho": [0.0, 0.5, 0.9]}),
        simulate=grouped,
        methods={
            "ridge": RidgeCV(alphas=100),
            "lasso": LassoCV(alphas=100),
            "adaptive lasso": AdaptiveLassoCV(alphas=100),
            "elastic net": ElasticNetCV(l1_ratio=0.5, alphas=100),
        },
        metrics={
            "mse": metrics.mse,
            "relative_mse": metrics.relative_mse,
            "tpr": metrics.tpr,
            "fpr": metrics.fpr,
            "bias": metrics.bias,
            "inclusion": metrics.inclusion,
            "large_bias": large_bias,
            "group_pull": group_pull,
            "wrong_leader": wrong_leader,
        },
        replicates=replicates,
        seed=seed,
    )
    dense = replace(
        sparse,
        simulate=partial(grouped, beta=DENSE_BETA),
        metrics={"mse": metrics.mse, "fpr": metrics.fpr},
        replicates=max(replicates // 2, 2),
    )
    return {"sparse": sparse, "dense": dense}


def main(options: Namespace) -> None:
    declared = declare(options.replicates, options.seed)
    runs = {
        name: run(study, Path(options.out, name), n_jobs=options.jobs)
        for name, study in declared.items()
    }
    write_selection_report(declared["sparse"], runs, options.out)


if __name__ == "__main__":
    study_main(study_parser(__doc__, out="runs/model_selection", replicates=200), main)
