"""Constraints and derived factors: functions whose arguments are named after factors."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from _simdoe.description import described
from _simdoe.formulas import Formula

from ._values import column
from .factors import Factor, Levels

Where = Callable[..., bool] | Iterable[Callable[..., bool]] | None
Derived = Mapping[str, Callable[..., Any]] | None


class Rules:
    """The constraints and derived factors of one design."""

    def __init__(self, factors: Iterable[str], where: Where, derived: Derived) -> None:
        self.factors = list(factors)
        self.derived: dict[str, Formula] = {}
        if not isinstance(derived, Mapping | None):
            raise ValueError('derived must be a dict such as {"p": lambda ratio, n: ratio * n}.')
        for name, function in (derived or {}).items():
            if name in self.factors:
                raise ValueError(f"{name!r} is both a factor and derived. Keep one of the two.")
            self.derived[name] = Formula(function, self.names, f"The derived factor {name!r}")
        if isinstance(where, str) or not isinstance(where, Iterable):
            where = [] if where is None else [where]
        self.constraints = [Formula(function, self.names, "The constraint") for function in where]

    @property
    def names(self) -> list[str]:
        return [*self.factors, *self.derived]

    @property
    def constrained(self) -> list[str]:
        """The factors that some constraint reads, directly or through derived factors."""
        read = set().union(*map(self._inputs, self.constraints))
        return [name for name in self.factors if name in read]

    def describe(
        self, design: pd.DataFrame, factors: Mapping[str, Factor], *, sampled: bool
    ) -> pd.DataFrame:
        """The design, with a note of what its columns are."""
        scales = {
            name: "log" if factor.log else "linear"
            for name, factor in factors.items()
            if not isinstance(factor, Levels) and not factor.quantiles
        }
        drawn = self.factors if sampled else []
        return described(design, sampled=drawn, scales=scales, derived=self.sources)

    @property
    def sources(self) -> dict[str, list[str]]:
        """For each derived column, the factors behind it."""
        return {
            name: [factor for factor in self.factors if factor in self._inputs(formula)]
            for name, formula in self.derived.items()
        }

    def _inputs(self, formula: Formula) -> set[str]:
        indirect = (self._inputs(self.derived[n]) for n in formula.arguments if n in self.derived)
        return set(formula.arguments).union(*indirect)

    def derive(self, design: pd.DataFrame, names: Iterable[str] | None = None) -> pd.DataFrame:
        """The design with the derived columns that it lacks: those among `names`, or all."""
        design = design.copy(deep=False)
        for name, formula in self.derived.items():
            if name not in design and (names is None or name in names):
                design[name] = column(formula.over(design)).set_axis(design.index)
        return design

    def feasible(self, design: pd.DataFrame) -> pd.DataFrame:
        """The rows that meet every constraint, under their old index."""
        # Deriving late lets a constraint guard a formula that is undefined outside it.
        for constraint in self.constraints:
            design = self.derive(design, self._inputs(constraint))
            answers = constraint.over(design)
            if not set(map(type, answers)) <= {bool, np.bool_}:
                raise ValueError("The constraint must give True or False, as p > n does.")
            design = design[np.array(answers, dtype=bool)]
        return design

    def apply(self, design: pd.DataFrame) -> pd.DataFrame:
        """The feasible rows, with every derived factor."""
        kept = self.feasible(design)
        if kept.empty:
            raise ValueError(
                f"None of the {len(design):,} points meets the constraint on "
                f"{self.constrained}. Loosen it, or change those factors' values."
            )
        return self.derive(kept)[self.names].reset_index(drop=True)
