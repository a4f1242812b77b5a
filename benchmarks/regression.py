"""Cross-validated regression beside cv.glmnet and scikit-learn, on the same folds and grid."""

import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

import estimators
from studies.models import block_regression

from . import AVX2
from .harness import Measurement, geometric_mean, run_r, timed, timed_process

Array = NDArray[np.float64]
HARD = (
    "ρ = 0.99",
    "equal correlations",
    "duplicated columns",
    "no noise",
    "one huge coefficient",
    "heavy tails",
    "rare ones",
    "wild scales",
)
_GLMNET = """
invisible(glmnet::cv.glmnet(matrix(rnorm(90), 30), rnorm(30), nfolds = 3))
seconds <- system.time(curves <- sapply(seq_along(ratios), function(k) glmnet::cv.glmnet(
  X, y, alpha = ratios[k], lambda = grids[k, ], foldid = fold + 1)$cvm[1:ncol(grids)]))
result <- c(seconds[["elapsed"]], curves)
"""
_FRESH_FIT = """
import sys, time, estimators
from studies.models import block_regression
estimators.warm_up()
data = block_regression(*map(int, sys.argv[1:]), eta=1.0, n_test=2)
start = time.perf_counter()
estimators.ElasticNetCV(alphas=100, random_state=0).fit(data.X, data.y)
print(time.perf_counter() - start)
"""


