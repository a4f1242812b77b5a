"""Remake glmnet_answers.json with R: `python tests/estimators/glmnet_answers.py`."""

import json
from pathlib import Path

import numpy as np

from benchmarks.harness import run_r


def main():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(30, 40)) + rng.normal(size=(30, 1))) * rng.uniform(0.3, 5, 40) + 2
    X, y = X.round(2), (X[:, :4] @ [1, -1, 0.5, 2] + 3 * rng.normal(size=30) + 7).round(2)
    fold, alphas = rng.permutation(30) % 4, np.geomspace(8, 0.1, 30).round(4)
    factor = rng.uniform(0.2, 2, 40)
    factor *= 40 / factor.sum()  # glmnet rescales the factors to this sum
    cases = {
        "lasso": "",
        "ridge": "alpha = 0,",
        "elastic net": "alpha = 0.3,",
        "no intercept": "alpha = 0.3, intercept = FALSE,",
        "non-negative": "lower.limits = 0,",
        "weighted": "alpha = 0.6, penalty.factor = factor,",
    }
    answers = {"X": X, "y": y, "fold": fold, "alphas": alphas, "factor": factor}
    code = """cv <- function(thresh) glmnet::cv.glmnet(
      X, y, %s lambda = alphas, foldid = fold + 1, thresh = thresh, maxit = 1e8)
    tight <- cv(1e-22)
    result <- c(tight$cvm, tight$cvsd, cv(1e-7)$cvm, coef(tight$glmnet.fit)[, 20])
    """
    for name, options in cases.items():
        parts = np.split(run_r(code % options, **dict(list(answers.items())[:5])), [30, 60, 90])
        for part, values in zip(("mean", "se", "default mean", "coef"), parts, strict=True):
            answers[f"{name} {part}"] = values
    lines = [
        f"{json.dumps(name)}: {json.dumps(values.tolist())}" for name, values in answers.items()
    ]
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
