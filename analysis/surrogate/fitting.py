"""A cross-validated sparse polynomial model of the mean response.

The model grows in rounds. Each round tries every way to multiply a known term by one more
factor's polynomial, keeps the products most like the residuals, and selects from them by forward
least squares. Selection is repeated inside each fold, so held-out predictions are honest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, special

from ..core.columns import TooLittleDataError
from ..core.groups import Codes, Floats, first_rows
from ..core.points import Points
from .polynomials import Polynomials, polynomials, products, tabulate

FOLDS = 5
MIN_POINTS = 20
MAX_FACTORS = 50
_MAX_TERMS = 200
_NEW_TERMS = 60  # tried in each round
_ROUNDS = 8
_NEGLIGIBLE = 1e-7  # of the response's variance
_PANEL = 4096  # points at a time, to bound the memory


@dataclass(frozen=True)
class Expansion:
    """A sum of products of orthonormal polynomials; the first term is the constant."""

    terms: Codes
    coefficients: Floats


@dataclass(frozen=True)
class Surrogate:
    """One expansion for each fold, fitted without that fold's rows."""

    points: Points
    bases: list[Polynomials]
    tables: list[Floats]
    folds: Codes
    expansions: list[Expansion]

    def parts(self, groups: Sequence[Floats]) -> Floats:
        """Each row's held-out prediction, split up by a terms × parts matrix for each fold."""
        parts = np.empty((len(self.folds), groups[0].shape[1]))
        for fold, (expansion, group) in enumerate(zip(self.expansions, groups, strict=True)):
            rows = self.folds == fold
            kept, index = np.unique(self.points.index[rows], return_inverse=True)
            columns = products([table[:, kept] for table in self.tables], expansion.terms)
            parts[rows] = (columns.T @ (expansion.coefficients[:, None] * group))[index]
        return parts

    @property
    def held_out(self) -> Floats:
        """Each row's prediction by the expansion that never saw it."""
        return self.parts([np.ones((len(fit.terms), 1)) for fit in self.expansions])[:, 0]

    @property
    def importance(self) -> Floats:
        """Each factor's total variance, as a share of the largest."""
        totals = np.sum([fit.coefficients**2 @ (fit.terms > 0) for fit in self.expansions], axis=0)
        return totals / (totals.max() or 1.0)

    def predict(self, factors: pd.DataFrame) -> Floats:
        """A row for each fold's expansion and a column for each point."""
        tables = tabulate(self.bases, factors)
        return np.array([fit.coefficients @ products(tables, fit.terms) for fit in self.expansions])


def fit_surrogate(points: Points, rng: np.random.Generator) -> Surrogate:
    """Fit to the points' means, holding out replicates on a grid and points otherwise."""
    points = points.as_surface()
    if not points.on_grid and len(points) < MIN_POINTS:
        raise TooLittleDataError(
            f"A surrogate needs {MIN_POINTS} design points or a replicated full factorial, and "
            f"{points.response!r} has {len(points)} points."
        )
    if points.factors.shape[1] > MAX_FACTORS:
        raise TooLittleDataError(
            f"A surrogate takes up to {MAX_FACTORS} factors. Screen them with anova."
        )
    bases = polynomials(points, idealize=True)
    tables = tabulate(bases, points.factors)
    folds = points.folds(FOLDS, rng)
    expansions = []
    for fold in range(folds.max() + 1):
        train, kept = points.take(folds != fold)
        noise = points.variances[kept] / train.counts if points.on_grid else None
        trained = [table.take(kept, axis=1) for table in tables]
        expansions.append(_Search(bases, trained, train, noise).run())
    return Surrogate(points, bases, tables, folds, expansions)


