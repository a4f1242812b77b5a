"""What could make a surrogate's variance shares wrong: a poor fit, or dependent factors."""

from itertools import combinations

import numpy as np
from scipy import special

from ..core.columns import TooLittleDataError
from ..core.groups import Floats
from ..surrogate.fitting import MIN_POINTS, Surrogate

# How much of a factor's position, and of its distance from the middle, the others may explain.
# The second is lax: maximin designs avoid both the centre and the corners, yet fill the space.
MAX_DEPENDENCE = (0.05, 0.6)
_FEW_LEVELS = 20


def boosting_gain(surrogate: Surrogate, residuals: Floats, rng: np.random.Generator) -> float:
    """The variance that boosted trees find in the residuals: steps and spikes, but not noise."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    points = surrogate.points
    chosen = rng.permutation(len(points))[:10_000]
    x = np.column_stack([table[1, chosen] for table in surrogate.tables])
    y = points.by_point(residuals)[chosen]
    first = (rng.permutation(points.groups.max() + 1) % 2 == 0)[points.groups[chosen]]
    spread, predicted = y.std() or 1.0, np.empty(len(y))
    trees = HistGradientBoostingRegressor(
        max_iter=25, learning_rate=0.3, max_leaf_nodes=16, min_samples_leaf=5,
        early_stopping=False, random_state=0,
    )  # fmt: skip
    with threadpool_limits(1, user_api="openmp"):
        for half in (first, ~first):
            predicted[half] = trees.fit(x[~half], y[~half] / spread).predict(x[half])
    # The best multiple of the prediction, so that overfitting does not hide what was found.
    match = predicted * y
    evident = max(match.mean() - match.std() / np.sqrt(len(y)), 0)
    return float(evident**2 / (np.mean(predicted**2) or 1.0))


def require_independence(surrogate: Surrogate) -> None:
    """Refuse a design in which the other factors predict one factor's position or spread."""
    factors = surrogate.points.factors
    # A sample that is crossed with other factors is no larger a sample for it.
    sampled = factors.loc[:, factors.nunique() > _FEW_LEVELS]
    count = len(factors) if sampled.empty else max(len(sampled.drop_duplicates()), MIN_POINTS)
    blocks = [
        table[1:] if basis.scale.categorical else table[1:3]
        for basis, table in zip(surrogate.bases, surrogate.tables, strict=True)
    ]
    owners = [{factor} for factor, block in enumerate(blocks) for _ in block]
    limits = [
        MAX_DEPENDENCE[0 if basis.scale.categorical else row]
        for basis, block in zip(surrogate.bases, blocks, strict=True)
        for row in range(len(block))
    ]
    pairs = list(combinations(range(len(blocks)), 2))
    if len(owners) + len(pairs) < min(count / 2, 300):
        blocks += [blocks[a][:1] * blocks[b][:1] for a, b in pairs]
        owners += [set(pair) for pair in pairs]
    covariance = np.atleast_2d(np.cov(np.vstack(blocks)))
    worst, culprits = 0.0, None
    for target, (owner, limit) in enumerate(zip(owners, limits, strict=False)):
        rest = [column for column, other in enumerate(owners) if not other & owner]
        if not 0 < len(rest) < count - 2:
            continue
        link = covariance[rest, target]
        slopes = np.linalg.lstsq(covariance[np.ix_(rest, rest)], link, rcond=1e-10)[0]
        share, df = min(link @ slopes / covariance[target, target], 1), count - len(rest) - 1
        beyond_chance = special.betaincc(len(rest) / 2, df / 2, share) < 1e-3 / len(owners)
        if beyond_chance and (adjusted := 1 - (1 - share) * (count - 1) / df) > max(worst, limit):
            worst, culprits = adjusted, (min(owner), owners[rest[np.argmax(link * slopes)]])
    if culprits:
        names = [repr(basis.scale.name) for basis in surrogate.bases]
        raise TooLittleDataError(
            f"Sobol indices need independent factors, but {names[culprits[0]]} is dependent on "
            f"{' and '.join(names[other] for other in culprits[1])} in the rows with a value "
            f"(R² = {worst:.2f}). Leave out a derived factor, or use a design that crosses them."
        )
