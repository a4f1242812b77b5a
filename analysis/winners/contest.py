"""The best of several methods in each cell of a design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from _simdoe.description import Description
from _simdoe.names import contrast_name, names

from ..core.columns import Table, has_several_methods, table_of
from ..core.gaps import gap, worst_pvalue
from ..core.groups import Codes, Floats
from ..core.means import Cells, Means
from ..core.paired import Paired, direction, warn_if_stripped
from ..core.points import Factors, Points, design_points, factors_of, points_of

UNDECIDED = "undecided"


@dataclass(frozen=True)
class Contest:
    """Methods on the same data sets. `points` has a row for each of `paired`'s."""

    paired: Paired
    points: Points
    of_contrast: bool  # the two methods are the sides of one column, A − B

    @classmethod
    def of(
        cls,
        results: Table,
        response: str,
        factors: Factors,
        higher_is_better: bool | None,
        methods: Sequence[str] | None,
    ) -> Self:
        """From a long table and a metric, or from a column A − B, whose `methods` are (A, B)."""
        table, sides = table_of(results), str(response).split(contrast_name("", ""))
        if methods is None and len(sides) != 2 and has_several_methods(table):
            factors = factors_of(table, factors, response)
            paired = Paired.of(table, response, factors, higher_is_better).with_values()
            paired = paired.take(paired.datasets[factors].notna().all(axis=1).to_numpy())
            paired.require_pairs()
            if higher_is_better is None:
                warn_if_stripped(table, response)
            points = points_of(paired.datasets, response, np.zeros(len(paired.given)), factors)
            dropped = int(np.isnan(paired.values).any(axis=1).sum())
            return cls(replace(paired, units=points.units), replace(points, dropped=dropped), False)
        methods = names(methods) or (sides if len(sides) == 2 else ["A", "B"])
        if len(methods) != 2:
            raise ValueError(f"methods must be (A, B), where the response is A − B, not {methods}.")
        points = design_points(table, response, factors)
        values, better = (
            np.outer(points.values, [1, 0]),
            direction(table, response, higher_is_better),
        )
        datasets = points.factors.iloc[points.index]
        return cls(Paired(datasets, list(methods), values, points.units, better), points, True)

    def noted(self, result: pd.DataFrame) -> pd.DataFrame:
        order = names([*Description.of(self.points.factors).methods, *self.paired.methods])
        result.attrs = self.points.basis | {"methods": order}
        return result

    def signed(self, lead: Floats, leader: Codes) -> Floats:
        """A lead, and its limits, as the column A − B has them if that is the response."""
        flip = np.where(leader == 0, -self.paired.sign, self.paired.sign) if self.of_contrast else 1
        return np.vstack([flip * lead[0], np.sort(flip * lead[1:], axis=0)])


@dataclass(frozen=True)
class Leaders:
    """In each cell: the method that looks best, and its lead over each method.

    Testing the leader against each rival, both ways, needs no adjustment for its having been
    chosen (Gutmann and Maymin, 1987).
    """

    leader: Codes
    leads: list[Means]
    pvalues: Floats  # methods × cells; NaN for the leader, and for a method without values there

    @classmethod
    def of(cls, paired: Paired, cells: Cells) -> Self:
        every = range(len(paired.methods))
        present = np.array(
            [np.bincount(cells.of_row, ~np.isnan(v), cells.size) for v in paired.values.T]
        )
        leader = present.argmax(axis=0)
        for method in every:
            leader = np.where(
                paired.sign * gap(paired, cells, method, leader).value < 0, method, leader
            )
        gaps = Means.joined([gap(paired, cells, rival, leader) for rival in every])
        # A pair's differences have one shape, whichever of the two leads in a cell.
        rivals, leaders = np.repeat(every, cells.size), np.tile(leader, len(every))
        pair = np.minimum(rivals, leaders) * len(every) + np.maximum(rivals, leaders)
        turn = np.where(rivals < leaders, -1, 1)
        gaps = gaps.times(turn).among_many(pair).times(turn * paired.sign)
        leads = [gaps.take(slice(at * cells.size, (at + 1) * cells.size)) for at in every]
        pvalues = []
        for rival, found in enumerate(leads):
            pvalue = np.maximum(found.pvalue(), worst_pvalue(paired, cells, leader, rival))
            pvalue = np.where(found.value > 0, np.nan_to_num(pvalue, nan=1), 1)
            pvalues.append(np.where((leader != rival) & (found.count > 0), pvalue, np.nan))
        return cls(leader, leads, np.array(pvalues))

    @property
    def pvalue(self) -> Floats:
        """Of the hypothesis that some rival is as good as the leader."""
        return np.fmax.reduce(self.pvalues)

    @property
    def runner_up(self) -> Codes:
        """The rival that is hardest to tell from the leader."""
        return np.nan_to_num(self.pvalues, nan=-1).argmax(axis=0)

    def lead(self, level: float, rival: Codes | None = None) -> Floats:
        """Over the runner-up, or over another rival: the mean and its limits."""
        each = np.array([[found.value, *found.interval(level)] for found in self.leads])
        lead = each[self.runner_up if rival is None else rival, :, np.arange(len(self.leader))].T
        return np.where(np.isnan(self.pvalue), np.nan, lead)
