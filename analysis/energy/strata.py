"""Which of a design's runs may trade places when a factor is tested by permutation."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..core.groups import Codes, Floats, crossed
from ..core.points import Points
from ..core.scales import association, bin_factor, linked_pairs

_UNITS_IN_STRATUM = 4


class Layout:
    """A design as independent units: the rows of a factorial, or the points of any other design.

    Replicates of a scattered point share all that the other factors do there, so they move as one.
    """

    def __init__(self, points: Points, bins: int) -> None:
        self.scales = points.scales
        self.names = [scale.name for scale in self.scales]
        most = min(bins, max(len(points.values) // 2, 2))
        self.binned = [not scale.categorical and len(scale.levels) > most for scale in self.scales]
        self._frame = points.factors
        distinct = [scale.codes(self._frame[scale.name]) for scale in self.scales]
        self._cells = [points.lines([name]) for name in self.names]
        # A factor is crossed where it varies while all the others stand still.
        self._crossed = [
            np.mean(np.bincount(cells)[cells] > np.bincount(both)[both]) >= 0.8
            for cells, both in zip(self._cells, map(crossed, self._cells, distinct), strict=True)
        ]
        self._orthogonal = not any(self.binned) and all(
            association(*pair)[0] < 1e-9 for pair in combinations(distinct, 2)
        )
        by_rows = (all(self._crossed) or self._orthogonal) and len(points) == (
            crossed(*distinct).max() + 1
        )
        self.unit_of_row = np.arange(len(points.values)) if by_rows else points.index
        self._point = points.index if by_rows else np.arange(len(points))
        self.values = points.values if by_rows else points.means
        self._by_rows = by_rows
        self._levels: dict[tuple[int, int], Codes] = {}
        # The factors that the design ties to each one, as a constraint does.
        ties = linked_pairs(self.scales, self._frame, exact=points.fixed)
        self.partners = [
            [a + b - at for a, b in ties if at in (a, b)] for at in range(len(self.names))
        ]

    def __len__(self) -> int:
        return len(self.values)

    def levels(self, factor: int, bins: int) -> Codes:
        """Each unit's level, or its bin if the factor has too many levels. None is empty."""
        if (factor, bins) not in self._levels:
            column = self._frame[self.names[factor]]
            count = bins if self.binned[factor] else len(self.scales[factor].levels)
            self._levels[factor, bins] = pd.factorize(
                bin_factor(self.scales[factor], column, count)[0]
            )[0][self._point]
        return self._levels[factor, bins]

    def position(self, factor: int) -> Floats:
        """Each unit's value of a factor, on [0, 1]."""
        return self.scales[factor].to_unit(self._frame[self.names[factor]])[self._point]

    def strata(self, factor: int, expected: Floats) -> tuple[Codes, str]:
        """Sets of units that differ in little but this factor, and their description.

        `expected` is the response as the other factors predict it.
        """
        everything = np.zeros(len(self), dtype=np.intp)
        if len(self.names) == 1:
            return everything, "freely"
        if self._crossed[factor]:
            return self._cells[factor][self._point], "within the other factors' levels"
        if self._orthogonal and self._by_rows:
            return everything, "freely, after removing the other factors' effects"
        partners = self.partners[factor]
        keys = [*map(self.position, partners), expected]
        parts = max(int((len(self) / _UNITS_IN_STRATUM) ** (1 / len(keys))), 1)
        strata = everything
        for key in keys:
            ranks = pd.Series(key).round(10).groupby(strata).rank(pct=True).to_numpy()
            strata = crossed(strata, np.ceil(ranks * parts).astype(np.intp))
        alike = "".join(f" and in {self.names[partner]}" for partner in partners)
        return strata, f"among points alike in the other factors' effect{alike}"
