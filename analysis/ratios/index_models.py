"""Spline regressions that see two factors through one power of them, or through both.

With u and v the standardised logs of a and b, the index t = u·cos(angle) − v·sin(angle) is a
function of a / b^k alone, with k = tan(angle)·sd(log a) / sd(log b).
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from ..core.groups import Floats
from ..core.scales import Scale
from ..core.splines import products, splines

Link = tuple[int, int]  # knots for the index itself, and for its interactions with other factors

_LINKS: list[Link] = [(2, 1), (2, 2), (3, 2), (4, 3), (6, 4), (9, 5), (12, 7)]
_SCAN = np.linspace(-np.pi / 2, np.pi / 2, 12, endpoint=False) + 0.1
_REACH = np.pi / 12
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Richness:
    """The knots of a model's splines; n knots give n − 1 columns."""

    main: int
    joint: int  # for each of a and b in their interaction
    cross: int  # for each side of an interaction with another factor

    def columns(self, others: list[Scale]) -> int:
        """An upper bound on the size of the model with both factors."""
        mains, crosses = (
            [len(scale.levels) - 1 if scale.categorical else knots - 1 for scale in others]
            for knots in (self.main, self.cross)
        )
        side = self.cross - 1
        among = sum(first * second for first, second in combinations(crosses, 2))
        own = 4 * (self.main - 1) + (self.joint - 1) ** 2 + (4 * side + (side > 0)) * sum(crosses)
        return 1 + sum(mains) + among * (side > 0) + own


# Richest first. The data get the richest that leaves them enough degrees of freedom.
RICHNESS = [
    Richness(*knots)
    for knots in [(12, 5, 3), (8, 4, 3), (8, 4, 2), (6, 3, 2), (4, 3, 2), (4, 3, 1), (3, 2, 1)]
]


def spline(x: Floats, knots: int) -> Floats:
    """A spline basis without the constant."""
    return splines(x, knots).toarray()[:, 1:]


def orthonormal(columns: Floats, against: Floats) -> Floats:
    """An orthonormal basis of what `columns` add to the orthonormal basis `against`."""
    overlap = against.T @ columns
    gram = columns.T @ columns
    size = gram.diagonal().max(initial=0)
    values, vectors = linalg.eigh(gram - overlap.T @ overlap, driver="evd", check_finite=False)
    kept = values > 1e-10 * size
    return (columns - against @ overlap) @ (vectors[:, kept] / np.sqrt(values[kept]))


