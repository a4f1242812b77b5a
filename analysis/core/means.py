"""The one routine for a mean over a design and its error, for many cells of a table at once.

Every contrast, rate and performance measure goes through it, as values or as influence values.
docs/errors.md has the definitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .groups import Codes, Floats, crossed, first_rows, group_moments
from .inference import critical
from .units import Units

# A sample understates a long tail, so the allowance for skewness is at least that of 99% limits.
_LEAST_REACH = 2.576
_MOST_MISSED = 5  # times the skewness; set by simulation on lognormal values
_UNSEEN_EVENTS = 2  # as many as Agresti and Coull (1998) add
_UNDERSTATED = 2  # 16 exponential values show two thirds of their skewness, and lognormal ones less


@dataclass(frozen=True)
class Means:
    """An estimate in each cell, with its standard error on `df` degrees of freedom."""

    value: Floats
    error: Floats
    df: Floats
    skewness: Floats  # of the estimate; 0 unless it is evident
    asymmetry: Floats  # the skewness of the independent units, whether or not it is evident
    count: Codes  # of values
    points: Codes
    units: Floats  # how many of the values are surely independent
    noise: Floats  # the part of error² that more replicates would remove
    drift: Floats  # what to add, on average, to undo the bias of stopping at a precision
    trials: Floats | None = None  # for a rate: the size of a binomial sample that errs as much

    def interval(self, level: float) -> Floats:
        """Lower and upper limits: Wilson's for a rate, else t, widened toward a long tail."""
        half = critical(level, self.df)
        drift = np.array([np.minimum(self.drift, 0), np.maximum(self.drift, 0)])
        if self.trials is not None:
            from statsmodels.stats.proportion import proportion_confint

            trials = self.trials * (critical(level) / half) ** 2  # Korn and Graubard (1998)
            limits = proportion_confint(self.value * trials, trials, 1 - level, "wilson")
            return np.clip(np.array(limits) + drift, 0, 1)
        # The second term of the t statistic's Cornish–Fisher expansion (Johnson, 1978).
        lean = self.skewness * (2 * np.maximum(half, _LEAST_REACH) ** 2 + 1) / 6
        reach = np.array([np.minimum(lean, 0) - half, np.maximum(lean, 0) + half])
        return self.value + reach * self.error + drift

    def pvalue(self, null: Any = 0.0) -> Floats:
        """Two-sided, of the hypothesis that the mean is `null`."""
        if self.drift.any():  # the null comes nearer by as much as `interval` is lengthened
            nearer = np.clip(
                null - self.value, np.minimum(self.drift, 0), np.maximum(self.drift, 0)
            )
            return replace(self, drift=0 * self.drift).pvalue(null - nearer)
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.trials is not None:  # the binomial's own tails, since a rate near 1 is skewed
                hits, misses = self.value * self.trials, (1 - self.value) * self.trials
                below = np.where(misses < 1e-9, 1, special.betainc(misses, hits + 1, 1 - null))
                above = np.where(hits < 1e-9, 1, special.betainc(hits, misses + 1, null))
                score = special.ndtri(np.minimum(np.minimum(below, above), 0.5))
                return 2 * special.stdtr(self.df, score)
            gap = self.value - null
            t, lean = np.abs(gap) / self.error, np.maximum(-np.sign(gap) * self.skewness, 0)
            # The critical value at which `interval` would just reach the null.
            near = t - lean * (2 * _LEAST_REACH**2 + 1) / 6
            far = (
                2 * (t - lean / 6) / (1 + np.sqrt(np.maximum(1 + 4 * lean / 3 * (t - lean / 6), 0)))
            )
            pvalue = 2 * special.stdtr(self.df, -np.maximum(np.minimum(near, far), 0))
        # With no spread, t is infinite however few the values are; the sign test is exact.
        pvalue = np.where(self.error <= 1e-12 * np.abs(gap), 0.5**self.df, pvalue)
        return np.where((gap == 0) & ~np.isnan(self.error), 1.0, pvalue)

    def times(self, sign: Any) -> "Means":
        """Of the values, or of their negatives."""
        signed = ("value", "skewness", "asymmetry", "drift")
        return replace(self, **{name: sign * getattr(self, name) for name in signed})

    @classmethod
    def joined(cls, parts: Sequence["Means"]) -> "Means":
        """The cells of several results, none of them a rate."""
        named = (name for name in vars(parts[0]) if name != "trials")
        return cls(**{n: np.concatenate([getattr(part, n) for part in parts]) for n in named})

    def take(self, cells: slice) -> "Means":
        return Means(**{name: v[cells] for name, v in vars(self).items() if name != "trials"})

    @np.errstate(divide="ignore", invalid="ignore")
    def among_many(self, alike: Codes, null: float = 0.0) -> "Means":
        """For tests far in the tail, where a cell that missed a long tail is the one that errs.

        If the cells `alike` are skewed, by a 1% test, each borrows their skewness. One that shows
        none itself, and lies on the short side of the null, borrows their error too.
        """
        known = np.isfinite(self.asymmetry) & (self.df > 1)
        weight = np.where(known, 1 / _chance(self.df + 1) ** 2, 0)
        total = np.bincount(alike, weight)
        shared = np.bincount(alike, np.where(known, weight * self.asymmetry, 0)) / total
        evident = np.abs(shared) * np.sqrt(total) > critical(0.99)
        shared = np.where(evident & (np.bincount(alike, known) > 1), shared, 0)[alike]
        borrowed = np.nan_to_num(_UNDERSTATED * shared / np.sqrt(self.df + 1))
        tailed = pd.Series(self.error).where(self.skewness * shared > 0).groupby(alike)
        missed = (self.skewness == 0) & ((self.value - null) * shared < 0) & ~np.isnan(self.error)
        return replace(
            self,
            error=np.where(missed, np.fmax(self.error, tailed.transform("median")), self.error),
            skewness=np.where(np.abs(borrowed) > np.abs(self.skewness), borrowed, self.skewness),
        )

    def columns(self, level: float, value: str = "mean", error: str = "mcse") -> dict[str, Floats]:
        low, high = self.interval(level)
        return {value: self.value, error: self.error, "low": low, "high": high}


