"""Constraints and derived factors: functions whose arguments are named after factors."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._values import column, require_known

Where = Callable[..., bool] | Iterable[Callable[..., bool]] | None
Derived = Mapping[str, Callable[..., Any]] | None


class Formula:
    """A user's function of some factors, called on one point at a time."""

    def __init__(self, function: Callable[..., Any], known: Iterable[str], title: str) -> None:
        if not callable(function):
            raise ValueError(
                f"{title} must be a function whose arguments are named after factors, such as "
                f"lambda n, p: ..., not {function!r}."
            )
        self.function, self.title = function, title
        known = list(known)
        self.arguments: list[str] = []
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                self.arguments += [other for other in known if other not in self.arguments]
            elif name in known or parameter.default is parameter.empty:
                self.arguments.append(name)
        require_known(self.arguments, known, title)
        if not self.arguments:
            raise ValueError(f"{title} takes no factor. Name its arguments after some of {known}.")

    def at(self, point: Mapping[str, Any]) -> Any:
        """The function's value at one point."""
        arguments = {name: point[name] for name in self.arguments}
        try:
            value = self.function(**arguments)
        except Exception as error:
            raise ValueError(f"{self.title} failed at {arguments}: {error!r}") from error
        if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
            raise ValueError(f"{self.title} gave {value} at {arguments}. It must give a value.")
        return value

    def over(self, design: pd.DataFrame) -> list[Any]:
        """The function's value in each row."""
        rows = zip(*(design[name].tolist() for name in self.arguments), strict=True)
        return [self.at(dict(zip(self.arguments, row, strict=True))) for row in rows]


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