def hard_data(kind: str, rng: np.random.Generator, n: int, p: int) -> tuple[Array, Array]:
    """A regression problem with one of the troubles in `HARD`."""
    X, noise = rng.normal(size=(n, p)), rng.normal(size=n)
    beta = np.append(rng.normal(size=8), np.zeros(p - 8))
    if kind == "ρ = 0.99":
        X = block_regression(rng, n, p, rho=0.99).X
    elif kind == "equal correlations":
        X += 2 * rng.normal(size=(n, 1))
    elif kind == "duplicated columns":
        X[:, p // 2 :] = X[:, : p - p // 2]
    elif kind == "no noise":
        noise[:] = 0
    elif kind == "one huge coefficient":
        beta[0] = 1e4
    elif kind == "heavy tails":
        X, noise = rng.standard_t(1.5, (n, p)), rng.standard_t(1.5, n)
    elif kind == "rare ones":
        X = (rng.random((n, p)) < np.geomspace(0.3, 0.005, p)).astype(float)
    elif kind == "wild scales":
        scales = 10 ** rng.uniform(-8, 8, p)
        X, beta = X * scales, beta / scales
    return X, X @ beta + noise


@dataclass(frozen=True)
class Race:
    """One data set with its folds."""

    case: str
    X: Array
    y: Array
    fold: NDArray[np.int64]

    @classmethod
    def drawn(cls, rng: np.random.Generator, n: int, p: int, *, vary: bool = True) -> "Race":
        phi, rho, eta = 0.5, 0.5, 1.0
        if vary:
            phi, rho, eta = (
                10 ** rng.uniform(-2, 0),
                rng.uniform(0.1, 0.9),
                10 ** rng.uniform(-1, 1),
            )
        data = block_regression(rng, n, p, phi=phi, rho=rho, eta=eta, n_test=2)
        case = f"{n:,} × {p:,}, φ {phi:.2f}, ρ {rho:.2f}, η {eta:.2f}"
        return cls(case, data.X, data.y, rng.permutation(n) % 10)

    def against_glmnet(self, name: str, times: float | None, check: bool = True) -> Measurement:
        """`check` compares both CV curves with a converged float64 solve."""
        model = getattr(estimators, name)(alphas=100, cv=PredefinedSplit(self.fold))
        seconds, _ = timed(lambda: model.fit(self.X, self.y))
        grids = np.atleast_2d(model.alphas_)
        ratios = np.atleast_1d(getattr(model, "l1_ratio", float(name != "RidgeCV")))
        answer = run_r(_GLMNET, X=self.X, y=self.y, fold=self.fold, grids=grids, ratios=ratios)
        ours, theirs = self._curves(model), answer[1:]
        accuracy = f"CV curve within {np.abs(ours / theirs - 1).max():.2%} of glmnet's"
        met = None if times is None else bool(answer[0] >= times * seconds)
        target = "" if times is None else f"{times:g}×"
        if check:
            truth = self._curves(clone(model).set_params(tol=1e-12).fit(self.X, self.y))
            error, peer_error = (np.nanmax(np.abs(each / truth - 1)) for each in (ours, theirs))
            regret = truth[ours.argmin()] / truth.min() - 1
            accuracy = f"CV curve {error:.2%} (glmnet {peer_error:.2%}), choice {regret:.2%}"
            met = met is not False and error <= peer_error and regret <= 0.003
            target = f"{target} at glmnet's accuracy".strip()
        accuracy += f", optimality {model.optimality_:.0e}"
        verdict = None if met is None else bool(met)
        return Measurement(
            name, self.case, seconds, "cv.glmnet", answer[0], accuracy, target, verdict
        )

    def against_scikit_learn(self, name: str, times: float | None) -> Measurement:
        model = getattr(estimators, name)(alphas=100, cv=PredefinedSplit(self.fold))
        seconds, _ = timed(lambda: model.fit(self.X, self.y))
        options = {
            key: model.get_params()[key] for key in ("cv", "l1_ratio") if hasattr(model, key)
        }
        eps = model.curve_.alphas[-1] / model.curve_.alphas[0]
        peer = getattr(linear_model, name)(eps=eps, **options)
        with warnings.catch_warnings(action="ignore"):
            peer_seconds, _ = timed(lambda: peer.fit(self.X, self.y))
        accuracy = f"least CV error {model.curve_.mean.min():.4f}"
        accuracy += f" (scikit-learn {peer.mse_path_.mean(axis=-1).min():.4f})"
        goal: Any = (f"{times:g}×", peer_seconds >= times * seconds) if times else ()
        return Measurement(name, self.case, seconds, "scikit-learn", peer_seconds, accuracy, *goal)

    def _curves(self, model: Any) -> Array:
        return (model.mse_path_ @ np.bincount(self.fold)).ravel() / len(self.fold)


def _relatives(race: Race) -> Iterator[Measurement]:
    """Each other estimator beside the plain lasso, and the exact path beside scikit-learn's."""
    X, y, cv = race.X, race.y, PredefinedSplit(race.fold)
    plain, lasso = timed(lambda: estimators.LassoCV(alphas=100, cv=cv).fit(X, y))
    for name, model in {
        "NonNegativeLassoCV": estimators.NonNegativeLassoCV(alphas=100, cv=cv),
        "AsymmetricLassoCV, one τ": estimators.AsymmetricLassoCV(tau=0.3, alphas=100, cv=cv),
        "AdaptiveLassoCV, with its 11 starting fits": estimators.AdaptiveLassoCV(alphas=100, cv=cv),
    }.items():
        seconds, _ = timed(lambda model=model: model.fit(X, y))
        accuracy = f"optimality {model.optimality_:.0e}"
        yield Measurement(name, race.case, seconds, "our LassoCV", plain, accuracy)
    seconds, path = timed(lambda: lasso.coefficient_path(X, y))
    alphas = lasso.alphas_ * X[:, 0].std()
    with warnings.catch_warnings(action="ignore"):
        peer, found = timed(lambda: linear_model.lasso_path(X, y, alphas=alphas, tol=1e-7))
    accuracy = f"coefficients within {np.abs(path.coefs - found[1].T).max():.0e}"
    yield Measurement("coefficient_path", race.case, seconds, "scikit-learn", peer, accuracy)


def _in_a_new_process(seed: int, n: int, p: int, **variables: str) -> tuple[float, float]:
    """The seconds of one ElasticNetCV fit, and the process's peak memory in MB."""
    command = [sys.executable, "-c", _FRESH_FIT, str(seed), str(n), str(p)]
    _, peak, printed = timed_process(command, env=os.environ | variables)
    return float(printed.split()[-1]), peak


def run(rng: np.random.Generator, quick: bool) -> Iterator[Measurement]:
    estimators.warm_up()
    pilots = [Race.drawn(rng, n, 3 * n, vary=False) for n in (100, 300, 500)[: 1 if quick else 3]]
    drawn = rng.integers((100, 300), (501, 1501), (1 if quick else 6, 2)).tolist()
    rows = []
    for race in pilots + [Race.drawn(rng, n, p) for n, p in drawn]:
        for name, times in (("ElasticNetCV", 15), ("LassoCV", None), ("RidgeCV", None)):
            rows.append(race.against_glmnet(name, times))
            yield rows[-1]
    yield geometric_mean(rows, "ElasticNetCV", "p to 1,500", 25)
    yield geometric_mean(rows, "LassoCV", "p to 1,500", 8)
    for race in pilots:
        yield race.against_scikit_learn("ElasticNetCV", None)
    yield from _relatives(pilots[len(pilots) // 2])

    for n, p in [(50, 10)] if quick else [(50, 10), (20_000, 200)]:
        race = Race.drawn(rng, n, p)
        for name in ("LassoCV", "ElasticNetCV"):
            yield race.against_glmnet(name, 3)
            yield race.against_scikit_learn(name, 3)
    for kind in HARD:
        race = Race(f"100 × 300, {kind}", *hard_data(kind, rng, 100, 300), np.arange(100) % 10)
        yield race.against_glmnet("LassoCV" if quick else "ElasticNetCV", None)
    if quick:
        return

    wide = []
    for low, high in (((100, 5_000), (400, 15_000)), ((400, 15_000), (700, 25_000))):
        race = Race.drawn(rng, *rng.integers(low, high).tolist())
        for name, times in (("ElasticNetCV", 20), ("LassoCV", 8), ("RidgeCV", None)):
            wide.append(race.against_glmnet(name, times, check=race.X.size < 6e6))
            yield wide[-1]
    yield geometric_mean(rows + wide, "RidgeCV", "both ranges", 25)

    seed = int(rng.integers(2**31))
    seconds, peak = _in_a_new_process(seed, 1_000, 40_000)
    limit = 3 * 320 + 300
    memory = (f"peak memory {peak:.0f} MB", f"under {limit} MB", peak < limit)
    yield Measurement("ElasticNetCV", "1,000 × 40,000", seconds, "", None, *memory)
    seconds, _ = _in_a_new_process(seed, 300, 900, **AVX2)
    peer = rows[3].peer_seconds or 0.0  # another draw of the same model
    case = "300 × 900, AVX2 only"
    yield Measurement("ElasticNetCV", case, seconds, "cv.glmnet", peer, "", "1×", seconds < peer)