class PairModels:
    """The models of one response that differ only in how two factors enter."""

    def __init__(
        self,
        response: Floats,
        logs: tuple[Floats, Floats],
        factors: pd.DataFrame,
        others: list[Scale],
        richness: Richness,
    ) -> None:
        self.u, self.v = logs
        self.richness = richness
        mains = [_basis(scale, factors, richness.main) for scale in others]
        crosses = [_basis(scale, factors, richness.cross) for scale in others if richness.cross > 1]
        nothing = np.empty((len(response), 0))
        self.crosses = np.hstack([nothing, *crosses])
        among = [products(first, second) for first, second in combinations(crosses, 2)]
        self.base = orthonormal(np.hstack([np.ones((len(response), 1)), *mains, *among]), nothing)
        self.left = response - self.base @ (self.base.T @ response)
        self.leverage = np.einsum("ij,ij->i", self.base, self.base)
        self.cells = len(np.unique(self.u + 1j * self.v))
        # On a small grid, nearly any index tells all cells apart, and a spline with a knot for
        # each would fit anything. Only an index that merges cells gets so many.
        self.link = min(richness.main, max(self.cells // 3, 3)), richness.cross

    def _terms(self, x: Floats, link: Link) -> Floats:
        return np.hstack([spline(x, link[0]), products(spline(x, min(link)), self.crosses)])

    def _index(self, angle: float) -> Floats:
        return np.cos(angle) * self.u - np.sin(angle) * self.v

    def _index_terms(self, angle: float) -> Floats:
        index, knots = self._index(angle), self.link[0]
        if self.cells < 3 * self.richness.main:
            merged = int(np.sum(np.diff(np.sort(index)) > 1e-9)) + 1
            knots = merged if merged <= min(0.7 * self.cells, self.richness.main) else knots
        return self._terms(index, (knots, self.richness.cross))

    def _errors(self, terms: Floats) -> Floats:
        """Squared residuals, each enlarged by its leverage so that more terms gain nothing."""
        basis = orthonormal(terms, self.base)
        leverage = self.leverage + np.einsum("ij,ij->i", basis, basis)
        return (self.left - basis @ (basis.T @ self.left)) ** 2 / np.maximum(1 - leverage, 0.01)

    def without(self) -> Floats:
        """Each row's squared error with neither factor."""
        return self.left**2 / np.maximum(1 - self.leverage, 0.01)

    def through(self, angle: float) -> Floats:
        """Each row's squared error with the index alone."""
        return self._errors(self._index_terms(angle))

    def with_both(self, angles: list[float]) -> Floats:
        """Each row's squared error with both factors, in a model that contains the indices'."""
        main, joint = (self.richness.main, self.richness.cross), self.richness.joint
        terms = [self._index_terms(angle) for angle in angles]
        terms += [self._terms(self.u, main), self._terms(self.v, main)]
        terms.append(products(spline(self.u, joint), spline(self.v, joint)))
        terms.append((self.u * self.v)[:, None] * self.crosses)
        return self._errors(np.hstack(terms))

    def squares(self, angle: float, link: Link) -> Floats:
        """An index model's squared residuals, without the cost of its leverages."""
        terms = self._terms(self._index(angle), link)
        overlap = self.base.T @ terms
        gram = terms.T @ terms
        ridge = 1e-11 * (gram.diagonal().max(initial=0) + 1) * np.eye(len(gram))
        slopes = np.linalg.solve(gram - overlap.T @ overlap + ridge, terms.T @ self.left)
        return (self.left - terms @ slopes + self.base @ (overlap @ slopes)) ** 2

    def search(self) -> float:
        """The least-squares angle, from a scan of the half circle."""
        start = min(_SCAN, key=lambda angle: self.squares(angle, self.link).sum())
        return self._best_angle(start, self.link)

    def _best_angle(self, start: float, link: Link) -> float:
        found = optimize.minimize_scalar(
            lambda angle: self.squares(angle, link).sum(),
            bounds=(start - _REACH, start + _REACH),
            method="bounded",
            options={"xatol": _TOLERANCE},
        )
        return float(found.x)

    def estimate(self, start: float) -> tuple[float, float, float]:
        """The angle near `start`, its standard error, and the error's degrees of freedom.

        A needlessly wiggly link makes the sum of squares rough and the error too small, so BIC
        picks the link. A stiff one biases the angle, so the error includes the distance to the
        angle of the next richer link.
        """
        rows, extra = len(self.left), self.crosses.shape[1]
        sizes = {link: link[0] - 1 + (link[1] - 1) * extra for link in _LINKS}
        room = (rows - self.base.shape[1]) / 2
        links = [link for link in _LINKS[:-1] if link[0] <= self.link[0] and sizes[link] <= room]
        link = min(
            links or _LINKS[:1],
            key=lambda link: (
                rows * np.log(self.squares(start, link).sum() + 1e-12 * rows)
                + sizes[link] * np.log(rows)
            ),
        )
        angle = self._best_angle(start, link)
        at = self.squares(angle, link)
        # The curvature that matters is the one over the interval's own width.
        step = float(np.clip(2 * self._newton(angle, link, 0.05, at)[1], 0.005, 0.4))
        enlarged = self._errors(self._terms(self._index(angle), link))
        _, error, df = self._newton(angle, link, step, at, enlarged)
        richer = _LINKS[_LINKS.index(link) + 1]
        shift = self._newton(angle, richer, step, self.squares(angle, richer))[0]
        return angle, float(np.hypot(error, min(abs(shift), _REACH))) + _TOLERANCE, df

    def _newton(
        self, angle: float, link: Link, step: float, at: Floats, enlarged: Floats | None = None
    ) -> tuple[float, float, float]:
        """The move to the least squares, its sandwich error, and the rows that error rests on."""
        below, above = (self.squares(angle + side * step, link) for side in (-1, 1))
        slopes, curvature = (above - below) / (2 * step), np.sum(below - 2 * at + above) / step**2
        if curvature <= 0 or not slopes.any():
            return np.inf, np.inf, 1.0
        parts = slopes**2
        if enlarged is not None:  # leverage shrinks a residual; HC3 undoes that
            parts *= np.divide(enlarged, at, out=np.ones_like(at), where=at > 0) ** 2
        df = parts.sum() ** 2 / np.sum(parts**2)
        return -slopes.sum() / curvature, np.sqrt(parts.sum()) / curvature, 2 * df


def _basis(scale: Scale, factors: pd.DataFrame, knots: int) -> Floats:
    if scale.categorical:
        return np.eye(len(scale.levels))[scale.codes(factors[scale.name])][:, 1:]
    return spline(scale.to_unit(factors[scale.name]), knots)
