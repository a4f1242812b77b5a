"""The range that is searched, and the unit interval on which curves are fitted."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doe import Integer, Real

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scale:
    """Logarithmic for any positive range, so that every power of the factor is an exponential."""

    over: Integer | Real

    @property
    def is_whole(self) -> bool:
        return isinstance(self.over, Integer)

    @property
    def is_log(self) -> bool:
        return self.over.low > 0

    @property
    def span(self) -> float:
        low, high = self.over.low, self.over.high
        return math.log(high / low) if self.is_log else high - low

    def unit(self, values: ArrayLike) -> Floats:
        given = np.asarray(values, dtype=float)
        return (np.log(given / self.over.low) if self.is_log else given - self.over.low) / self.span

    def value(self, unit: ArrayLike) -> Floats:
        """The inverse of `unit`; infinite positions stay infinite."""
        along = np.asarray(unit, dtype=float) * self.span
        values = self.over.low * np.exp(along) if self.is_log else self.over.low + along
        return np.where(np.isinf(along), along, values)

    def rounded(self, values: Floats, step: float) -> Floats:
        """Values that can be simulated, with no more digits than tell `step` apart."""
        # Few digits also keep another processor's rounding errors out of the choices.
        finest = 1e-10 * np.abs(values).max(initial=1e-290)
        decimals = 0 if self.is_whole else -math.floor(math.log10(max(step / 4, finest)))
        short = [round(value, decimals) for value in values.tolist()]
        return np.clip(short, self.over.low, self.over.high) + 0.0
