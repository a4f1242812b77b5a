"""How values enter a design: checked, typed and rounded."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

# Few enough to come back unchanged from R or a spreadsheet, which write 15.
DIGITS = 12
MAX_ROWS = 10_000_000
MAX_VALUES = 100_000_000  # rows times columns
MAX_SPREAD_VALUES = 10_000_000  # points times factors, where distances between points are taken
EXACT_POWERS = np.array([float(10**k) for k in range(23)])


def rounded(values: ArrayLike) -> NDArray[np.float64]:
    """Values rounded to the significant digits that a design keeps."""
    given = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.abs(given) + (given == 0)))
        # An integer over an exact power of ten is the float nearest to that decimal.
        usual = (places >= 0) & (places < len(EXACT_POWERS))
        powers = EXACT_POWERS[np.where(usual, places, 0).astype(np.intp)]
        result = np.rint(given * powers) / powers
    result[~usual] = [float(f"{value:.{DIGITS}g}") for value in given[~usual]]
    return result


def floor(values: NDArray[np.float64], low: float, high: float) -> NDArray[np.int64]:
    """Integer parts within bounds. A value on a boundary goes up, whatever its rounding error."""
    return np.clip(np.floor(values + 1e-7), low, high).astype(np.int64)


def column(values: Sequence[Any]) -> pd.Series:
    """Values as a column of their natural type, with every float rounded."""
    kind = pd.api.types.infer_dtype(values, skipna=False)
    if kind in ("floating", "mixed-integer-float"):
        return pd.Series(rounded(values))
    if kind in ("integer", "boolean", "string"):
        return pd.Series(list(values))
    # Inference would turn None into NaN, and the integers beside it into floats.
    mixed = [rounded([value]).item() if isinstance(value, float) else value for value in values]
    return pd.Series(mixed, dtype=object)


def is_number(value: object) -> bool:
    """Whether the value is a finite number, and no truth value."""
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def count(value: Any, name: str, least: int = 1) -> int:
    """A whole number of at least `least`, or an error."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)
