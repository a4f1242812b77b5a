"""One response in settings that share a ratio: how much they differ, and in what."""

import math
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..core.columns import TooLittleDataError
from ..core.groups import Codes, Floats, is_constant
from ..core.means import Cells, is_rate
from ..core.units import Units
from ..energy.dispersion import ROUNDING, Dispersion, f_ratio, permuted_within, tightness_pvalue
from .effect_bounds import ALPHA, Effect


class Sample:
    """One response's usable rows, sorted by block. With blocks it is seen in two views.

    A wide design drowns a difference between settings, which centring each block restores; but
    centring can hide a difference in spread, which the raw values keep. Under `common` random
    numbers centring would remove the noise too, and make any difference look large. Where that is
    unknown, centring can keep a ratio from being accepted, but can't reject it.
    """

    scale = "dispersion"

    def __init__(
        self,
        values: Floats,
        settings: Codes,
        blocks: Codes | None,
        common: bool | None,
        labels: list[str],
        response: str,
        tolerance: float,
        risk: float = ALPHA,  # that a bound is wrong
    ) -> None:
        self.risk = risk
        self.size, self.blocked = len(labels), blocks is not None
        self.common = common
        keep = ~np.isnan(values)
        strata = np.zeros_like(settings) if blocks is None else blocks
        if self.blocked:
            keep &= np.bincount(strata, keep)[strata] == self.size
        rows = np.flatnonzero(keep)
        rows = rows[np.lexsort((settings[rows], strata[rows]))]
        self.values, self.settings, self.strata = values[rows], settings[rows], strata[rows]
        self.dropped = len(np.setdiff1d(strata, self.strata)) if self.blocked else (~keep).sum()
        counts = np.bincount(self.settings, minlength=self.size)
        self.replicates = int(counts.min())
        if self.replicates < 2:
            where = "complete blocks" if self.blocked else f"values at {labels[counts.argmin()]}"
            raise TooLittleDataError(
                f"{response!r} has {self.replicates} {where}; it needs at least 2."
            )
        self.views = self._views(tolerance)[: 1 if common else 2]
        self.effects = [
            Effect.of_blocks(view.reshape(-1, self.size)).times(factor)
            if self.blocked
            else Effect.of_groups(self._split(view))
            for view, factor in zip(self.views, (1, 1 - 1 / self.size), strict=False)
        ]

    def _views(self, tolerance: float) -> list[Floats]:
        """The values to test; none where the settings agree throughout."""
        if is_constant(self.values):
            return []
        values = self.values - np.median(self.values)
        if not self.blocked:
            return [values]
        matrix = values.reshape(-1, self.size)
        centred = (matrix - matrix.mean(axis=1, keepdims=True)).ravel()
        agree = np.abs(centred).mean() <= tolerance * np.abs(values).mean()
        return [] if agree else [values, centred]

    def _split(self, values: Floats) -> list[Floats]:
        return [values[self.settings == k] for k in range(self.size)]

    def _permuted(
        self, values: Floats, strata: Codes, count: int, seed: int, exponent: float = 1
    ) -> tuple[Floats, float]:
        sample, rng = Dispersion(values, exponent), np.random.default_rng(seed)
        return permuted_within(sample, self.settings, strata, count, rng), sample.total()

    def test(self, count: int, seed: int) -> dict[str, float]:
        """DISCO's F and p. Two views are joined by their smaller p-value in each permutation."""
        statistic, pvalue, unblocked = 0.0, 1.0, 1.0
        if self.views:
            total = Dispersion(self.values).total()
            within = sum(Dispersion(group).total() for group in self._split(self.values))
            degrees = len(self.values) - self.size
            statistic = float(f_ratio(max(total - within, 0), self.size - 1, within, degrees))
            each = [self._permuted(view, self.strata, count, seed) for view in self.views]
            ranks = [
                np.searchsorted(np.sort(w), w + ROUNDING * total, "right") for w, total in each
            ]
            pvalue = tightness_pvalue(np.min(ranks, axis=0), 0)
            if self.blocked:
                unblocked = tightness_pvalue(
                    *self._permuted(self.values, 0 * self.strata, count, seed)
                )
        extra = {"pvalue_unblocked": unblocked} if self.blocked else {}
        return {"statistic": statistic, "pvalue": pvalue, **extra}

    def effect(self) -> tuple[float, float, float]:
        """The estimate and its bounds, each from the view in which it is larger."""
        if self.effects:
            each = [
                (max(effect.estimate, 0.0), *effect.bounds(self.risk)) for effect in self.effects
            ]
            largest = np.max(each, axis=0).tolist()
            return (*each[0][:2], largest[2]) if self.common is None else tuple(largest)
        # Agreement on continuous values is no accident. On values that repeat it can be: an
        # event that is rare enough to have been missed may still set one setting apart.
        if self.blocked and self.replicates >= 5:
            first = np.sort(self.values[:: self.size])
            if np.diff(first).min() > 1e-14 * np.abs(first).max():
                return 0.0, 0.0, 0.0
        return 0.0, 0.0, (1 - 1 / self.size) * (1 - self.risk ** (1 / self.replicates))

    def replicates_needed(self, margin: float, alpha: float) -> float:
        if not self.effects:
            return math.log(self.risk) / math.log1p(-margin / (1 - 1 / self.size))
        deciding = max(self.effects, key=lambda effect: effect.bounds(self.risk)[1])
        return deciding.replicates_needed(margin, alpha, self.risk)

    def differs_in(self, count: int, seed: int) -> str:
        """Permutation ANOVAs: of the values, and of their distances from the setting's median."""
        distances = []
        for view in self.views:
            medians = np.array([np.median(group) for group in self._split(view)])
            distances.append(np.abs(view - medians[self.settings]).round(_digits(view)))
        location, *spread = (
            tightness_pvalue(*self._permuted(values, self.strata, count, seed, exponent=2))
            for values in [self.views[0], *distances]
        )
        found = {"location": location, "spread": min(spread) * len(spread)}
        return " and ".join(kind for kind in found if found[kind] < ALPHA / 2) or "shape"

    def describe(self) -> dict[str, Any]:
        """How far the means and the SDs lie apart, and what was counted."""
        groups = self._split(self.values)
        sds = np.array([group.std(ddof=1) for group in groups])
        with np.errstate(divide="ignore", invalid="ignore"):
            return {
                "shift": np.ptp([group.mean() for group in groups]) / np.sqrt(np.mean(sds**2)),
                "sd_ratio": sds.max() / sds.min(),
                "dropped": int(self.dropped),
                "replicates": self.replicates,
            }


