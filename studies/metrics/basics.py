"""What all metrics share: their direction, and the parts of the data that they can't do without."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from ..tasks.fitting import part_of, steps_of

Function = TypeVar("Function")


def metric(better: str | float | None) -> Callable[[Function], Function]:
    """Say which way a metric is better, and leave it undefined for a fit that has no estimate."""

    def declare(function: Any) -> Any:
        @functools.wraps(function)
        def measure(fitted: Any, data: Any) -> Any:
            last = steps_of(fitted)[-1]
            last = steps_of(getattr(last, "best_estimator_", last))[-1]
            separated = getattr(last, "separated_", False)
            return None if separated is True else function(fitted, data)

        vars(measure)["better"] = better
        return measure

    return declare


def some_rows(data: Any) -> Any:
    """The training features, or else the test features."""
    X = part_of(data, "X")
    return needed(data, "X_test", "the test set's features") if X is None else X


def needed(data: Any, name: str, meaning: str) -> Any:
    if (part := part_of(data, name)) is None:
        raise ValueError(
            f"This metric needs data.{name}, {meaning}. Have simulate return it, or use another "
            "metric."
        )
    return part
