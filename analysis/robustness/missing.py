"""How many values each method lacks, and where in the design."""

import numpy as np
import pandas as pd

from _simdoe.description import Description
from _simdoe.names import names
from _simdoe.weights import average

from ..core.columns import Table, table_of
from ..core.paired import Paired
from ..core.points import Factors, points_of
from ..winners.boxes import Boxes, holds, in_words

_FEWEST_TO_PLACE = 5


def missing_values(table: Table, metric: str, factors: Factors = None) -> pd.DataFrame:
    """For each method, the data sets on which it has no finite value of the metric.

    Returns
    -------
    `missing` and its `rate` are out of all `datasets`. It splits into `failed` (with an error),
    `infinite`, `absent` (the table has no such row) and `undefined`. If they gather in a part of
    the design, `where` names it, with `rate_there` and `rate_elsewhere`. In the rates, points
    count equally whatever their replicates.

    >>> table = pd.DataFrame({"method": "ols", "replicate": range(4), "mse": [1, np.inf, None, 2]})
    >>> missing_values(table, "mse")[["rate", "infinite", "undefined"]].to_numpy().tolist()
    [[0.5, 1.0, 1.0]]
    """
    table = table_of(table)
    factors = Description.of(table).factors if factors is None else names(factors)
    paired, rows = Paired.of(table, metric, factors), []
    varying = [name for name in factors if paired.datasets[name].nunique() > 1]
    lost = table[metric].isna() & (
        table["error"].notna() if "error" in table and metric != "error" else False
    )
    for method, given in zip(paired.methods, paired.given.T, strict=True):
        own, missing = table["method"] == method, ~np.isfinite(given)
        kinds = {
            "failed": lost[own].sum(),
            "infinite": np.isinf(given).sum(),
            "absent": len(given) - own.sum(),
        }
        row = {
            "method": method,
            "datasets": len(given),
            "missing": missing.sum(),
            "rate": (rate := average(missing, paired.units.weights)),
        }
        row |= kinds | {"undefined": missing.sum() - sum(kinds.values())}
        row |= {"where": None, "rate_there": np.nan, "rate_elsewhere": np.nan}
        if varying and _FEWEST_TO_PLACE <= missing.sum() < len(given):
            points = points_of(paired.datasets, metric, 1.0 * missing, varying)
            search = Boxes(points, points.values >= 0)
            if box := search.best(points.values - rate, np.ones(len(points), dtype=bool)):
                inside = holds(box, points.factors)[points.index]
                row["where"] = in_words(box)
                for name, part in {"rate_there": inside, "rate_elsewhere": ~inside}.items():
                    row[name] = average(points.values[part], points.units.weights[part])
        rows.append(row)
    return pd.DataFrame(rows)
