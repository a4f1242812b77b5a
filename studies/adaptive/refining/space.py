"""The factors' ranges as a unit cube, and new points in the form of a study's design."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from _simdoe.formulas import Formula
from _simdoe.limits import check_limit
from _simdoe.names import CHOSEN, require, require_known
from doe import Integer, Levels, Real, sobol

from ...study import Study
from .process import Codes, Floats

Factor = Real | Integer | Levels

_MOST_FACTORS = 20
_MOST_COLUMNS = 100
_CATEGORY = np.sqrt(0.5)  # puts two categories as far apart as the ends of a range


@dataclass(frozen=True, eq=False)
class Space:
    """`factors`, `where` and `derived` are as `doe` takes them."""

    factors: dict[str, Factor]
    where: Any
    derived: Mapping[str, Any]

    @classmethod
    def of(cls, factors: Mapping[str, Any], where: Any, derived: Any) -> Self:
        if where is not None and not callable(where) and pd.api.types.is_list_like(where):
            where = list(where)  # it is read in every round
        sobol(factors, 1, rng=0, where=where, derived=derived)  # refuses what doe refuses
        space = cls({name: _factor(given) for name, given in factors.items()}, where, derived or {})
        if not space.varying:
            raise ValueError("None of the factors varies, so there is no boundary to look for.")
        mend = "Screen them with anova, and hold the rest fixed."
        check_limit("The number of varying factors", len(space.varying), _MOST_FACTORS, mend)
        check_limit("Factors and categories", len(space.owners), _MOST_COLUMNS, "Use fewer.")
        return space

    @property
    def varying(self) -> dict[str, Factor]:
        return {
            name: factor
            for name, factor in self.factors.items()
            if not isinstance(factor, Levels) or len(factor.values) > 1
        }

    @property
    def owners(self) -> Codes:
        """The factor of each coordinate; a categorical one has a coordinate for each level."""
        widths = [_categories(factor) or 1 for factor in self.varying.values()]
        return np.repeat(np.arange(len(widths)), widths)

    def draw(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        """Points that spread evenly over the feasible part."""
        return sobol(self.factors, size, rng=rng, where=self.where, derived=self.derived)

    def coordinates(self, points: pd.DataFrame) -> Floats:
        """With NaN in the rows that lie outside the ranges."""
        require(points, self.varying)
        columns = []
        for name, factor in self.varying.items():
            unit = _unit(name, factor, points[name])[:, None]
            if levels := _categories(factor):
                unit = _CATEGORY * (np.floor(unit * levels) == np.arange(levels)) + 0 * unit
            columns.append(unit)
        x = np.hstack(columns)
        for name, factor in self.factors.items():
            if name in points and name not in self.varying:
                x[np.isnan(_unit(name, factor, points[name]))] = np.nan
        return x

    def inside(self, points: pd.DataFrame) -> Floats:
        """The coordinates, or an error where a point lies outside the ranges."""
        x = self.coordinates(points)
        for name, factor in self.factors.items() if np.isnan(x).any() else ():
            if name in points and (outside := np.isnan(_unit(name, factor, points[name]))).any():
                raise ValueError(
                    f"{name} = {points[name][outside].tolist()[0]!r} is not in {factor}. The "
                    "contrast is known only inside the ranges that were refined."
                )
        return x

    def feasible(self, points: pd.DataFrame) -> np.ndarray:
        """Whether each point meets the constraint."""
        constraints = [self.where] if callable(self.where) else self.where or []
        known = [*self.factors, *self.derived]
        formulas = [Formula(function, known, "The constraint") for function in constraints]
        derived = {name: Formula(function, known, name) for name, function in self.derived.items()}

        def value(formula: Formula, point: dict[Any, Any]) -> Any:
            # Deriving late lets one constraint guard a formula that another needs.
            for name in formula.arguments:
                if name not in point:
                    point[name] = value(derived[name], point)
            return formula.at(point)

        rows = points.to_dict("records")
        return np.array([all(value(formula, row) for formula in formulas) for row in rows], bool)

    def check(self, study: Study) -> None:
        """Refuse a study whose design has columns that new points could not fill."""
        design = study.points
        require_known(self.factors, design.columns, "factors")
        require_known(self.derived, design.columns, "derived")
        for name in self._others(study):
            if name not in study.labels and design[name].nunique() > 1:
                is_derived = name in study.description.derived
                mend = "Pass its formula in derived=." if is_derived else "Add it to factors."
                raise ValueError(f"New points need a value of {name!r}, which varies. {mend}")
        own = [name for name, factor in self.varying.items() if isinstance(factor, Real | Integer)]
        shared = study.common_random_numbers
        if set(shared) & set(self.varying) and set(own) <= set(shared):
            raise ValueError(
                f"With common random numbers over {list(shared)}, new points would repeat the "
                "noise of the old ones. Leave common_random_numbers out."
            )
        for name, factor in self.varying.items():
            if design[name].dtype == "category" and isinstance(factor, Levels):
                require_known(factor.values, design[name].cat.categories, f"Factor {name!r}")
        self.coordinates(design)

    def completed(self, points: pd.DataFrame, study: Study) -> pd.DataFrame:
        """With the design's constants, and with the labels of its nearest point."""
        design = study.points
        others = self._others(study)
        nearest = np.zeros(len(points), dtype=np.intp)
        if any(design[name].nunique() > 1 for name in others):
            # Levels count for most, since a label most often names one.
            listed = np.array([isinstance(factor, Levels) for factor in self.varying.values()])
            stretch = np.where(listed[self.owners], 1e4, 1)
            known = np.nan_to_num(self.coordinates(design), nan=2)
            nearest = KDTree(known * stretch).query(self.coordinates(points) * stretch)[1]
        return points.assign(**{name: design[name].array[nearest] for name in others})

    def _others(self, study: Study) -> list[str]:
        return [name for name in study.design if name not in (*self.factors, *self.derived, CHOSEN)]


def _factor(given: Any) -> Factor:
    if isinstance(given, Factor):
        return given
    return Levels(given if pd.api.types.is_list_like(given) else [given])


def _categories(factor: Factor) -> int:
    return len(factor.values) if isinstance(factor, Levels) and not factor.ordered else 0


def _unit(name: str, factor: Factor, values: pd.Series) -> Floats:
    try:
        return factor.to_unit(values)
    except (TypeError, ValueError):
        raise ValueError(f"Column {name!r} must hold numbers, as it is {factor}.") from None
