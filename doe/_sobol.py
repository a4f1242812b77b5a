"""The scrambled Sobol sequence, and its points inside a constraint."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._rules import Rules
from .factors import Factor, from_unit

FIRST_DRAW = 4096
GIVE_UP_AFTER = 2**17
MAX_DRAWS = 2**22


def sobol_points(width: int, size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """The first `size` points of the sequence, on the unit cube."""
    from scipy.stats import qmc

    return qmc.Sobol(width, rng=rng).random_base2(math.ceil(math.log2(size)))[:size]


def feasible_points(
    factors: Mapping[str, Factor], rules: Rules, size: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """The first `size` points of the sequence that meet the constraints, and the share that do."""
    from scipy.stats import qmc

    sequence = qmc.Sobol(len(factors), rng=rng)
    read = {name: factors[name] for name in rules.constrained}
    columns = [list(factors).index(name) for name in read]
    batches, found = [], 0
    while found < size:
        unit = sequence.random(min(sequence.num_generated or FIRST_DRAW, GIVE_UP_AFTER))
        batches.append(unit[rules.feasible(from_unit(read, unit[:, columns])).index])
        found, drawn = found + len(batches[-1]), sequence.num_generated
        if drawn >= GIVE_UP_AFTER and found < size * drawn / MAX_DRAWS:
            raise ValueError(
                f"{'Only ' + str(found) if found else 'None'} of {drawn:,} trial points meet the "
                f"constraint on {list(read)}. Loosen it or change the ranges; if it ties one "
                "factor to others, make that factor a derived one."
            )
    return from_unit(factors, np.vstack(batches)[:size]), found / drawn
