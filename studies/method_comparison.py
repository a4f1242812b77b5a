"""The main study of Chaibub Neto, Bare and Margolin (2014): ridge, lasso and elastic net.

It covers the paper's full ranges of sample size, features, signal, saturation and correlation.
The paper's size is --points 10000.
"""

from argparse import Namespace

import pandas as pd

from _simdoe.limits import check_limit
from doe import Integer, Real, full_factorial, maximin_lhs
from estimators import ElasticNetCV, LassoCV, RidgeCV
from studies import Study, forecast, run, study_main, study_parser, write_report, write_table
from studies.metrics import mse
from studies.models import block_regression

FACTORS = {
    "n": Integer(100, 1_000),
    "p": Integer(1_001, 40_000),
    "eta": Real(0.1, 10, quantiles={0.5: 1}),
    "phi": Real(0.005, 0.995),
    "rho": Real(0.1, 0.9),
}
MOST_POINTS = 200_000
MOST_DATASETS = 10_000_000


def comparison(design: pd.DataFrame, *, replicates: int = 1, seed: int = 1) -> Study:
    # glmnet's grid, as in the paper.
    methods = {
        "ridge": RidgeCV(alphas=100),
        "lasso": LassoCV(alphas=100),
        "elastic net": ElasticNetCV(alphas=100),
    }
    return Study(design, block_regression, methods, {"mse": mse}, replicates, seed)


def main(options: Namespace) -> None:
    # Checked here, since a large design takes minutes to make before the study could refuse it.
    what, points = "--levels⁵", options.levels ** len(FACTORS)
    if options.design == "maximin":
        what, points = "--points", options.points
        check_limit(what, points, MOST_POINTS, "Use fewer.")
    check_limit(f"{what} × --replicates", points * options.replicates, MOST_DATASETS, "Use fewer.")
    if options.design == "factorial":
        design = full_factorial(FACTORS, options.levels)
    else:
        design = maximin_lhs(FACTORS, options.points, rng=options.seed)
    study = comparison(design, replicates=options.replicates, seed=options.seed)
    folder = options.out / "store"
    print(forecast(study, folder, n_jobs=options.jobs), flush=True)
    if not options.forecast_only:
        results = run(study, folder, n_jobs=options.jobs)
        write_table(results.table, options.out / "results.csv")
        print(f"Report: {write_report(results, options.out / 'report.html')}")


parser = study_parser(__doc__, out="runs/method_comparison", replicates=1)
parser.add_argument("--design", choices=["maximin", "factorial"], default="maximin")
parser.add_argument("--points", type=int, default=250, help="for maximin (default: %(default)s)")
parser.add_argument("--levels", type=int, default=3, help="for factorial (default: %(default)s)")
parser.add_argument("--forecast-only", action="store_true", help="stop after the forecast")

if __name__ == "__main__":
    study_main(parser, main)
