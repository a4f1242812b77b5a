"""The simulations of the supplement to "Sign-based shrinkage based on an asymmetric LASSO penalty".

Tables S1 to S3 and the negated columns of Figures S1 and S2, beside the published values.
"""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from doe import full_factorial
from estimators import AsymmetricLassoCV, LassoCV, NonNegativeLassoCV
from studies import Study, metrics, run, study_main, study_parser
from studies.models import RegressionData, linear_regression, oracle
from studies.papers.asymmetric import write_asymmetric_report

MIXED_SIGNS = (-0.03, 0, 0, -0.03, -0.03, 0.03, 0.03, 0, 0, 0.03)
POSITIVE = (0.03, 0, 0, 0.03, 0, 0.05, 0.05, 0, 0, 0.08)
CORRELATIONS = {"ar1": 0.5, "equal": 0.8}

TUNING: dict[str, Any] = {"cv": 5, "alphas": 100}  # glmnet's grid, as in the paper
TUNED = AsymmetricLassoCV(tau=[step / 20 for step in range(1, 20)], **TUNING)
FIXED = {
    f"τ = {tau}": AsymmetricLassoCV(tau=tau, **TUNING) for tau in (0.05, 0.25, 0.5, 0.75, 0.95)
}
RIVALS = {
    "lasso": LassoCV(**TUNING),
    "non-negative": NonNegativeLassoCV(**TUNING),
    "asymmetric": TUNED,
}

model = partial(linear_regression, n=400, intercept=0.1)


def mixed_signs(
    rng: np.random.Generator, correlation: str, p: int, sigma: float, negated: bool = False
) -> RegressionData:
    """Three negative and three positive coefficients; `negated` flips columns 1 and 4."""
    features: dict[str, Any] = {"correlation": correlation, "rho": CORRELATIONS[correlation]}
    return model(rng, p=p, beta=MIXED_SIGNS, sigma=sigma, negate=[0, 3] * negated, **features)


def declare(replicates: int, seed: int) -> dict[str, Study]:
    """The three experiments. The two with many features get a fifth of the replicates."""
    fewer = max(replicates // 5, 2)
    return {
        "signs": Study(
            design=full_factorial({"correlation": list(CORRELATIONS), "sigma": [0.5, 0.3]}),
            simulate=partial(mixed_signs, p=10),
            methods={"τ by CV": TUNED, **FIXED},
            metrics={"P": metrics.inclusion},
            replicates=replicates,
            seed=seed,
        ),
        "comparison": Study(
            design=full_factorial({"rho": [0.0, 0.8], "p": [50, 200]}),
            simulate=partial(model, correlation="equal", beta=POSITIVE, sigma=0.5),
            methods={"oracle": oracle, **RIVALS},
            metrics={
                "MSB": metrics.estimation_error,
                "FP": metrics.false_positives,
                "FN": metrics.false_negatives,
                "P": metrics.inclusion,
                "PMSE": metrics.mse,
            },
            replicates=fewer,
            seed=seed,
        ),
        "negation": Study(
            design=full_factorial({"correlation": list(CORRELATIONS), "negated": [False, True]}),
            simulate=partial(mixed_signs, p=50, sigma=0.5),
            methods=RIVALS,
            metrics={"P": metrics.inclusion},
            replicates=fewer,
            seed=seed,
            common_random_numbers=("negated",),
        ),
    }


def main(options: Namespace) -> None:
    runs = {
        name: run(study, Path(options.out, name), n_jobs=options.jobs)
        for name, study in declare(options.replicates, options.seed).items()
    }
    write_asymmetric_report(runs, options.out)


if __name__ == "__main__":
    study_main(study_parser(__doc__, out="runs/asymmetric_lasso", replicates=500), main)
