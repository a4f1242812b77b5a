"""What all metrics share: their direction, and the parts of the data that they can't do without."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..tasks.fitting import part_of

Function = TypeVar("Function")


def better(way: str | float) -> Callable[[Function], Function]:
    def declare(metric: Any) -> Any:
        metric.better = way
        return metric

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
