"""The contrasts between a design's points that show each factor's effect, and their tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from _simdoe.description import MANY_LEVELS

from ..core.columns import TooLittleDataError
from ..core.groups import Codes, Floats, codes, crossed, first_rows
from ..core.means import satterthwaite
from ..core.points import Points
from ..core.scales import linked_pairs
from ..core.splines import indicators
from ..surrogate.polynomials import polynomials, products, tabulate

# The degrees of a numeric factor's main effect and of its part in an interaction, richest first.
_DEGREES = ((9, 4), (9, 3), (9, 2), (5, 2), (4, 1), (2, 1), (9, 0), (5, 0), (3, 0), (2, 0), (1, 0))
_USUAL_COLUMNS = 130  # a richer model is not worth its time
_MAX_COLUMNS = 600
_POINTS_PER_COLUMN = 4

Involved = tuple[int, ...]


@dataclass(frozen=True)
class Term:
    """Orthonormal contrasts that span what some factors add; a lone factor's start at its slope."""

    factors: Involved
    directions: Floats
    direct: bool  # nothing else can leak into them, so the replicates alone give their error
    joint: bool = False


class Terms:
    """Main effects, two-way interactions, and the joint effect of each group of linked factors.

    Fixed scenarios that differ in one factor alone give its effect directly. Any other effect
    comes from a polynomial regression, whose misfit then counts as error.
    """

    def __init__(self, points: Points, *, interactions: bool) -> None:
        self.points, self.interactions, self.scales = points, interactions, points.scales
        self.names = [scale.name for scale in self.scales]
        self.tables = tabulate(polynomials(points), points.factors)
        every = range(len(self.names))
        self.loose = [at for at in every if not self._has_lines(at)]
        ties = linked_pairs(self.scales, points.factors, exact=points.fixed)
        tied = {at for pair in ties for at in pair}
        few = {at for at in every if len(self.scales[at].levels) <= MANY_LEVELS}
        self.orthogonal = points.fixed and set(self.loose) <= few - tied  # as a fraction is
        self.blocks: dict[Involved, slice] = {}
        if self.loose:
            # A factor that follows from others has no effect of its own, and neither have they.
            droppable = sorted(tied & set(self.loose), reverse=True)
            dropped = next(
                (k for k in range(len(droppable) + 1) if self._regress(droppable[:k])), None
            )
            if dropped is None and not points.fixed:
                raise TooLittleDataError(
                    f"The {len(points)} design points with a value can't tell the effects of "
                    f"{self.names} apart. Add points, or leave out factors."
                )
            ties += list(combinations(self.loose, 2)) if dropped is None else []
        graph = sparse.coo_array(
            (np.ones(len(ties)), np.reshape(ties, (-1, 2)).astype(int).T), (len(every),) * 2
        )
        component = connected_components(graph, directed=False)[1]
        groups = (tuple(np.flatnonzero(component == at).tolist()) for at in np.unique(component))
        self.linked = [group for group in groups if len(group) > 1]
        self.terms = [term for term in self._terms() if term.directions.shape[1]]
        if not self.terms:
            raise TooLittleDataError(f"These points can't show the effects of {self.names}.")

    def _has_lines(self, factor: int) -> bool:
        """Whether half of its levels are met by scenarios that differ in nothing else."""
        scale, line = self.scales[factor], self.points.lines([self.names[factor]])
        level = scale.codes(self.points.factors[scale.name])
        moves = np.bincount(line[first_rows(crossed(line, level))])[line] > 1
        return self.points.fixed and 2 * len(np.unique(level[moves])) >= len(scale.levels)

    def _columns(self, involved: Involved, degree: int) -> Floats:
        tops = [len(self.tables[at]) - 1 for at in involved]
        tops = [
            t if self.scales[at].categorical else min(t, degree)
            for at, t in zip(involved, tops, strict=True)
        ]
        if np.prod(tops) > _MAX_COLUMNS:
            return np.empty((len(self.points), 0))
        degrees = np.array(list(product(*(range(1, top + 1) for top in tops))))
        return products([self.tables[at] for at in involved], degrees).T

    def _regress(self, without: list[int]) -> bool:
        """Fit the richest model whose terms the design can tell apart, if there is one."""
        used = [at for at in range(len(self.names)) if at not in without]
        loose = [self.names[at] for at in self.loose]
        units = self.points.units.between[first_rows(self.points.index)]
        self.sites = (
            codes(self.points.factors, loose) if self.points.fixed else crossed(0 * units, units)
        )
        size = len(self.points)
        roomy = size if self.orthogonal else (self.sites.max() + 1) / _POINTS_PER_COLUMN
        cells = np.prod([float(len(scale.levels)) for scale in self.scales])
        if len(used) > 1 and size == cells == self.sites.max() + 1 <= 1000:
            roomy = max(roomy, size - 2)  # an unreplicated factorial, whose terms can't mix
        levels = np.array([len(self.tables[at]) - 1 for at in used])
        labelled = np.array([self.scales[at].categorical for at in used])
        for main, pairs in _DEGREES:
            alone, paired = (
                np.where(labelled, levels, np.minimum(levels, top)) for top in (main, pairs)
            )
            count = 1 + alone.sum() + bool(pairs) * (paired.sum() ** 2 - paired @ paired) // 2
            limit = min(roomy, _MAX_COLUMNS if pairs <= 1 or size <= 5000 else _USUAL_COLUMNS)
            if (main, pairs) == _DEGREES[-1]:
                limit = max(limit, min(size - 2, _MAX_COLUMNS))
            if count > limit or (pairs and not self.interactions):
                continue
            model: dict[Involved, Floats] = {(at,): self._columns((at,), main) for at in used}
            model |= {pair: self._columns(pair, pairs) for pair in combinations(used, 2) if pairs}
            self.columns = np.hstack([np.ones((size, 1)), *model.values()])
            spectrum, vectors = np.linalg.eigh(self.columns.T @ self.columns)
            if spectrum[0] > 1e-6 * spectrum[-1]:
                ends = np.cumsum([1, *(block.shape[1] for block in model.values())])
                self.blocks = {key: slice(*ends[at : at + 2]) for at, key in enumerate(model)}
                self.inverse, self.without = (vectors / spectrum) @ vectors.T, without
                return True
        return False

    def _terms(self) -> Iterator[Term]:
        unseen = {
            at
            for group in self.linked
            if self.blocks and set(group) & set(self.without)
            for at in group
        }
        for order in (1, 2) if self.interactions else (1,):
            for involved in combinations(range(len(self.names)), order):
                if not set(involved) & set(self.loose):
                    columns = self._columns(involved, _DEGREES[0][order - 1])
                    lines = [self.points.lines([self.names[at]]) for at in involved]
                    yield Term(involved, _orthonormal(_beside(columns, lines)), True)
                elif involved in self.blocks and not set(involved) & unseen:
                    yield Term(involved, self._added([involved]), self.orthogonal)
        for group in self.linked:
            chosen = [self.names[at] for at in group]
            cell = codes(self.points.factors, chosen)
            within = np.empty((len(cell), 0))
            if self.points.fixed and cell.max() < _MAX_COLUMNS:
                within = _orthonormal(
                    _beside(indicators(cell).toarray(), [self.points.lines(chosen)])
                )
            if 2 * within.shape[1] >= cell.max() or not self.blocks:
                yield Term(group, within, True, joint=True)
            else:
                yield Term(
                    group,
                    self._added([k for k in self.blocks if set(k) <= set(group)]),
                    False,
                    joint=True,
                )

    def _added(self, keys: list[Involved]) -> Floats:
        """What these terms of the regression add to all of its others."""
        own = np.r_[tuple(self.blocks[key] for key in keys)]
        weights = self.inverse[:, own] @ np.linalg.inv(self.inverse[np.ix_(own, own)])
        return _orthonormal(self.columns @ weights)

    @cached_property
    def _bases(self) -> list[tuple[Codes, Floats, Floats]]:
        """For the clusters of each size: their points, and the spectrum of their hat matrices."""
        whitened, sizes = self.columns @ np.linalg.cholesky(self.inverse), np.bincount(self.sites)
        order, found = np.argsort(self.sites, kind="stable"), []
        for size in np.unique(sizes):
            members = order[sizes[self.sites[order]] == size].reshape(-1, size)
            own = whitened[members]
            if size == 1:  # much quicker
                vectors, lengths = np.ones((len(own), 1, 1)), np.linalg.norm(own, axis=2)
            else:
                vectors, lengths, _ = np.linalg.svd(own, full_matrices=False)
            found.append((members, vectors, np.maximum(1 - lengths**2, 1e-3) ** -0.5 - 1))
        return found

    def residuals(self, means: Floats) -> Floats:
        return means - self.columns @ (self.inverse @ (self.columns.T @ means))

    def misfit(self, means: Floats) -> sparse.csr_array:
        """Independent parts × points, like `Points.noise`, from the residuals of each column.

        Their shrinking by the fit is undone as in CR2 (Bell and McCaffrey, 2002).
        """
        scaled = self.residuals(means).reshape(len(means), -1)
        for members, vectors, growth in self._bases:
            scaled[members] += (vectors * growth[:, None]) @ (vectors.mT @ scaled[members])
        point, column = np.indices(scaled.shape).reshape(2, -1)
        return sparse.csr_array(
            (scaled.ravel(), (self.sites[point] * scaled.shape[1] + column, point))
        )


