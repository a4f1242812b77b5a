"""What a design or a table of results means. It travels in the DataFrame's `attrs`.

`doe` writes it, `Study` and `read_results` complete it, the store keeps it, and every analysis
reads it. `Description.completed` holds the one rule for rows that come without it.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from .names import names, require_known

_KEY = "simdoe"
MANY_LEVELS = 10  # a factorial seldom has more, and a sample seldom fewer
_FEWEST_SAMPLED = 3

Better = str | float  # "lower", "higher", "unknown", or a target

# Only names that leave no doubt. Not bias, coverage or power, which may have a target instead.
_USUAL_DIRECTIONS: dict[str, Better] = {
    **dict.fromkeys(["mse", "rmse", "mae", "mspe", "relative_mse", "estimation_error"], "lower"),
    **dict.fromkeys(["log_loss", "false_positives", "false_negatives", "fpr", "seconds"], "lower"),
    **dict.fromkeys(["accuracy", "auc", "f1", "tpr", "sign_recovery"], "higher"),
}


@dataclass(frozen=True)
class Description:
    """Plain values only, so that it can be stored as JSON.

    Attributes
    ----------
    factors
        The columns that vary by design; not derived columns, labels or constants.
    sampled
        The factors whose values are a sample of their ranges. None if nobody said.
    samples
        Where several samples are crossed, the factors of each.
    scales
        "linear" or "log", for the factors whose scale is known.
    derived
        For each derived column, the columns that it is computed from.
    shared
        The factors whose levels share their random numbers. None if nobody said.
    methods
        In the study's order, which fixes their colours.
    better
        For each metric with a direction: "lower", "higher", "unknown" or a target.
    estimands
        For each estimand, the arguments of `analysis.performance`.
    stopped
        Whether each point's replicates were decided by its own values, as in `run_until`.
    """

    factors: list[str] = field(default_factory=list)
    sampled: list[str] | None = None
    scales: dict[str, str] = field(default_factory=dict)
    derived: dict[str, list[str]] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    shared: list[str] | None = None
    methods: list[str] = field(default_factory=list)
    better: dict[str, Better] = field(default_factory=dict)
    estimands: dict[str, dict[str, Any]] = field(default_factory=dict)
    samples: list[list[str]] = field(default_factory=list)
    stopped: bool = False

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """The table's description; an empty one if it has none."""
        return cls(**json.loads(table.attrs.get(_KEY, "{}")))

    def plain(self) -> dict[str, Any]:
        """The fields that say something."""
        return {name: value for name, value in vars(self).items() if value != _BLANK[name]}

    def on(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with this description, sharing its data."""
        table = table.copy(deep=False)
        # As text, since pandas copies `attrs` deeply in every operation.
        table.attrs[_KEY] = json.dumps(self.plain(), default=str)
        return table

    def completed(
        self,
        points: pd.DataFrame,
        *,
        replicated: bool,
        sampled: str | Iterable[str] | None = None,
        labels: Iterable[str] = (),
    ) -> Self:
        """This description, checked against a design's rows and extended to all of its columns.

        Where nothing says which factors are sampled, replicated points are fixed scenarios and
        unreplicated points are a sample.
        """
        derived = {
            name: inputs for name, inputs in self.derived.items() if _follows(points, name, inputs)
        }
        # A label that a derived column is computed from is the factor itself.
        sources = {name for inputs in derived.values() for name in inputs}
        labels = names([*self.labels, *labels])
        others = {*derived, *(set(labels) - sources)}
        factors = [name for name in points if name not in others and _varies(points[name])]
        if sampled is not None:
            drawn: list[str] | None = _declared(points, names(sampled), factors)
        elif self.sampled:
            new = set(_sample_in(points[factors])) - set(self.factors)
            drawn = [name for name in factors if name in self.sampled or name in new]
        elif replicated or (self.sampled is not None and set(factors) <= set(self.factors)):
            drawn = self.sampled
        else:
            drawn = _sample_in(points[factors])
        return replace(
            self,
            factors=factors,
            sampled=drawn,
            samples=[each for each in self.samples if set(each) <= set(drawn or ())],
            scales={name: scale for name, scale in self.scales.items() if name in factors},
            derived=derived,
            labels=[name for name in labels if name in points],
        )


_BLANK = vars(Description())


def described(
    design: pd.DataFrame,
    *,
    sampled: Iterable[str],
    scales: Mapping[str, str],
    derived: Mapping[str, list[str]],
) -> pd.DataFrame:
    """A new design with its description."""
    factors = [name for name in design if name not in derived and _varies(design[name])]
    drawn = [name for name in sampled if name in factors]
    return Description(factors, drawn, dict(scales), dict(derived)).on(design)


def usual_direction(values: pd.Series) -> Better | None:
    """By the name of a metric that nobody declared."""
    # scikit-learn's scores negate the errors, so an "mse" that is never positive may be one.
    negated = values.dtype.kind in "if" and (values < 0).any() and not (values > 0).any()
    return None if negated else _USUAL_DIRECTIONS.get(str(values.name).casefold())


def _varies(column: pd.Series) -> bool:
    column = column.astype(str) if column.dtype == object else column  # a cell may hold a list
    return column.head(2).nunique() > 1 or column.nunique(dropna=False) > 1


def _count(points: pd.DataFrame, columns: list[str]) -> int:
    return len(points[columns].drop_duplicates()) if columns else 1


def _follows(points: pd.DataFrame, name: str, inputs: list[str]) -> bool:
    """Whether a column is still a function of some others, after any edits to the design."""
    present = all(column in points for column in (name, *inputs))
    return present and _count(points, names([*inputs, name])) == _count(points, inputs)


def _declared(points: pd.DataFrame, sampled: list[str], factors: list[str]) -> list[str]:
    require_known(sampled, points.columns, "sampled")
    drawn = [name for name in factors if name in sampled]
    if sampled and _count(points, drawn) < _FEWEST_SAMPLED:
        raise ValueError(
            f"sampled names {sampled}, which as factors take {_count(points, drawn)} value(s) in "
            f"the design. A sample needs at least {_FEWEST_SAMPLED} points, in factors that are "
            "neither derived nor labels. Add points, or leave sampled out."
        )
    return drawn


def _sample_in(points: pd.DataFrame) -> list[str]:
    """All factors, less any whose levels are crossed with a sample of the others."""
    many = [name for name in points if points[name].nunique() > MANY_LEVELS]
    if not many or _count(points, many) == len(points):
        return list(points)
    inner = [name for name in points if name in many or _follows(points, name, many)]
    outer = [name for name in points if name not in inner]
    crossed = _count(points, inner) * _count(points, outer) < 1.5 * len(points)
    return inner if crossed else list(points)
