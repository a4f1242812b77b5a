"""An ANOVA meta-model of a response: main effects and two-way interactions, with ω²."""

from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from ._means import Codes, Floats, holm
from ._points import Points, design_points
from ._polynomials import Polynomials, polynomials, products, tabulate

# The degrees of a numeric factor's main effect and of its part in an interaction, richest first.
_DEGREES = ((9, 4), (9, 3), (9, 2), (5, 2), (4, 1), (2, 1), (9, 0), (5, 0), (3, 0), (2, 0), (1, 0))
_USUAL_COLUMNS = 130  # a richer model is not worth its time
_MAX_COLUMNS = 600
_POINTS_PER_COLUMN = 4

Model = dict[tuple[int, ...], Codes]  # for each set of factors, its columns' degrees


def anova(table: pd.DataFrame, response: str, factors: str | Iterable[str]) -> pd.DataFrame:
    """Test each factor and each pair, and give its share of the response's variance.

    The model is fitted to the points' means, on orthogonal polynomials of numeric factors and
    contrasts of categorical ones. Each term is tested given all the others. `omega2` is
    (SS_term − its expectation without the term) / (SS_total + MS_residual), clipped at 0. In a
    balanced factorial, `sum_sq`, `statistic` and `omega2` are the classical ones, with the
    replicates as the error. The p-value allows for unequal variances, by Box's approximation
    (Brunner, Dette and Munk, 1997).

    >>> table = pd.DataFrame({"n": [1, 1, 1, 2, 2, 2], "y": [1.0, 2.0, 3.0, 5.0, 6.0, 7.0]})
    >>> anova(table, "y", ["n"])[["term", "df", "sum_sq", "statistic", "omega2"]].round(3)
           term  df  sum_sq  statistic  omega2
    0         n   1    24.0       24.0   0.793
    1  residual   4     4.0        NaN   0.207
    """
    from statsmodels.regression.linear_model import OLS

    points = design_points(table, response, factors)
    points.require_variation()
    points.require_streams()
    bases = polynomials(points.factors)
    model, columns = _richest_model(points, bases)
    fit = OLS(points.means - points.means.mean(), columns, hasconst=True).fit(method="qr")
    inverse = fit.normalized_cov_params
    spare = len(points) - len(inverse)
    # In a full factorial, what the model leaves out can't leak into its terms. Elsewhere it can,
    # so there it counts as error.
    from_replicates = not spare or (points.on_grid and (len(points) == points.cells or spare < 4))
    if from_replicates:
        errors = points.errors()
    else:
        leverage = np.bincount(points.groups, np.einsum("ij,ij->i", columns @ inverse, columns))
        errors = points.errors(fit.resid / np.sqrt(np.maximum(1 - leverage, 1e-3))[points.groups])
    rounding = 1e-26 * np.mean(points.values**2)  # no evidence of an effect, even without noise

    rows, start, weight = [], 1, points.counts.mean()
    for involved, degrees in model.items():
        block = slice(start, start := start + len(degrees))
        root = linalg.cholesky(inverse[block, block], lower=True)
        # Orthonormal columns that span what this term adds to the others.
        directions = columns @ linalg.solve_triangular(root, inverse[block], lower=True).T
        squares = np.sum(linalg.solve_triangular(root, fit.params[block], lower=True) ** 2)
        expected, df_term, df = _null_distribution(
            points, errors, directions, 0 if from_replicates else spare
        )
        expected = max(expected, rounding)
        first, *second = (bases[factor].scale.name for factor in involved)
        rows.append(
            {
                "term": " × ".join(map(str, [first, *second])),
                "order": len(involved),
                "factor": first,
                "other": second[0] if second else None,
                "df": len(degrees),
                "sum_sq": weight * squares,
                "statistic": squares / expected,
                "pvalue": special.fdtrc(df_term, df, squares / expected),
            }
        )
    return _with_shares(pd.DataFrame(rows), points, weight * fit.ssr, from_replicates)