class Tests:
    """F tests that allow for unequal variances, by Box's approximation (Brunner et al., 1997)."""

    def __init__(self, terms: Terms, points: Points) -> None:
        self.terms, self.points, self.means = terms, points, points.means - points.means.mean()
        self.noise = points.noise()
        self.rounding = 1e-26 * np.mean(points.values**2)  # no evidence, even without noise
        self.stratum = np.zeros(self.noise.shape[0], dtype=np.intp)
        self.stratum[points.units.cluster] = points.units.stratum
        self.members = np.bincount(self.stratum, np.diff(self.noise.indptr) > 0)
        if terms.blocks:
            self.misfit = terms.misfit(self.means)
            self.own_noise = points.noise(
                own := crossed(terms.sites[points.index], points.units.cluster)
            )
            if own.max() > crossed(0 * own, points.units.cluster).max():
                # The fit takes up noise that the points share, so the residuals lack it.
                self.own_noise = terms.misfit(points.noise(points.units.replicate).toarray().T)
            self.fits = not points.fixed and self._fits()

    def _fits(self) -> bool:
        """Whether a lack-of-fit test at 25%, the usual level for pooling errors, finds nothing."""
        misfit, noise = (each.power(2).sum(axis=0) for each in (self.misfit, self.own_noise))
        spare = 1 - self.terms.columns.shape[1] / len(self.points)
        df = spare * satterthwaite(noise, np.ones(len(noise)))[0]
        return bool(misfit.sum() * df < special.chdtri(df, 0.25) * noise.sum())

    def of(self, directions: Floats, direct: bool) -> tuple[float, float, float]:
        """The sum of squares, what independent errors would give it, and the p-value."""
        points, squares = self.points, float(np.sum((self.means @ directions) ** 2))
        spread = self.noise @ directions
        covariance, parts = spread.T @ spread, np.sum(spread**2, axis=1)
        by_point = np.nan_to_num(points.variances / points.counts) * np.sum(directions**2, axis=1)
        by_stratum = satterthwaite(np.bincount(self.stratum, parts), self.members - 1)
        df = min(satterthwaite(by_point, points.counts - 1)[0], _rank(covariance) * by_stratum[0])
        if not points.units.even and by_point.any():  # a few clusters may carry all the error
            clusters = np.bincount(points.units.cluster, (by_point / points.counts)[points.index])
            df = min(df, _rank(covariance) * (clusters.sum() ** 2 / (clusters @ clusters) - 1))
        expected = by_point.sum()
        if not direct:
            noise, spread = parts.sum(), self.misfit @ directions
            parts = np.sum(spread**2, axis=1)
            expected, held = parts.sum(), np.sum((self.own_noise @ directions) ** 2)
            if self.fits or expected < held:  # no misfit shows beside the noise
                return (
                    squares,
                    max(held, self.rounding),
                    _pvalue(squares, covariance, df, self.rounding),
                )
            shared = max(noise - held, 0)
            covariance = covariance * shared / (noise or 1.0) + spread.T @ spread
            # A term that rests on a few noisy points has a less certain error than the whole fit.
            spare = 1 - self.terms.columns.shape[1] / len(points)
            own_df = spare * min(len(parts), satterthwaite(parts, np.full(len(parts), 3))[0])
            df = satterthwaite(np.array([expected, shared]), np.array([own_df, df]))[0]
        return (
            squares,
            max(expected, self.rounding),
            _pvalue(squares, covariance, df, self.rounding),
        )