class _Nested:
    """The groups that some labels form within each cell."""

    def __init__(self, cells: "Cells", *labels: Codes) -> None:
        self.of_row = crossed(cells.of_row, *labels)
        self.first = first_rows(self.of_row)
        self.cell, self.size = cells.of_row[self.first], cells.size

    def sums(self, values: Any) -> Any:
        return np.bincount(self.of_row, values, len(self.cell))

    def by_cell(self, values: Any) -> Any:
        return np.bincount(self.cell, values, self.size)


class Cells:
    """Rows that are split into `size` cells, each of which gets a mean."""

    def __init__(self, units: Units, cell: Codes | None = None, size: int = 1) -> None:
        self.units = units
        self.of_row = 0 * units.point if cell is None else cell
        self.size = max(size, int(self.of_row.max(initial=0)) + 1)
        self._points, self._clusters = _Nested(self, units.point), _Nested(self, units.cluster)

    @property
    def points(self) -> Codes:
        """A number for each row, which it shares with those of its point and cell."""
        return self._points.of_row

    def average(self, values: Floats) -> Floats:
        """Each cell's mean of its points' means, skipping NaN."""
        means = group_moments(values, self._points.of_row, len(self._points.cell))[1]
        return group_moments(means, self._points.cell, self.size)[1]

    def noise_sd(self, values: Floats) -> Floats:
        """The mean SD at a point; the SD over the whole cell where no point has two values."""
        variances = group_moments(values, self._points.of_row, len(self._points.cell))[2]
        within = group_moments(np.sqrt(variances), self._points.cell, self.size)[1]
        overall = np.sqrt(group_moments(values, self.of_row, self.size)[2])
        return np.where(np.isnan(within), overall, within)

    @np.errstate(divide="ignore", invalid="ignore")  # an empty cell gives NaN
    def mean(self, values: Floats) -> Means:
        """`average`, with its error."""
        points, clusters, cell = self._points, self._clusters, self.of_row
        present, point = ~np.isnan(values), points.of_row
        counts, means, variances = group_moments(values, point, len(points.cell))
        size, mean, _ = group_moments(means, points.cell, self.size)
        weight = np.where(present, 1 / (counts[point] * size[cell]), 0)
        deviations = np.where(present, noise_parts(values, point, counts, means) / size[cell], 0)

        # Over fixed scenarios: the spread of the replicates, summed within clusters.
        sums, used = clusters.sums(deviations), clusters.sums(present) > 0
        noise, spare = clusters.by_cell(sums**2), np.maximum(counts - 1, 0)
        pooled = points.by_cell(np.nan_to_num(variances) * spare) / points.by_cell(spare)
        variance = noise + pooled * points.by_cell(counts == 1) / size**2
        df = np.minimum(
            satterthwaite(np.nan_to_num(variances / counts), spare, points.cell, self.size),
            self._cluster_df(sums, used),
        )
        number = clusters.by_cell(used)
        if not self.units.even:  # the few clusters that hold a thin point may carry all the error
            expected = clusters.sums(present * np.nan_to_num(variances / counts**2)[point])
            effective = clusters.by_cell(expected) ** 2 / clusters.by_cell(expected**2)
            number = np.where(size > 1, np.fmin(number, effective), number)
            df = np.where(size > 1, np.minimum(df, np.maximum(number - 1, 1)), df)
        skewness = _skewness(clusters, sums, number)
        draws = self._draws.by_cell(self._draws.sums(present) > 0)

        # Over a sample: the spread between its points, plus any noise that they share.
        if (spread := np.isnan(variance) | (not self.units.fixed)).any():
            sites, both = self._sites, self._sites_and_clusters
            residuals = weight * np.where(present, values - mean[cell], 0)
            totals = sites.sums(residuals)
            drawn = sites.sums(present) > 0
            number = sites.by_cell(drawn)
            between = sites.by_cell(totals**2) * number / (number - 1)
            if self.units.across is not None:  # two-way clusters (Cameron, Gelbach and Miller)
                second = _Nested(self, self.units.across)
                others = second.by_cell(second.sums(present) > 0)
                added = second.by_cell(second.sums(residuals) ** 2) * others / (others - 1)
                added -= points.by_cell(points.sums(residuals) ** 2)
                between += np.where(others > 1, np.maximum(added, 0), 0)
            shared = np.maximum(noise - both.by_cell(both.sums(deviations) ** 2), 0)
            shared = np.where(shared > 1e-9 * noise, np.fmax(shared, noise - between), 0)
            total = between + shared
            combined = total**2 / (between**2 / (number - 1) + shared**2 / np.fmax(df, 1))
            spread &= number > 1
            variance = np.where(spread, total, variance)
            df = np.where(spread, np.where(shared > 0, combined, number - 1), df)
            mostly_between = spread & (between >= shared)
            skewness = np.where(mostly_between, _skewness(sites, totals, number), skewness)
            draws = np.where(spread, number, draws)
        df = np.where(np.isnan(variance), np.nan, df)
        count = points.by_cell(counts).astype(np.intp)
        evident, seen = skewness
        drift = np.zeros(self.size)
        if self.units.stopped:
            # A count that follows the sample variance biases a mean by −μ₃/(σ²n), to first order.
            cubes = points.sums(np.where(present, values - means[point], 0) ** 3)
            varies = np.sqrt(variances) > 1e-12 * np.abs(means)
            drift = points.by_cell(np.where(varies, cubes / (variances * counts**2), 0))
            drift = _UNDERSTATED * np.nan_to_num(drift / size)
            # Such a rule also stops soonest on the samples that have missed a long tail.
            evident = evident * np.clip(np.nan_to_num(np.abs(seen)), 1, _MOST_MISSED)
        return Means(mean, np.sqrt(variance), df, evident, seen, count, size, draws, noise, drift)

    @np.errstate(divide="ignore", invalid="ignore")
    def rate(self, hits: Floats) -> Means:
        """The mean of values that are 0 or 1."""
        found = self.mean(hits)
        spread, binomial = found.value * (1 - found.value), (found.points == 1) & (found.count > 1)
        error = np.where(binomial, np.sqrt(spread / found.count), found.error)
        varies = error > 1e-12
        units = found.units
        if not self.units.even:
            units = np.fmin(units, found.count / self._heaviest(hits))
            error = np.where(varies, np.hypot(error, self._unseen(hits) / found.points), error)
        trials = np.where(varies, spread / error**2, units)
        df = np.where(np.isnan(error) | (varies & ~binomial), found.df, np.inf)
        drift = found.drift / _UNDERSTATED  # a rate has no tail to miss
        return replace(found, error=error, df=df, trials=trials, drift=drift)

    def summary(self, values: Floats) -> Means:
        """`rate` or `mean`, as the values ask."""
        return self.rate(values) if is_rate(values) else self.mean(values)

    def difference(self, values: Floats, *, of_rates: bool) -> Means:
        """The mean of paired differences.

        Between rates, half a data set is added to each kind of disagreement (Agresti and Min,
        2005), so that the interval has width where none was seen.
        """
        found = self.mean(values)
        if not of_rates:
            return found
        added = self._heaviest(values) / np.maximum(found.count, 1)
        return replace(found, error=np.hypot(found.error, added))

    def words(self, points: Codes) -> dict[str, Any]:
        """The independent unit of each cell, and what its result speaks of."""
        sizes, which = np.unique(points, return_inverse=True)
        said = [self.units.words(size) for size in sizes]
        return {name: np.array([each[name] for each in said], object)[which] for name in said[0]}

    def _heaviest(self, values: Floats) -> Any:
        """The weight of a data set at each cell's thinnest point, over that of an average one."""
        if self.units.even:
            return 1
        present = ~np.isnan(values)
        cell, weights = self.of_row[present], self.units.weights[present]
        most = np.zeros(self.size)
        np.maximum.at(most, cell, weights)
        return np.nan_to_num(most / group_moments(weights, cell, self.size)[1], nan=1).round(12)

    def _unseen(self, hits: Floats) -> Floats:
        """The error that a rate hides at thin points whose values are all 0, or all 1."""
        points = self._points
        counts, means, _ = group_moments(hits, points.of_row, len(points.cell))
        planned = self.units.planned[points.first]
        most = np.zeros(self.size)
        np.maximum.at(most, points.cell, planned)
        hidden = _UNSEEN_EVENTS * (1 / planned**2 - 1 / most[points.cell] ** 2)
        hidden = np.minimum(hidden, 0.25 / planned)  # no rate varies more
        alike = ((means == 0) | (means == 1)) & (counts > 1) & self.units.fixed
        return np.sqrt(points.by_cell(np.where(alike, hidden, 0)))

    def _cluster_df(self, sums: Floats, used: Any) -> Floats:
        stratum = self._strata.of_row[self._clusters.first]
        parts, members = (
            np.bincount(stratum, each, len(self._strata.cell)) for each in (sums**2, used)
        )
        return satterthwaite(parts, np.maximum(members - 1, 0), self._strata.cell, self.size)

    @cached_property
    def _strata(self) -> _Nested:
        return _Nested(self, self.units.stratum)

    @cached_property
    def _draws(self) -> _Nested:
        same = self.units.draw is self.units.cluster
        return self._clusters if same else _Nested(self, self.units.draw)

    @cached_property
    def _sites(self) -> _Nested:
        return _Nested(self, self.units.between)

    @cached_property
    def _sites_and_clusters(self) -> _Nested:
        return _Nested(self, self.units.between, self.units.cluster)