def _with_shares(
    terms: pd.DataFrame, points: Points, lack_of_fit: float, from_replicates: bool
) -> pd.DataFrame:
    """Add ω², Holm's adjustment, and a last row for all that the terms leave."""
    within = np.sum((points.values - points.means[points.index]) ** 2)
    total = within + points.counts.mean() * len(points) * points.means.var()
    df = len(points.values) - 1 - terms["df"].sum()
    error = (
        within / (len(points.values) - len(points))
        if from_replicates
        else (within + lack_of_fit) / df
    )
    excess = (terms["sum_sq"] * (1 - 1 / terms["statistic"].clip(lower=1))) / (total + error)
    terms = terms.assign(pvalue_holm=holm(terms["pvalue"].to_numpy()), omega2=excess.clip(upper=1))
    rest = {"term": "residual", "order": 0, "df": df, "sum_sq": within + lack_of_fit}
    rest["omega2"] = min((rest["sum_sq"] + (terms["df"].sum() + 1) * error) / (total + error), 1)
    return pd.concat([terms, pd.DataFrame([rest])], ignore_index=True)


def _null_distribution(
    points: Points, errors: sparse.csr_array, directions: Floats, spare: int
) -> tuple[float, float, float]:
    """A term's expected sum of squares if it is absent, and the two degrees of freedom of its F.

    `spare` is the fit's residual degrees of freedom, or 0 if the errors come from the replicates.
    """
    spread = errors @ directions
    parts = np.einsum("ij,ij->i", spread, spread)
    expected, repeats = parts.sum(), points.counts.max() - 1
    if not expected:
        return 0.0, directions.shape[1], max(spare, repeats)
    parts /= expected
    df_term = 1 / np.sum((spread.T @ spread / expected) ** 2)
    if spare:
        # A term that rests on a few noisy points has a less certain error than the whole fit.
        return expected, df_term, spare / len(points) * min(len(parts), 3 / np.sum(parts**2))
    if points.streams is not None:
        return expected, df_term, df_term * repeats
    # Replicates may share their random numbers across points without the table saying so.
    together, df = (
        np.sum((points.deviations(points.replicates) @ directions) ** 2),
        df_term * repeats,
    )
    if not 0.0005 < special.chdtr(df, df * together / expected) < 0.995 and points.counts.min() > 1:
        return together, df_term, df
    return expected, df_term, 1 / np.sum(parts**2 / np.maximum(points.counts - 1, 1))


def _richest_model(points: Points, bases: list[Polynomials]) -> tuple[Model, Floats]:
    """The first model in which the design can tell all terms apart, and its columns."""
    tables = tabulate(bases, points.factors)
    constant = np.zeros((1, len(bases)), dtype=np.intp)
    for model in _models(points, bases):
        columns = products(tables, np.vstack([constant, *model.values()])).T
        eigenvalues = np.linalg.eigvalsh(columns.T @ columns)
        if eigenvalues[0] > 1e-6 * eigenvalues[-1]:
            return model, columns
    raise ValueError(
        f"The {len(points)} design points with a value can't tell the effects of "
        f"{[basis.scale.name for basis in bases]} apart. Add points, or leave out factors, "
        "above all any that follows from the others."
    )


def _models(points: Points, bases: list[Polynomials]) -> Iterator[Model]:
    """The models that fit the design's size: first those with points to spare, then tight ones."""
    levels = np.array([len(basis.weights) - 1 for basis in bases])
    categorical = np.array([basis.scale.categorical for basis in bases])
    saturated = len(points) - (0 if points.replicated else 2)
    roomy = (points.groups.max() + 1) / _POINTS_PER_COLUMN
    crossed_fully = len(bases) > 1 and points.streams is None and len(points) <= 1000
    if len(points) == points.cells and (points.replicated or crossed_fully):
        roomy = saturated
    elif points.on_grid:
        roomy = max(saturated - 4, len(points) / _POINTS_PER_COLUMN)
    ladder = []
    for main, crossed in _DEGREES:
        sizes = [np.where(categorical, levels, np.minimum(levels, top)) for top in (main, crossed)]
        count = (
            1 + sizes[0].sum() + bool(crossed) * (sizes[1].sum() ** 2 - sizes[1] @ sizes[1]) // 2
        )
        usual = _MAX_COLUMNS if crossed <= 1 or len(points) <= 5000 else _USUAL_COLUMNS
        ladder.append((count <= min(roomy, usual), count, sizes, crossed))
    spare = [step for step in ladder if step[0]]
    tight = [step for step in ladder[-1:] if step[1] <= min(saturated, _MAX_COLUMNS)]
    for _, _, sizes, crossed in spare + tight:
        model = {}
        for order in (1, 2) if crossed else (1,):
            for involved in combinations(range(len(bases)), order):
                degrees = list(product(*(range(1, sizes[order - 1][at] + 1) for at in involved)))
                model[involved] = np.zeros((len(degrees), len(bases)), dtype=np.intp)
                model[involved][:, involved] = degrees
        yield model
