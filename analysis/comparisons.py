"""Paired differences between methods, and the replicates that a wanted precision takes."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ._columns import names
from ._groups import codes
from ._means import Floats, check_level, group_moments, holm, pooled_variance
from ._paired import Paired, contrast_name


def contrasts(table: pd.DataFrame, metric: str, *, keep: str | Iterable[str] = ()) -> pd.DataFrame:
    """W_AB = metric_A − metric_B on each data set, for each pair of methods.

    The result has a row for each data set: `point`, `replicate`, any `stream`, the `keep` columns,
    and a column "A − B" for each pair, where A appears later in the table than B. A difference is
    NaN where either method has no value. Without a `point` column, `keep` identifies the points.

    >>> table = pd.DataFrame({"replicate": [0, 0, 1, 1], "method": ["ridge", "lasso"] * 2,
    ...                       "mse": [1.0, 1.5, 2.0, 1.75]})
    >>> contrasts(table, "mse")
       replicate  lasso − ridge
    0          0           0.50
    1          1          -0.25
    """
    paired = Paired.of(table, metric, keep)
    paired.require_pairs()
    columns = [pd.Series(values, name=contrast_name(a, b)) for a, b, values in paired.pairs()]
    wide = pd.concat([paired.datasets, *columns], axis=1)
    if wide.columns.has_duplicates:
        clash = wide.columns[wide.columns.duplicated()][0]
        raise ValueError(f"Two columns would be named {clash!r}. Rename a method.")
    return wide


def pairwise(
    table: pd.DataFrame,
    metric: str,
    *,
    higher_is_better: bool = False,
    level: float = 0.95,
    margin: float = 0.0,
    cluster: str | Iterable[str] | None = None,
    fixed_design: bool = False,
) -> pd.DataFrame:
    """Compare each pair of methods on the data sets where both have a value.

    `mean` is the mean over design points of each point's mean W_AB. Rows that share a point are
    not independent, so `mcse` is the SD of the points' means over √points, with a t interval
    (`low`, `high`) and test. Points with the same `stream` share their random numbers and count as
    one unit, as do the repeats of a sampled point in a crossed design; with one point or one
    stream, the replicates are the units. `win_rate` is the share of data sets on which A is
    better, a tie counting half. `better` names the winner where `pvalue_holm` is below
    1 − `level`, and is missing otherwise.

    `margin` tests whether the mean differs from zero by more than that much. `cluster` names the
    columns whose values make one independent unit, in place of `point`. `fixed_design=True` asks
    about these very points instead of the space they stand for, so that only the replicates'
    noise counts.

    >>> table = pd.DataFrame({"replicate": [0, 0, 1, 1, 2, 2], "method": ["ridge", "lasso"] * 3,
    ...                       "mse": [1.0, 1.5, 2.0, 2.6, 3.0, 3.4]})
    >>> pairwise(table, "mse")[["contrast", "mean", "mcse", "win_rate", "better"]].round(3)
            contrast  mean   mcse  win_rate better
    0  lasso − ridge   0.5  0.058       0.0  ridge
    """
    check_level(level)
    if not margin >= 0:
        raise ValueError(f"margin must be 0 or more, in the metric's units, not {margin!r}.")
    paired = Paired.of(table, metric, () if cluster is None else cluster)
    paired.require_pairs()
    if cluster is not None:
        paired = replace(paired, points=codes(paired.datasets, names(cluster)), streams=None)
    if fixed_design:
        if cluster is not None and "point" in table:
            raise ValueError("A fixed design's units are its replicates, so drop cluster.")
        paired.require_replicates()
    sign = 1 if higher_is_better else -1
    rows = []
    for a, b, differences in paired.pairs():
        mean = paired.mean(differences, fixed=fixed_design)
        low, high = mean.interval(level)
        present = pd.Series(differences).dropna()
        rows.append(
            {
                "contrast": contrast_name(a, b),
                "method_a": a,
                "method_b": b,
                "datasets": len(present),
                "dropped": len(differences) - len(present),
                "points": mean.points,
                "mean": mean.value,
                "mcse": mean.error,
                "low": low,
                "high": high,
                "median": present.median(),
                "win_rate": (1 + sign * np.sign(present).mean()) / 2,
                "tie_rate": (present == 0).mean(),
                "pvalue": mean.pvalue(margin),
            }
        )
    result = pd.DataFrame(rows)
    result["pvalue_holm"] = holm(result["pvalue"].to_numpy())
    winner = result["method_a"].where(sign * result["mean"] > 0, result["method_b"])
    result["better"] = winner.where(result["pvalue_holm"] < 1 - level)
    return result


def replicates_needed(table: pd.DataFrame, metric: str, mcse: float) -> pd.DataFrame:
    """From a pilot, the size of a study whose means have the Monte Carlo error `mcse`.

    There is a row for each method and each contrast. `replicates` = (`sd` / `mcse`)² brings every
    point to that error, where `sd` is the SD at the noisiest point; `replicates_typical` uses the
    pooled SD instead. `points` brings the mean over the design, as `pairwise` gives it, to that
    error at the pilot's number of replicates. A pilot without replicates can't tell noise from
    the factors' effects, so its `sd` is taken across points and errs on the high side.

    >>> pilot = pd.DataFrame({"replicate": [0, 1, 2], "method": "ridge", "mse": [1.0, 2.0, 3.0]})
    >>> replicates_needed(pilot, "mse", 0.1)[["name", "sd", "replicates"]]
        name   sd  replicates
    0  ridge  1.0         100
    """
    if not 0 < mcse < np.inf:
        raise ValueError(f"mcse must be a positive number, in the metric's units, not {mcse!r}.")
    paired = Paired.of(table, metric)
    series = [(m, "method", paired.values[:, j]) for j, m in enumerate(paired.methods)]
    series += [(contrast_name(a, b), "contrast", values) for a, b, values in paired.pairs()]
    rows = []
    for name, kind, values in series:
        counts, means, variances = group_moments(values, paired.points)
        between = pd.Series(means).var()
        replicated, mean = (counts > 1).any(), paired.mean(values)
        sampled = mean.points > 1 and (paired.streams is None or paired.streams.any())
        rows.append(
            {
                "name": name,
                "kind": kind,
                "datasets": counts.sum(),
                "basis": "within points" if replicated else "across points",
                "worst": np.nanmax(variances) if replicated else between,
                "typical": pooled_variance(counts, variances) if replicated else between,
                "between": mean.error**2 * mean.points if sampled else np.nan,
            }
        )
    pilot = pd.DataFrame(rows)
    if pilot["worst"].isna().all():
        raise ValueError(f"The pilot needs at least two data sets with a value of {metric!r}.")

    def size(variance: Floats) -> pd.Series:
        # Rounding first keeps (1 / 0.1)² from becoming 101.
        needed = np.maximum(np.ceil(np.round(variance / mcse**2, 9)), 1)
        if (needed > 1e15).any():
            raise ValueError(f"An error of {mcse} needs over 1e15 data sets. Ask for a larger one.")
        return pd.Series(needed).astype("Int64")

    return pilot[["name", "kind", "datasets", "basis"]].assign(
        sd=np.sqrt(pilot["worst"]),
        replicates=size(pilot["worst"]),
        sd_typical=np.sqrt(pilot["typical"]),
        replicates_typical=size(pilot["typical"]),
        points=size(pilot["between"]),
    )