def is_rate(values: Floats) -> bool:
    """Whether every value is 0 or 1."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def noise_parts(values: Floats, point: Codes, counts: Codes, means: Floats) -> Floats:
    """Each row's part in the error of its point's mean: their squares add up to s²/n."""
    return (values - means[point]) / np.sqrt(np.maximum(counts * (counts - 1), 1))[point]


@np.errstate(divide="ignore", invalid="ignore")
def satterthwaite(parts: Any, dfs: Any, cell: Any = None, size: int = 1) -> Floats:
    """The degrees of freedom of each cell's sum of independent variances."""
    cell = np.zeros(len(parts), dtype=np.intp) if cell is None else cell
    shares = parts / np.bincount(cell, parts, size)[cell]
    df = 1 / np.bincount(cell, shares**2 / np.maximum(dfs, 1), size)
    return np.where(np.isfinite(df), df, np.bincount(cell, dfs, size))


def _skewness(groups: _Nested, sums: Floats, n: Floats) -> Floats:
    """Of a total of n independent `sums`, where a 1% test finds it; and of the sums themselves."""
    scaled = sums / np.sqrt(groups.by_cell(sums**2))[groups.cell]
    skewness = groups.by_cell(scaled**2 * scaled)
    asymmetry = np.where(n > 2, skewness * n * np.sqrt(n - 1) / (n - 2), np.nan)  # Fisher's G₁
    evident = np.abs(asymmetry) > critical(0.99) * _chance(n)
    return np.array([np.where(evident, skewness, 0.0), asymmetry])


def _chance(n: Floats) -> Floats:
    """The standard error of the skewness of n normal values."""
    return np.sqrt(6 * n * (n - 1) / ((n - 2) * (n + 1) * (n + 3)))
