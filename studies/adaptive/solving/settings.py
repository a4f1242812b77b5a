"""The settings of the other factors, and the studies that cross them with the one searched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from _simdoe.formulas import Formula
from _simdoe.limits import check_limit
from _simdoe.names import CHOSEN, require_known
from doe import Integer

from ...study import MAX_ROWS, Study
from .borrowing import FEWEST_SETTINGS
from .question import Question
from .search import Wishes


class Settings:
    """The study's design without the searched factor and what follows from it."""

    def __init__(self, study: Study, question: Question) -> None:
        self._study = study
        self._question = question
        said, factor = study.description, question.factor
        points = study.points.loc[study.ids]
        if CHOSEN in points:
            points = points[~points[CHOSEN]].drop(columns=CHOSEN)
        self._formulas = _formulas(study, question, list(points))
        points = points.drop(columns=[factor, *self._formulas], errors="ignore")
        sources = {name for inputs in said.derived.values() for name in inputs}
        labels = [name for name in said.labels if name in points and name not in sources]
        #: The columns that tell the settings apart.
        self.keys = [name for name in points if name not in labels]
        # A label that changes within a setting spoke of the placeholder values.
        groups = points.groupby(self.keys or np.zeros(len(points)), observed=True)
        points = points.drop(columns=[name for name in labels if groups[name].nunique().max() > 1])
        self.table = points[groups.cumcount().to_numpy() == 0].reset_index(drop=True)
        self.factors = [name for name in said.factors if name in self.keys]
        self.along = self._along()
        rows = len(self.table) * len(question.subjects(study)) * len(study.methods)
        fewer = "Use a smaller budget, or fewer settings."
        check_limit("The number of fits", rows * int(question.budget), MAX_ROWS, fewer)

    def _along(self) -> str | None:
        along = self._question.along
        if along is None or along is False:
            return None
        levels = {
            name: max(map(len, self.lines(name)))
            for name in self.factors
            if self.table[name].dtype.kind in "if" and np.isfinite(self.table[name]).all()
        }
        enough = [name for name, count in levels.items() if count >= FEWEST_SETTINGS]
        if along is True:
            return max(enough, key=lambda name: levels[name], default=None)
        require_known([along], self.factors, "along")
        if along not in enough:
            raise ValueError(
                f"To borrow along {along!r}, it must be a number that takes at least "
                f"{FEWEST_SETTINGS} values while the other factors stay the same."
            )
        return along

    def lines(self, along: str) -> list[np.ndarray]:
        """The positions of the settings that differ in `along` alone."""
        others = [name for name in self.factors if name != along] or np.zeros(len(self.table))
        return list(self.table.groupby(others, observed=True).indices.values())

    def of(self, table: pd.DataFrame) -> np.ndarray:
        """The setting of each row of results."""
        if not self.keys:
            return np.zeros(len(table), dtype=int)
        known = pd.MultiIndex.from_frame(self.table[self.keys])
        return known.get_indexer(pd.MultiIndex.from_frame(table[self.keys]))

    def first(self, wishes: Sequence[Wishes]) -> Study:
        """The study of the first round, which is an ordinary design."""
        study, question = self._study, self._question
        points, counts = self.points(wishes)
        said = study.description
        sampled = [name for name in said.sampled or () if name in self.factors]
        labels = [name for name in said.labels if name in points]
        said = replace(
            said,
            factors=[*self.factors, question.factor],
            sampled=sampled,
            scales=said.scales | {question.factor: "log" if question.over.log else "linear"},
            derived=said.derived
            | {name: formula.arguments for name, formula in self._formulas.items()},
            labels=labels,
        )
        # The errors take the cells of a curve, and the roots along a line, to be independent.
        apart = {question.factor, self.along}
        for name, inputs in said.derived.items():
            if apart.intersection(inputs):
                apart.add(name)
        shared = [n for n in study.common_random_numbers if n in points and n not in apart]
        return replace(
            study,
            design=said.on(points),
            replicates=counts,
            sampled=None,
            labels=[name for name in study.labels if name in points],
            common_random_numbers=shared,
        )

    def points(self, wishes: Sequence[Wishes]) -> tuple[pd.DataFrame, list[int]]:
        """The design rows for each setting's wishes, and their replicates."""
        points = self.table.take(np.repeat(self.table.index, list(map(len, wishes))))
        points = points.reset_index(drop=True)
        kind = np.int64 if isinstance(self._question.over, Integer) else float
        points[self._question.factor] = np.array([x for each in wishes for x in each], dtype=kind)
        for name, formula in self._formulas.items():
            points[name] = formula.over(points)
        return points, [count for each in wishes for count in each.values()]


def _formulas(study: Study, question: Question, columns: list[str]) -> dict[str, Formula]:
    """Those of the derived columns that must follow the factor."""
    given = {} if question.derived is None else question.derived
    if not isinstance(given, Mapping) or question.factor in given:
        raise ValueError('derived must be a dict for other columns, such as {"p": lambda n: ...}.')
    known = [name for name in (*columns, question.factor) if name not in given]
    formulas = {}
    for name, function in given.items():
        formulas[name] = Formula(function, known, f"The derived column {name!r}")
        known.append(name)
    for name, inputs in study.description.derived.items():
        follows = [source for source in inputs if source in (question.factor, *given)]
        if follows and name not in given and name != question.factor:
            raise ValueError(
                f"The column {name!r} is computed from {follows[0]!r}, and a design doesn't keep "
                f"the formula. Give it again, as derived={{{name!r}: lambda {', '.join(inputs)}: "
                "...}."
            )
    if sources := study.description.derived.get(question.factor):
        raise ValueError(
            f"{question.factor!r} is computed from {sources}. Solve for one of those, or make it a "
            "factor of its own."
        )
    return formulas
