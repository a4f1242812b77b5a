"""Tasks, numbered point by point and then by replicate."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# A stored design has this column where its points' replicates differ. No factor can take the name.
COUNTS = "replicate"
Integers = NDArray[np.intp]


class Layout:
    """`counts` has each point's replicates, in the order of the points."""

    def __init__(self, counts: Any) -> None:
        self.counts: Integers = np.asarray(counts, dtype=np.intp)
        self.starts = np.append(0, np.cumsum(self.counts))
        self.total = int(self.starts[-1])

    @classmethod
    def of(cls, points: pd.DataFrame, replicates: int) -> Self:
        return cls(points[COUNTS] if COUNTS in points else np.full(len(points), replicates))

    def point_of(self, tasks: Any) -> Any:
        """Their points' positions."""
        return np.searchsorted(self.starts, tasks, side="right") - 1

    def split(self, tasks: Integers) -> tuple[Integers, Integers]:
        """Their points' positions, and their replicates."""
        positions = self.point_of(tasks)
        return positions, tasks - self.starts[positions]

    def tasks(self, positions: Integers, replicates: Integers) -> Integers:
        """−1 for a position of −1, or for a replicate that the point doesn't have."""
        asked = (positions >= 0) & (replicates < self.counts[positions])
        return np.where(asked, self.starts[positions] + replicates, -1)