class Rates(Sample):
    """A response of 0 and 1, or a difference of two such. Its effect is the range of the rates.

    A share of dispersion would pass a type I error of 9% beside 5% for 0.4%.
    """

    scale = "rate"

    def effect(self) -> tuple[float, float, float]:
        """Newcombe's (1998) limits for each pair, from the settings' own."""
        cells = Cells(Units.of(pd.DataFrame({"point": self.settings})), self.settings)
        plain = is_rate(self.values)
        found = cells.rate(self.values) if plain else cells.difference(self.values, of_rates=True)
        a, b = np.transpose(list(permutations(range(self.size), 2)))
        gaps = found.value[a] - found.value[b]
        # All pairs are below the margin if each is, but any one of them may lie above 0.
        below, above = np.abs(found.interval(1 - 2 * self.risk) - found.value)
        lower, upper = np.abs(found.interval(1 - 2 * self.risk / len(a)) - found.value)
        tied = self._correlations()[a, b] if self.blocked else 0

        def joined(first: Floats, second: Floats) -> Floats:
            return np.sqrt(first**2 + second**2 - 2 * tied * first * second)

        low, high = gaps - joined(lower[a], upper[b]), gaps + joined(above[a], below[b])
        return float(gaps.max()), max(float(low.max()), 0.0), float(high.max())

    def _correlations(self) -> Floats:
        """Between settings over the blocks, as if z² more of them had disagreed.

        Newcombe's own correction, of one block, lets rare disagreements pass twice too often.
        """
        covariance = np.cov(self.values.reshape(-1, self.size).T, ddof=0)
        sds = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        unseen = special.ndtri(self.risk) ** 2 / (2 * self.replicates)
        covariance = np.minimum(covariance, np.maximum(covariance - unseen, 0))
        return covariance / np.outer(sds, sds)

    def replicates_needed(self, margin: float, alpha: float) -> float:
        effect, low, _ = self.effect()
        room = max(abs(effect - margin), margin / 4) if low > 0 else margin
        reach = special.ndtri(1 - self.risk) - special.ndtri(0.2 / (self.size * (self.size - 1)))
        variance = self.values.var() + 1 / len(self.values)  # an unseen event may still occur
        return max(2 * variance * (reach / room) ** 2, 1.5 * self.replicates)

    def differs_in(self, count: int, seed: int) -> str:
        return "rate"


def _digits(values: Floats) -> int:
    """The decimals that hold more than rounding error."""
    return 12 - math.ceil(math.log10(np.abs(values).max()))
