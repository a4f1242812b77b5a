"""Is events per variable enough? Maximum likelihood, Firth, ridge and lasso for a binary outcome.

The factors follow van Smeden et al. (2019), Statistical Methods in Medical Research 28: 2455.
"""

import math
from argparse import Namespace
from typing import Any

from doe import full_factorial
from estimators import FirthLogistic, LogisticNet, LogisticNetCV
from studies import Metric, Study, metrics, run, study_main, study_parser
from studies.models import logistic_regression
from studies.papers.events import write_events_report

LEVELS = {
    "events": [30, 60, 120, 240],
    "p": [4, 8, 16],
    "prevalence": [0.0625, 0.125, 0.25, 0.5],
    "auc": [0.65, 0.75, 0.85],
}


def miscalibration(fitted: Any, data: Any) -> float | None:
    """|ln calibration slope| up to ln 10, which is also the value for a model with no predictor."""
    if not fitted.coef_.any():
        return math.log(10)
    slope = metrics.calibration_slope(fitted, data)
    return None if slope is None else abs(math.log(min(max(slope, 0.1), 10)))


def declare(replicates: int, seed: int) -> Study:
    methods = {
        "ML": LogisticNet(alpha=0),
        "Firth": FirthLogistic(),
        "ridge": LogisticNetCV(l1_ratio=0),
        "lasso": LogisticNetCV(),
    }
    measured: dict[str, Any] = {
        "MAPE": metrics.mape,
        "miscalibration": Metric(miscalibration, better="lower"),
        "AUC of the fit": metrics.auc,
        "Brier": metrics.brier,
    }
    return Study(full_factorial(LEVELS), logistic_regression, methods, measured, replicates, seed)


def main(options: Namespace) -> None:
    study = declare(options.replicates, options.seed)
    results = run(study, options.out / "store", n_jobs=options.jobs)
    write_events_report(results, options.out)


if __name__ == "__main__":
    study_main(study_parser(__doc__, out="runs/events_per_variable", replicates=100), main)
