"""Remake family_answers.json with R: `python -m tests.estimators.family_answers`."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes
from statsmodels.datasets import heart, randhie

import estimators as est
from benchmarks.harness import run_r

ANSWERS = Path(__file__).with_suffix(".json")
NAMES = {"binomial": "LogisticNet", "poisson": "PoissonNet", "cox": "CoxNet"}
FACTOR = np.array([0, 0.5, 1.5, 2] + [1] * 8)  # glmnet rescales the factors to sum to p
VARIANTS = {
    "lasso": ({}, ""),
    "ridge": ({"l1_ratio": 0}, "alpha = 0,"),
    "elastic net": ({"l1_ratio": 0.4}, "alpha = 0.4,"),
    "weighted": ({"l1_ratio": 0.7}, "alpha = 0.7, weights = weights, offset = offset,"),
    "positive": ({"positive": True}, "lower.limits = 0,"),
    "factors": ({"penalty_factor": FACTOR}, "penalty.factor = factor,"),
    "unscaled": ({"standardize": False}, "standardize = FALSE,"),
    "no intercept": ({"fit_intercept": False}, "intercept = FALSE,"),
}
HARD = {
    "binomial": ["near separation", "rare events", "wide", "real"],
    "poisson": ["large counts", "mostly zeros", "wide", "real"],
    "cox": ["tied times", "90% censored", "wide", "real"],
    "gaussian": ["wide", "real"],
}
CASES = [
    *((family, "plain", variant) for family in NAMES for variant in VARIANTS),
    *((family, kind, v) for family in HARD for kind in HARD[family] for v in ("lasso", "weighted")),
]
CASES.remove(("cox", "plain", "no intercept"))
FIRTH = [
    (kind, weighted) for kind in ("plain", "near separation", "separated") for weighted in (0, 1)
]


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    fold: np.ndarray


def _real(family):
    if family == "binomial":
        return load_breast_cancer(return_X_y=True)
    if family == "gaussian":
        return load_diabetes(return_X_y=True)
    if family == "poisson":
        visits = randhie.load()
        return visits.exog.to_numpy()[::20], visits.endog.to_numpy()[::20]
    time, event, age = heart.load().data[["survival", "censors", "age"]].to_numpy().T
    return np.c_[age, (age - 45) ** 2], np.c_[time + 1, event]


def _drawn(family, kind, rng):
    n, p = {"wide": (60, 90), "rare events": (600, 12), "90% censored": (300, 12)}.get(
        kind, (120, 12)
    )
    Z = rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(n, 1))
    eta = Z[:, :4] @ [0.9, -0.7, 0.5, 0.3]
    if family == "binomial":
        eta = {"near separation": 6 * eta, "separated": 1e9 * eta, "rare events": eta - 4.8}.get(
            kind, eta
        )
        y = eta > rng.logistic(size=n)
    elif family == "poisson":
        y = rng.poisson(np.exp(eta / 2 + {"large counts": 10, "mostly zeros": -2}.get(kind, 0.5)))
    elif family == "cox":
        time = rng.exponential(np.exp(-eta))
        end = rng.exponential(0.06 if kind == "90% censored" else 3, n)
        seen = np.minimum(time, end)
        y = np.c_[np.ceil(2 * seen) if kind == "tied times" else seen, time < end]
    else:
        y = eta + rng.normal(size=n)
    return Z * rng.uniform(0.5, 3, p) + 1, y


@cache
def problem(family, kind):
    rng = np.random.RandomState(0)  # its stream is frozen
    X, y = _real(family) if kind == "real" else _drawn(family, kind, rng)
    y, n = y.astype(float), len(X)
    fold = np.empty(n, int)
    fold[np.argsort((y if y.ndim == 1 else y[:, 1]) > 0, kind="stable")] = np.arange(n) % 5
    return Problem(X, y, rng.uniform(0.2, 3, n), rng.normal(0, 0.3, n), fold)


def estimator(family, variant, suffix, **options):
    if family == "gaussian":
        return getattr(est, f"ElasticNet{suffix}")(
            **{"l1_ratio": 1} | VARIANTS[variant][0] | options
        )
    return getattr(est, NAMES[family] + suffix)(**VARIANTS[variant][0] | options)


def extras(data, variant):
    return {"sample_weight": data.weights, "offset": data.offset} if variant == "weighted" else {}


_GLMNET = """
if (is.matrix(y)) colnames(y) <- c("time", "status")
# glmnet rescales the weights of all rows and of the training rows apart, then subtracts the two.
rescaled <- glmnet::coxnet.deviance
assignInNamespace("coxnet.deviance", ns = "glmnet", function(..., weights = NULL)
  rescaled(..., weights = weights) * if (is.null(weights)) 1 else mean(weights))
glmnet::glmnet.control(mxit = 1e5)
cv <- function(thresh) glmnet::cv.glmnet(
  X, y, family = "%s", %s lambda = alphas, foldid = fold + 1, thresh = thresh, maxit = 1e9)
tight <- cv(1e-24)
result <- c(tight$cvm, tight$cvsd, cv(1e-7)$cvm, as.matrix(coef(tight$glmnet.fit))[, 25])
"""
# glmnet's own refits stop short of 1e-6, so these are by QR.
_RELAXED = """
X <- cbind(1, X)
result <- 0
for (k in unique(fold)) {
  out <- fold == k
  path <- as.matrix(coef(glmnet::glmnet(
    X[!out, -1], y[!out], weights = weights[!out], lambda = alphas, thresh = 1e-24)))
  refits <- apply(path, 2, function(b) replace(
    b, b != 0, lm.wfit(X[!out, b != 0, drop = FALSE], y[!out], weights[!out])$coefficients))
  misses <- y[out] - X[out, ] %*% cbind(refits, (path + refits) / 2)
  result <- result + colSums(weights[out] * misses^2) / sum(weights)
}
"""
_FIRTH = """
result <- coef(suppressWarnings(glm(y ~ X, binomial, weights = weights, offset = offset,
  method = brglm2::brglmFit, type = "AS_mean", epsilon = 1e-12, maxit = 1e4, slowit = 0.5)))
"""


def main():
    answers = {}
    for family, kind, variant in CASES:
        data = problem(family, kind)
        model = estimator(family, variant, "CV", alphas=2, cv=2)
        top = model.fit(data.X, data.y, **extras(data, variant)).alphas_[0]
        top = float(f"{10 if variant == 'ridge' else top:.2g}")
        alphas = np.geomspace(top, top * (0.05 if kind == "wide" else 0.005), 30)
        code = _GLMNET % (family, VARIANTS[variant][1])
        found = run_r(code, **data._asdict(), alphas=alphas, factor=FACTOR)
        parts = np.split(found, [30, 60, 90])
        answers[f"{family}, {kind}, {variant}"] = [alphas[[0, -1]], *parts]
    data = problem("gaussian", "plain")
    answers["relaxed"] = [run_r(_RELAXED, **data._asdict(), alphas=np.geomspace(1, 0.01, 30))]
    for kind, weighted in FIRTH:
        data = problem("binomial", kind)
        given = {"weights": data.weights**weighted, "offset": data.offset * weighted}
        answers[f"Firth, {kind}, {weighted}"] = [run_r(_FIRTH, X=data.X, y=data.y, **given)]
    lines = [
        f"{json.dumps(name)}: {json.dumps([[float(f'{v:.10g}') for v in part] for part in parts])}"
        for name, parts in answers.items()
    ]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