def _pvalue(squares: float, covariance: Floats, df: float, rounding: float) -> float:
    return special.fdtrc(
        _rank(covariance), max(df, 1), squares / max(np.trace(covariance), rounding)
    )


def _rank(covariance: Floats) -> float:
    """The number of equal variances that would add up as unevenly as these."""
    total = np.trace(covariance)
    return 1 / np.sum((covariance / total) ** 2) if total > 0 else len(covariance)


def _beside(columns: Floats, groups: list[Codes]) -> Floats:
    """What is left of some columns beside a constant for each group."""
    constants = sparse.hstack([indicators(each) for each in groups], format="csc")
    gram = constants.T @ constants + 1e-8 * sparse.eye_array(constants.shape[1])
    solve = splu(gram.tocsc()).solve
    for _ in range(2):  # the second pass removes what the ridge left
        columns = columns - constants @ solve(constants.T @ columns)
    return columns


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the same span, which starts along the first column."""
    vectors, lengths, turn = np.linalg.svd(columns, full_matrices=False)
    kept = lengths > 1e-6
    if not kept.any():
        return vectors[:, kept]
    first = (lengths[:, None] * turn)[kept, :1]
    rotation, triangle = np.linalg.qr(first, mode="complete")
    return vectors[:, kept] @ rotation * (np.sign(triangle[0, 0]) or 1)
