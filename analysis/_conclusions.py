"""The conclusions of a method comparison, drawn quickly from any part of its data sets."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ._groups import crossed, first_rows
from ._means import Codes, Floats, group_moments, holm, is_constant
from ._paired import Paired, contrast_name
from ._points import bin_factor, design_points

Mask = NDArray[np.bool_]
Conclusions = dict[tuple[str, str], str]  # (kind, subject) -> what is concluded


class Comparison:
    """A long table, ready to be ranked, tested and searched for leading factors."""

    def __init__(
        self,
        table: pd.DataFrame,
        metric: str,
        factors: list[str],
        higher_is_better: bool,
        fixed_design: bool,
        level: float,
    ) -> None:
        self.paired = paired = Paired.of(table, metric, factors)
        if np.isnan(paired.values).all():
            raise ValueError(f"Column {metric!r} has no values.")
        if fixed_design:
            paired.require_replicates()
        self.sign, self.fixed, self.alpha = 1 if higher_is_better else -1, fixed_design, 1 - level
        self.pairs = list(paired.pairs())
        self.responses = {
            f"{metric} of {method}": values
            for method, values in zip(paired.methods, paired.values.T, strict=True)
        } | {contrast_name(a, b): values for a, b, values in self.pairs}

        # The independent units are the data sets on a replicated grid, and else the points.
        varying = [name for name in factors if paired.datasets[name].nunique() > 1]
        self.units, self.bins, clusters = paired.points, {}, paired.streams
        if len(varying) > 1:
            layout = paired.datasets.assign(**{metric: 0.0})
            if design_points(layout, metric, varying).on_grid:
                self.units = np.arange(len(layout))
                clusters = None if clusters is None else crossed(clusters, paired.replicates)
            first = first_rows(self.units)
            design = layout.iloc[first]
            self.known = design[varying].notna().all(axis=1).to_numpy()
            self.clusters = None if clusters is None else clusters[first][self.known]
            self.bins = {name: bin_factor(design.loc[self.known, name])[0] for name in varying}

    def conclude(self, rows: Mask) -> Conclusions:
        """Every conclusion that these data sets allow."""
        found = self._ranking(rows) | self.verdicts(rows, 0.0)
        for subject, values in self.responses.items() if self.bins else ():
            means = group_moments(values[rows], self.units[rows], len(self.known))[1]
            if leader := self._leader(means[self.known]):
                found["leading factor", subject] = f"{leader} for {subject}"
        return found

    def _ranking(self, rows: Mask) -> Conclusions:
        """By the mean of the points' means, on the data sets where no method failed."""
        paired = self.paired
        ranked = np.flatnonzero(~np.isnan(paired.values).all(axis=0))
        rows = rows & ~np.isnan(paired.values[:, ranked]).any(axis=1)
        if len(ranked) < 2 or not rows.any():
            return {}
        points = paired.points[rows]
        scores = paired.values[rows][:, ranked].T @ (1 / np.bincount(points)[points])
        places = [
            " = ".join(
                str(paired.methods[method]) for method in ranked[self.sign * scores == score]
            )
            for score in np.unique(self.sign * scores)[::-1]
        ]
        return {("ranking", "all methods"): f"best first: {', '.join(places)}"}

    def verdicts(self, rows: Mask, margin: float) -> Conclusions:
        """The verdicts that `pairwise` would give."""
        means = [self.paired.mean(w, rows, fixed=self.fixed) for *_, w in self.pairs]
        pvalues = holm(np.array([mean.pvalue(margin) for mean in means]))
        found = {}
        for (a, b, _), mean, pvalue in zip(self.pairs, means, pvalues, strict=True):
            if not np.isnan(pvalue):
                winner, loser = (a, b) if self.sign * mean.value > 0 else (b, a)
                decided = pvalue < self.alpha
                verdict = (
                    f"{winner} beats {loser}" if decided else f"{a} and {b} are not told apart"
                )
                found["pairwise", contrast_name(a, b)] = verdict
        return found

    def _leader(self, values: Floats) -> str | None:
        """The factor whose bins explain most, after correcting for their number."""
        present = ~np.isnan(values)
        values = values[present]
        if len(values) < 4 or is_constant(values):
            return None
        values = values - values.mean()
        total, effects = values @ values, []
        for name, bins in self.bins.items():
            counts = np.bincount(bins[present])
            between = np.sum(np.bincount(bins[present], values) ** 2 / np.maximum(counts, 1))
            df: float = int(np.count_nonzero(counts)) - 1
            left = len(values) - 1 - df
            if df < 1 or left < 1:
                continue
            chance = df * (total - between) / left
            if self.clusters is not None:
                chance, df, left = _clustered(values, bins[present], self.clusters[present])
                if left <= 0:  # its effect can't be told from the clusters' own noise
                    return None
            chance = max(chance, 1e-12 * total * df / left)
            effects.append((between - chance, special.fdtrc(df, left, between / chance), name))
        if not effects:
            return None
        _, pvalue, name = max(effects, key=lambda effect: effect[0])
        return (
            f"{name} matters most" if pvalue * len(effects) < self.alpha else "no factor stands out"
        )


def _clustered(values: Floats, bins: Codes, clusters: Codes) -> tuple[float, float, float]:
    """The sum of squares between bins that chance gives, and its F's two degrees of freedom.

    This is Box's approximation, on a covariance of the bins' means that is summed over clusters.
    """
    bins, clusters = pd.factorize(bins)[0], pd.factorize(clusters)[0]
    counts, means, _ = group_moments(values, bins)
    cell, shape = clusters * len(counts) + bins, (clusters.max() + 1, len(counts))
    sizes, sums = (
        np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape)
        for weights in (None, values - means[bins])
    )
    leverage = (sizes**2 @ (1 / counts)) / sizes.sum(axis=1)
    spread = sums / np.sqrt(np.outer(np.maximum(1 - leverage, 1e-3), counts))
    spread -= np.outer(spread @ np.sqrt(counts), np.sqrt(counts)) / len(values)
    covariance = spread.T @ spread
    chance = np.trace(covariance)
    df = chance**2 / np.sum(covariance**2) if chance else len(counts) - 1
    return chance, df, df * round(1 / leverage.mean() - 1, 9)