class _Search:
    """The choice of terms for one training set. `noise` is each value's variance, if known."""

    def __init__(
        self, bases: list[Polynomials], tables: list[Floats], train: Points, noise: Floats | None
    ) -> None:
        values, streams = train.means, train.groups
        self.tables, self.known_noise = tables, noise
        self.center, self.spread = values.mean(), values.std() or 1.0
        self.values = (values - self.center) / self.spread
        self.room = min(_MAX_TERMS, len(values) // (2 if noise is None else 1))
        self.panels = [slice(at, at + _PANEL) for at in range(0, len(values), _PANEL)]
        self.functions = np.vstack([table[1:] for table in tables]).astype(np.float32)
        self.factor = np.repeat(np.arange(len(tables)), [len(table) - 1 for table in tables])
        self.degree = np.concatenate([np.arange(1, len(table)) for table in tables])
        # A term's price, in units of the noise variance, is twice the log of how many rivals
        # as simple as it there are, so that chance buys few terms however many are tried.
        self.price = np.zeros((len(tables), max(map(len, tables))))
        for price, basis, table in zip(self.price, bases, tables, strict=True):
            rank = np.arange(1, len(price)) if not basis.scale.categorical else len(table) / 2
            price[1:] = 1.5 + 2 * np.log(rank)
        orders = np.arange(len(tables) + 1)
        self.order_price = 1 + 2 * np.log(special.comb(len(tables), orders))
        # Points that share a stream repeat its noise, in any term that is constant within streams.
        self.repeats = len(streams) / (streams.max() + 1)
        first = first_rows(streams)[streams]
        self.varies = np.array([not np.allclose(table[1], table[1, first]) for table in tables])
        self.linear = np.eye(len(tables), dtype=np.intp)

    def run(self) -> Expansion:
        terms = np.zeros((1, len(self.tables)), dtype=np.intp)
        if len(self.linear) < self.room:
            terms = np.vstack([terms, self.linear])
        residuals, noise = self.values, np.zeros_like(self.values)
        terms, coefficients = self._select(terms, noise)
        best, least = Expansion(terms, coefficients), np.inf
        for round_ in range(_ROUNDS + 1):
            residuals, noise, error = self._residuals(terms, coefficients)
            stalled = error > 0.995 * least
            if round_ == 1 or error < least:  # the start is not selected, so it can't be the answer
                best, least = Expansion(terms, coefficients), error
            if round_ == _ROUNDS or (round_ > 1 and stalled):
                break
            pool = np.vstack([terms, self._candidates(terms, residuals)])
            terms, coefficients = self._select(pool, noise)
        coefficients = best.coefficients * self.spread
        coefficients[0] += self.center
        return Expansion(best.terms, coefficients)

    def _columns(self, terms: Codes, panel: slice) -> Floats:
        return products([table[:, panel] for table in self.tables], terms)

    def _prices(self, terms: Codes) -> Floats:
        by_degree = self.price[np.arange(terms.shape[1]), terms].sum(axis=1)
        prices = by_degree + self.order_price[np.count_nonzero(terms, axis=1)]
        return prices * np.where(terms[:, self.varies].any(axis=1), 1, self.repeats)

    def _candidates(self, terms: Codes, residuals: Floats) -> Codes:
        """The new products of a known term and one polynomial that best match the residuals."""
        reduced = [terms[terms[:, at] > 0] * (1 - unit) for at, unit in enumerate(self.linear)]
        parents = np.unique(np.vstack([terms, self.linear, 2 * self._curved(), *reduced]), axis=0)
        parents = parents[(parents == 0).any(axis=1)]
        match = np.zeros((len(parents), len(self.functions)))
        for panel in self.panels:
            weighted = (self._columns(parents, panel) * residuals[panel]).astype(np.float32)
            match += weighted @ self.functions[:, panel].T
        price = self._prices(parents)[:, None] + self.price[self.factor, self.degree]
        score = np.where(parents[:, self.factor] == 0, match**2 / price, -1).ravel()
        best = np.argsort(-score)[: 6 * _NEW_TERMS]
        parent, function = np.divmod(best[score[best] >= 0], len(self.functions))
        children = parents[parent]
        children[np.arange(len(children)), self.factor[function]] = self.degree[function]
        first = np.sort(np.unique(np.vstack([terms, children]), axis=0, return_index=True)[1])
        return children[first[len(terms) :][:_NEW_TERMS] - len(terms)]

    def _curved(self) -> Codes:
        return self.linear[[len(table) > 2 for table in self.tables]]

    def _select(self, pool: Codes, noise: Floats) -> tuple[Codes, Floats]:
        """Forward least squares, for as long as some term gains more than it costs."""
        size, count = len(pool), len(self.values)
        gram, moment, noisy = np.zeros((size, size)), np.zeros(size), np.zeros(size)
        for panel in self.panels:
            columns = self._columns(pool, panel)
            gram += columns @ columns.T
            moment += columns @ self.values[panel]
            noisy += np.square(columns, out=columns) @ noise[panel]
        norms = gram.diagonal() + 1e-9
        # A term that lives where the noise is large has to gain more.
        cost = self._prices(pool) * np.maximum(noisy / norms, noise.mean()) + _NEGLIGIBLE * count
        left, chosen, pick = norms.copy(), [], 0
        triangle, rotated = np.zeros((min(size, self.room), size)), []
        for step in range(len(triangle)):
            length = np.sqrt(left[pick])
            triangle[step] = (gram[pick] - triangle[:step, pick] @ triangle[:step]) / length
            rotated.append(moment[pick] / length)
            chosen.append(pick)
            moment -= rotated[-1] * triangle[step]
            left -= triangle[step] ** 2
            # Passing over nearly collinear terms keeps the fit tame between the points.
            worth = moment**2 / (
                cost * np.where(left > 0.02 * np.maximum(norms, count), left, np.inf)
            )
            pick = int(worth.argmax())
            if worth[pick] < 1:
                break
        self.triangle = triangle[: len(chosen), chosen]
        return pool[chosen], linalg.solve_triangular(self.triangle, rotated)

    def _residuals(self, terms: Codes, coefficients: Floats) -> tuple[Floats, Floats, float]:
        """The last selection's residuals, each value's noise variance, and an error to minimise."""
        inverse = linalg.solve_triangular(self.triangle, np.eye(len(terms)), trans="T")
        residuals, leverage = self.values.copy(), np.empty(len(self.values))
        for panel in self.panels:
            columns = self._columns(terms, panel)
            residuals[panel] -= coefficients @ columns
            leverage[panel] = np.square(inverse @ columns).sum(axis=0)
        if self.known_noise is not None:
            noise = self.known_noise / self.spread**2
            return residuals, noise, float(np.mean(residuals**2 + 2 * leverage * noise))
        left_out = (residuals / np.maximum(1 - leverage, 0.01)) ** 2
        return residuals, left_out, float(left_out.mean())
